"""The real agents: installed from npm, and pointed at the stand-in model from a scratch home."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from tests.harness import COMMAND

CACHE = os.environ.get("MNEMON_TEST_AGENTS")
PATIENCE = 240
_INHERITED = ("PATH", "LANG", "TMPDIR", "HF_HOME", "HF_HUB_CACHE")


class Agent:
    """One host, with `home` as its home folder. It sees none of the user's keys or config."""

    name = package = program = ""

    def __init__(self, home, model):
        self.home, self.model = home, model
        self.output = ""
        """What the last `ask` printed."""
        self.env = {k: v for k, v in os.environ.items() if k in _INHERITED or "MNEMON_" in k}
        self.env |= {"HOME": str(home), "DO_NOT_TRACK": "1", "NO_COLOR": "1"}
        self.configure()

    def setup(self, *options):
        command = [*COMMAND, "setup", self.name, *map(str, options)]
        subprocess.run(command, env=self.env, cwd=self.home, check=True, capture_output=True)
        return self

    def ask(self, prompt, *steps, cwd, resume=False):
        """Runs one prompt, the model following `steps`. Returns the requests that it got.

        `resume` goes on with the folder's last session.
        """
        self.model.steps.extend(steps)
        before = len(self.model.requests)
        self.run(*self.arguments(prompt, resume), cwd=cwd)
        assert not self.model.failures, self.model.failures
        assert not self.model.steps, f"The session ended early.\n{self.output}"
        return self.model.requests[before:]

    def run(self, *arguments, cwd):
        with subprocess.Popen(
            [self._installed(), *arguments],
            env=self.env | {"PWD": str(cwd)},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            start_new_session=True,
        ) as process:
            try:
                self.output = process.communicate(timeout=PATIENCE)[0]
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        assert process.returncode == 0, self.output

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def _installed(self):
        folder = Path(CACHE, self.name)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "install.lock"):
            if not any(folder.glob(f"node_modules/{self.program}")):
                install = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"]
                subprocess.run([*install, "--prefix", folder, *self.package.split()], check=True)
        return min(folder.glob(f"node_modules/{self.program}"))


class ClaudeCode(Agent):
    name, package = "claude-code", "@anthropic-ai/claude-code@2.1.358"
    program = f"@anthropic-ai/claude-code-{sys.platform}-*/claude"

    def configure(self):
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "stand-in",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "ENABLE_TOOL_SEARCH": "false",  # so that a script can call any tool at once
            # Else the first request does not wait for MCP servers.
            "MCP_CONNECTION_NONBLOCKING": "false",
            "MCP_CONNECT_TIMEOUT_MS": "60000",
        }

    def arguments(self, prompt, resume):
        allowed = "mcp__mnemon-server,Read,Edit,Write,Agent,EnterWorktree,ExitWorktree"
        return ["-p", prompt, "--allowedTools", allowed, *["--continue"] * resume]


class Codex(Agent):
    name, package, program = "codex", "@openai/codex@0.177.4", ".bin/codex"

    def configure(self):
        self.write(
            ".codex/config.toml",
            f"""\
model = "stand-in"
model_provider = "stand-in"
check_for_update_on_startup = false
sandbox_mode = "workspace-write"
sandbox_workspace_write.exclude_slash_tmp = true  # or it may leave an empty /tmp/.git
sandbox_workspace_write.exclude_tmpdir_env_var = true
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false

[model_providers.stand-in]
name = "stand-in"
base_url = "{self.model.url}/v1"
wire_api = "responses"
""",
        )

    def arguments(self, prompt, resume):
        # A person would trust the hooks once, in /hooks. `required` waits for the server.
        options = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
        if "mnemon-server" in (self.home / ".codex/config.toml").read_text():
            for setting in ("required=true", 'default_tools_approval_mode="approve"'):
                options += ["-c", f"mcp_servers.mnemon-server.{setting}"]
        return ["exec", *["resume", "--last"] * resume, *options, prompt]


class Gemini(Agent):
    name, package, program = "gemini", "@google/gemini-cli@0.72.0", ".bin/gemini"

    def configure(self):
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "stand-in"}
        settings = {
            "security": {
                "auth": {"selectedType": "gemini-api-key"},
                "folderTrust": {"enabled": False},
            },
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        self.write(".gemini/settings.json", settings)

    def arguments(self, prompt, resume):
        options = ["--model", "stand-in", "--approval-mode", "yolo"]
        return ["-p", prompt, *options, *["--resume", "latest"] * resume]


class Copilot(Agent):
    name, package = "copilot", "@github/copilot@1.0.102"
    program = f"@github/copilot-{sys.platform}-*/copilot"

    def configure(self):
        self.env |= {
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "stand-in",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PKG_CACHE_HOME": str(Path(CACHE, "copilot", "unpacked")),
        }

    def arguments(self, prompt, resume):
        options = ["--allow-all-tools", "--disable-builtin-mcps", "--disable-client-telemetry"]
        return ["-p", prompt, *options, *["--continue"] * resume]


class OpenCode(Agent):
    name, package = "opencode", "opencode-ai@1.19.5"
    program = f"opencode-{sys.platform}-*/bin/opencode"

    def configure(self):
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"):
            self.env[f"OPENCODE_DISABLE_{feature}"] = "true"
        self.env["npm_config_offline"] = "true"  # it would install its plugin types at each start
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "stand-in"},
            "models": {"stand-in": {}},
        }
        config = {"model": "stand-in/stand-in", "provider": {"stand-in": provider}}
        self.write(".config/opencode/opencode.json", config)

    def arguments(self, prompt, resume):
        return ["run", *["--continue"] * resume, prompt]


class Dsh(Agent):
    """It has no hooks, no transcript that we read and no way to resume, so it is not in AGENTS."""

    name, program = "dsh", ".bin/dsh"
    # Its ranges admit newer parts that it cannot start with, and npm cannot resolve its peers.
    package = """--legacy-peer-deps @/dsh@RC @/cordis@4.0.1 @/cordis-plugin-hmr@1.0.16
        @/cordis-plugin-loader@1.0.2 @/cordis-plugin-timer@1.1.3 @/cordis-plugin-include@1.0.6
        @/cordis-plugin-group@1.0.1 @/dsh-invariants@RC @/dsh-scope@RC @/dsh-fs@RC
        @/dsh-atomic-write@RC @/dsh-shell@RC @/dsh-bash-local@RC @/dsh-sandbox@RC
        @/dsh-compaction@RC @/dsh-workflow@RC @/dsh-code-runtime@RC @/dsh-timeout@RC
        @/dsh-session-telemetry@RC @/dsh-anonymous-user-id@RC @/dsh-output-retention@RC
        @/dsh-session-title-llm@RC @/dsh-spill@RC @/dsh-subagent-in-process-driver@RC
    """.replace("@/", "@deepseek-ai/").replace("RC", "0.1.0-rc.8")

    def configure(self):
        node = Path(CACHE, "dsh", "node")  # it does not start on Node.js 20
        if not node.exists():
            source = ["--override-channels", "-c", "conda-forge", "nodejs>=24"]
            subprocess.run(["micromamba", "create", "-qy", "-p", node, *source], check=True)
        self.env |= {
            "PATH": f"{node / 'bin'}{os.pathsep}{self.env['PATH']}",
            "DEEPSEEK_BASE_URL": self.model.url,
            "DEEPSEEK_API_KEY": "stand-in",
            "DSH_TELEMETRY_DISABLED": "1",
        }
        self.patches = [{"id": id, "disabled": True} for id in ("web-search-deepseek", "tool-web")]

    def arguments(self, prompt, resume):
        self.write("patch.yml", self.patches)
        return ["--profile", "headless", "--patch", self.home / "patch.yml", prompt]


AGENTS = {agent.name: agent for agent in (ClaudeCode, Codex, Gemini, Copilot, OpenCode)}
