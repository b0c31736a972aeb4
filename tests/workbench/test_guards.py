"""What the browser host refuses, whatever a page sends."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
from websockets.exceptions import InvalidStatus

from mnemon_protocol.table import all_methods
from mnemon_server.host import page_policy
from tests.harness import COMMAND, PATIENCE, eventually, files_of
from tests.workbench.site import token_of
from tests.workbench.visitor import Visitor

PROXY = "memory.example.test:8443"


def test_only_the_launch_token_opens_the_site_and_only_from_its_own_origin(site):
    assert site.link.startswith("http://127.0.0.1:")
    visitor = Visitor(site)
    cookie = visitor.welcome.headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie
    assert site.token not in str(visitor.welcome.headers.multi_items())

    index = visitor.request("/")
    assert index.status_code == 200
    policy = index.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    for path in ("/", "/browser.js", f"/api/packs/x?key={visitor.key}"):
        assert visitor.request(path, cookie="").status_code == 401
        assert visitor.request(path, host="rebound.example.test").status_code == 403
        assert visitor.request(path, origin="http://127.0.0.1:1").status_code == 403
    assert visitor.request("/?token=gu%C3%A9ss").status_code == 401
    assert visitor.request("/%2e%2e/app.py").status_code == 404
    assert visitor.request(f"/api/packs?key={visitor.key}", "POST").status_code == 403

    assert visitor.call("status")["spaces"] == []
    for wrong in (
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"origin": None},
        {"cookie": None},
        {"key": ""},  # another local server may have been sent the cookie
        {"host": "rebound.example.test", "origin": "http://rebound.example.test"},
    ):
        with pytest.raises(InvalidStatus), visitor.socket(**wrong):
            pass


def test_a_page_names_no_program_endpoint_plugin_or_path(site, settings_file, tmp_path):
    visitor, saved = Visitor(site), settings_file.read_text()
    for settings in (
        {"dataDir": str(tmp_path / "elsewhere")},
        {"storageScope": "global"},  # the user named a folder
        {"runtimeUserScope": "global"},
        {"plugins": ["anything"]},
        {"embedding": {"endpoint": site.origin}},
        {"embedding": {"enabled": True, "model": str(tmp_path)}},
        {"embedding": None},
        {"memoryView": {"entries": {"plugin": {"config": {"command": "true"}}}}},
        {"memoryView": {"entries": {"plugin": {}}}},
        {"recallQuality.policy": "strict-v1"},
        {"remoteAccess": "trusted-host"},
        {"writeEnabled": True},
        {"screenSecrets": False},
    ):
        assert visitor.change(settings) == "notPermitted", settings
    assert settings_file.read_text() == saved
    assert visitor.change({"defaultRecallLimit": 7})["settings"]["defaultRecallLimit"] == 7
    for embedding in ({"endpoint": site.origin}, {"model": str(tmp_path)}):
        assert visitor.call("embedding.test", embedding=embedding) == "notPermitted"
    assert visitor.call("pack.preview", path="x", maxBytes=1 << 40) == "notPermitted"
    for method, key in (("pack.export", "project"), ("projects.move", "to")):
        for folder in (str(tmp_path), "..", "~", "vendor"):
            assert visitor.call(method, **{key: folder}) == "notPermitted", (method, folder)
    rule = {"target": "memory", "content": "Use tabs.", "importedFrom": ["AGENTS.md"]}
    assert visitor.call("runtime.add", **rule) == "notPermitted"
    for method in ("view.compile", "memories.import", "initialize"):
        assert visitor.call(method) == "notPermitted"


def test_an_editor_gets_the_same_allowlist_over_stdio(server):
    assert server.call("page.permit", method="recall", params={"query": "x"}) == {}
    patch = {"revision": "r", "settings": {"plugins": ["anything"]}}
    refusal = server.refusal("page.permit", method="settings.update", params=patch)
    assert (refusal.kind, refusal.data["setting"]) == ("notPermitted", "plugins")


def test_the_allowlist_names_real_methods_and_counts_no_write_as_a_read():
    table = {method.name: method for method in all_methods()}
    assert table.keys() >= page_policy.READS | page_policy.MANAGEMENT
    assert not [name for name in page_policy.READS if table[name].writes]


def test_a_trusted_host_reads_until_remote_access_grants_management(launch, root, start):
    writer, server = start(), start()
    writer.call("remember", content="Ferries leave at noon.")
    writer.stop()  # or it would fold its log into the database a moment later
    site = launch("--data-dir", root, "--trusted-host", PROXY)
    remote_token = token_of(site.process.stdout.readline())
    before = files_of(root / "data")
    for visitor in (
        Visitor(site, host=PROXY),
        Visitor(site, remote_token, host=PROXY),
        Visitor(site, remote_token),  # a proxy that rewrites Host, or a visitor who does
    ):
        assert visitor.call("recall", query="ferries")["results"]
        assert visitor.call("page.describe")["manages"] is False
        assert visitor.call("remember", content="Ferries leave at one.") == "readOnly"
        assert visitor.change({"defaultRecallLimit": 7}) == "readOnly"
        assert visitor.call("embedding.test") == "readOnly"
        upload = visitor.request(
            f"/api/packs?key={visitor.key}", "POST", origin=f"http://{visitor.host}"
        )
        assert upload.status_code == 403
    assert files_of(root / "data") == before
    assert Visitor(site).call("page.describe")["manages"] is True

    revision = server.call("settings.get")["revision"]
    server.call("settings.update", revision=revision, settings={"remoteAccess": "trusted-host"})
    assert visitor.call("remember", content="Ferries leave at one.")["action"] == "stored"
    for method in ("learn", "sync.run", "sources.read", "sources.search", "sources.write"):
        assert visitor.call(method) == "notPermitted", method


def test_malformed_traffic_gets_an_error_and_the_socket_goes_on(site):
    with Visitor(site).socket() as opened:
        for frame, code in (
            ("{", -32700),
            ("[]", -32600),
            ('{"jsonrpc":"2.0","id":1,"method":"recall","params":3}', -32602),
            ('{"jsonrpc":"2.0","id":2,"method":"recall","params":{"query":"\\ud800"}}', -32602),
        ):
            opened.send(frame)
            assert json.loads(opened.recv(PATIENCE))["error"]["code"] == code


def test_a_launch_that_cannot_work_names_the_cause(site, root):
    for arguments, cause in (
        (["--port", site.authority.split(":")[1]], "cannot be used"),
        (["--trusted-host", "https://memory.example.test/"], "a name with an optional port"),
        (["--demo", "--data-dir", str(root)], "scratch root"),
    ):
        command = [*COMMAND, "ui", "--no-open", *arguments]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert ended.returncode and cause in ended.stderr and not ended.stdout


def test_the_demo_touches_nothing_of_the_users_and_leaves_nothing(launch, settings_file, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    saved = settings_file.read_text()
    site = launch("--demo", env={"TMPDIR": str(scratch)})
    visitor = Visitor(site)
    assert visitor.call("turns.list")["items"]
    visitor.change({"runtimeUserScope": "global"})
    assert visitor.call("runtime.add", target="user", content="Likes tea.")["action"] == "added"
    site.stop()
    assert site.process.returncode == 0
    assert settings_file.read_text() == saved
    assert not os.path.lexists(os.environ["MNEMON_DATA_DIR"])
    assert not list(scratch.iterdir())


def test_what_a_remote_visitor_reads_does_not_count_as_use(launch, root, start):
    def uses():
        with closing(sqlite3.connect(next(root.rglob("documents*.db")))) as db:
            return [each for (each,) in db.execute("SELECT document_id FROM uses")]

    server = start()
    kiln, loom = (server.call("documents.create", title=t, content=t) for t in ("Kiln", "Loom"))
    site = launch("--data-dir", root, "--trusted-host", PROXY)
    remote = Visitor(site, host=PROXY)

    assert remote.call("documents.get", id=kiln["id"])["content"] == "Kiln"
    assert remote.call("documents.search", query="kiln")["results"]
    Visitor(site).call("documents.get", id=loom["id"])
    assert eventually(uses) == [loom["id"]]
