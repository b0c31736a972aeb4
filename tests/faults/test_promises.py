"""What the manual promises of undo, restore and erase, over every method that writes.

With --slow, PROMISE_SEEDS=100 tries more of the seeded sequences.
"""

import os
import random
from contextlib import suppress

import pytest

from mnemon_protocol.table import all_methods
from tests.faults.writes import ERASED, SYNC_WRITES, UNJOURNALLED, Write, clashes
from tests.harness import PATIENCE, Refused, files_holding
from tests.packs.roots import files_in

SEEDS = range(int(os.environ.get("PROMISE_SEEDS", "3")))
COUNTERS = {"revision", "updatedAt", "sizeBytes", "accessCount", "lastAccessedAt"}
"""They move on, also in an undo."""

pytestmark = pytest.mark.timeout(600)


def visible(server):
    """Every field of every current record, by its place."""
    call = server.call

    def said(record):
        return {key: value for key, value in record.items() if key not in COUNTERS}

    state = {"entries": call("runtime.list")["entries"]}
    for item in call("documents.list", status="all")["items"]:
        state[item["id"]] = said(call("documents.get", id=item["id"]))
    spaces = {space["id"]: space for space in call("spaces.list")["items"]}
    state |= {id: said(space) for id, space in spaces.items()}
    for id in ("runtime/archived", *spaces):
        state |= {(id, m["id"]): said(m) for m in call("memories.list", spaceId=id)["items"]}
    for id in spaces:
        graph = call("memories.graph", spaceId=id, edge="causal")
        state[id, "links"] = sorted(map(str, graph["edges"]))
        state[id, "review"] = clashes(server, id, graph)
    return state


def handle_of(reply):
    """What `history.undo` takes to undo the request that gave this reply."""
    return next(({key: reply[key]} for key in ("runId", "operationId") if reply.get(key)), None)


def undoable(trials):
    return {
        name: write
        for name, write in trials.writes.items()
        if not write.erases and write.method not in UNJOURNALLED
    }


def test_every_method_that_writes_is_undone_here_or_has_a_reason(trials):
    covered = {write.method for write in undoable(trials).values()}
    covered |= SYNC_WRITES - UNJOURNALLED.keys()

    assert {method.name for method in all_methods() if method.writes} - covered == set(UNJOURNALLED)


def test_every_method_that_erases_is_tried(trials):
    tried = {trials.writes[f"erase {kind}"].method for kind in ERASED}

    assert {method.name for method in all_methods() if method.erases} == tried


@pytest.mark.slow
def test_an_undo_gives_the_earlier_state_and_its_undo_the_later(trials, tmp_path, subtests):
    server = trials.server
    for name, write in undoable(trials).items():
        ready = trials.ready_for(write, tmp_path)
        ready.open(root := ready.copy(tmp_path))
        with subtests.test(name):
            before = visible(server)
            reply = ready.send(write).result(PATIENCE)
            after = visible(server)
            assert after != before
            undo = server.call("history.undo", **handle_of(reply))
            assert visible(server) == before
            server.call("history.undo", **handle_of(undo))
            assert visible(server) == after
        ready.discard(root)


def some_writes(trials, chance, count):
    plain = [write for write in undoable(trials).values() if not write.asks_a_model]
    return chance.sample(plain, count)


def attempt(trials, write):
    """How to undo it, or None if an earlier write was in its way."""
    with suppress(Refused):
        return handle_of(trials.send(write).result(PATIENCE))


def undo(server, handle):
    """None if it was refused, and then nothing has changed."""
    before = visible(server)
    try:
        return handle_of(server.call("history.undo", **handle))
    except Refused as refusal:
        assert refusal.kind in ("conflict", "capacity")
        assert visible(server) == before


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sequence_is_undone_step_by_step_or_refused(trials, tmp_path, seed):
    server, chance, done = trials.server, random.Random(seed), []
    trials.open(trials.copy(tmp_path))
    for write in some_writes(trials, chance, 8):
        before = visible(server)
        if handle := attempt(trials, write):
            done.append((write, handle, before))

    write, handle, _ = chance.choice(done)  # out of order, and back again
    latest = visible(server)
    if redo := undo(server, handle):
        assert undo(server, redo), write
        assert visible(server) == latest, write
    for write, handle, before in reversed(done):
        if not undo(server, handle):
            break
        assert visible(server) == before, write


RESTORES = {
    "forget": lambda params: ("memories.restore", {"ids": [params["id"]]}),
    "correct": lambda params: ("memories.restore", {"ids": [params["supersedes"]]}),
    "archive document": lambda params: ("documents.restore", {"id": params["id"]}),
    "delete document": lambda params: ("documents.restore", {"id": params["id"]}),
    "update document": lambda params: ("documents.restore", {"id": params["id"], "toRevision": 1}),
    "rename document": lambda params: ("documents.restore", {"id": params["id"], "toRevision": 1}),
}


@pytest.mark.parametrize("name", RESTORES)
def test_a_restore_gives_the_record_as_it_was_and_retires_what_stood_for_it(trials, tmp_path, name):
    server, write = trials.server, trials.writes[name]
    trials.open(trials.copy(tmp_path))
    before = visible(server)
    trials.send(write).result(PATIENCE)

    method, params = RESTORES[name](write.params)
    server.call(method, **params)

    assert visible(server) == before


def rewording(trials, kind, text):
    """A write that gives the record of that kind a new version."""
    erasure = trials.writes[f"erase {kind}"]
    if kind == "memory":
        return Write("remember", {"content": text, "supersedes": erasure.params["id"]})
    if kind == "entry":
        params = {"target": "user", "oldText": ERASED[kind], "content": text}
        return Write("runtime.replace", params)
    return Write("documents.update", {"id": erasure.params["id"], "revision": 1, "content": text})


def holders(root, text):
    packs = root.glob("state/mnemon-server/backups/*.tar.zst")
    packed = [pack for pack in packs if text.encode() in b"".join(files_in(pack).values())]
    return files_holding(root, text) + packed


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ERASED)
def test_an_erasure_leaves_no_version_or_names_what_remains(trials, tmp_path, kind, seed):
    server, chance, later = trials.server, random.Random(f"{kind} {seed}"), "Wryneck wording"
    trials.open(root := trials.copy(tmp_path))
    record = trials.send(rewording(trials, kind, later)).result(PATIENCE)
    for write in some_writes(trials, chance, 10):
        if (handle := attempt(trials, write)) and chance.random() < 0.3:
            undo(server, handle)

    erasure = trials.writes[f"erase {kind}"]
    params = {"id": record["id"], "erase": True} | ({"target": "user"} if kind == "entry" else {})
    places = [place[0] for place in visible(server) if place[1:] == (record["id"],)]
    reply = server.call(erasure.method, **params, **({"spaceId": places[0]} if places else {}))

    named = [each["id"] for each in reply.get("problems", ()) if each["kind"] == "copyRemains"]
    assert all(id in str(visible(server)) for id in named)
    assert named or holders(root, ERASED[kind]) == holders(root, later) == []
