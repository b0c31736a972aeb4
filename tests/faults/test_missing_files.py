"""What a root should have on disk is looked for, by `status`, `doctor` and an export alike."""

import shutil
import subprocess

import pytest

from tests.harness import Refused


def book(root):
    return next(root.glob("documents/active/book-*"))


def plan(root):
    return next(root.glob("documents/archived/plan-*"))


def garble(path):
    path.write_bytes(path.read_bytes()[:-2] + b"\xe9\n")


def unplug(path):
    shutil.rmtree(path)
    path.symlink_to(path.parent / "absent-disk")


def lose_archive(root):
    for path in root.rglob("memories.jsonl"):
        path.unlink()


HARMS = {
    "no document file": (lambda root: book(root).unlink(), "book-"),
    "no archived file": (lambda root: plan(root).unlink(), "plan-"),
    "a document that is not UTF-8": (lambda root: garble(book(root)), "not UTF-8"),
    "an archived one that is not": (lambda root: garble(plan(root)), "not UTF-8"),
    "no index": (lambda root: (root / "documents/index.json").unlink(), "index.json"),
    "no documents/": (lambda root: shutil.rmtree(root / "documents"), "index.json"),
    "no entry file": (lambda root: (root / "runtime/memories.json").unlink(), "memories.json"),
    "no runtime/": (lambda root: shutil.rmtree(root / "runtime"), "memories.json"),
    "no local archive": (lose_archive, "memories.jsonl"),
    "the root on an absent disk": (unplug, "absent-disk"),
    "a tier on an absent disk": (lambda root: unplug(root / "data"), "absent-disk"),
    "our state on an absent disk": (lambda root: unplug(root / "state"), "absent-disk"),
}


def complaints(server, method, **params):
    try:
        return " ".join(problem["message"] for problem in server.call(method, **params)["problems"])
    except Refused as refusal:
        return refusal.message


@pytest.mark.parametrize("harm", HARMS)
def test_it_is_named(trials, tmp_path, harm):
    apply, name = HARMS[harm]
    apply(root := trials.copy(tmp_path))
    trials.open(root)

    assert name in complaints(trials.server, "status")
    assert name in complaints(trials.server, "doctor")
    assert name in complaints(trials.server, "pack.export", path=str(tmp_path))


def test_status_follows_a_file_that_is_damaged_and_mended(trials, tmp_path):
    trials.open(root := trials.copy(tmp_path))
    sound = book(root).read_bytes()
    assert complaints(trials.server, "status") == ""
    garble(book(root))
    assert "not UTF-8" in complaints(trials.server, "status")
    book(root).write_bytes(sound)
    assert complaints(trials.server, "status") == ""


def test_a_lost_index_is_still_named_after_a_write_has_begun_a_new_one(trials, tmp_path):
    ((root := trials.copy(tmp_path)) / "documents/index.json").unlink()
    trials.open(root)
    trials.server.call("documents.create", title="New", content="Text")

    assert "book-" in complaints(trials.server, "status")


def test_nothing_is_written_in_place_of_an_absent_disk(trials, tmp_path):
    unplug(root := trials.copy(tmp_path))
    trials.open(root)

    for name in ("remember", "add entry", "create document"):
        method, params = trials.writes[name][:2]
        refusal = trials.server.refusal(method, **params)
        assert (refusal.kind, "absent-disk" in refusal.message) == ("storageFailed", True)
    assert not (tmp_path / "absent-disk").exists()


def test_the_default_root_on_an_absent_disk_is_named_once_in_a_project(start, workspace, tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=workspace, check=True)
    (tmp_path / "global-root").symlink_to(tmp_path / "absent-disk")
    server = start(dataDir=None)

    for method in ("status", "doctor"):
        assert complaints(server, method).count("absent-disk") == 1
    assert "absent-disk" in complaints(server, "pack.export", path=str(tmp_path))
