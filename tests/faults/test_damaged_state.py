"""Damage to any file of a used root: also indexes, held writes, deleted spaces and markers.

`formats/test_garbled_files.py` tries the shared formats. Here KILL_EVERY=1 tries every file.
"""

import os
import random
from pathlib import Path

import pytest

from tests.harness import Refused

pytestmark = pytest.mark.timeout(3600 if "KILL_EVERY" in os.environ else None)

MARKERS = ("import-under-way", "import-left-unfinished", "erasure-under-way", "archiving-under-way")
NOISE = random.Random(1).randbytes(2_000)
HARMS = {
    "garbled": lambda data: data[: len(data) // 2] + NOISE + data[len(data) // 2 + len(NOISE) :],
    "cut short": lambda data: data[: len(data) // 3],
    "emptied": lambda data: b"",
}
READS = {
    "recall": {"query": "heron archive"},
    "documents.search": {"query": "drain"},
    "view.compile": {"sessionId": "s", "turnId": "2", "prompt": "Which queue?"},
    "turn.end": {"sessionId": "s", "turnId": "2"},
    "history.list": {},
    "turns.list": {},
    "status": {},
}


def test_damage_is_named_by_doctor_or_costs_nothing(trials, tmp_path, subtests):
    original, call = trials.original, trials.server.call
    files = [f"state/mnemon-server/{name}" for name in (*MARKERS, "turns.db")]
    for pattern in ("documents/active/book-*", "state/mnemon-server/held/*.json"):
        files += [str(path.relative_to(original)) for path in original.glob(pattern)]
    if is_thorough := "KILL_EVERY" in os.environ:
        files = files[: len(MARKERS)] + [
            str(p.relative_to(original)) for p in original.rglob("*") if p.is_file()
        ]
    writes = [trials.writes[name][:2] for name in ("remember", "add entry", "create document")]

    for file in files:
        for harm in HARMS if is_thorough else ["cut short"]:
            path = (root := trials.copy(tmp_path)) / file
            path.write_bytes(HARMS[harm](path.read_bytes() if path.exists() else b""))
            with subtests.test(f"{file} {harm}"):
                trials.open(root)
                findings = call("doctor")["problems"]
                try:
                    assert trials.facts() == trials.before or findings
                except Refused as refusal:
                    assert (refusal.kind, bool(findings)) == ("damaged", True)
                for method, params in [*READS.items(), *writes]:
                    if refusal := trials.server.send(method, **params).exception(60):
                        assert (refusal.kind, bool(findings)) == ("damaged", True), (
                            method,
                            refusal,
                        )


def test_doctor_names_a_damaged_list_of_turns(trials, tmp_path):
    turns = (root := trials.copy(tmp_path)) / "state/mnemon-server/turns.db"
    turns.write_bytes(NOISE)
    trials.open(root)

    (problem,) = trials.server.call("doctor")["problems"]

    assert (problem["kind"], str(turns) in problem["message"]) == ("damaged", True)
    assert turns.read_bytes() == NOISE


def test_doctor_names_an_emptied_history_of_documents(trials, tmp_path):
    history = (root := trials.copy(tmp_path)) / "state/mnemon-server/documents.db"
    history.write_bytes(b"")
    trials.open(root)

    (problem,) = trials.server.call("doctor")["problems"]

    assert (problem["kind"], str(history) in problem["message"]) == ("damaged", True)


def test_doctor_lists_backups_and_deleted_spaces_with_their_sizes(trials, tmp_path):
    trials.open(trials.copy(tmp_path))
    backup = trials.server.call("pack.import", **trials.writes["replace with Pack"].params)[
        "backup"
    ]

    diagnosis = trials.server.call("doctor")

    first, *others = diagnosis["kept"]
    assert first == {"kind": "backup", "path": backup, "sizeBytes": Path(backup).stat().st_size}
    assert {(each["kind"], each["sizeBytes"] > 0) for each in others} == {("deletedSpace", True)}
    assert diagnosis["problems"] == []
