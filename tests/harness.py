"""A real server process, driven in plain JSON so that tests see exactly what is on the wire."""

import itertools
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-m", "mnemon_server"]
PATIENCE = 60
HOST_VARIABLES = (
    "XDG_CONFIG_HOME",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_PROJECT_DIR",
    "CODEX_HOME",
    "COPILOT_PROJECT_DIR",
    "COPILOT_HOME",
    "DSH_HOME",
    "GEMINI_CLI_HOME",
    "OPENCODE_CONFIG_DIR",
)
"""With HOME, they lead `setup`, `doctor` and hooks to the user's real agents."""


class Refused(Exception):
    """An error reply. `kind` and `data` are those of a refusal by the product."""

    def __init__(self, error):
        super().__init__(error["message"])
        self.code, self.message = error["code"], error["message"]
        self.data = error.get("data") or {}
        self.kind = self.data.get("kind")


def frame(message):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def read_frame(stream):
    """None at the end of the stream."""
    headers = dict(line.split(b": ") for line in iter(lambda: stream.readline().strip(), b""))
    with suppress(KeyError, ValueError):  # a killed server may stop in the middle
        return json.loads(stream.read(int(headers[b"Content-Length"])))


class Server:
    """`answers` maps a request from the server to a function of its params."""

    def __init__(self, options, workspace=None, *, name="test", env=(), answers=(), **initialize):
        self.process = subprocess.Popen(
            COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | dict(env)
        )
        self.notifications = []
        self.answers = dict(answers)
        self._ids = itertools.count(1)
        self._waiting = {}
        self._sending = threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        defaults = {
            "processId": os.getpid(),
            "clientInfo": {"name": name},
            "rootUri": workspace.as_uri() if workspace else None,
            "capabilities": {},
            "initializationOptions": options,
        }
        self.initialize_result = self.call("initialize", **defaults | initialize)
        self.notify("initialized")

    def call(self, method, /, **params):
        return self.send(method, **params).result(PATIENCE)

    def refusal(self, method, /, **params):
        with pytest.raises(Refused) as refused:
            self.call(method, **params)
        return refused.value

    def send(self, method, /, **params):
        """A future of the reply, with the request's `id`."""
        return self.send_json(method, json.dumps(params).encode())

    def send_json(self, method, params):
        reply = Future()
        reply.id = next(self._ids)
        self._waiting[reply.id] = reply
        envelope = json.dumps({"jsonrpc": "2.0", "id": reply.id, "method": method}).encode()
        self._send(b'%b, "params": %b}' % (envelope[:-1], params))
        return reply

    def notify(self, method, /, **params):
        self._write(method=method, params=params)

    def heard(self, method):
        return [params for name, params in self.notifications if name == method]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        with suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.kill()
            self._reader.join()
            self.process.stdout.close()

    def _write(self, **message):
        self._send({"jsonrpc": "2.0", **message})

    def _send(self, message):
        with self._sending:
            self.process.stdin.write(frame(message))
            self.process.stdin.flush()

    def _read(self):
        while message := read_frame(self.process.stdout):
            if "id" not in message:
                self.notifications.append((message["method"], message.get("params")))
            elif "method" in message:
                threading.Thread(target=self._answer, args=[message], daemon=True).start()
            elif "error" in message:
                self._waiting.pop(message["id"]).set_exception(Refused(message["error"]))
            else:
                self._waiting.pop(message["id"]).set_result(message["result"])
        while self._waiting:
            self._waiting.popitem()[1].set_exception(ConnectionError("The server exited."))

    def _answer(self, request):
        answer = self.answers.get(request["method"], lambda params: None)
        try:
            reply = {"result": answer(request.get("params"))}
        except Exception as error:
            reply = {"error": {"code": -32603, "message": str(error)}}
        with suppress(OSError, ValueError):  # the server may be gone by now
            self._write(id=request["id"], **reply)


def settings_path():
    """The user's settings file, which `scratch_user` has moved to a scratch folder."""
    return Path(os.environ["MNEMON_SERVER_CONFIG"])


def save_settings(**settings):
    """For fronts that take no options. Embeddings are off by default, as with `start`."""
    settings_path().parent.mkdir(exist_ok=True)
    settings_path().write_text(json.dumps({"embedding": {"enabled": False}} | settings))
    return settings_path()


def prompt_hook(root, workspace, prompt):
    """What a hook in its own process adds to a prompt. It must not have given up."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": prompt}
    command = [*COMMAND, "hook", "claude-code", "--data-dir", root]
    sent = json.dumps(event | {"cwd": str(workspace)})
    done = subprocess.run(command, input=sent, cwd=workspace, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout


def eventually(probe):
    """The first truthy result of `probe`, for work that follows a reply."""
    deadline = time.monotonic() + PATIENCE
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def files_of(root):
    """Every file's bytes, except SQLite's own -wal and -shm."""
    files = (path for path in root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not path.name.endswith(("-wal", "-shm"))}


def files_holding(root, text):
    return [p for p in root.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]
