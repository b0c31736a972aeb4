import copy
import itertools
import shutil

import pytest

from tests.dying import move_to
from tests.faults import writes
from tests.faults.disks import mounted
from tests.harness import Server
from tests.workers.endpoint import serving


class Trials:
    """Copies of one root, and a server that moves from each to the next."""

    def __init__(self, folder, endpoint):
        self.original, self.workspace = folder / "root", folder / "workspace"
        self.workspace.mkdir()
        self.writes = writes.fill(self.original, self.workspace)
        self.server = Server(writes.SETTINGS | {"dataDir": str(folder / "idle")}, self.workspace)
        self._numbers = itertools.count()
        self._idle, self._endpoint = folder / "idle", endpoint
        self.model = None
        self._look(folder)

    def ready_for(self, write, folder):
        """The same trials, on a root and with settings that suit `write`."""
        ready = copy.copy(self)
        if write.asks_a_model:
            ready.model = {"endpoint": self._endpoint, "model": "scripted"}
        if write.stage:
            ready.original = self.copy(folder)
            self.open(ready.original)
            for method, params in write.stage:
                self.server.call(method, **params(self.server) if callable(params) else params)
            self.open(self._idle)
            ready._look(folder)
        return ready

    def _look(self, folder):
        self.open(root := self.copy(folder))
        self.before = self.facts()
        self.latest = self.server.call("history.list", limit=1)["items"]
        self.discard(root)

    def copy(self, folder):
        return shutil.copytree(self.original, folder / f"trial-{next(self._numbers)}")

    def open(self, root):
        move_to(self.server, root, taskAgentModel=self.model)

    def send(self, write):
        for method, params in write.first:
            self.server.call(method, **params)
        return self.server.send(write.method, **write.params)

    def victim(self, root, write):
        """What `dies` takes after the step."""
        settings = writes.SETTINGS | {"dataDir": str(root)}
        settings |= {"taskAgentModel": self.model} if self.model else {}
        return settings, str(self.workspace), [*write.first, write[:2]]

    def discard(self, root):
        self.open(self._idle)
        shutil.rmtree(root)

    def facts(self):
        return writes.facts(self.server)


@pytest.fixture(scope="session")
def trials(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trials")
    with serving(writes.model) as endpoint:
        with pytest.MonkeyPatch.context() as patch:  # `scratch_user` comes too late
            patch.setenv("MNEMON_DATA_DIR", str(folder / "global-root"))
            patch.setenv("MNEMON_SERVER_CONFIG", str(folder / "settings.json"))
            made = Trials(folder, endpoint)
        yield made
        made.server.stop()


@pytest.fixture
def disk(tmp_path):
    with mounted(tmp_path / "disk") as mount:
        yield mount
