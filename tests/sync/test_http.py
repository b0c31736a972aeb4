"""Git's own HTTP backend on loopback, behind a password."""

import os
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.sync.conftest import cloned, git, level

PASSWORD = "open-sesame"


class Backend(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if (
            self.headers["Authorization"]
            != f"Basic {b64encode(f'me:{PASSWORD}'.encode()).decode()}"
        ):
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        env = os.environ | {
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        reply = subprocess.run(["git", "http-backend"], input=sent, env=env, capture_output=True)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply.stdout)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def address(machine, remote):
    git(remote.parent, "init", "--bare", remote)
    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        server.folder = remote.parent
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}/{remote.name}"
        server.shutdown()


def test_it_uses_the_users_credentials_and_never_prompts(machine, address, tmp_path):
    desk, laptop = machine("desk"), machine("laptop")
    asking = tmp_path / "ask"
    asking.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    asking.chmod(0o700)
    git(desk.home, "config", "--file", ".gitconfig", "core.askPass", asking)

    assert desk.refusal("sync.init", url=f"http://{address}").kind == "unavailable"
    assert not (tmp_path / "asked").exists()

    git(desk.home, "config", "--file", ".gitconfig", "credential.helper", "store")
    (desk.home / ".git-credentials").write_text(f"http://me:{PASSWORD}@{address.split('/')[0]}\n")
    desk.join(f"http://{address}")
    assert laptop.join(url := f"http://me:{PASSWORD}@{address}")["url"] == f"http://{address}"
    secret = desk.remember("Gannet vault")
    laptop.remember("It stays")
    level(desk, laptop)
    laptop.call("forget", id=secret, erase=True)
    level(laptop, desk)

    assert desk.memories() == laptop.memories() == ["It stays"]
    assert b"Gannet" not in cloned(url, tmp_path / "fresh")
    assert PASSWORD not in str(laptop.call("status"))
