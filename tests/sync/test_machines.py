"""One person's machines, over a folder as the remote."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from tests.conftest import FIXTURES
from tests.harness import COMMAND, eventually
from tests.projects.conftest import everything
from tests.sync.conftest import cloned, git, level, objects_in, tamper


def test_every_kind_of_record_reaches_the_same_project_at_another_path(pair, remote):
    desk, laptop = pair
    old = desk.remember("The port is 79", tags=["net"])
    new = desk.remember("The port is 80", supersedes=old, sourcePaths=["app.py"])
    freeze = desk.remember("The freeze is on", expiresAt="2999-01-01")
    desk.call("link", sourceId=new, targetId=freeze, type="causal", reason="It froze the port")
    desk.remember("I sign my commits", everywhere=True)
    desk.add("Tests run with pytest", importance="critical")
    desk.add("Prefers short answers", "user")
    desk.document("Runbook", "Deploy the last tag.", sourcePaths=["app.py"])
    space = desk.call("spaces.create", name="Ops", description="On call", active=False)["id"]
    desk.remember("The pager is loud", spaceId=space)

    assert desk.sync(dryRun=True)["sent"] == 12
    assert not objects_in(remote)
    assert desk.sync()["sent"] == laptop.sync(dryRun=True)["received"] == 12
    assert everything(laptop.server) == {}
    laptop.sync()

    assert everything(laptop.server) == everything(desk.server)
    assert laptop.call("runtime.list")["entries"] == desk.call("runtime.list")["entries"]
    assert laptop.call("memories.list", spaceId=space)["total"] == 1
    assert [m["id"] for m in laptop.call("memories.versions", id=new)["items"]].count(old) == 1
    assert laptop.call("memories.get", id=freeze)["expiresAt"] == "2999-01-01T00:00:00Z"
    assert [m["id"] for m in laptop.call("related", id=new, edge="causal")["results"]] == [freeze]
    assert not laptop.call("memories.get", id=new).get("stale")
    (laptop.workspace / "app.py").write_text("PORT = 81\n")
    assert laptop.call("memories.get", id=new)["stale"]
    assert laptop.call("documents.list")["items"][0]["stale"]
    assert "unsorted" not in laptop.call("status")
    for each in (laptop, desk):
        assert [each.sync()[count] for count in ("sent", "received")] == [0, 0]


def test_deletions_moves_and_undos_travel(pair):
    desk, laptop = pair
    wrong, mine = desk.remember("The queue is Heron"), desk.remember("I like tabs")
    entry, document = desk.add("Use npm"), desk.document("Old", "Nothing.")
    level(desk, laptop)
    laptop.call("forget", id=wrong)
    laptop.call("runtime.remove", target="memory", id=entry)
    laptop.call("documents.delete", id=document)
    laptop.call("projects.move", ids=[mine], to="personal")
    laptop.sync()
    arrival = desk.sync()["operationId"]

    assert everything(desk.server) == {"I like tabs": "personal"}
    assert desk.call("memories.list")["items"][0]["id"] == mine
    assert desk.call("history.list")["items"][0]["client"] == "sync from laptop"
    desk.call("history.undo", operationId=arrival)
    assert set(everything(desk.server).values()) == {"project"}
    level(desk, laptop)
    assert everything(laptop.server) == everything(desk.server)
    assert len(everything(laptop.server)) == 4


def test_conflicts_keep_both_texts_and_review_shows_them(pair):
    desk, laptop = pair
    memory, entry = desk.remember("We ship on Fridays"), desk.add("Use npm")
    apart, clash = desk.document("Apart", "one\n\ntwo\n\nthree"), desk.document("Clash", "red")
    level(desk, laptop)
    for each, word in ((desk, "alpha"), (laptop, "beta")):
        each.remember(f"Shipping follows plan {word}", supersedes=memory)
        each.call("runtime.replace", target="memory", id=entry, content=f"Use {word}")
        each.edit(clash, content=word)
        each.remember("Said on both", tags=[word])
        each.add("Added on both")
    desk.edit(apart, oldText="one", newText="ONE", title="Merged")
    laptop.edit(apart, oldText="three", newText="THREE")
    level(desk, laptop)

    for each in pair:
        assert each.memories() == [
            "Said on both",
            "Shipping follows plan alpha",
            "Shipping follows plan beta",
        ]
        assert each.entries() == ["Added on both", "Use alpha", "Use beta"]
        assert each.documents() == [
            ("Clash", "alpha"),
            ("Clash (conflict)", "beta"),
            ("Merged", "ONE\n\ntwo\n\nTHREE"),
        ]
        assert each.call("memories.list", tags=["alpha", "beta"])["total"] == 1
        review = each.call("memories.review")
        assert [f["reason"] for f in review["items"]] == [
            "Two machines corrected one memory in different ways."
        ]
        assert sorted(p["tier"] for p in review["problems"]) == ["documents", "runtime"]


def test_overflow_on_one_machine_deletes_nothing_on_another(machine, remote):
    large, small = machine("large"), machine("small", runtimeMemory={"memoryLimitBytes": 60})
    texts = [f"Rule number {number} of this project" for number in range(5)]
    large.remember("It makes the space")
    for text in texts:
        large.add(text)
    for each in (large, small):
        each.join(remote)
    level(large, small)

    assert large.entries() == texts
    assert 0 < len(small.entries()) < 5
    assert {*small.entries(), *small.memories()} >= set(texts)


def test_a_deleted_space_stays_for_what_its_deleter_did_not_know(pair):
    desk, laptop = pair
    desk.remember("It makes the default space")
    gone, kept = (desk.call("spaces.create", name=n, description="d")["id"] for n in "GK")
    for space in (gone, kept):
        desk.remember(f"Old in {space}", spaceId=space)
    level(desk, laptop)
    for space in (gone, kept):
        desk.call("spaces.delete", spaceId=space)
    laptop.remember("New", spaceId=kept)
    level(laptop, desk)

    for each in pair:
        assert each.memories() == ["It makes the default space", "New"]
        assert sorted(s["name"] for s in each.call("spaces.list")["items"]) == ["K", "default"]


def test_what_other_programs_and_editors_wrote_travels(machine, remote):
    desk, laptop = machine("desk"), machine("laptop")
    shutil.copytree(FIXTURES / "dsh-root", desk.root, dirs_exist_ok=True)
    (desk.root / "state/memory-providers.json").unlink()  # another Provider's spaces stay behind
    memory = desk.remember("The port is 80")
    document = desk.document("Notes", "First words.")
    desk.add("Stays"), desk.add("Goes")
    for each in (desk, laptop):
        each.join(remote)
    level(desk, laptop)
    assert everything(laptop.server) == everything(desk.server)

    root = Path(desk.call("status")["storageRoot"])
    file = root / desk.call("documents.get", id=document)["path"]
    file.write_text(file.read_text().replace("First words.", "Edited words."))
    listed = json.loads((entries := root / "runtime/memories.json").read_text())
    entries.write_text(json.dumps(listed | {"entries": listed["entries"][:1]}))
    with closing(sqlite3.connect(root / "data/default/mnemon.db")) as db, db:
        db.execute("UPDATE insights SET content = 'The port is 81' WHERE id = ?", [memory])
    level(desk, laptop)

    assert ("Notes", "Edited words.") in laptop.documents()
    assert {"Stays", "The port is 81"} <= everything(laptop.server).keys()
    assert not {"Goes", "The port is 80"} & everything(laptop.server).keys()
    assert everything(laptop.server) == everything(desk.server)


def test_lost_files_delete_nothing_and_are_put_back(pair):
    desk, laptop = pair
    desk.remember("A memory"), desk.add("An entry"), desk.add("Another"), desk.document("D", "Text")
    level(desk, laptop)
    before, root = everything(desk.server), Path(laptop.call("status")["storageRoot"])
    for tier in ("runtime", "documents", "data"):
        shutil.rmtree(root / tier)
    level(laptop, desk)

    assert everything(desk.server) == everything(laptop.server) == before


def test_a_damaged_state_or_checkout_can_be_deleted(pair):
    desk, laptop = pair
    document = desk.document("Notes", "First")
    desk.remember("Corrected", supersedes=desk.remember("Wrong"))
    level(desk, laptop)
    desk.edit(document, content="Second")
    level(desk, laptop)
    state = Path(laptop.call("status")["storageRoot"], "state/mnemon-server/sync.db")
    state.write_bytes(b"rubbish" * 1000)
    assert laptop.call("sync.run")["remotes"][0]["failure"]["kind"] == "damaged"
    assert laptop.call("memories.review")["examined"] == 1
    state.unlink()
    for objects in laptop.root.glob("state/mnemon-server/sync/checkouts/*/objects"):
        shutil.rmtree(objects)
    laptop.call("sync.run")
    level(laptop, desk)

    for each in pair:
        assert (each.memories(), each.documents()) == (["Corrected"], [("Notes", "Second")])


def test_an_erasure_leaves_every_copy_and_no_old_state_brings_it_back(pair, remote, tmp_path):
    desk, laptop = pair
    secrets = ["Gannet vault", "Gannet safe", "Puffin street", "Skua salaries"]
    memory = desk.remember(secrets[1], supersedes=desk.remember(secrets[0]))
    entry, document = desk.add(secrets[2]), desk.document("Pay", secrets[3])
    desk.remember("It stays")
    level(desk, laptop)
    shutil.copytree(remote, tmp_path / "last-year.git")
    laptop.edit(document, content=f"{secrets[3]} and more")
    desk.call("forget", id=memory, erase=True)
    desk.call("runtime.remove", target="memory", id=entry, erase=True)
    desk.call("documents.delete", id=document, erase=True)
    assert not [found for text in secrets for found in desk.holds(text)]

    desk.sync()
    assert not [t for t in secrets if t.encode() in cloned(remote, tmp_path / t)]
    laptop.sync()
    assert not [found for text in secrets for found in laptop.holds(text)]

    shutil.rmtree(remote)
    shutil.copytree(tmp_path / "last-year.git", remote)
    level(laptop, desk)
    assert not [t for t in secrets if t.encode() in objects_in(remote)]
    for each in pair:
        assert everything(each.server) == {"It stays": "project"}
        assert not [found for text in secrets for found in each.holds(text)]


def test_an_erasure_takes_a_documents_conflict_copies_along(pair, remote):
    desk, laptop = pair
    known, unknown, renamed = (desk.document(title, "First") for title in ("A", "B", "C"))
    level(desk, laptop)
    for each in pair:
        each.edit(known, content=f"Gannet one of {each.name}")
        each.edit(renamed, content=f"Kept by {each.name}")
    level(desk, laptop)
    (copy,) = (d for d in desk.call("documents.list")["items"] if d["title"] == "C (conflict)")
    desk.edit(copy["id"], title="My own")
    for each in pair:
        each.edit(unknown, content=f"Gannet two of {each.name}")
        each.sync()  # only the laptop has this copy yet
    erasures = [
        desk.call("documents.delete", id=id, erase=True) for id in (known, unknown, renamed)
    ]
    desk.sync()

    assert b"Gannet" not in objects_in(remote)
    assert [p["id"] for each in erasures for p in each.get("problems", ())] == [copy["id"]]
    assert {each["id"] for each in laptop.call("sync.run")["problems"]} == {copy["id"]}
    for each in pair:
        assert each.documents() == [("My own", "Kept by laptop")]
        assert not each.holds("Gannet")


def test_an_old_pack_does_not_bring_erased_text_back_to_the_remote(pair, remote, tmp_path):
    desk, laptop = pair
    memory, entry = desk.remember("Gannet vault"), desk.add("Gannet street")
    document = desk.document("Pay", "Gannet salaries")
    desk.remember("It stays")
    desk.call("pack.export", path=(pack := str(tmp_path / "old.pack")))
    desk.call("forget", id=memory, erase=True)
    desk.call("runtime.remove", target="memory", id=entry, erase=True)
    desk.call("documents.delete", id=document, erase=True)
    level(desk, laptop)
    laptop.call("pack.import", path=pack)
    level(laptop, desk)

    assert everything(desk.server) == everything(laptop.server) == {"It stays": "project"}
    assert b"Gannet" not in objects_in(remote)


def test_a_damaged_or_hostile_file_costs_that_file_and_is_mended(pair, remote):
    desk, laptop = pair
    texts = [f"Fact {number}" for number in range(6)]
    for text in texts:
        desk.remember(text, everywhere=True)
    desk.sync()

    def damage(folder):
        files = sorted(p for p in folder.rglob("*.jsonl") if b"Fact" in p.read_bytes())
        files[0].write_bytes(b"\xff\x00<<<<<<< ours\n" + b"[" * 100_000)
        files[1].write_bytes(files[1].read_bytes().replace(b"memory/default/", b"memory/../"))
        files[2].unlink()
        files[2].symlink_to(folder / "elsewhere")
        (folder / "notes.txt").write_text("Not ours")

    tamper(remote, "personal", damage)
    problems = [each["message"] for each in laptop.sync()["problems"]]

    assert len(problems) == 4
    assert sum("personal/records/" in message for message in problems) == 3
    assert 0 < len(laptop.memories()) <= 3
    level(desk, laptop)
    assert laptop.memories() == desk.memories() == texts


def test_a_newer_format_is_left_alone(pair, remote):
    desk, _ = pair
    desk.remember("A fact")
    desk.sync()
    tamper(remote, "personal", lambda at: (at / "mnemon-server.json").write_text('{"format": 2}'))
    before = git(remote, "for-each-ref")
    desk.remember("Another")

    assert desk.call("sync.run")["remotes"][0]["failure"]["kind"] == "unsupported"
    assert git(remote, "for-each-ref") == before


def test_offline_it_waits_and_status_says_so(pair, remote, tmp_path):
    desk, laptop = pair
    success = desk.sync()["lastSuccess"]
    remote.rename(tmp_path / "away")
    desk.remember("Written offline")

    assert desk.call("sync.run")["remotes"][0]["failure"]["kind"] == "unavailable"
    status = desk.call("status")
    assert status["sync"][0]["lastSuccess"] == success
    assert [each["kind"] for each in status["problems"]] == ["syncFailed"]
    (tmp_path / "away").rename(remote)
    level(desk, laptop)
    assert laptop.memories() == ["Written offline"]
    assert desk.call("status")["problems"] == []


def test_it_runs_by_itself_after_a_write_and_when_a_session_starts(machine, remote):
    desk, laptop = machine("desk"), machine("laptop")
    for each in (desk, laptop):
        each.join(remote, automatic=True)
    desk.remember("It travels by itself")
    eventually(lambda: desk.call("sync.status")["remotes"][0]["lastSuccess"])

    laptop.call("view.compile", sessionId="s", turnId="t")

    eventually(lambda: laptop.call("sync.status")["remotes"][0]["lastSuccess"])
    assert laptop.memories() == ["It travels by itself"]


def test_a_new_session_hears_of_a_sync_that_needs_a_person(machine, remote):
    desk = machine("desk", clock=1)

    def is_told():
        event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(desk.workspace)}
        command, env = [*COMMAND, "hook", "claude-code"], os.environ | desk.env
        return "sync status" in subprocess.check_output(
            command, input=json.dumps(event), env=env, text=True
        )

    desk.join(remote, automatic=True)
    desk.remember("It travels by itself")
    desk.sync()
    assert not is_told()

    away = remote.rename(remote.with_name("away"))
    assert desk.call("sync.run")["remotes"][0]["failure"]["kind"] == "unavailable"
    assert not is_told()
    (desk.home / "offset").write_text(str(4 * 86_400))
    assert is_told()

    away.rename(remote)
    desk.sync()
    assert not is_told()
    git(remote, "branch", "mnemon-server/project", "mnemon-server/personal")
    assert desk.call("sync.run")["remotes"][0]["failure"]["kind"] == "notPermitted"
    assert is_told()


def test_a_dictated_rule_reaches_a_session_that_began_before_the_sync(pair):
    desk, laptop = pair

    def context(turn, **params):
        params |= {"sessionId": "open", "turnId": turn, "wake": "changes", "persistSession": True}
        return laptop.call("view.compile", **params)["wake"]["text"]

    context("start")
    desk.call("sessions.record", sessionId="s", prompt="Remember: we never deploy on Fridays")
    level(desk, laptop)

    assert "never deploy" in context("first", prompt="Add a button to the page")
    assert context("second", prompt="Make it blue") == ""


def test_a_rule_changed_in_the_instruction_file_on_another_machine_replaces_the_old(pair):
    def imported(machine, path, *rules):
        path.write_text("".join(f"- {rule}\n" for rule in rules))
        env = os.environ | machine.env
        subprocess.run([*COMMAND, "import", path], cwd=machine.workspace, env=env, check=True)
        level(*pair)

    desk, laptop = pair
    imported(desk, desk.workspace / "CLAUDE.md", "Use npm", "No emoji")
    imported(laptop, laptop.workspace / "CLAUDE.md", "Use pnpm", "No emoji")
    assert desk.entries() == laptop.entries() == ["No emoji", "Use pnpm"]

    for machine in pair:  # each has a file of its own by this name
        imported(machine, machine.home / "AGENTS.md", f"This is the {machine.name}")
        imported(machine, machine.workspace / "CLAUDE.local.md", f"{machine.name} has a database")
    for name in "desk", "laptop":
        assert {f"This is the {name}", f"{name} has a database"} < {*laptop.entries()}
