"""Hosts reuse session and turn ids: a counter restarts, or a session is resumed."""

import pytest

from tests.workers.models import contents, entries

IDS = {"sessionId": "s", "turnId": "1"}


def turn(server, text=None):
    server.call("view.compile", **IDS)
    if text:
        entry = {"action": "add", "target": "user", "content": text}
        server.call("view.call", **IDS, tool="mnemon_remember", input={"content": text})
        server.call("view.call", **IDS, tool="mnemon_runtime_memory", input=entry)
    server.call("turn.end", **IDS)


@pytest.mark.parametrize("keeps_turns", [True, False])
def test_undo_takes_only_the_later_turns_writes(start, root, keeps_turns):
    for text in ("Earlier", "Later"):
        turn(server := start(), text)
        server.stop()
    if not keeps_turns:
        (root / "state/mnemon-server/turns.db").unlink()

    server = start()
    assert len(server.call("history.undo", **IDS)["undone"]) == 2
    assert contents(server) == entries(server) == ["Earlier"]


def test_a_later_turn_that_wrote_nothing_has_nothing_to_undo(server):
    turn(server, "Earlier")
    turn(server)

    assert server.refusal("history.undo", **IDS).kind == "notFound"
    assert contents(server) == ["Earlier"]


def test_the_earlier_turn_is_named_by_its_start(server):
    for text in ("Earlier", "Later"):
        turn(server, text)
    _, earlier = server.call("turns.list")["items"]

    server.call("history.undo", **IDS, turnStartedAt=earlier["startedAt"])

    assert contents(server) == entries(server) == ["Later"]
