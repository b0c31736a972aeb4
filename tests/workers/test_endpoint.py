"""A model behind an endpoint serves every front, and its key stays in the request's header."""

import json
import subprocess
import sys
import time
from email.utils import formatdate
from pathlib import Path

import pytest

from mnemon_protocol.errors import NotPermitted
from mnemon_protocol.settings import Settings
from mnemon_server.host import page_policy
from tests.harness import COMMAND, PATIENCE, eventually, files_holding, save_settings
from tests.workers.models import SKIPPED, STORED, Stall, call, contents, says

FACT = "The Plover queue needs TLS"
KEY = "open/sesame-0451"
CHAT = Path(__file__).parents[2] / "clients/python/examples/chat.py"


def test_the_writer_runs_on_an_endpoint(start, model, endpoint):
    server = start(taskAgentModel={"endpoint": endpoint, "model": "small", "apiKey": KEY})
    model.script(call("mnemon_remember", content=FACT), STORED)

    result = server.call("agent.remember", content="plover: tls")

    assert (result["action"], result["model"], contents(server)) == ("stored", "endpoint", [FACT])
    first, second = model.requests
    assert (first["path"], first["model"]) == ("/v1/chat/completions", "small")
    assert first["headers"]["authorization"] == f"Bearer {KEY}"
    assert "mnemon_forget" not in [tool["function"]["name"] for tool in first["tools"]]
    assert [m["role"] for m in second["messages"]] == ["system", "user", "assistant", "tool"]
    assert second["messages"][3]["tool_call_id"] == second["messages"][2]["tool_calls"][0]["id"]


def test_no_reply_log_or_file_holds_the_key_whatever_the_endpoint_answers(
    start, model, endpoint, root, capfd
):
    server = start(taskAgentModel={"endpoint": endpoint, "apiKey": KEY})
    replies = [server.call("settings.get")]
    for step, cause in [
        ((401, f"Wrong key {KEY[:-2]}**"), "Check taskAgentModel.apiKey"),
        ((500, f"Failed for {KEY}"), "500: Failed for [key]"),
        ((500, json.dumps({"error": KEY}).replace("/", "\\/")), "[key]"),
        ((307, ""), "307"),
        ((200, f"<html>{KEY}"), "chat completion"),
        ((200, '{"choices": []}'), "chat completion"),
        ((200, "x" * 5_000_000), "more than"),
    ]:
        model.script(step)
        replies.append(server.call("agent.remember", content=FACT))
        assert cause in replies[-1]["failure"]
    model.script(call("mnemon_remember", content=f"It is {KEY}"), {"content": KEY})
    replies.append(server.call("agent.remember", content=FACT))
    update = {
        "revision": replies[0]["revision"],
        "settings": {"taskAgentModel": {"apiKey": f"{KEY}\n"}},
    }
    replies.append(server.refusal("settings.update", **update).message)
    server.stop()

    assert "sesame" not in json.dumps(replies) + capfd.readouterr().err
    assert files_holding(root, "sesame") == []
    assert {request["path"] for request in model.requests} == {"/v1/chat/completions"}


def test_an_endpoint_that_stalls_is_cut_off_or_cancelled(start, model, endpoint):
    stall = Stall()
    model.script(stall)
    server = start(taskAgentModel={"endpoint": endpoint})
    pending = server.send("agent.remember", content=FACT)
    stall.reached()
    server.notify("$/cancelRequest", id=pending.id)
    assert pending.exception().code == -32800

    hasty = start(taskAgentModel={"endpoint": endpoint}, supervision={"timeoutMs": 300})
    assert hasty.call("agent.remember", content=FACT)["action"] == "failed"
    stall.release()


def test_an_endpoint_that_refuses_a_schema_is_asked_without_one(start, model, endpoint):
    server = start(taskAgentModel={"endpoint": endpoint})
    server.call("remember", content=FACT)
    model.script((400, "use max_completion_tokens"), says(answer="Yes.", citations=[]))

    assert server.call("agent.ask", query="Plover queue")["answer"] == "Yes."
    assert {"response_format", "max_tokens"} <= model.requests[0].keys() - model.requests[1].keys()


def completion(finish_reason="stop", **message):
    return 200, json.dumps({"choices": [{"message": message, "finish_reason": finish_reason}]})


def remembering(**more):
    function = {"name": "mnemon_remember", "arguments": json.dumps({"content": FACT})}
    return [{"id": "1", "type": "function", "function": function, **more}]


def test_reasoning_goes_back_in_a_tool_loop_unless_the_endpoint_refuses_it(start, model, endpoint):
    server = start(taskAgentModel={"endpoint": endpoint})
    calls = remembering(extra_content={"google": {"thought_signature": "c2ln"}})
    for reasoning in (
        {"reasoning_content": "It lasts."},
        {"reasoning_content": ""},
        {"reasoning": "It lasts.", "reasoning_details": [{"type": "reasoning.encrypted"}]},
    ):
        said = {"role": "assistant", "content": "", "tool_calls": calls, **reasoning}
        model.script(completion(**said), STORED)
        assert "failure" not in server.call("agent.remember", content=FACT)
        assert model.requests[-1]["messages"][2] == said

    model.script(completion(**said), (400, "property 'reasoning' is unsupported"), STORED)
    assert "failure" not in server.call("agent.remember", content=FACT)
    assert "reasoning" not in model.requests[-1]["messages"][2]


def test_a_rate_limit_is_waited_out_if_the_run_has_the_time(start, model, endpoint):
    server = start(taskAgentModel={"endpoint": endpoint})
    times = []

    def timed(reply):
        return lambda request: times.append(time.monotonic()) or reply

    model.script(timed((429, "", ("Retry-After", "1"))), timed(SKIPPED))
    assert server.call("agent.remember", content=FACT)["action"] == "skipped"
    assert times[1] - times[0] >= 1

    for later in ("3600", formatdate(time.time() + 3600, usegmt=True)):
        model.requests.clear()
        model.script((503, "Overloaded", ("Retry-After", later)))
        failure = server.call("agent.remember", content=FACT)["failure"]
        assert ("no time to wait 3," in failure, len(model.requests)) == (True, 1)

    model.requests.clear()
    model.script((429, "", ("Retry-After", "100")))
    waiting = server.send("agent.remember", content=FACT)
    eventually(lambda: model.requests)
    server.notify("$/cancelRequest", id=waiting.id)
    assert waiting.exception(PATIENCE).code == -32800


def test_a_reply_that_was_cut_off_is_named_so_and_never_used(start, model, endpoint):
    server = start(taskAgentModel={"endpoint": endpoint})
    model.script(completion("length", tool_calls=remembering()))
    assert "cut off" in server.call("agent.remember", content=FACT)["failure"]
    assert contents(server) == []

    server.call("remember", content=FACT)
    thinking = completion("length", content="", reasoning_content="Let me think")
    model.script(thinking, says(answer="Yes.", citations=[]))
    assert server.call("agent.ask", query="Plover queue")["answer"] == "Yes."
    assert [request["max_tokens"] for request in model.requests[-2:]] == [2_048, 8_192]
    model.script(thinking)
    assert "at 8,192 tokens" in server.refusal("agent.ask", query="Plover queue").message


@pytest.mark.parametrize(
    "patch",
    [
        {"taskAgentModel": {"endpoint": "http://127.0.0.1/v1"}},
        {"taskAgentModel": {"mode": "fixed"}},
        {"taskAgentModel": None},
        {"taskAgentModel": {"model": "other"}},
    ],
)
def test_a_page_cannot_choose_the_endpoint(patch):
    with pytest.raises(NotPermitted):
        page_policy.permit("settings.update", {"settings": patch}, Settings())


def test_the_command_line_saves_approves_and_asks(model, endpoint, workspace):
    save_settings(taskAgentModel={"endpoint": endpoint}, supervision={"requireApproval": True})

    def run(*arguments):
        command = [*COMMAND, *arguments]
        return subprocess.check_output(command, cwd=workspace, text=True)

    model.script(call("mnemon_remember", content=FACT), STORED)
    assert "held" in run("agent", "remember", "plover: tls")
    held = run("agent", "held").splitlines()[1]
    assert FACT in held
    memory = json.loads(run("agent", "approve", held.split()[0], "--json"))["result"]["id"]
    model.script(says(answer="Yes.", citations=[memory]))
    assert FACT in run("ask", "Does the Plover queue need TLS?")


def test_the_example_chat_remembers_across_turns(model, endpoint, workspace):
    save_settings()
    model.script(
        call("mnemon_forget", id="none"),
        call("mnemon_remember", content=FACT),
        {"content": "Noted."},
        {"content": "It does."},
    )
    lines = (
        "Plover needs TLS\n\nDoes the Plover queue need TLS?\n/mnemon recall plover\n/mnemon x\n"
    )

    shown = subprocess.check_output(
        [sys.executable, CHAT, endpoint], input=lines, cwd=workspace, text=True
    ).splitlines()

    assert shown[:4] == ["Noted.", f"  saved: {FACT}", "It does.", f"  recalled: {FACT}"]
    assert shown[4].endswith(FACT)
    assert shown[5].startswith("Error: Usage")
    assert FACT in model.requests[-1]["messages"][0]["content"]
