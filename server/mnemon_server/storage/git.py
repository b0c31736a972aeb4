"""Asking git about a workspace, which is untrusted."""

import os
from pathlib import Path

_GUARDS = ("-c", "core.fsmonitor=", "-c", "log.showSignature=false", "--no-pager")
# A partial clone would otherwise fetch, through whatever program its configuration names.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
# A git hook that runs us has these set for its own repository.
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
)


def inherited_environment() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k not in _REPOSITORY_VARIABLES}


def git_command(folder: Path, *arguments: str) -> tuple[list[str], dict[str, str]]:
    """The command line and environment of a read that runs no program the repository names."""
    return ["git", "-C", str(folder), *_GUARDS, *arguments], inherited_environment() | _OFFLINE


def git_lines(folder: Path, *arguments: str, timeout: float = 2) -> list[str]:
    """The lines that git prints, or none if it is absent, fails or takes too long."""
    import subprocess

    command, environment = git_command(folder, *arguments)
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [] if done.returncode else os.fsdecode(done.stdout).splitlines()
