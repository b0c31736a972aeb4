"""Deleting and erasing a project on one of a person's machines."""

import os
import shutil
from pathlib import Path

import pytest

from tests.dying import kill_points
from tests.projects.conftest import everything
from tests.sync.conftest import is_killed, level, objects_in


def stop_of(machine):
    failure = machine.call("sync.run")["remotes"][0]["failure"]
    assert failure["kind"] == "conflict"
    return failure["message"]


def delete(machine, **params):
    return machine.call("projects.delete", project=str(machine.workspace), **params)["id"]


def deleted_projects(machine):
    return [each["id"] for each in machine.call("projects.list")["items"] if each.get("deleted")]


def test_deleting_a_project_travels_and_so_does_bringing_it_back(pair):
    desk, laptop = pair
    desk.remember("Of the old project")
    level(desk, laptop)
    old = desk.call("projects.delete", project=str(desk.workspace))["id"]
    desk.remember("Of the fresh start")
    desk.sync()

    assert ("project", "removed") in [(c["kind"], c["action"]) for c in laptop.sync()["changes"]]
    level(desk, laptop)
    assert desk.memories() == laptop.memories() == ["Of the fresh start"]
    desk.call("projects.link", project=old)
    level(desk, laptop)
    assert desk.memories() == laptop.memories() == ["Of the old project"]


def test_an_erased_project_leaves_the_remote_and_every_machine(pair, remote, tmp_path):
    desk, laptop = pair
    desk.remember("Gannet vault"), desk.add("Gannet street"), desk.document("Pay", "Gannet pay")
    desk.remember("It stays", everywhere=True)
    desk.join(team := tmp_path / "team.git", project=True)
    level(desk, laptop)
    shutil.copytree(remote, tmp_path / "last-year.git")
    laptop.call("sync.remove")
    desk.call("projects.delete", project=str(desk.workspace), erase=True)
    assert not desk.holds("Gannet")

    desk.remember("Of the fresh start")
    assert desk.sync(dryRun=True)["sent"] == 3
    desk.sync()
    assert b"Gannet" not in objects_in(remote)
    shutil.rmtree(remote)
    shutil.copytree(tmp_path / "last-year.git", remote)
    desk.sync()
    laptop.join(remote)
    assert laptop.holds("Gannet")
    laptop.sync()
    assert not laptop.holds("Gannet")
    level(desk, laptop)

    assert b"Gannet" not in objects_in(remote)
    assert b"Gannet" in objects_in(team)  # the team's copy is theirs
    for each in pair:
        assert each.memories() == ["It stays", "Of the fresh start"]
        assert not each.holds("Gannet")


def test_deleting_or_erasing_a_large_project_stops_the_other_machine(pair):
    desk, laptop = pair
    desk.call("memories.import", items=[{"content": f"Gannet number {n}"} for n in range(10)])
    level(desk, laptop)
    old = delete(desk)
    desk.sync()
    assert "deleted the project shop-of-laptop. It has 10 record(s)" in stop_of(laptop)
    desk.call("projects.link", project=old)
    level(desk, laptop)
    assert len(laptop.memories()) == 10

    delete(desk, erase=True)
    desk.sync()
    assert "erased the project" in stop_of(laptop)
    assert len(laptop.memories()) == 10
    laptop.sync(allowDeletions=True)
    assert (laptop.holds("Gannet"), deleted_projects(laptop)) == ([], [])


def test_what_the_erasing_machine_never_saw_survives(pair, remote, tmp_path):
    desk, laptop = pair
    wrong, notes = desk.remember("Gannet vault"), desk.document("Notes", "First")
    desk.add("Gannet street"), desk.document("Pay", "Gannet pay")
    level(desk, laptop)
    laptop.remember("Pushed but never pulled")
    laptop.sync()
    shutil.copytree(remote, tmp_path / "last-year.git")
    laptop.remember("A correction", supersedes=wrong), laptop.add("An entry")
    laptop.edit(notes, content="Edited")
    laptop.call("sessions.record", sessionId="s", prompt="How is it deployed?", answer="By tag.")
    before = everything(laptop.server)
    delete(desk, erase=True)
    desk.remember("Of the fresh start"), desk.remember("Personal", everywhere=True)
    desk.sync()

    assert "never saw 4" in stop_of(laptop)
    shutil.rmtree(remote)
    shutil.copytree(tmp_path / "last-year.git", remote)
    stop_of(laptop)
    desk.sync()
    stop_of(laptop)
    assert everything(laptop.server) == before | {"Personal": "personal"}
    assert b"Gannet" not in objects_in(remote)

    (notice,) = laptop.sync(allowDeletions=True)["problems"]
    level(desk, laptop)
    assert desk.memories() == laptop.memories() == ["Of the fresh start", "Personal"]
    assert not laptop.holds("Gannet")
    assert b"A correction" not in objects_in(remote)
    laptop.call("projects.link", project=notice["id"])
    assert laptop.memories() == ["A correction", "Personal", "Pushed but never pulled"]
    assert (laptop.entries(), laptop.documents()) == (["An entry"], [("Notes", "Edited")])
    assert laptop.call("sessions.list")["total"] == 1


def test_a_root_with_something_that_cannot_be_copied_is_not_erased(pair):
    desk, laptop = pair
    desk.remember("Gannet vault")
    level(desk, laptop)
    laptop.document("Mine", "Gannet notes")
    root = Path(laptop.call("status")["storageRoot"])
    (root / "documents/index.json").write_text("rubbish")
    delete(desk, erase=True)
    desk.sync()

    (done,) = laptop.call("sync.run", allowDeletions=True)["remotes"]
    assert "sync cannot copy" in done["failure"]["message"]
    assert laptop.holds("Gannet notes")
    delete(laptop, erase=True)
    laptop.sync()
    assert not laptop.holds("Gannet")


@pytest.mark.timeout(0 if "KILL_EVERY" in os.environ else 180)
def test_a_killed_erasure_of_a_project_is_finished_by_the_next_sync(pair):
    desk, laptop = pair
    for step in kill_points(80):
        desk.remember("Gannet vault"), desk.add("Gannet street")
        level(desk, laptop)
        laptop.remember(f"Unseen {step}"), laptop.add("An entry")
        laptop.call("sessions.record", sessionId="s", prompt="How is it deployed?", answer="Tags.")
        delete(desk, erase=True)
        desk.sync()
        was_killed = is_killed(laptop, step, "--allow-deletions")
        laptop.sync(allowDeletions=True)

        assert not laptop.holds("Gannet"), step
        (kept,) = deleted_projects(laptop)
        laptop.call("projects.link", project=kept)
        assert everything(laptop.server).keys() == {f"Unseen {step}", "An entry"}, step
        assert laptop.call("sessions.list")["total"] == 1
        delete(laptop, erase=True)
        if not was_killed:
            break


@pytest.mark.timeout(0 if "KILL_EVERY" in os.environ else 180)
def test_a_killed_delete_command_is_finished_by_the_next_sync(pair, remote):
    desk, laptop = pair
    for step in kill_points(4):
        desk.remember("Gannet vault")
        level(desk, laptop)
        killed = is_killed(desk, step, "delete", str(desk.workspace), "--erase", command="projects")
        has_not_begun = desk.memories()
        if has_not_begun:
            delete(desk, erase=True)
        desk.sync(), laptop.sync()

        assert desk.holds("Gannet") == laptop.holds("Gannet") == [], step
        assert b"Gannet" not in objects_in(remote)
        if not (killed and (has_not_begun or "KILL_EVERY" in os.environ)):
            break
