"""Several people, each with a root of their own, and one database."""

import os
import signal
from datetime import UTC, datetime
from pathlib import Path

import pytest

from mnemon_server.providers.postgres import schema
from mnemon_server.providers.postgres.pool import Pool
from mnemon_server.providers.postgres.settings import PostgresSettings
from tests.harness import Refused, eventually
from tests.postgres.cluster import PASSWORD
from tests.spaces.asking import create, listed, recalled, remember, undo

SECRET = "The zebrafinch lives at Quillfeather Lane"


def spaces(server):
    return {each["name"]: each["count"] for each in server.call("spaces.list")["items"]}


def hear(listener, memory_id):
    eventually(lambda: any(memory_id in each["ids"] for each in listener.heard("memory.changed")))
    listener.notifications.clear()


def embedded(server):
    def settled():
        status = server.call("status")["embedding"]
        is_busy = status["state"] == "loading" or (status["state"] == "ready" and status["pending"])
        return not is_busy and status

    if eventually(settled)["state"] != "ready":
        pytest.skip("the default embedding model cannot be downloaded")
    return server


def test_a_teammate_finds_the_space_and_sees_who_wrote_what(founder, join, cluster, database):
    with cluster.connect(database) as db:
        db.execute("CREATE ROLE ines LOGIN PASSWORD 'hers' IN ROLE admin")
    odd = "A NUL \0, a \uffff\ufffe, a ? and $1 stay in space.head"
    remember(founder, odd, tags=["x\0y", '{"a,b"}'])
    founder.call("spaces.update", spaceId=founder.space, name="Harbour")
    ines = join({"user": "ines", "password": "hers"}, name="editor")
    remember(ines, "Moles dig")

    assert spaces(ines) == {"Harbour": 2}
    assert listed(ines, tags=["x\0y", '{"a,b"}']) == recalled(ines, "NUL \0", mode="basic") == [odd]
    writes = [each for each in founder.call("history.list")["items"] if "user" in each]
    assert [(w["client"], w["user"]) for w in writes] == [("editor", "ines"), ("test", "admin")]


def test_the_documented_roles_share_a_space_that_others_cannot_see(join, cluster):
    page = (Path(__file__).parents[2] / "docs/reference/postgres.md").read_text()
    outside, inside = page.split("```sql")[1].split("```")[0].split("\\c mnemon")
    with cluster.connect() as db:
        for statement in outside.strip().splitlines():
            db.execute(statement)
        db.execute("CREATE ROLE guest LOGIN PASSWORD '...'")
        db.execute("CREATE ROLE noor LOGIN PASSWORD '...' IN ROLE team")
    with cluster.connect("mnemon") as db:
        db.execute(inside)

    def join_as(user):
        return join({"database": "mnemon", "user": user, "password": "..."})

    create(join_as("mira"), "Team", providerId="postgres")
    remember(noor := join_as("noor"), "Otters swim")
    assert recalled(noor, "otters") == ["Otters swim"]
    assert spaces(guest := join_as("guest")) == {}
    assert guest.refusal("spaces.create", name="Mine", providerId="postgres").kind == "rejected"
    assert spaces(guest) == {}


def test_a_subscriber_hears_of_a_teammates_changes_even_after_a_restart(founder, join, cluster):
    teammate = join()
    founder.call("memory.subscribe")
    hear(founder, first := remember(teammate, "Otters swim"))
    cluster.stop()
    cluster.start()
    teammate.call("forget", id=first)
    hear(founder, first)


def test_writers_lose_nothing_that_was_acknowledged_when_the_database_crashes(
    founder, join, cluster
):
    servers, texts = [founder, join(), join()], [f"Gull {number}" for number in range(150)]
    replies = {t: servers[n % 3].send("remember", content=t) for n, t in enumerate(texts)}
    replies[texts[20]].result(60)
    cluster.stop("immediate")
    failures = {text: error for text, reply in replies.items() if (error := reply.exception(60))}
    cluster.start()

    assert {error.kind for error in failures.values()} <= {"unavailable", "outcomeUnknown"}
    assert set(texts) - failures.keys() <= set(listed(founder))
    for number, text in enumerate(failures):
        remember(servers[number % 3], text)
    assert sorted(listed(founder)) == sorted(texts)
    assert spaces(founder) == {"Team": 150}


def test_local_memory_goes_on_while_the_database_is_down(founder, cluster):
    local = create(founder, "Local")
    cluster.stop()
    try:
        written = founder.call("remember", content="Otters swim", spaceId=local)
        reply = founder.call("recall", query="otters")
        assert [each["content"] for each in reply["results"]] == ["Otters swim"]
        assert [(p["kind"], p["spaceId"]) for p in reply["problems"]] == [
            ("unavailable", founder.space)
        ]
        assert "Nothing was undone in Team" in undo(founder, written)["problems"][0]["message"]
        assert founder.refusal("spaces.delete", spaceId=founder.space).kind == "unavailable"
        assert (
            founder.refusal("spaces.create", name="B", providerId="postgres").kind == "unavailable"
        )
        create(founder, "Other")
    finally:
        cluster.start()
    assert spaces(founder) == {"Team": 0, "Local": 0, "Other": 0}


def test_a_frozen_connection_is_given_up_and_replaced(join, cluster, database):
    server = join({"timeoutMs": 2_000})
    create(server, "Team", providerId="postgres")
    with cluster.connect() as db:
        query = "SELECT pid FROM pg_stat_activity WHERE datname = %s AND application_name <> ''"
        backends = [pid for (pid,) in db.execute(query, [database])]
    for pid in backends:
        os.kill(pid, signal.SIGSTOP)
    try:
        assert [each["kind"] for each in server.call("spaces.list")["problems"]] == ["unavailable"]
        remember(server, "Otters swim")
    finally:
        for pid in backends:
            os.kill(pid, signal.SIGCONT)


def test_wrong_settings_are_named_and_the_password_is_not(start, cluster, database):
    server, right = start(), cluster.settings(database)
    for wrong, cause in (({"password": "sparrow"}, "password"), ({"database": "x"}, "not exist")):
        refusal = server.refusal("providers.configure", id="postgres", settings=right | wrong)
        assert cause in refusal.message
        assert "sparrow" not in refusal.message and PASSWORD not in refusal.message


def test_an_erased_text_is_in_no_row_even_of_a_deleted_space(founder, cluster, database):
    gone = create(founder, "Gone", providerId="postgres")
    remember(founder, SECRET, spaceId=gone)
    founder.call("spaces.delete", spaceId=gone)
    founder.call("forget", id=remember(founder, SECRET))
    written = founder.call("remember", content=SECRET, tags=["zebrafinch"])
    one, two = remember(founder, "Post is collected daily"), remember(founder, "Moles dig")
    for target in (written["id"], two):
        founder.call("link", sourceId=one, targetId=target, reason=f"See: {SECRET}")
    assert "zebrafinch" in cluster.dump(database)

    assert "problems" not in founder.call("forget", id=written["id"], erase=True)
    dump = cluster.dump(database).lower()
    assert "zebrafinch" not in dump and "quillfeather" not in dump
    assert spaces(founder) == {"Team": 2}
    assert founder.refusal("history.undo", operationId=written["operationId"]).kind == "conflict"


def rows_on_disk(cluster, database):
    """The bytes of every table and index of every space, dead rows included."""
    with cluster.connect(database) as db:
        db.execute("CHECKPOINT")
        files = db.execute(
            "SELECT pg_read_binary_file(pg_relation_filepath(c.oid)) FROM pg_class c"
            " JOIN pg_namespace n ON n.oid = relnamespace"
            " WHERE nspname LIKE 'mnemon%' AND relkind IN ('r', 'i')"
        )
        return b"".join(data for (data,) in files)


def test_no_dead_row_keeps_an_erased_text_or_its_versions(founder, cluster, database):
    old = remember(founder, SECRET)
    new = remember(founder, "The zebrafinch has moved", supersedes=old)
    remember(founder, "The zebrafinch has moved", tags=["quillfeather"])
    assert b"zebrafinch" in rows_on_disk(cluster, database)
    assert "problems" not in founder.call("forget", id=new, erase=True)
    files = rows_on_disk(cluster, database).lower()
    assert b"zebrafinch" not in files and b"quillfeather" not in files


def test_dead_rows_that_cannot_be_removed_are_named(founder, cluster, database):
    memory_id = remember(founder, SECRET)
    with cluster.connect(database) as db:
        db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        db.execute("SELECT 1")
        (problem,) = founder.call("forget", id=memory_id, erase=True)["problems"]
    assert problem["kind"] == "copyRemains" and "VACUUM FULL" in problem["message"]


def test_a_deleted_space_is_gone_for_all_until_that_is_undone(founder, join):
    teammate = join()
    remember(teammate, "Otters swim")
    deletion = founder.call("spaces.delete", spaceId=founder.space)
    assert teammate.refusal("remember", content="Moles dig").kind == "notFound"
    assert spaces(join()) == {}
    undo(founder, deletion)
    assert listed(teammate) == ["Otters swim"]


def test_clients_with_different_models_each_recall_by_their_own(founder, join, cluster, database):
    noise = [{"content": f"Invoice {number} was paid"} for number in range(150)]
    founder.call("memories.import", items=[{"content": "The puppy chewed a shoe"}, *noise])
    for pooling in ("mean", "cls"):
        client = embedded(join(embedding={"enabled": True, "pooling": pooling}))
        found = recalled(client, "young dog biting footwear", policy="exhaustive-v1")
        assert found[0] == "The puppy chewed a shoe"
    name = schema.schema_of(founder.space)
    with cluster.connect(database) as db:
        tables = db.execute(f"SELECT vectors FROM {name}.models").fetchall()
        sizes = [db.execute(f"SELECT count(*) FROM {name}.{t}").fetchone()[0] for (t,) in tables]
    assert sizes == [151, 151]
    remember(founder, "The kitten sleeps on the sofa")
    assert recalled(client, "young cat napping", policy="exhaustive-v1")[0].startswith("The kitten")


def test_common_words_filters_and_retired_memories_do_not_hide_an_answer(founder):
    first = {
        "content": "A gull took the ferry",
        "tags": ["old"],
        "createdAt": f"{datetime.now(UTC).year - 3}-02-03",
    }
    items = [{"content": f"{('Gull', 'Ferry')[n % 2]} number {n}"} for n in range(3_500)]
    founder.call("memories.import", items=[first, *items])
    for query, narrowing in (("gull ferry", {}), ("gull", {"tags": ["old"]})):
        assert recalled(founder, query, policy="exhaustive-v1", **narrowing)[0] == first["content"]
    assert recalled(founder, "gulll ferrry", policy="exhaustive-v1")[0] == first["content"]
    assert first["content"] in recalled(founder, "gull on 3 February", policy="exhaustive-v1")
    assert len(recalled(founder, "gull", limit=100, policy="exhaustive-v1")) == 100


def test_a_migration_applies_whole_and_older_clients_then_refuse(
    founder, cluster, database, monkeypatch
):
    remember(founder, "Otters swim")
    pool, first = Pool(PostgresSettings(**cluster.settings(database))), schema.MIGRATIONS

    def migrate(*statements):
        monkeypatch.setattr(schema, "MIGRATIONS", (*first, statements))
        with pool.transaction(schema.schema_of(founder.space)) as db:
            schema.migrate(db)

    with pytest.raises(Exception, match="syntax error"):
        migrate("CREATE TABLE space.later ()", "NO SQL")
    remember(founder, "Moles dig")
    migrate("CREATE TABLE space.later ()")
    migrate("CREATE TABLE space.later ()")
    pool.close()
    with pytest.raises(Refused, match="Upgrade mnemon-server"):
        remember(founder, "Herons wait")
    assert founder.call("recall", query="otters")["problems"][0]["kind"] == "unsupported"
