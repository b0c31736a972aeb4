"""Every kind of write, cut short by a kill or by a full disk.

KILL_EVERY=1 tries every kind at every step. By default a few of the hardest get a few steps each.
WRITES narrows them to the names that match a pattern.
"""

import itertools
import os
import re
from contextlib import suppress

import pytest

from mnemon_protocol.table import all_methods
from tests.dying import kill_points
from tests.faults.victim import victims
from tests.faults.writes import SYNC_WRITES, UNJOURNALLED
from tests.harness import PATIENCE, Refused, files_holding
from tests.projects.test_kills import WRITES as PROJECT_WRITES

HARDEST = (
    "correct",
    "erase memory",
    "overflow to a space",
    "undo turn",
    "delete space",
    "restore document",
)
LEAVE_NO_STEP = (*UNJOURNALLED, "spaces.move")  # a move copies history

pytestmark = pytest.mark.timeout(3600 if "KILL_EVERY" in os.environ else None)


def chosen(trials, folder):
    names = trials.writes if "KILL_EVERY" in os.environ else HARDEST
    for name in names:
        if re.search(os.environ.get("WRITES", ""), name):
            yield name, trials.writes[name], trials.ready_for(trials.writes[name], folder)


def outcome_of(trials, write, folder):
    trials.open(root := trials.copy(folder))
    trials.send(write).result(PATIENCE)
    after = trials.facts()
    trials.discard(root)
    assert after != trials.before
    return after


def check_recovery(trials, root, write, after):
    """Nothing is lost or invented, doctor has no complaint, and a retry finishes the write."""
    before, call = trials.before, trials.server.call
    assert {p["kind"] for p in call("doctor")["problems"]} <= {write.erases and "unfinishedErasure"}
    latest = call("history.list", limit=1)["items"]
    found = trials.facts()
    assert found == before or latest != trials.latest or write.method in LEAVE_NO_STEP
    if write.is_atomic:
        assert found in (before, after)
    assert before & after <= found <= before | after
    assert {fact[-1] for fact in before} & {fact[-1] for fact in after} <= {f[-1] for f in found}
    if write.erases:
        with suppress(Refused):  # the record may have gone already
            call(write.method, **write.params)
        assert files_holding(root, write.erases) == []
    elif found != after:
        trials.send(write).result(PATIENCE)
    assert trials.facts() == after
    assert call("doctor")["problems"] == []
    return found


def refusal_of(reply):
    """A supervised run reports in its result that its write was refused."""
    if refusal := reply.exception(PATIENCE):
        return refusal
    if (run := reply.result()).get("action") in ("failed", "partial"):
        said = f"{run['summary']} {run.get('failure')}"
        assert "free space" in said, run
        return Refused({"code": 0, "message": said, "data": {"kind": "storageFailed"}})
    return None


def test_every_method_that_writes_is_tried(trials):
    tried = {write.method for write in trials.writes.values()} | PROJECT_WRITES.keys()
    tried |= SYNC_WRITES | {"learn"}  # it needs transcripts, so tests/sessions kills it
    tried |= {"sources.write"}  # it commits nothing itself: a plugin does, or a method above

    assert {method.name for method in all_methods() if method.writes} == tried


def test_a_kill_at_any_step_loses_nothing_and_a_retry_finishes(trials, tmp_path, subtests):
    with victims() as dies:
        for name, write, ready in chosen(trials, tmp_path):
            after = outcome_of(ready, write, tmp_path)
            for step in kill_points(6):
                root = ready.copy(tmp_path)
                died = dies(step, *ready.victim(root, write))
                ready.open(root)
                with subtests.test(name, step=step):
                    assert check_recovery(ready, root, write, after) == after or died
                if not died:
                    break


def test_a_full_disk_refuses_clearly_wherever_the_room_ends(trials, disk, tmp_path, subtests):
    stride = 2 if "KILL_EVERY" in os.environ else 24
    for name, write, ready in chosen(trials, tmp_path):
        after, refusal = outcome_of(ready, write, disk.path), None
        for pages in (step * (stride + step // 8) for step in itertools.count()):
            ready.open(root := ready.copy(disk.path))
            with subtests.test(name, pages=pages):
                with disk.full(but=pages):
                    refusal = refusal_of(ready.send(write))
                    ready.facts()
                found = check_recovery(ready, root, write, after)
                if refusal is None:
                    assert found == after
                else:
                    assert (refusal.kind, "free space" in refusal.message) == (
                        "storageFailed",
                        True,
                    )
                    assert found == ready.before or write.erases or not write.is_atomic
            ready.discard(root)
            if refusal is None or refusal.kind != "storageFailed":
                break
