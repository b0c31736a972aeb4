"""What git says about a checkout's history."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mnemon_protocol.errors import Unavailable
from mnemon_server.storage.git import git_command

MOST_COMMITS = 100_000

_MOST_PATHS = 50
_MESSAGE_CHARACTERS = 16_000
_PATIENCE_SECONDS = 120
_TRAILER = re.compile(r"^(?:[\w-]+-by|change-id|git-svn-id):.*\n?", re.IGNORECASE | re.MULTILINE)
# Finding renames reads the files themselves. Nothing here lets the configuration run a program.
_LOG = ("log", "--no-walk=unsorted", "--stdin", "-z", "--encoding=UTF-8", "--no-show-signature")
_PATHS = ("--name-only", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-relative")
_FORMAT = "--format=%x00%x00%H %at %an%n%B"
_RECORD = re.compile(r"\0\0([0-9a-f]{40,64}) (\d*) (.*)\n([^\0]*)((?:\0[^\0]+)*)")


class LogEntry(NamedTuple):
    hash: str
    at: int
    author: str
    message: str
    paths: list[str]


def head_of(top: Path) -> str | None:
    """None before the first commit."""
    return (_git(top, "rev-parse", "--quiet", "--verify", "HEAD^{commit}") or "").strip() or None


def history_of(top: Path, head: str, most: int = MOST_COMMITS) -> list[str]:
    """Newest first."""
    return _required(_git(top, "rev-list", f"--max-count={most}", head, "--")).split()


def difference(top: Path, before: str, now: str) -> tuple[list[str], list[str]] | None:
    """The commits that left the history, and those that joined it. None if `before` is gone."""
    limit = f"--max-count={MOST_COMMITS}"
    if (listed := _git(top, "rev-list", "--left-right", limit, f"{before}...{now}", "--")) is None:
        return None
    left, joined = ([each[1:] for each in listed.split() if each[0] == side] for side in "<>")
    return None if len(left) + len(joined) == MOST_COMMITS else (left, joined)


def entries(top: Path, hashes: Sequence[str]) -> list[LogEntry]:
    listed = "".join(f"{each}\n" for each in hashes)
    # A partial clone may lack the trees that the paths come from.
    log = _git(top, *_LOG, *_PATHS, _FORMAT, stdin=listed) or _git(
        top, *_LOG, _FORMAT, stdin=listed
    )
    return [
        LogEntry(
            hash,
            min(int(at or 0), 1 << 35),
            author,
            _TRAILER.sub("", message).strip()[:_MESSAGE_CHARACTERS],
            [*filter(None, (path.strip("\n") for path in paths.split("\0")))][:_MOST_PATHS],
        )
        for hash, at, author, message, paths in _RECORD.findall(_required(log))
    ]


def _required(output: str | None) -> str:
    if output is None:
        raise Unavailable("git could not read this repository's history. Try `git log` in it.")
    return output


def _git(top: Path, *arguments: str, stdin: str = "") -> str | None:
    """None if git is absent or fails."""
    command, environment = git_command(top, *arguments)
    try:
        done = subprocess.run(
            command,
            env=environment,
            input=stdin.encode(),
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout.decode(errors="replace")
