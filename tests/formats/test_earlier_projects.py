"""Projects, their Packs and sync remotes of any release open whole in a new clone."""

import json
import shutil

import pytest

from tests.conftest import FIXTURES
from tests.formats.projects_sample import ERASED, portable
from tests.sync.conftest import git, level, machine, remote

__all__ = ["machine", "remote"]

SAMPLES = sorted(FIXTURES.glob("formats/*/projects"))


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.parent.name)
def sample(request):
    return request.param


@pytest.fixture
def expected(sample):
    return json.loads((sample / "expected.json").read_bytes())


def test_a_pack_imports_whole(machine, sample, expected):
    laptop = machine("laptop")
    laptop.call("pack.import", path=str(sample / "pack.tar.zst"))
    assert portable(laptop) == expected


def test_a_root_and_its_remote_open_whole_and_go_on(machine, remote, sample, expected, tmp_path):
    shutil.copytree(sample / "root", tmp_path / "desk" / "root").chmod(0o700)
    git(tmp_path, "clone", "--quiet", "--mirror", sample / "remote.bundle", remote)
    desk, laptop = machine("desk", sessions={"retentionDays": 36_500}), machine("laptop")
    assert portable(desk) == expected
    (exchange,) = desk.call("sessions.get", id="chat")["exchanges"]
    assert (exchange["prompt"], exchange["answer"]) == ("Why Plover?", "It is faster.")

    laptop.join(remote)
    laptop.sync()
    assert portable(laptop) == expected

    desk.call("sync.remove")
    desk.join(remote)
    laptop.remember("The kiln is gas.")
    level(laptop, desk)
    assert portable(desk) == portable(laptop)
    assert len(desk.memories()) == len(expected["memories"]) + 1
    assert not desk.holds(ERASED) + laptop.holds(ERASED)
