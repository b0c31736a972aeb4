"""The graph that is made once from a known model's files, and kept in the hub's cache."""

import shutil
from collections.abc import Callable
from pathlib import Path

from mnemon_server.search import modernbert
from mnemon_server.search.known_models import CONFIG, TOKENIZER, WEIGHTS
from mnemon_server.storage.files import sync_file

_SIZES = "sizes"


class BuiltModel:
    """Its files' sizes are written last, so a build that was killed counts for nothing."""

    def __init__(self, repository: Path, revision: str) -> None:
        self._folder = repository / f"mnemon-server-{modernbert.VERSION}-{revision[:12]}"
        self.graph = self._folder / "model.onnx"
        self.tokenizer = self._folder / TOKENIZER
        self.centres = self._folder / "centres.npy"

    @property
    def is_whole(self) -> bool:
        try:
            return (self._folder / _SIZES).read_bytes() == self._sizes()
        except OSError:
            return False

    def build(self, source: Callable[[], Path]) -> None:
        """One process builds while the others wait. `source` gives the publisher's files."""
        from filelock import FileLock

        self._folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self._folder}.lock"):
            if self.is_whole:
                return
            files = source()
            shutil.rmtree(self._folder, ignore_errors=True)  # another process may still map it
            self._folder.mkdir(exist_ok=True)
            modernbert.write_graph(files / CONFIG, files / WEIGHTS, self.graph)
            shutil.copyfile(files / TOKENIZER, self.tokenizer)
            for path in self._parts():
                sync_file(path)
            (self._folder / _SIZES).write_bytes(self._sizes())

    def _parts(self) -> list[Path]:
        return [self.graph, self.graph.with_suffix(".weights"), self.tokenizer]

    def _sizes(self) -> bytes:
        return " ".join(str(path.stat().st_size) for path in self._parts()).encode()
