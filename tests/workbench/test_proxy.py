"""The pages behind nginx with TLS, on loopback, configured as the manual says."""

import re
import shutil
import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.harness import PATIENCE, eventually, save_settings
from tests.postgres.cluster import free_port
from tests.spaces.asking import listed, remember
from tests.workbench.steps import answer, go, press, row

MANUAL = Path(__file__).parents[2] / "docs" / "reference" / "workbench.md"
CONFIG = """
user USER; daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;
    server {
        listen 127.0.0.1:PORT ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        LOCATION
    }
}
"""
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    " -keyout key.pem -out cert.pem"
)

pytestmark = pytest.mark.skipif(
    not (shutil.which("nginx") and shutil.which("openssl")),
    reason="it needs `nginx` and `openssl` on the PATH",
)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def proxied(launch, root, tmp_path):
    port = free_port()
    site = launch("--data-dir", root, "--trusted-host", authority := f"localhost:{port}")
    (location,) = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    location = location.replace("127.0.0.1:8700", site.authority)
    (folder := tmp_path / "nginx").mkdir()
    config = CONFIG.replace("PORT", str(port)).replace("LOCATION", location)
    # As root, nginx insists on a user and a group that exist.
    config = config.replace("USER", f"{folder.owner()} {folder.group()}")
    (folder / "nginx.conf").write_text(config)
    subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    nginx = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    try:
        eventually(lambda: is_listening(port))
        yield SimpleNamespace(authority=authority, link=site.process.stdout.readline().strip())
    finally:
        nginx.terminate()
        nginx.wait(PATIENCE)


def test_a_remote_page_reads_live_and_changes_only_once_allowed(visit, proxied, server, tmp_path):
    page = visit(proxied, "/spaces", ignore_https_errors=True)
    remember(server, "Ferries leave at noon.")
    expect(row(page, "Ferries")).to_be_visible()
    expect(page.get_by_role("button", name="Save to memory")).to_be_disabled()
    expect(page.get_by_role("checkbox")).to_have_count(0)
    assert page.url == f"https://{proxied.authority}/#/spaces"
    assert [(c["secure"], c["httpOnly"]) for c in page.context.cookies()] == [(True, True)]

    save_settings(remoteAccess="trusted-host")
    page.reload()
    press(page, "Save to memory")
    answer(page, "Save", {"Text": "Dogs ride free."})
    assert listed(server) == ["Dogs ride free.", "Ferries leave at noon."]

    go(page, "Settings", "Packs")
    press(page, "Export a Pack")
    with page.expect_download() as download:
        answer(page, "Export")
    download.value.save_as(pack := tmp_path / "memory.pack")
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a Pack")
    chooser.value.set_files(pack)
    press(page, "Preview")
    expect(page.get_by_role("row", name="Memories")).to_have_text("Memories02")
