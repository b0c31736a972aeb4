import json
import shutil
import subprocess
import sys
import tomllib

import pytest

from mnemon_server.host.shell import powershell_line
from mnemon_server.view.wake import NOTICE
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


def test_the_first_session_after_setup_gets_its_wake_once(run, workspace):
    def context(event, **fields):
        sent = {"hook_event_name": event, "session_id": "first", "cwd": str(workspace), **fields}
        return run("hook", "claude-code", input=json.dumps(sent)).stdout

    assert run("setup", "claude-code").returncode == 0

    assert NOTICE in context("SessionStart")
    for prompt in ("Add a button to the page", "Make it blue"):
        assert NOTICE not in context("UserPromptSubmit", prompt=prompt)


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
        ("config.toml", 'mcp_servers = { a = { command = "x" } }', "inline"),
        ("config.toml", 'mcp_servers.mnemon-server.command = "x"', "dotted keys"),
        ("config.toml", "[[mcp_servers]]", "should be a table"),
        ("config.toml", '[mcp_servers.mnemon-server]\nurl = "http://127.0.0.1:1"', "remote"),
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
    assert "mnemon_server" in done.stderr  # the entry, to add by hand
    assert files_of(home) == before


def test_removing_what_was_never_added_creates_nothing(run, home):
    assert "nothing to change" in run("setup", "cursor", "--remove").stdout
    assert not list(home.iterdir())


def test_with_no_host_it_connects_those_installed_despite_one_bad_file(run, home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    assert "No agent was found" in run("setup").stderr
    for folder in (".codex", ".config/zed", ".codeium/windsurf", ".config/Claude"):
        (home / folder).mkdir(parents=True)
    (home / ".codex/hooks.json").write_text("{")
    (home / "opencode").touch(0o755)

    done = run("setup")

    assert (done.returncode, "hooks.json" in done.stderr) == (1, True)
    holding = {path for path, text in files_of(home).items() if b"mnemon_server" in text}
    assert {path.relative_to(home).as_posix() for path in holding} == {
        ".config/zed/settings.json",
        ".codeium/windsurf/mcp_config.json",
        ".config/Claude/claude_desktop_config.json",
        ".config/opencode/opencode.json",
        ".config/opencode/plugins/mnemon-server.js",
    }

    (home / ".codex/hooks.json").unlink()
    assert run("setup", "--remove").returncode == 0
    assert not any(path.exists() and "mnemon" in path.read_text() for path in holding)
    assert not (home / ".config/opencode/plugins/mnemon-server.js").exists()


def test_vs_code_and_copilot_share_their_hooks_until_both_are_removed(run, home, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(home / "moved"))
    run("setup", "vscode")
    hooks = home / "moved/hooks/mnemon-server.json"
    written = hooks.read_text()

    run("setup", "copilot")
    run("setup", "vscode", "--remove")
    assert hooks.read_text() == written

    run("setup", "copilot", "--remove")
    assert "mnemon" not in hooks.read_text()


def test_doctor_runs_each_connection_and_names_what_is_broken(run, home, root, server):
    server.call("remember", content="Releases leave on Tuesdays.")
    server.stop()
    for agent in ("codex", "opencode", "zed"):
        run("setup", agent, "--data-dir", root)
    before = files_of(root)
    assert run("doctor").returncode == 0
    assert files_of(root) == before

    for name in (".codex/hooks.json", ".config/zed/settings.json"):
        (home / name).write_text((home / name).read_text().replace(sys.executable, "/gone/python"))
    done = run("doctor", "--json")

    report = json.loads(done.stdout)
    assert done.returncode == 1
    assert report["agents"] == [
        {"host": "codex", "tools": True, "hooks": False},
        {"host": "opencode", "tools": True, "hooks": True},
        {"host": "zed", "tools": False, "hooks": None},
    ]
    assert ["/gone/python" in problem["message"] for problem in report["problems"]] == [True] * 2


def test_doctor_does_not_pass_what_the_host_has_switched_off(run, home):
    settings = home / ".gemini/settings.json"
    settings.parent.mkdir()
    off = {"hooksConfig": {"enabled": False}, "mcpServers": {"mnemon-server": {"disabled": True}}}
    settings.write_text(json.dumps(off))
    run("setup", "gemini")

    report = json.loads(run("doctor", "--json").stdout)

    assert report["agents"] == [{"host": "gemini", "tools": False, "hooks": False}]
    assert all(f"switched off in {settings}" in each["message"] for each in report["problems"])


def test_piped_text_is_utf_8_whatever_the_code_page(run, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "雪" in run("setup", "zed", "--dry-run", "--data-dir", "雪").stdout


AWKWARD = ["a b", "R&D (old)", "it's", "it’s", "$env:HOME", "a,b;c", "@x", "`n", "雪", "-P"]


def test_a_windows_command_is_quoted_only_where_powershell_needs_it():
    assert powershell_line([r"C:\py\python.exe", "-m", "x"]) == "C:/py/python.exe -m x"
    assert powershell_line([r"C:\R&D\python.exe", "it's"]) == "& 'C:/R&D/python.exe' 'it''s'"


@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell is not installed")
def test_powershell_passes_every_word_on_unchanged(tmp_path):
    program = tmp_path / "R&D (it's) $x"
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"')
    program.chmod(0o755)
    command = ["pwsh", "-NoProfile", "-Command", powershell_line([str(program), *AWKWARD])]
    assert subprocess.check_output(command, encoding="utf-8").splitlines() == AWKWARD
