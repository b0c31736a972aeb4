"""The graph that is made once from a known model's files, and kept in the hub's cache."""

import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from mnemon_server.search import modernbert
from mnemon_server.search.known_models import CONFIG, TOKENIZER, WEIGHTS

_LAYOUT = 2
"""The version of the files' layout. Raise it when the files change but the vectors do not."""


class BuiltModel:
    """The built files of one model. The checksum is written last, so a killed build is ignored."""

    def __init__(self, repository: Path, revision: str) -> None:
        self._folder = repository / f"mnemon-server-{modernbert.VERSION}.{_LAYOUT}-{revision[:12]}"
        self.graph = self._folder / "model.onnx"
        self.table = self._folder / "tokens.table"
        self.tokenizer = self._folder / TOKENIZER
        self.centres = self._folder / "centres.npy"
        self._checksum = self._folder / "checksum"

    @property
    def exists(self) -> bool:
        return self._checksum.is_file()

    def is_sound(self) -> bool:
        try:
            return self._checksum.read_bytes() == self._measure()
        except OSError:
            return False

    def build(self, source: Callable[[], Path]) -> None:
        """One process builds while the others wait. `source` gives the publisher's files."""
        from filelock import FileLock

        self._folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self._folder}.lock"):
            if self.is_sound():
                return
            files = source()
            shutil.rmtree(self._folder, ignore_errors=True)  # another process may still map it
            self._folder.mkdir(exist_ok=True)
            modernbert.write_graph(files / CONFIG, files / WEIGHTS, self.graph, self.table)
            shutil.copyfile(files / TOKENIZER, self.tokenizer)
            self._checksum.write_bytes(self._measure())

    def _measure(self) -> bytes:
        checksum = 0
        for path in (self.graph, self.graph.with_suffix(".weights"), self.table, self.tokenizer):
            with path.open("rb") as file:
                while block := file.read(1 << 18):
                    checksum = zlib.crc32(block, checksum)
        return b"%08x" % checksum
