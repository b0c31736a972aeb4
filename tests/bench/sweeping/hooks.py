"""Every kind of hook event, through the session's MCP server and in the hook's own process."""

import json
import subprocess
import sys
from contextlib import closing

from mnemon_server.agents.dialects import DIALECTS
from tests.bench.agents import Mcp
from tests.bench.sweeping.roots import FILES
from tests.harness import COMMAND


def hook_events(hook, inputs):
    def on(name):
        return {"tool_input": {"file_path": name}}

    hook("start")
    hook("prompt", prompt=inputs.query())
    hook("read: a cited file", **on(inputs.chance.choice(FILES)))
    hook("read: another file", **on("other.py"))
    hook("edit: a cited file", **on(inputs.chance.choice(FILES)))
    hook("subagent", agent_id=inputs.name())
    hook("move")
    hook("answer", last_assistant_message=inputs.paragraph())
    hook("prompt: to continue", prompt="Where were we?")
    hook("prompt: to remember", prompt=f"Remember: {inputs.text()}")
    hook("compaction")
    hook("end")


def served(stage, scenes):
    """The CPU time is the server's. The hook's own process does not depend on the root."""
    with stage.machine(), closing(Mcp()) as mcp:

        def timed(case, work):
            stage.meter.time("hook", case, mcp.process, work)

        mcp.recall(stage.inputs.query())
        _play(stage, scenes, timed, 1 + stage.rounds)


def alone(stage, scenes):
    def timed(case, work):
        stage.meter.time_children("lone hook", case, work)

    with stage.machine():
        _play(stage, scenes, timed, 2)


def _play(stage, scenes, timed, rounds):
    def hook(case, **fields):
        host, event = _event_of(case.partition(":")[0])
        sent = json.dumps(event | fields | {"session_id": session})
        try:
            timed(case, lambda: _run(host, sent))
        except TimeoutError:  # on a busy machine; its time would be that of a part of the work
            print(f"The hook gave up: {case}", file=sys.stderr)

    for scene in scenes:
        for _ in range(rounds):
            session = stage.inputs.name()
            scene(hook, stage.inputs)


def _event_of(kind):
    """The first host that has this kind of event, and the fields that name it."""
    for host, dialect in DIALECTS.items():
        for name in (name for name, each in dialect.events.items() if each == kind):
            return host, {"hook_event_name": name}
        for name in (name for name, each in dialect.tools.items() if each == kind):
            return host, {"hook_event_name": dialect.after_tool, "tool_name": name}
    raise LookupError(kind)


def _run(host, sent):
    done = subprocess.run([*COMMAND, "hook", host], input=sent, capture_output=True, text=True)
    if "It took too long" in done.stderr:
        raise TimeoutError
    assert not done.stderr, done.stderr
