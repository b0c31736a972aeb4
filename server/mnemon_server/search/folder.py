"""An index on disk: files of runs that never change, and a manifest that is replaced whole.

Nothing here is synced to disk. Checksums find what a crash or a bad sector did, and the index
is then rebuilt.
"""

import json
import mmap
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import dtype_to_descr

from mnemon_server.search.runs import R, Run, TermRun, VectorRun
from mnemon_server.storage.files import Stamp, make_folder, open_private, replace_atomically, stamp
from mnemon_server.storage.systems import retry_if_in_use

FORMAT = 3
"""The version of the index. Raise it when the files, the text analysis or the vectors change."""
_MANIFEST = "manifest.json"
_ALIGNMENT = 64
_MAPPED_FROM_BYTES = 16 << 20


class SavedIndex(NamedTuple):
    generation: str
    """An id that changes when positions do. Within one generation an index only grows."""
    terms: tuple[TermRun, ...]
    vectors: Mapping[str, tuple[VectorRun, ...]]
    """The runs of vectors, by the model's identity."""


class IndexFolder:
    """Reading needs no lock. Small files are read and checked at once; large ones are mapped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._manifest = str(path / _MANIFEST)
        self._stamp: Stamp | None = None
        self._stored = SavedIndex("", (), {})
        self._open: dict[str, Any] = {}
        self._damaged: set[str] = set()
        self._written: set[str] = set()
        self.unchecked: set[str] = set()

    def read(self) -> SavedIndex:
        """The saved index, as the same object until it changes. A damaged one reads as empty."""
        while (found := stamp(self._manifest)) != self._stamp:
            self._stamp = found
            try:
                self._stored = self._load()
            except (OSError, ValueError, LookupError, TypeError, AttributeError):
                self._stored, self._open = SavedIndex(uuid.uuid4().hex, (), {}), {}
        return self._stored

    def check_large_files(self, goes_on: Callable[[], bool] = lambda: True) -> bool:
        """Verify the checksums of the mapped files. Returns whether any file is damaged."""
        for name in [*self.unchecked]:
            checksum = 0
            with suppress(FileNotFoundError), (self._path / name).open("rb") as file:
                while block := file.read(1 << 20):
                    if not goes_on():
                        return False
                    checksum = zlib.crc32(block, checksum)
                if not name.startswith(f"{checksum:08x}"):
                    self._damaged.add(name)
                    self._stamp = None
            self.unchecked.discard(name)
        return bool(self._damaged)

    @contextmanager
    def locked(self, purpose: str, gives_up: Callable[[], bool] | None = None) -> Iterator[None]:
        """Hold the lock of that purpose. Raises `TimeoutError` if `gives_up` says so meanwhile."""
        from filelock import FileLock

        make_folder(self._path)
        lock = FileLock(self._path / f"{purpose}.lock", mode=0o600)
        with lock.acquire(poll_interval=0.01, cancel_check=gives_up):
            yield

    def write(self, stored: SavedIndex) -> None:
        """Save the index and remove the files that it does not need. Hold the "write" lock."""
        terms = self._save_all(stored.terms)
        vectors = {model: self._save_all(runs) for model, runs in stored.vectors.items()}
        manifest = {"format": FORMAT, "generation": stored.generation}
        encoded = json.dumps(manifest | {"terms": terms, "vectors": vectors}).encode()
        replace_atomically(Path(self._manifest), encoded, durable=False)
        needed = {_MANIFEST, *terms, *(name for names in vectors.values() for name in names)}
        for path in self._path.iterdir():
            if path.name not in needed and path.suffix != ".lock":
                with suppress(OSError):  # Windows keeps a file while another process maps it
                    path.unlink()

    def _load(self) -> SavedIndex:
        manifest = json.loads(retry_if_in_use(Path(self._manifest).read_bytes))
        if manifest["format"] != FORMAT:
            raise ValueError("another version wrote this index")
        terms = self._load_all(TermRun, manifest["terms"])
        vectors = {
            key: self._load_all(VectorRun, names) for key, names in manifest["vectors"].items()
        }
        self._open = {
            run.name: run for runs in (terms, *vectors.values()) for run in runs if run.name
        }
        return SavedIndex(manifest["generation"], terms, vectors)

    def _load_all(self, kind: type[R], names: Sequence[str]) -> tuple[R, ...]:
        if self._damaged.intersection(names):
            raise ValueError("a file is damaged")
        runs = tuple(self._open.get(name) or self._load_run(kind, name) for name in names)
        for run, start in zip(runs, [0, *(run.stop for run in runs)], strict=False):
            if run.start != start or ("postings" in run.arrays) != (kind is TermRun):
                raise ValueError("the manifest, which has no checksum, lists the wrong files")
        return runs

    def _load_run(self, kind: type[R], name: str) -> R:
        checksum, size, _ = Path(name).name.split("-")
        data: bytes | mmap.mmap
        with (self._path / Path(name).name).open("rb") as file:
            if int(size) >= _MAPPED_FROM_BYTES:
                data = mmap.mmap(file.fileno(), int(size), access=mmap.ACCESS_READ)
                self.unchecked |= {name} - self._written
            elif zlib.crc32(data := file.read()) != int(checksum, 16):
                raise ValueError(f"{name} is damaged")
        offset = data.find(b"\n") + 1
        header, arrays, ranges = json.loads(data[:offset]), {}, {}
        for key, (description, shape) in header["arrays"].items():
            fields = description if isinstance(description, str) else [*map(tuple, description)]
            offset += -offset % _ALIGNMENT
            arrays[key] = np.ndarray(shape, np.dtype(fields), data, offset)
            ranges[key] = range(offset, offset := offset + arrays[key].nbytes)
        run = kind(header["start"], arrays, name)
        if isinstance(data, mmap.mmap):
            run.unmap = lambda key: _drop_pages(data, ranges[key])
        return run

    def _save_all(self, runs: Sequence[Run]) -> list[str]:
        return [run.name or self._save(run) for run in runs]

    def _save(self, run: Run) -> str:
        layout = {key: (dtype_to_descr(each.dtype), each.shape) for key, each in run.arrays.items()}
        header = json.dumps({"start": run.start, "arrays": layout}).encode() + b"\n"
        temporary, checksum = self._path / uuid.uuid4().hex, zlib.crc32(header)
        with open(temporary, "xb", opener=open_private) as file:
            size = file.write(header)
            for array in run.arrays.values():
                for part in (bytes(-size % _ALIGNMENT), array.reshape(-1).view(np.uint8).data):
                    size += file.write(part)
                    checksum = zlib.crc32(part, checksum)
        name = f"{checksum:08x}-{size}-{temporary.name[:12]}.run"
        temporary.rename(self._path / name)
        if size >= _MAPPED_FROM_BYTES:
            self._written.add(name)
        return name


def _drop_pages(mapping: mmap.mmap, span: range) -> None:
    if sys.platform != "win32" and span:
        start = span.start - span.start % mmap.PAGESIZE
        with suppress(OSError):  # the process has locked its memory
            mapping.madvise(mmap.MADV_DONTNEED, start, span.stop - start)
