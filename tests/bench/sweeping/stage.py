"""What the scenes of one size are played on."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from tests.bench.sweeping.machine import machine_of
from tests.bench.sweeping.meter import Meter
from tests.bench.sweeping.roots import Inputs, PatientServer
from tests.workers.models import Model


@dataclass
class Stage:
    data: Path
    size: int
    settings: dict
    original: Path
    folder: Path
    """Scratch. It holds the `root`."""
    workspace: Path
    inputs: Inputs
    meter: Meter
    rounds: int

    @cached_property
    def root(self):
        return shutil.copytree(self.original, self.folder / "single")

    def machine(self):
        return machine_of(self.data, self.original, self.size, self.settings)

    @contextmanager
    def server(self, root=None, **options):
        """On a single root. Its `model` is lent to the server."""
        model, offer = Model(), {"experimental": {"mnemon": {"modelComplete": True}}}
        options |= {"dataDir": str(root or self.root)}
        answers = {"model.complete": model}
        with PatientServer(options, self.workspace, answers=answers, capabilities=offer) as server:
            server.model = model
            yield server

    def timed(self, front, server):
        def call(case, /, **params):
            request = partial(server.call, case.partition(":")[0], **params)
            return self.meter.time(front, case, server.process, request)

        call.model, call.untimed = getattr(server, "model", None), server.call
        return call

    def play(self, call, scenes, rounds, *more):
        for scene in scenes:
            for _ in range(1 + rounds):
                scene(call, self.inputs, *more)
