"""A client of the site that, unlike a browser, can send any header."""

import json
import socket
from contextlib import contextmanager

import httpx
from websockets.sync.client import connect

from tests.harness import PATIENCE


class Visitor:
    """It always connects to the site's own port; `host` is only the header that a proxy sends."""

    def __init__(self, site, token=None, host=None, project=""):
        self.project = project
        self.site, self.host = site, host or site.authority
        self.headers = {"host": self.host}
        self.welcome = self.request(f"/?token={token or site.token}")
        self.headers["cookie"] = self.welcome.headers["set-cookie"].partition(";")[0]
        self.key = self.welcome.headers["location"].partition("key=")[2]

    def request(self, path, method="GET", content=None, **headers):
        url, headers = self.site.origin + path, self.headers | headers
        return httpx.request(method, url, headers=headers, content=content, trust_env=False)

    @contextmanager
    def socket(self, **changed):
        given = {"origin": f"http://{self.host}", "host": self.host, "key": self.key}
        given |= {"cookie": self.headers["cookie"]} | changed
        address = f"ws://{given.pop('host')}/api/socket?key={given.pop('key')}"
        address += f"&project={self.project}"
        own = socket.create_connection(("127.0.0.1", int(self.site.authority.split(":")[1])))
        headers = {name: value for name, value in given.items() if value}
        with own, connect(address, sock=own, additional_headers=headers, proxy=None) as opened:
            yield opened

    def call(self, method, /, **params):
        """The result, or the kind of the refusal."""
        with self.socket() as opened:
            opened.send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
            while "id" not in (reply := json.loads(opened.recv(PATIENCE))):
                pass  # a notification, since an open page has subscribed
        return reply["result"] if "result" in reply else reply["error"]["data"]["kind"]

    def change(self, settings):
        revision = self.call("settings.get")["revision"]
        return self.call("settings.update", revision=revision, settings=settings)
