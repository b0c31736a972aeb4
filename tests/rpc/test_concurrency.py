"""Ordering, cancellation, progress, and requests from the server."""

import sys

import pytest

from tests.harness import frame


def begin(probe, id, method, **params):
    probe.send(id, method, **params)
    assert probe.read()["method"] == "probe.began"


def release(probe, count):
    probe.notify("probe.release")
    return [probe.read() for _ in range(count)]


def answer(probe, question, **outcome):
    probe.write(frame({"jsonrpc": "2.0", "id": question["id"], **outcome}))


def test_status_and_reads_answer_while_slow_work_and_a_write_are_stuck(probe):
    for id in range(6):
        begin(probe, id, "probe.stall")
    begin(probe, "write", "probe.commit")
    assert "result" in probe.ask("status")
    assert "result" in probe.ask("runtime.list")
    assert len(release(probe, 7)) == 7


def test_a_read_sees_the_writes_sent_before_it(pipe):
    assert "result" in pipe.ask("runtime.list")
    for number in range(10):
        pipe.send(f"add {number}", "runtime.add", target="memory", content=f"Entry {number}.")
        pipe.send(number, "runtime.list")
    replies = {reply["id"]: reply["result"] for reply in (pipe.read() for _ in range(20))}
    assert all(len(replies[number]["entries"]) > number for number in range(10))


def test_one_session_runs_in_order_and_holds_up_no_other(probe):
    begin(probe, 1, "probe.linger", sessionId="a")
    for id in (2, 3, 4):
        probe.send(id, "probe.echo", sessionId="a")
    probe.notify("$/cancelRequest", id=2)
    assert probe.read()["id"] == 2
    assert "result" in probe.ask("probe.echo", sessionId="b")
    assert [reply["id"] for reply in release(probe, 3)] == [1, 3, 4]


def test_long_work_does_not_hold_up_its_session(probe):
    begin(probe, 1, "probe.stall", sessionId="a")
    assert "result" in probe.ask("probe.echo", sessionId="a")
    assert release(probe, 1)[0]["id"] == 1


def test_a_queued_write_is_withdrawn_and_a_committing_one_says_it_was_saved(probe):
    begin(probe, 1, "probe.commit")
    probe.send(2, "runtime.add", target="user", content="Never stored.")
    probe.notify("$/cancelRequest", id=1)
    probe.notify("$/cancelRequest", id=2)
    withdrawn = probe.read()
    assert (withdrawn["id"], withdrawn["error"]["code"]) == (2, -32800)
    assert release(probe, 1)[0]["result"] == {"value": "saved"}
    probe.notify("$/cancelRequest", id=1)
    assert probe.ask("runtime.list")["result"]["entries"] == []


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_flood_behind_a_stuck_write_waits_in_little_memory_and_can_be_cancelled(probe):
    begin(probe, "stuck", "probe.commit")
    probe.ask("status")
    before = probe.measure("VmRSS")
    for id in range(50_000):
        probe.send(id, "runtime.add", target="user", content=f"Entry {id}.")
    probe.notify("$/cancelRequest", id=49_999)
    assert probe.read()["id"] == 49_999
    assert "result" in probe.ask("status")
    assert probe.measure("VmRSS") - before < 100 * 1024


def test_a_full_backlog_that_is_stuck_refuses_more_and_still_hears_cancellation(probe):
    begin(probe, "stuck", "probe.commit")
    for id in range(18):
        probe.send(id, "probe.commit", value="x" * 4 * 2**20)
    probe.notify("$/cancelRequest", id=0)
    *refused, withdrawn = (probe.read() for _ in range(3))
    assert [(r["id"], r["error"]["data"]["kind"]) for r in refused] == [(16, "busy"), (17, "busy")]
    assert (withdrawn["id"], withdrawn["error"]["code"]) == (0, -32800)
    assert "result" in probe.ask("status")


def test_a_full_backlog_that_moves_makes_the_client_wait_and_refuses_nothing(spawn):
    small = "from mnemon_server.rpc import lanes; lanes.MAX_BACKLOG_BYTES = 4_096"
    pipe = spawn(f"import tests.rpc.plugin; {small}; lanes._STUCK_SECONDS = 60").initialize()
    for id in range(500):
        pipe.send(id, "probe.echo", value=id, sessionId="a")
    assert [pipe.read()["result"]["value"] for _ in range(500)] == list(range(500))


def test_requests_that_share_an_id_each_get_their_reply(probe):
    begin(probe, 1, "probe.cooperate")
    begin(probe, 1, "probe.cooperate")
    probe.notify("$/cancelRequest", id=1)
    assert [probe.read()["error"]["code"] for _ in range(2)] == [-32800, -32800]


def test_progress_begins_reports_sparingly_and_ends_before_the_reply(probe):
    probe.send(1, "probe.count", value=10_000, workDoneToken=0)
    steps = []
    while "id" not in (message := probe.read()):
        assert (message["method"], message["params"]["token"]) == ("$/progress", 0)
        steps.append(message["params"]["value"])
    assert (steps[0]["kind"], steps[-2]["percentage"], steps[-1]["kind"]) == ("begin", 100, "end")
    assert len(steps) < 100
    assert "result" in probe.ask("probe.count", value=10)


def test_the_server_asks_the_client_and_serves_meanwhile(probe):
    probe.send(1, "probe.ask", value=60)
    question = probe.read()
    assert (question["method"], question["params"]) == ("probe.question", {"value": "ping"})
    assert "result" in probe.ask("probe.echo")
    answer(probe, question, result={"from": "pong"})
    assert probe.read()["result"] == {"value": {"from": "pong"}}

    probe.send(2, "probe.ask", value=60)
    answer(probe, probe.read(), error={"code": 1, "message": "Out of credit."})
    error = probe.read()["error"]
    assert error["data"]["kind"] == "unavailable" and "Out of credit." in error["message"]


def test_an_unanswered_question_is_withdrawn_and_a_late_answer_is_dropped(probe):
    for timeout, code in [(0.05, -32803), (60, -32800)]:
        probe.send(1, "probe.ask", value=timeout)
        question = probe.read()
        if timeout == 60:
            probe.notify("$/cancelRequest", id=1)
        assert probe.read()["params"] == {"id": question["id"]}
        assert probe.read()["error"]["code"] == code
        answer(probe, question, result="late")
        assert "result" in probe.ask("probe.echo")


def test_a_client_that_offers_nothing_is_not_asked(spawn):
    pipe = spawn("import tests.rpc.plugin").initialize()
    assert pipe.ask("probe.ask", value=60)["result"] == {"value": "not offered"}
