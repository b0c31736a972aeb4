"""Where this copy was installed from, by which installer, and how to do that again."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mnemon_protocol import __version__
from mnemon_protocol.errors import Unavailable
from mnemon_server.contracts.extras import installed_extras

_NAME = "mnemon-server"
_VERSION_FILE = "protocol/mnemon_protocol/__init__.py"


@dataclass(frozen=True)
class InstalledVersion:
    number: str | None
    """None if it cannot be known before installing."""
    commit: str | None = None

    def __str__(self) -> str:
        return (self.number or "unknown") + (f" ({self.commit[:7]})" if self.commit else "")


@dataclass(frozen=True)
class Installation:
    installer: str
    url: str
    revision: str | None
    """The branch, tag or commit that a git URL named."""
    version: InstalledVersion
    editable: bool

    @classmethod
    def of_this_copy(cls) -> "Installation":
        """Installers record the origin in `direct_url.json`."""
        package, prefix = distribution(_NAME), Path(sys.prefix)
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        installer = (package.read_text("INSTALLER") or "").strip()
        if (prefix / "uv-receipt.toml").exists():
            installer = "uv tool"
        elif (prefix / "pipx_metadata.json").exists():
            installer = "pipx"
        if "url" not in origin or installer not in ("uv tool", "uv", "pipx", "pip"):
            raise Unavailable(
                f"This copy does not say where {installer or 'its installer'} took it from. "
                "Update it the way that you installed it."
            )
        git = origin.get("vcs_info", {})
        return cls(
            installer,
            origin["url"],
            git.get("requested_revision"),
            InstalledVersion(__version__, git.get("commit_id")),
            origin.get("dir_info", {}).get("editable", False),
        )

    @property
    def source(self) -> str:
        if self.version.commit:
            return f"git+{self.url}" + (f"@{self.revision}" if self.revision else "")
        return self.url

    def available(self) -> InstalledVersion:
        if self.version.commit:
            return self._fetched()
        address = urlsplit(self.url)
        path = Path(url2pathname(address.path))
        if address.scheme == "file" and not path.exists():
            raise Unavailable(f"It was installed from {path}, which is gone. Install it anew.")
        if address.scheme == "file" and (path / _VERSION_FILE).is_file():
            return InstalledVersion(_number_in((path / _VERSION_FILE).read_text(encoding="utf-8")))
        named = re.match(r"mnemon_server-(\d[^-]*?)(-|\.tar\.gz)", path.name)
        return InstalledVersion(named[1] if named else None)

    def commands(self) -> list[list[str]]:
        """The commands that reinstall. uv's tools and pipx remember the source and extras."""
        name = f"{_NAME}[{','.join(extras)}]" if (extras := installed_extras()) else _NAME
        editable = ["--editable"] * self.editable
        again = ["--reinstall-package", _NAME]
        match self.installer:
            case "uv tool":
                return [[_program("uv"), "tool", "upgrade", *again, _NAME]]
            case "uv":
                uv_pip = [_program("uv"), "pip", "install", "--python", sys.executable]
                return [[*uv_pip, *again, *editable, f"{name} @ {self.source}"]]
            case "pipx":
                return [[_program("pipx"), "reinstall", Path(sys.prefix).name]]
            case _:
                # pip skips an equal version unless forced, and force would take in every
                # dependency. The second command adds those that the new copy lacks.
                pip = [sys.executable, "-P", "-m", "pip", "install"]
                forced = ["--force-reinstall", "--no-deps", *editable, self.source]
                return [[*pip, *forced], [*pip, name]]

    def _fetched(self) -> InstalledVersion:
        with tempfile.TemporaryDirectory() as scratch:

            def git(*arguments: str) -> str:
                done = subprocess.run(
                    [_program("git"), f"--git-dir={scratch}", *arguments],
                    capture_output=True,
                    encoding="utf-8",
                    errors="replace",
                )
                if done.returncode:
                    raise Unavailable(f"{self.source} cannot be read: {done.stderr.strip()}")
                return done.stdout.strip()

            if self.revision and (self.version.commit or "").startswith(self.revision):
                return self.version  # it is pinned to a commit
            git("init", "--quiet", "--bare")
            git("fetch", "--quiet", "--depth=1", "--", self.url, self.revision or "HEAD")
            number = _number_in(git("show", f"FETCH_HEAD:{_VERSION_FILE}"))
            return InstalledVersion(number, git("rev-parse", "FETCH_HEAD^{commit}"))


def _number_in(source: str) -> str | None:
    found = re.search(r'^__version__ = "(.+)"', source, re.MULTILINE)
    return found[1] if found else None


def _program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise Unavailable(f"Updating this copy needs `{name}`, which is not on PATH.")
