"""A Windows CPython under Wine, with the locked dependencies and this checkout installed."""

import os
import shutil
import subprocess
import sysconfig
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

CHECKOUT = Path(__file__).parents[2]
_PYTHON = "3.11"
# Every Rust extension imports this, and Wine 8 lacks it.
_RANDOM = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """All of it is in `folder`. What is there from an earlier run is used again."""

    def __init__(self, folder):
        self.folder = folder
        self.venv = folder / "with a space"
        self.env = {name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ}
        self.env |= {
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b",
            "HF_HUB_CACHE": windows_path(folder / "models"),
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_DISABLE_SYMLINKS": "1",  # Wine claims to make a link, and makes none
            "PYTHONPYCACHEPREFIX": windows_path(folder / "bytecode"),
        }

    @contextmanager
    def started(self):
        (self.folder / "prefix").mkdir(parents=True, exist_ok=True)
        # Started by a command instead, Wine's services would hold that command's pipes open.
        self._quietly("wineserver", "-p")
        try:
            self._quietly("wine", "wineboot", "-i")
            self._prepare_windows()
            self._install()
            yield self
        finally:
            self._quietly("wineserver", "-k")

    def python(self, *arguments):
        """The exit code. The output goes to ours."""
        command = ["wine", self.venv / "Scripts" / "python.exe", *arguments]
        # Under Wine, Python cannot start with a Linux file as its output.
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=self.env, cwd=CHECKOUT, **streams) as process:
            for line in process.stdout:
                print(line.decode(errors="replace").rstrip(), flush=True)
        return process.returncode

    def _prepare_windows(self):
        library = self.folder / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
        if not library.exists():
            self._quietly("wine", "winecfg", "-v", "win10")
            (exports := self.folder / "random.def").write_text(_RANDOM)
            _run("x86_64-w64-mingw32-ld", "--shared", "--entry=0", "-o", library, exports)

    def _install(self):
        python, packages = self.folder / "python", self.venv / "Lib" / "site-packages"
        if not (python / "python.exe").exists():
            source = ["--platform", "win-64", "--override-channels", "-c", "conda-forge"]
            _run("micromamba", "create", "-qy", "-p", python, *source, f"python={_PYTHON}")
        self.env["WINEPATH"] = f"{windows_path(python)};{windows_path(python / 'Library/bin')}"
        if not self.venv.exists():
            venv = ["-m", "venv", "--without-pip", windows_path(self.venv)]
            self._quietly("wine", python / "python.exe", *venv)
        locked = self.folder / "requirements.txt"
        _run("uv", "export", "-q", "--frozen", "--no-emit-project", "-o", locked)
        target = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", _PYTHON]
        _run(
            "uv", "pip", "install", "-q", "--no-config", *target, "--target", packages, "-r", locked
        )
        # As an editable install would: its entry points, and the sources where they are.
        [metadata] = Path(sysconfig.get_path("purelib")).glob("mnemon_server-*.dist-info")
        shutil.copytree(metadata, packages / metadata.name, dirs_exist_ok=True)
        sources = [
            windows_path(CHECKOUT / each) for each in ("protocol", "server", "clients/python")
        ]
        (packages / "checkout.pth").write_text("\n".join(sources))
        for model in Path(HF_HUB_CACHE).glob("models--*"):
            if not (copy := self.folder / "models" / model.name).exists():
                shutil.copytree(model, copy, ignore=shutil.ignore_patterns("blobs"))

    def _quietly(self, *command):
        nothing = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=self.env, check=True, **nothing)


def _run(*command):
    subprocess.run(command, cwd=CHECKOUT, check=True)
