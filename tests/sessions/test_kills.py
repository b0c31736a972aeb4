"""The writes to past sessions, killed at a step."""

import shutil
from contextlib import suppress

import pytest

from tests.dying import kill_points
from tests.faults.victim import victims
from tests.harness import Refused, files_holding
from tests.sessions.conftest import record, said_in
from tests.sessions.transcripts import claude_code

WRITES = {
    "learn": {},
    "sessions.record": {"sessionId": "c", "turnId": "1", "prompt": "Which port?", "answer": "80."},
    "sessions.keep": {"id": "a#1"},
    "sessions.erase": {"ids": ["b"]},
}
STRIDES = {"learn": 7, "sessions.record": 2, "sessions.keep": 7, "sessions.erase": 1}


def state(server):
    sessions = [each["id"] for each in server.call("sessions.list")["items"]]
    memories = [each["content"] for each in server.call("memories.list")["items"]]
    return {id: said_in(server, id) for id in sessions}, memories


@pytest.fixture
def central(serve, home, project, tmp_path):
    server = serve()
    record(server, "a", ("Why is the export slow?", "It sorts twice."))
    record(server, "b", ("The vault is in Trondheim", "Noted."))
    server.stop()
    claude_code(home, project, "d", [("Where are the logs?", "In the journal.")])
    return tmp_path / "global-root"


@pytest.mark.parametrize("method", WRITES)
@pytest.mark.slow
def test_a_retry_finishes_what_a_kill_cut_short(method, central, serve, project, tmp_path):
    saved, server = shutil.copytree(central, tmp_path / "saved"), serve()
    before = state(server)
    server.call(method, **WRITES[method])
    after = state(server)
    assert after != before
    with victims() as dies:
        for step in kill_points(STRIDES[method]):
            server.stop()
            shutil.rmtree(central)
            shutil.copytree(saved, central)
            died = dies(step, None, str(project), [[method, WRITES[method]]])
            server = serve()
            assert state(server) in ((before, after) if died else (after,))
            with suppress(Refused):  # what is erased already is not found
                server.call(method, **WRITES[method])
            assert state(server) == after
            assert bool(files_holding(central, "Trondheim")) == (method != "sessions.erase")
            if not died:
                break


def test_keeping_an_exchange_is_undone(central, serve):
    server = serve()
    before = state(server)

    kept = server.call("sessions.keep", **WRITES["sessions.keep"])
    server.call("history.undo", operationId=kept["operationId"])

    assert state(server) == before
