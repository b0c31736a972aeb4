import os
import subprocess

import pytest

from tests.cli.conftest import Shell
from tests.harness import save_settings


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def repository(folder, remote=None):
    """With one file, `app.py`, and a first commit that no other has."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "app.py").write_text("PORT = 80\n")
    git(folder, "init", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-m", f"Start {os.urandom(4).hex()}")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def texts(server, method="memories.list", **params):
    found = server.call(method, **params)
    records = found.get("items") or found.get("results") or found.get("entries") or []
    return sorted(record.get("title") or record["content"] for record in records)


def everything(server):
    """Each record's text, with its layer."""
    records = [
        *server.call("runtime.list")["entries"],
        *server.call("documents.list", status="all")["items"],
        *server.call("memories.list")["items"],
    ]
    return {each.get("title") or each["content"]: each["layer"] for each in records}


@pytest.fixture(autouse=True)
def home(scratch_user, tmp_path, monkeypatch):
    """Default settings, but for embeddings, in a scratch home."""
    save_settings()
    (tmp_path / "home").mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return tmp_path / "home"


@pytest.fixture
def central(tmp_path):
    return tmp_path / "global-root"


@pytest.fixture
def open_in(start):
    return lambda folder, **options: start(folder, dataDir=None, **options)


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", "git@example.com:team/shop.git")


@pytest.fixture
def blog(tmp_path):
    return repository(tmp_path / "blog")


@pytest.fixture
def shell():
    return Shell
