"""Superseding, conflicts, expiry, staleness and review."""

import subprocess

import pytest

from mnemon_server.sources.spaces.records.conflicts import compare
from tests.spaces.asking import create, listed, recalled, remember, undo

PAST = "2020-01-01T00:00:00Z"


def test_a_superseded_memory_is_on_no_read_path_but_stays_in_history(server):
    other = remember(server, "Our Queue needs TLS")
    old = remember(server, "The Queue is Heron")
    correction = server.call("remember", content="The Queue is Plover", supersedes=old)
    assert correction["conflicts"] == []

    for mode in ("smart", "keyword", "basic"):
        assert "The Queue is Heron" not in recalled(
            server, "Queue", mode=mode, policy="exhaustive-v1"
        )
    assert listed(server) == ["The Queue is Plover", "Our Queue needs TLS"]
    assert [m["id"] for m in server.call("related", id=other)["results"]] == [correction["id"]]
    assert old not in str(server.call("memories.graph"))
    assert correction["id"] in server.refusal("memories.get", id=old).message
    versions = server.call("memories.versions", id=old)["items"]
    assert [(m["id"], m.get("state")) for m in versions] == [
        (correction["id"], None),
        (old, "superseded"),
    ]

    undo(server, correction)
    assert listed(server) == ["The Queue is Heron", "Our Queue needs TLS"]
    assert [m["id"] for m in server.call("related", id=other)["results"]] == [old]


def test_labels_are_corrected_without_changing_the_text(server):
    fact = {"content": "The queue is Heron.", "tags": ["queue"], "category": "fact"}
    old = server.call("remember", **fact)["id"]
    assert server.call("remember", **fact, supersedes=old)["action"] == "skipped"
    for action in ("stored", "skipped"):
        reply = server.call("remember", **fact | {"category": "decision"}, supersedes=old)
        assert reply["action"] == action
    versions = server.call("memories.versions", id=old)["items"]
    assert [version["category"] for version in versions] == ["decision", "fact"]
    assert server.call("memories.list")["total"] == 1


def test_a_correction_can_be_sent_twice_but_not_forked(server):
    create(server, "one")
    old = remember(server, "Queue is Heron", spaceId=(two := create(server, "two")))
    new = remember(server, "Queue is Plover", supersedes=old)
    assert remember(server, "Queue is Plover", supersedes=old) == new
    assert server.refusal("remember", content="Queue is Tern", supersedes=old).kind == "conflict"
    assert server.refusal("remember", content="Queue is Tern", supersedes="x").kind == "notFound"
    assert listed(server) == listed(server, spaceId=two) == ["Queue is Plover"]


def test_a_conflict_is_pointed_out_and_nothing_is_done_about_it(server):
    remember(server, "Retries wait for a second")
    first = remember(server, "Retries are safe")
    reply = server.call("remember", content="Retries are never safe")
    assert [each["id"] for each in reply["conflicts"]] == [first]
    assert len(listed(server)) == 3


@pytest.mark.parametrize(
    ("one", "two", "kind"),
    [
        ("Deploys are allowed on Friday", "Deploys aren't allowed on Friday", "conflict"),
        ("We use Redis", "We no longer use Redis", "conflict"),
        ("The API listens on port 8080", "The API listens on port 9090", "conflict"),
        ("The timeout is 30s", "Timeout is now 45s", "conflict"),
        ("The timeout is 30 seconds", "We raised the timeout to 60 seconds", "conflict"),
        ("Queue is Heron", "Queue is Plover", "conflict"),
        ("Alice lives in Berlin", "Alice lives in New York", "conflict"),
        ("Alice lives in Berlin", "Alice now lives in Lisbon with her two cats", "conflict"),
        ("The cache is enabled", "The cache is disabled", "conflict"),
        ("We deploy on Tuesdays", "We deploy on Fridays", "conflict"),
        ("缓存已启用", "缓存未启用", "conflict"),
        ("超时时间是30秒", "超时时间是60秒", "conflict"),
        ("The build runs nightly.", "the builds run nightly", "duplicate"),
        ("Kiln writes its logs to disk", "Loom writes its logs to disk", None),
        ("Alice is allergic to peanuts", "Bob is allergic to peanuts", None),
        ("Queue is Plover", "Plover needs TLS", None),
        (
            "Mia took her kids to a park to play outside",
            "Mia took her kids to the dinosaur museum downtown",
            None,
        ),
        ("Use npm for installs", "Use pnpm for installs", "conflict"),
        ("Ada has been to Rome", "Ada has a bakery that sells rye bread to local schools", None),
        ("Alice likes tea", "Alice plays chess", None),
        ("Kiln listens on port 80", "Loom listens on port 81", None),
        ("Kiln uses PostgreSQL", "Kiln does not send email", None),
    ],
)
def test_what_counts_as_a_conflict(one, two, kind):
    for verdict in (compare(one, two), compare(two, one)):
        assert (verdict and verdict.kind) == kind


def test_expiry_hides_and_confirming_brings_back(server):
    expired = remember(server, "The freeze is on", expiresAt=PAST)
    remember(server, "The thaw is far", expiresAt="2999-01-01")
    assert recalled(server, "freeze") == []
    assert (listed(server), server.call("memories.list")["total"]) == (["The thaw is far"], 1)
    assert listed(server, state="expired") == ["The freeze is on"]

    server.call("memories.confirm", id=expired)
    assert recalled(server, "freeze") == ["The freeze is on"]


def test_saying_a_hidden_text_again_makes_it_visible(server, workspace):
    (workspace / ".git").mkdir()
    (workspace / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    remember(server, "The freeze is on", expiresAt=PAST)
    remember(server, "Flags are stubbed", branches=["trial"])
    assert recalled(server, "freeze") == recalled(server, "flags") == []

    remember(server, "The freeze is on")
    remember(server, "Flags are stubbed", branches=["main"])
    assert recalled(server, "freeze") == ["The freeze is on"]
    assert server.call("recall", query="flags")["results"][0]["branches"] == ["trial", "main"]


def test_a_memory_is_stale_from_a_change_to_its_file_until_confirmed(start, workspace, tmp_path):
    (workspace / "app.py").write_text("PORT = 80")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "app.py").write_text("another project")
    here, there = start(), start(elsewhere)
    memory_id = remember(here, "The app serves port 80", sourcePaths=["app.py"])

    def marks():
        return [s.call("recall", query="port")["results"][0].get("stale") for s in (here, there)]

    assert marks() == [None, None]
    (workspace / "app.py").write_text("PORT = 8080")
    assert marks() == marks() == [True, None]
    refusal = there.refusal("memories.confirm", id=memory_id)
    assert refusal.kind == "notPermitted" and str(workspace) in refusal.message
    assert marks() == [True, None]
    here.call("memories.confirm", id=memory_id)
    assert marks() == [None, None]

    assert listed(here, sourcePath="app.py") == ["The app serves port 80"]
    assert listed(there, sourcePath="app.py") == listed(here, sourcePath="app") == []
    assert "inside" in here.refusal("remember", content="x", sourcePaths=["../x"]).message


def test_a_subfolder_confirms_what_cites_the_top_of_its_repository(start, workspace):
    (workspace / ".git").mkdir(exist_ok=True)
    (workspace / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    (workspace / "src").mkdir()
    (workspace / "app.py").touch()
    memory_id = remember(start(), "There is no app yet", sourcePaths=["app.py"])
    (workspace / "app.py").write_text("PORT = 80")
    below = start(workspace / "src")
    assert below.call("recall", query="app")["results"][0]["stale"]

    below.call("memories.confirm", id=memory_id)

    assert "stale" not in below.call("recall", query="app")["results"][0]


def test_review_lists_each_finding_once_across_pages_and_changes_nothing(server, workspace):
    (workspace / "a.txt").write_text("1")
    remember(server, "Settings live in a text file", sourcePaths=["a.txt"])
    (workspace / "a.txt").write_text("22")
    remember(server, "The freeze is on", expiresAt=PAST)
    for text in (
        "Builds run nightly",
        "The port is 80",
        "The build runs nightly.",
        "The port is 81",
    ):
        remember(server, text)
    history = server.call("history.list")

    first = server.call("memories.review", limit=3)
    second = server.call("memories.review", limit=3, cursor=first["nextCursor"])
    findings = first["items"] + second["items"]
    assert [(f["kind"], [m["content"] for m in f["memories"]]) for f in findings] == [
        ("conflict", ["The port is 81", "The port is 80"]),
        ("duplicate", ["The build runs nightly.", "Builds run nightly"]),
        ("expired", ["The freeze is on"]),
        ("stale", ["Settings live in a text file"]),
    ]
    assert server.call("history.list") == history


def chain(server, memory_id):
    items = server.call("memories.versions", id=memory_id)["items"]
    return [(each["content"], each.get("state")) for each in items]


def test_a_restored_version_replaces_the_latest_and_the_chain_stays(server):
    ids = [None]
    for text in ("Queue is Heron", "Queue is Plover", "Queue is Tern"):
        ids.append(remember(server, text, supersedes=ids[-1]))
    before, restored = chain(server, ids[1]), server.call("memories.restore", ids=[ids[1]])
    assert listed(server) == ["Queue is Heron"]
    assert chain(server, ids[2]) == [
        ("Queue is Heron", None),
        ("Queue is Tern", "superseded"),
        ("Queue is Plover", "superseded"),
    ]
    undo(server, restored)
    assert chain(server, ids[1]) == before

    relabelled = remember(server, "Queue is Tern", category="fact", supersedes=ids[3])
    server.call("memories.restore", ids=[ids[3]])
    assert [m["id"] for m in server.call("memories.list")["items"]] == [ids[3]]
    server.call("forget", id=ids[3])
    server.call("memories.restore", ids=[relabelled])
    assert len(chain(server, relabelled)) == 4 and listed(server) == ["Queue is Tern"]


def test_correcting_with_the_old_fields_keeps_no_past_expiry_and_no_old_name(server):
    first = remember(server, "Billing is owned by Payments", entities=["Q3"], expiresAt=PAST)
    (old,) = server.call("memories.list", state="expired")["items"]
    fields = {key: old[key] for key in ("entities", "expiresAt")}
    new = remember(server, "Billing is owned by Platform", **fields, supersedes=first)
    memory = server.call("memories.get", id=new)
    assert (memory["entities"], memory.get("expiresAt")) == (["Q3", "Platform"], None)
    assert recalled(server, "Payments") == listed(server, entity="Payments") == []


def test_a_new_tag_on_a_known_text_is_added_and_can_be_undone(server):
    first = remember(server, "Deploys freeze on Friday", tags=["ops"], source="agent")
    again = server.call("remember", content="Deploys freeze on Friday", tags=["zeppelin", "ops"])
    memory = server.call("memories.get", id=first)
    assert (again["id"], again["action"]) == (first, "skipped")
    assert (memory["tags"], memory["source"]) == (["ops", "zeppelin"], "agent")
    assert recalled(server, "zeppelin") == recalled(server, "deploys", tags=["zeppelin"]) != []
    undo(server, again)
    assert server.call("memories.get", id=first)["tags"] == ["ops"]
    assert recalled(server, "zeppelin") == []

    full = server.call("remember", content=memory["content"], tags=[*"abcdefghijklmnopqrst"])
    assert [problem["kind"] for problem in full["problems"]] == ["skipped"]


def test_changing_only_a_tag_keeps_the_other_labels(server):
    labels = {"source": "agent", "category": "decision", "importance": 5}
    old = remember(server, "Deploys freeze on Friday", tags=["ops"], **labels)
    new = remember(server, "Deploys freeze on Friday", tags=["release"], supersedes=old)
    assert (labels | {"tags": ["release"]}).items() <= server.call("memories.get", id=new).items()


def test_a_repository_of_dotfiles_does_not_switch_off_stale_marks(start, workspace, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (workspace / "retry.py").write_text("TRIES = 3")
    server = start(env={"HOME": str(tmp_path)})
    stored = server.call("remember", content="Three tries.", sourcePaths=["retry.py"])
    (workspace / "retry.py").write_text("TRIES = 50")
    assert server.call("memories.get", id=stored["id"])["stale"]
