"""The wall clock jumps under a running server, and differs from that of its files and its peers."""

from pathlib import Path

import pytest

from mnemon_server.storage.files import replace_atomically
from tests.faults.workload import SETTINGS, Agent, stored
from tests.spaces.asking import listed, remember

YEAR = 365 * 86_400


@pytest.fixture
def move(tmp_path):
    return lambda seconds: replace_atomically(tmp_path / "offset", b"%d" % seconds)


@pytest.fixture
def moving(start, move, tmp_path):
    move(0)
    folder = Path(__file__).with_name("moved_clock")
    env = {"PYTHONPATH": str(folder), "CLOCK_OFFSET": str(tmp_path / "offset")}
    return start(env=env, **SETTINGS)


def test_no_write_is_lost_or_unseen_however_the_clock_jumps(moving, move, server):
    remember(server, "The first memory makes the space that takes overflow.")
    agent = Agent("a", seed=1)
    agent.server = moving

    for offset in (0, 10 * YEAR, -10 * YEAR, -1, 0):
        move(offset)
        for _ in range(12):
            agent.write()
        agent.read()
        agent.check(stored(server))

    assert server.call("doctor")["problems"] == []


def test_a_jump_expires_a_memory_only_while_it_lasts_and_splits_no_turn(moving, move):
    turn = {"sessionId": "s", "turnId": "t"}
    remember(moving, "The freeze is on", expiresAt="2200-01-01")
    moving.call("view.compile", **turn)
    move(200 * YEAR)
    assert listed(moving) == []
    moving.call("view.call", **turn, tool="mnemon_remember", input={"content": "Early"})
    move(-YEAR)
    moving.call("view.call", **turn, tool="mnemon_remember", input={"content": "Late"})

    assert len(moving.call("history.undo", **turn)["undone"]) == 2
    assert listed(moving) == ["The freeze is on"]


def test_a_write_is_first_in_history_though_the_clock_was_set_back(moving, move, server):
    writes = [
        ("remember", {"content": "A memory"}),
        ("runtime.add", {"target": "memory", "content": "An entry"}),
        ("documents.create", {"title": "A", "content": "A document"}),
        ("spaces.create", {"name": "New", "active": False}),
        ("runtime.add", {"target": "user", "content": "Another entry"}),
    ]
    made = []
    for number, (method, params) in enumerate(writes):
        move(-3_600 * number)
        made.append((server if number in (0, 3) else moving).call(method, **params)["operationId"])

    assert [item["id"] for item in server.call("history.list")["items"]] == made[::-1]


def test_that_holds_for_history_from_an_older_server_or_a_pack(moving, move, server, start, root):
    move(YEAR)
    remember(moving, "From next year")
    (root / "state/mnemon-server/locks/clock").unlink()
    pack = server.call("pack.export", path=str(root.parent))["path"]
    other = start(dataDir=str(root.parent / "other"))
    other.call("pack.import", path=pack)

    for each in (server, other):
        written = each.call("runtime.add", target="user", content="From today")
        assert each.call("history.list")["items"][0]["id"] == written["operationId"]
