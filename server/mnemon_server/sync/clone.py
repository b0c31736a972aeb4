"""A private, bare clone of one remote, reached with the user's own `git` and credentials.

It is a cache, and may be deleted at any time. The remote's files are never checked out, so a
hostile file name cannot write to the disk.
"""

import getpass
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from mnemon_protocol.errors import Rejected, Unavailable
from mnemon_server.storage.files import make_folder
from mnemon_server.storage.git import inherited_environment
from mnemon_server.sync.remotes import without_credentials
from mnemon_server.sync.values import MAX_AUTHOR

_BRANCHES, _FETCHED, _NEXT = "refs/heads/mnemon-server/", "refs/fetched/", "refs/next"
_FETCHED_BRANCH = re.compile(r"^(\w+)\t[^\t]*\tbranch 'mnemon-server/([^' ]*)' of ", re.MULTILINE)
_LOGIN_FAILURE = re.compile(r"Permission denied \(|Host key verification|prompts disabled")
_TIMEOUT_SECONDS = 900
_OPTIONS = {
    "core.hooksPath": os.devnull,
    "core.logAllRefUpdates": "false",
    "core.askPass": "",
    "credential.interactive": "false",
    "protocol.ext.allow": "never",
    "maintenance.auto": "false",
    "gc.autoDetach": "false",
    "push.gpgSign": "false",
    "push.followTags": "false",
    "fastimport.unpackLimit": "20",
    "http.lowSpeedLimit": "100",
    "http.lowSpeedTime": "60",
}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
}


class Blob(NamedTuple):
    id: str
    size: int


def _command(folder: Path, *arguments: str) -> tuple[list[str], dict[str, str]]:
    options = (part for pair in _OPTIONS.items() for part in ("-c", "=".join(pair)))
    command = ["git", f"--git-dir={folder}", *options, *arguments]
    return command, inherited_environment() | _NO_PROMPTS


def _run(
    folder: Path, *arguments: str, stdin: IO[bytes] | None = None
) -> subprocess.CompletedProcess[bytes]:
    command, environment = _command(folder, *arguments)
    try:
        # In a new session ssh has no terminal, so it cannot prompt.
        return subprocess.run(
            command,
            env=environment,
            cwd=folder.parent,
            stdin=stdin or subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except FileNotFoundError:
        raise Unavailable("Sync needs `git`. Install it, and put it on the PATH.") from None
    except subprocess.TimeoutExpired:
        raise Unavailable(f"git {arguments[0]} did not end in {_TIMEOUT_SECONDS} s.") from None


def _stderr_of(done: subprocess.CompletedProcess[bytes]) -> str:
    return without_credentials(" ".join(done.stderr.decode(errors="replace").split()))[:500]


def _git(folder: Path, *arguments: str, stdin: IO[bytes] | None = None) -> bytes:
    if (done := _run(folder, *arguments, stdin=stdin)).returncode:
        raise Unavailable(f"git {arguments[0]} failed: {_stderr_of(done)}")
    return done.stdout


def make_repository(folder: Path) -> None:
    make_folder(folder)
    _git(folder, "init", "--quiet", "--bare", "--template=")


def identity(folder: Path) -> tuple[str, str]:
    """The user's name and email address, ignoring any repository's own configuration."""
    lines = _run(folder / "none", "config", "--get-regexp", r"^user\.(name|email)$").stdout
    pairs = (line.partition(" ") for line in lines.decode(errors="replace").splitlines())
    found = {key: value.replace("<", "").replace(">", "") for key, _, value in pairs}
    with suppress(OSError, KeyError):
        found["user.name"] = found.get("user.name") or getpass.getuser()
    return found.get("user.name", "unknown")[:MAX_AUTHOR], found.get("user.email", "")


def discard(folder: Path) -> None:
    if folder.exists():
        (folder / "HEAD").unlink(missing_ok=True)  # first, so that a half-deleted clone is not used
        for path in folder.rglob("*") if os.name == "nt" else ():
            path.chmod(0o700)  # Git's objects are read-only, which Windows will not delete
        shutil.rmtree(folder)


class PrivateClone:
    def __init__(self, folder: Path, url: str, branch: str) -> None:
        self._folder, self._url, self._branch = folder, url, branch
        self._reading = ExitStack()
        self._tips: dict[str, str] = {}

    @property
    def tip(self) -> str | None:
        """The remote's commit, as last fetched or pushed."""
        return self._tips.get(self._branch)

    def other_branches(self) -> set[str]:
        return self._tips.keys() - {self._branch}

    def fetch(self) -> None:
        self.close()
        left = (self._folder / "refs").rglob("*.lock"), self._folder.glob("*.lock")
        if not (self._folder / "HEAD").exists() or any(any(each) for each in left):
            discard(self._folder)
            make_repository(self._folder)
        wanted = "--no-tags", "--prune", "--", self._url, f"+{_BRANCHES}*:{_FETCHED}*"
        if (done := _run(self._folder, "fetch", "--quiet", *wanted)).returncode:
            if _run(self._folder, "fsck", "--connectivity-only").returncode:
                discard(self._folder)
            is_login = _LOGIN_FAILURE.search(said := _stderr_of(done))
            advice = " Git may not prompt here, so use an SSH agent or a credential helper, and "
            advice += "connect once by hand to a host that is new."
            raise Unavailable(f"The remote cannot be read: {said}{advice if is_login else ''}")
        fetched = (self._folder / "FETCH_HEAD").read_text(errors="replace")
        self._tips = {branch: commit for commit, branch in _FETCHED_BRANCH.findall(fetched)}

    @cached_property
    def files(self) -> dict[str, Blob]:
        """By path. Symlinks and submodules get a huge size, so that they are never read."""
        listing = self._local("ls-tree", "-r", "-l", "-z", self.tip) if self.tip else b""
        files = {}
        for line in listing.decode(errors="surrogateescape").split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            mode, _, name, size = facts.split()
            files[path] = Blob(name, int(size) if mode.startswith("100") else 2**63)
        return files

    def read(self, blob: Blob) -> bytes:
        stdin, stdout = self._reader
        stdin.write(f"{blob.id}\n".encode())
        stdin.flush()
        if stdout.readline().split()[1:2] != [b"blob"]:
            self.close()
            discard(self._folder)
            raise Unavailable("The private checkout was damaged. The next sync makes a new one.")
        return stdout.read(blob.size + 1)[:-1]

    def import_script(self, files: Iterable[tuple[str, bytes]]) -> IO[bytes] | None:
        """Writes the files to a temporary `git fast-import` script. None if there are no files."""
        stream = self._reading.enter_context(tempfile.TemporaryFile(dir=self._folder))  # noqa: SIM115
        for path, data in files:
            stream.write(b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data))
        return stream if stream.tell() else None

    def push(
        self,
        files: IO[bytes],
        author: tuple[str, str],
        removed: Iterable[str],
        *,
        replaces_history: bool,
    ) -> None:
        """Pushes on top of the fetched commit. Raises `Rejected` if the remote has moved on."""
        header = f"commit {_NEXT}\ncommitter {author[0]} <{author[1]}> {int(time.time())} +0000\n"
        header += "data 12\nSync memory\n"
        if self.tip and replaces_history:
            tree = self._local("rev-parse", f"{self.tip}^{{tree}}").decode().strip()
            header += f'M 040000 {tree} ""\n'
        elif self.tip:
            header += f"from {self.tip}\n"
        for path in removed:
            quoted = "".join(f"\\{byte:03o}" for byte in path.encode(errors="surrogateescape"))
            header += f'D "{quoted}"\n'
        with tempfile.TemporaryFile(dir=self._folder) as stream:
            stream.write(header.encode(errors="replace"))
            files.seek(0)
            shutil.copyfileobj(files, stream)
            stream.seek(0)
            self._local("fast-import", "--quiet", "--force", stdin=stream)
        branch = _BRANCHES + self._branch
        lease = f"--force-with-lease={branch}:{self.tip or ''}"
        done = _run(
            self._folder, "push", "--porcelain", lease, "--", self._url, f"{_NEXT}:{branch}"
        )
        if done.returncode:
            refusals = [line for line in done.stdout.split(b"\n") if line.startswith(b"!")]
            cause = b"".join(refusals).rpartition(b"\t")[2].decode(errors="replace")[:200]
            advice = " An erasure needs a force push to be allowed." * replaces_history
            kind = Rejected if refusals else Unavailable
            raise kind(f"The remote did not take the push: {cause} {_stderr_of(done)}{advice}")
        self.close()
        self._tips[self._branch] = self._local("rev-parse", _NEXT).decode().strip()
        self._local("update-ref", _FETCHED + self._branch, _NEXT)
        if self._tips[self._branch].startswith("0"):  # one push in sixteen
            _run(self._folder, "gc", "--auto", "--quiet")

    def prune_remote(self) -> None:
        """Prunes a remote that is a folder, since cloning one copies unreachable objects too."""
        folder = Path(self._url.removeprefix("file://"))
        if folder.is_absolute() and (folder / "objects").is_dir():
            refs = _git(folder, "for-each-ref", "--format=%(refname)").decode(errors="replace")
            if refs.split() == [_BRANCHES + self._branch]:
                _git(folder, "reflog", "expire", "--expire-unreachable=now", "--all")
                _git(folder, "gc", "--quiet", "--prune=now")

    def close(self) -> None:
        for name in ("files", "_reader"):
            vars(self).pop(name, None)
        self._reading.close()

    def _local(self, *arguments: str, stdin: IO[bytes] | None = None) -> bytes:
        try:
            return _git(self._folder, *arguments, stdin=stdin)
        except Unavailable:
            self.close()
            discard(self._folder)
            raise

    @cached_property
    def _reader(self) -> tuple[IO[bytes], IO[bytes]]:
        command, environment = _command(self._folder, "cat-file", "--batch")
        pipe = subprocess.PIPE
        process = self._reading.enter_context(
            subprocess.Popen(
                command, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
            )
        )
        assert process.stdin
        assert process.stdout
        return process.stdin, process.stdout
