"""The hosts: where each keeps its user's MCP servers and hooks, and in what form."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path

from mnemon_server.agents.channel import SETTING_VARIABLES
from mnemon_server.agents.dialects import DIALECTS
from mnemon_server.agents.dsh import DshPlugin
from mnemon_server.agents.entries import Hooks, JsonServer, Plugin, TomlServer

# An agent started from the desktop lacks the shell's PATH. -P keeps its working directory, which
# may be an untrusted checkout, off the import path.
_PROGRAM = [sys.executable, "-P", "-m", "mnemon_server"]
_TIMEOUT_SECONDS = 10  # past the hook's own deadline
_TIMEOUT = {"timeout": _TIMEOUT_SECONDS}


@dataclass(frozen=True)
class Agent:
    program: str
    marker: Path
    """A path that only the host itself creates, and so shows that it is installed."""
    server: JsonServer | TomlServer | DshPlugin
    hooks: Hooks | Plugin | None
    next_step: str

    @property
    def is_installed(self) -> bool:
        return self.marker.exists() or shutil.which(self.program) is not None


def catalog(options: list[str], *, hooked: bool = True) -> dict[str, Agent]:
    """`options` go to both the MCP server and the hooks."""
    alone = [*_PROGRAM, "mcp", *options]
    server = [*alone, "--no-guidance"] if hooked else alone
    # An editor starts its user's servers in no particular folder.
    in_editor = [*server, "--workspace", "${workspaceFolder}"]

    def hook(name: str) -> list[str]:
        return [*_PROGRAM, "hook", name, *options]

    def hooks(name: str, path: Path, *, shell: bool = True, **keys: object) -> Hooks:
        return Hooks(path, DIALECTS[name].registered, hook(name), True, _TIMEOUT | keys, {}, shell)

    def flat_hooks(name: str, path: Path) -> Hooks:
        return Hooks(path, DIALECTS[name].registered, hook(name), False, _TIMEOUT, {"version": 1})

    home = Path.home()
    xdg = _folder("XDG_CONFIG_HOME", home / ".config")
    claude = _folder("CLAUDE_CONFIG_DIR", home / ".claude")
    codex = _folder("CODEX_HOME", home / ".codex")
    copilot = _folder("COPILOT_HOME", home / ".copilot")
    copilot_hooks = flat_hooks("copilot", copilot / "hooks" / "mnemon-server.json")
    gemini = _folder("GEMINI_CLI_HOME", home) / ".gemini"
    opencode = _folder("OPENCODE_CONFIG_DIR", xdg / "opencode")
    opencode_config = next(opencode.glob("opencode.jsonc"), opencode / "opencode.json")
    vscode, desktop = _application("Code") / "User", _application("Claude")
    zed = _application("Zed") if sys.platform == "win32" else xdg / "zed"
    windsurf = home / ".codeium" / "windsurf"
    dsh = _folder("DSH_HOME", home / ".dsh")
    return {
        "claude-code": Agent(
            "claude",
            claude,
            JsonServer(_folder("CLAUDE_CONFIG_DIR", home) / ".claude.json", "mcpServers", server),
            # On Windows its shell is Git Bash or PowerShell, whichever it finds.
            hooks("claude-code", claude / "settings.json", shell=sys.platform != "win32"),
            "Start a new session. /mcp and /hooks show the entries.",
        ),
        "codex": Agent(
            "codex",
            codex,
            TomlServer(codex / "config.toml", "mcp_servers", server, list(SETTING_VARIABLES)),
            # The hook bounds its own output; Codex would cut the middle out of a full Wake.
            hooks("codex", codex / "hooks.json", additionalContextLimit=0),
            "Start Codex. It runs new hooks only once you have trusted them in /hooks.",
        ),
        "cursor": Agent(
            "cursor",
            home / ".cursor",
            JsonServer(home / ".cursor" / "mcp.json", "mcpServers", in_editor),
            flat_hooks("cursor", home / ".cursor" / "hooks.json"),
            "Open a new chat in Cursor.",
        ),
        "vscode": Agent(
            "code",
            vscode,
            JsonServer(vscode / "mcp.json", "servers", in_editor),
            copilot_hooks,
            "Open a folder in VS Code, and trust the server when a chat first starts it.",
        ),
        "copilot": Agent(
            "copilot",
            copilot / "session-state",
            JsonServer(copilot / "mcp-config.json", "mcpServers", server),
            copilot_hooks,
            "Start a new session. /mcp shows the server.",
        ),
        "gemini": Agent(
            "gemini",
            gemini,
            JsonServer(gemini / "settings.json", "mcpServers", server),
            hooks("gemini", gemini / "settings.json", timeout=1_000 * _TIMEOUT_SECONDS),
            "Start a new session in a trusted folder. /mcp and /hooks show the entries.",
        ),
        "opencode": Agent(
            "opencode",
            opencode,
            JsonServer(opencode_config, "mcp", server, type="local"),
            Plugin(
                opencode / "plugins" / "mnemon-server.js",
                "opencode.js",
                hook("opencode"),
                list(DIALECTS["opencode"].tools),
            ),
            "Start OpenCode again.",
        ),
        "dsh": Agent(
            "dsh",
            dsh / "profiles",
            DshPlugin(dsh / "cordis.patch.yml", _PROGRAM, options, hooked),
            None,
            "Start DeepSeek Harness again, without dsh-mnemon. `/mnemon status` shows the root.",
        ),
        "claude-desktop": Agent(
            "claude-desktop",
            desktop,
            JsonServer(desktop / "claude_desktop_config.json", "mcpServers", alone, type=None),
            None,
            "Quit Claude Desktop and start it again.",
        ),
        "zed": Agent(
            "zed",
            zed,
            JsonServer(zed / "settings.json", "context_servers", alone, type=None),
            None,
            "Open a new thread in Zed's Agent Panel.",
        ),
        "windsurf": Agent(
            "windsurf",
            windsurf,
            JsonServer(windsurf / "mcp_config.json", "mcpServers", alone, type=None),
            None,
            "Press Refresh in Cascade's list of MCP servers.",
        ),
    }


def _folder(variable: str, default: Path) -> Path:
    return Path(folder).expanduser() if (folder := os.environ.get(variable)) else default


def _application(name: str) -> Path:
    return user_config_path(name, appauthor=False, roaming=True)
