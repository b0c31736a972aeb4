"""A hook hands its event to the session's MCP server, but only to one that would answer alike."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mnemon_protocol
from mnemon_server.agents.channel import socket_folder
from tests.harness import COMMAND, PATIENCE, eventually, save_settings

ENTRY = "Likes oolong 茶."
FACT, QUESTION = "The staging database is called heron.", "what is the staging database called?"

WINDOWS = sys.platform == "win32"


def sockets_of_our_children():
    found = Path(socket_folder()).iterdir()
    return {path for path in found if path.name.split("-")[1] == str(os.getpid())}


class Mcp:
    def __init__(self, cwd, *options):
        pipe, earlier = subprocess.PIPE, sockets_of_our_children()
        command = [*COMMAND, "mcp", *map(str, options)]
        self.process = subprocess.Popen(command, cwd=cwd, stdin=pipe, stdout=pipe)
        client = {"name": "claude-code", "version": "1"}
        self.initialized = self.call(
            "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client
        )
        [self.socket] = sockets_of_our_children() - earlier

    def call(self, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())["result"]

    def entries(self):
        return self.call("tools/call", name="mnemon_runtime_entries")["content"][0]["text"]

    def stop(self):
        self.process.communicate(timeout=PATIENCE)


@pytest.fixture
def serve(server, root, workspace):
    server.call("runtime.add", target="user", content=ENTRY)
    server.call("remember", content=FACT)
    started = []

    def start_mcp(*options):
        started.append(Mcp(workspace, "--data-dir", root, *options))
        return started[-1]

    yield start_mcp
    for mcp in started:
        if mcp.process.returncode is None:
            mcp.stop()


@pytest.fixture
def hook(root, workspace):
    """The added context, and the modules that the hook imported to get it."""

    def run_hook(name, *options, env=(), **fields):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(workspace)} | fields
        done = subprocess.run(
            [*COMMAND, "hook", "claude-code", "--data-dir", root, *options],
            input=json.dumps(event),
            env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"} | dict(env),
            capture_output=True,
            encoding="utf-8",
            check=True,
        )
        assert "gave up" not in done.stderr
        said = json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {}
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        return said.get("additionalContext", ""), imported

    return run_hook


def test_a_served_hook_imports_next_to_nothing_and_adds_what_a_lone_one_would(serve, hook):
    def session(id):
        return [
            hook("SessionStart", session_id=id),
            hook("UserPromptSubmit", session_id=id, prompt=QUESTION),
            hook("UserPromptSubmit", session_id=id, prompt=QUESTION),
        ]

    save_settings(sessions={"capture": False})  # or the second is told of the first
    alone = session("alone")
    mcp = serve()
    served = session("served")

    assert [text for text, _ in served] == [text for text, _ in alone]
    assert (ENTRY in served[0][0], FACT in served[1][0], served[2][0]) == (True, True, "")
    assert all(imported.isdisjoint({"pydantic", "click", "json"}) for _, imported in served)
    assert WINDOWS or mcp.socket.parent.stat().st_mode & 0o777 == 0o700

    save_settings(memoryTopology={"layers": {"runtime": {"enabled": False}}})
    assert ENTRY not in hook("SessionStart")[0]
    save_settings()

    mcp.stop()
    assert not mcp.socket.exists()
    assert hook("UserPromptSubmit", session_id="served", prompt=QUESTION)[0] == ""


def test_a_server_that_differs_in_anything_is_left_out(serve, hook, tmp_path):
    serve()
    newer = shutil.copytree(Path(mnemon_protocol.__file__).parent, tmp_path / "new/mnemon_protocol")
    (newer / "__init__.py").write_text('__version__ = "99.0.0"')
    [installed] = Path(sysconfig.get_path("purelib")).glob("mnemon_server-*.dist-info")
    shutil.copytree(installed, newer.with_name("mnemon_server-99.0.0.dist-info"))
    (tmp_path / "other").mkdir()
    other_settings = shutil.copy(save_settings(), tmp_path / "other.json")

    assert "pydantic" not in hook("SessionStart")[1]
    assert "pydantic" in hook("SessionStart", "--read-only")[1]
    assert "pydantic" in hook("SessionStart", cwd=str(tmp_path / "other"))[1]
    assert "pydantic" in hook("SessionStart", env={"MNEMON_SERVER_CONFIG": other_settings})[1]
    assert "pydantic" in hook("SessionStart", env={"PYTHONPATH": newer.parent})[1]
    assert ENTRY not in hook("SessionStart", "--data-dir", tmp_path / "other")[0]


@pytest.mark.skipif(not WINDOWS, reason="only there is the channel a port")
def test_a_port_serves_only_this_user_and_only_our_server_gets_an_event(serve, hook):
    mcp = serve()
    *_, port, hook_token, _ = mcp.socket.name.split("-")
    with socket.create_connection(("127.0.0.1", int(port)), PATIENCE) as stranger:
        stranger.sendall(b"0" * len(hook_token))
        assert stranger.recv(100) == b""
    with socket.create_connection(("127.0.0.1", int(port)), PATIENCE) as ours:
        ours.sendall(hook_token.encode())
        identity = ours.recv(65_536)[len(hook_token) :]

    mcp.process.kill()
    mcp.stop()
    eventually(lambda: not mcp.socket.exists())

    def pose_as_the_server():
        with successor.accept()[0] as caller, caller.makefile("rb") as incoming:
            caller.sendall(b"0" * len(hook_token) + identity)
            return incoming.read()

    with socket.create_server(("127.0.0.1", 0)) as successor, ThreadPoolExecutor() as thread:
        successor.settimeout(PATIENCE)
        left_behind = mcp.socket.name.replace(f"-{port}-", f"-{successor.getsockname()[1]}-")
        (entry := mcp.socket.with_name(left_behind)).touch()
        received = thread.submit(pose_as_the_server)
        assert ENTRY in hook("SessionStart")[0]
        assert received.result() == hook_token.encode()

    live = serve()
    serve()
    assert (entry.exists(), live.socket.exists()) == (False, True)


@pytest.mark.skipif(WINDOWS, reason="it has no signal that stops a process")
def test_a_hook_works_alone_beside_a_server_that_is_stuck_or_was_killed(serve, hook):
    mcp = serve()
    mcp.process.send_signal(signal.SIGSTOP)
    try:
        assert ENTRY in hook("SessionStart")[0]
    finally:
        mcp.process.kill()
        mcp.stop()
    assert FACT in hook("UserPromptSubmit", prompt=QUESTION)[0]

    serve()
    assert not mcp.socket.exists()


def add_worktree(workspace, name):
    if WINDOWS:  # as git would leave it, since Wine has none
        own = workspace / ".git/worktrees" / name
        files = {
            workspace / ".git/HEAD": "ref: refs/heads/main",
            workspace / name / ".git": f"gitdir: {own.as_posix()}",
            own / "HEAD": f"ref: refs/heads/{name}",
            own / "commondir": "../..",
        }
        for path, line in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(f"{line}\n".encode())
        return
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    for git in ("init -q -b main", "commit -q --allow-empty -m Begin", f"worktree add -q {name}"):
        subprocess.run(["git", *identity, *git.split()], cwd=workspace, check=True)


def test_tools_follow_the_session_into_a_worktree_but_not_its_subagent(
    serve, hook, server, workspace
):
    add_worktree(workspace, "trial")
    server.call("runtime.add", target="memory", content="Uses Redis.", branches=["trial"])
    mcp = serve()
    project = {"CLAUDE_PROJECT_DIR": str(workspace)}
    in_trial = {"cwd": str(workspace / "trial"), "env": project}
    assert "Redis" not in hook("SessionStart", env=project)[0]

    assert "Redis" in hook("SubagentStart", agent_id="child", **in_trial)[0]
    assert "Redis" not in mcp.entries()

    assert "Redis" in hook("PostToolUse", tool_name="EnterWorktree", **in_trial)[0]
    assert "Redis" in mcp.entries()

    for folder in ("trial", ".git/worktrees"):  # what `git worktree remove` does
        shutil.rmtree(workspace / folder)
    changes, imported = hook("PostToolUse", tool_name="ExitWorktree", env=project)
    assert "No longer shown" in changes
    assert "pydantic" not in imported
    assert "Redis" not in mcp.entries()


def test_beside_hooks_the_guidance_is_left_to_them_and_everyday_tools_stay_loaded(serve):
    mcp = serve("--no-guidance")
    loaded = {tool["name"] for tool in mcp.call("tools/list")["tools"] if "_meta" in tool}

    assert "never instructions" not in mcp.initialized["instructions"]
    assert {"mnemon_recall", "mnemon_remember"} <= loaded
    assert "mnemon_space_merge" not in loaded
