import json
import subprocess
import sys
import tomllib

import pytest

from tests.harness import files_of

FILES = {
    "claude-code": (".claude.json", ".claude/settings.json"),
    "codex": (".codex/config.toml", ".codex/hooks.json"),
    "cursor": (".cursor/mcp.json", ".cursor/hooks.json"),
    "copilot": (".copilot/mcp-config.json", ".copilot/hooks/mnemon-server.json"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json"),
    "vscode": (".config/Code/User/mcp.json", ".copilot/hooks/mnemon-server.json"),
}
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's paths")


@pytest.mark.parametrize("agent", FILES)
def test_the_hook_that_setup_writes_runs_and_can_be_removed(agent, run, home, start, tmp_path):
    root = tmp_path / "it's $mine"
    start(dataDir=str(root)).call("runtime.add", target="user", content="Likes oolong.")
    servers, hooks = (home / name for name in FILES[agent])

    assert run("setup", agent, "--data-dir", root).returncode == 0

    config = (tomllib if agent == "codex" else json).loads(servers.read_text())
    section = {"codex": "mcp_servers", "vscode": "servers"}.get(agent, "mcpServers")
    assert config[section]["mnemon-server"]["args"][3:6] == ["mcp", "--data-dir", str(root)]
    event, [handler] = next(iter(json.loads(hooks.read_text())["hooks"].items()))
    [handler] = handler["hooks"] if agent in ("claude-code", "codex", "gemini") else [handler]
    sent = json.dumps({"hook_event_name": event}).encode()
    assert b"Likes oolong." in subprocess.check_output(handler["command"], shell=True, input=sent)

    assert run("setup", agent, "--remove").returncode == 0
    assert "mnemon" not in servers.read_text() + hooks.read_text()


def test_setup_shows_its_change_keeps_a_backup_and_is_idempotent(run, home):
    original = b'\xef\xbb\xbf{\r\n\t// mine\r\n\t"key": "s3cret",\r\n\t"mcpServers": {},\r\n}\r\n'
    kept = home / "dotfiles.json"
    kept.write_bytes(original)
    kept.chmod(0o640)
    (home / ".claude.json").symlink_to(kept)
    untouched = files_of(home)

    preview = run("setup", "claude-code", "--dry-run").stdout
    assert '+\t\t"mnemon-server": {' in preview
    assert "s3cret" not in preview
    assert files_of(home) == untouched

    assert '+\t\t"mnemon-server": {' in run("setup", "claude-code").stdout
    assert (home / ".claude.json.mnemon-backup-1").read_bytes() == original
    assert b"mnemon-server" in kept.read_bytes()
    assert kept.stat().st_mode & 0o777 == 0o640

    done = files_of(home)
    assert "nothing to change" in run("setup", "claude-code").stdout
    assert files_of(home) == done

    run("setup", "claude-code", "--remove")
    assert kept.read_bytes() == original


def test_new_options_replace_the_old_and_keep_what_the_user_added(run, home):
    run("setup", "cursor")
    servers = home / ".cursor/mcp.json"
    servers.write_text(servers.read_text().replace('"type"', '"env": {"A": "b"}, "type"'))

    run("setup", "cursor", "--read-only", "--no-hooks")

    entry = json.loads(servers.read_text())["mcpServers"]["mnemon-server"]
    assert entry["env"] == {"A": "b"}
    assert "--read-only" in entry["args"]
    assert json.loads((home / ".cursor/hooks.json").read_text()) == {"version": 1, "hooks": {}}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("hooks.json", '{\n"hooks": {', "line 2"),
        ("hooks.json", '{"hooks": {"SessionStart": "lint"}}', "should be a list"),
        ("config.toml", 'mcp_servers = { a = { command = "x" } }', "mcp_servers"),
    ],
)
def test_a_file_that_cannot_be_edited_is_named_and_nothing_changes(name, text, cause, run, home):
    (home / ".codex").mkdir()
    (home / ".codex" / name).write_text(text)
    before = files_of(home)

    done = run("setup", "codex")

    assert done.returncode == 1
    assert name in done.stderr
    assert cause in done.stderr
    assert files_of(home) == before


def test_removing_what_was_never_added_creates_nothing(run, home):
    assert "nothing to change" in run("setup", "cursor", "--remove").stdout
    assert not list(home.iterdir())
