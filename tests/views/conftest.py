import os
import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
EXAMPLE = REPOSITORY / "examples" / "mnemon-decisions"


@pytest.fixture(scope="session")
def example_site(tmp_path_factory):
    if not shutil.which("uv"):
        pytest.skip("installing the example plugin needs uv")
    folder = tmp_path_factory.mktemp("plugin")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=EXAMPLE, check=True)
    install = ["uv", "pip", "install", "-q", "--offline", "--no-deps", "--python", sys.executable]
    subprocess.run([*install, "--target", folder / "site", *folder.glob("*.whl")], check=True)
    return folder / "site"


@pytest.fixture
def example(example_site, monkeypatch):
    """Servers find the example plugin, installed from its wheel."""
    monkeypatch.setenv("PYTHONPATH", str(example_site))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Shows servers a distribution with these entry points, and gives its folder."""

    def install_distribution(name, groups):
        info = tmp_path / "site" / f"{name}-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        listing = ConfigParser()
        listing.read_dict(groups)
        with (info / "entry_points.txt").open("w") as file:
            listing.write(file)
        monkeypatch.setenv("PYTHONPATH", f"{info.parent}{os.pathsep}{REPOSITORY}")
        return info.parent

    return install_distribution
