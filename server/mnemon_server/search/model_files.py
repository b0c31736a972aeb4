"""An ONNX model's files: in a folder, or in the Hugging Face cache, which the hub fills."""

import hashlib
import io
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mnemon_protocol.embedding import EmbeddingSettings
from mnemon_server.search import modernbert
from mnemon_server.search.built_models import BuiltModel
from mnemon_server.search.known_models import (
    FAST,
    QUANTISED_GRAPH,
    TOKENIZER,
    KnownModel,
    ModelKind,
    known_model,
)

Progress = Callable[[str, int, int | None], None]

_POOLING = "1_Pooling/config.json"
_USUAL_GRAPHS = (QUANTISED_GRAPH, "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class FoundModel(NamedTuple):
    graph: Path
    tokenizer: Path
    pooling: str
    identity: str
    kind: ModelKind
    centres: Path | None = None
    """Where the encoder may keep what it measures of this model."""
    table: Path | None = None
    """The tokens' vectors, if the graph does not hold them."""


class ModelFiles:
    def __init__(self, settings: EmbeddingSettings) -> None:
        self._settings = settings
        known = known_model(settings.model)
        if settings.file and not settings.model:
            known = FAST  # of the known models, only its repository has graphs to choose from
        self.name = known.repository if known else settings.model or ""
        self._pinned = known if known and settings.file in (None, *known.checksums) else None
        self.downloadable = not (self.name[0] in "~." or Path(self.name).is_absolute())
        self._repository = _hub_cache() / f"models--{self.name.replace('/', '--')}"
        self._graphs = (settings.file,) if settings.file else _USUAL_GRAPHS
        self._built: BuiltModel | None = None
        self.pinned_identity: str | None = None
        if pinned := self._pinned:
            facts: list[object] = [*pinned.checksums.values(), settings.pooling or pinned.pooling]
            if pinned.is_built_here:
                self._built = BuiltModel(self._repository, pinned.revision)
                facts.append(modernbert.VERSION)
            self._graphs = (QUANTISED_GRAPH,)
            self.pinned_identity = identity(settings, *facts)

    @property
    def present(self) -> bool:
        return self._built.exists if self._built else any(map(self._graph_in, self._folders()))

    def find(self) -> FoundModel | None:
        """The model's files, if present. It avoids `huggingface_hub`, which is slow to import."""
        if (pinned := self._pinned) and self.pinned_identity:
            facts = self._settings.pooling or pinned.pooling, self.pinned_identity, pinned.kind
            if built := self._built:
                model = FoundModel(built.graph, built.tokenizer, *facts, built.centres, built.table)
                return model if built.is_sound() else None
            if (folder := self._pinned_folder(pinned)) is None:
                return None
            return FoundModel(folder / QUANTISED_GRAPH, folder / TOKENIZER, *facts)
        found = next(filter(None, map(self._read, self._folders())), None)
        if found is None and not self.downloadable:
            raise FileNotFoundError(f"it needs {TOKENIZER} and one of {', '.join(self._graphs)}")
        return found

    def download(self, progress: Progress | None) -> FoundModel:
        if not (pinned := self._pinned):
            self._fetch([TOKENIZER, _POOLING], self._graphs, progress)
        elif self._built:
            self._built.build(lambda: self._download_pinned(pinned, progress))
        else:
            self._download_pinned(pinned, progress)
        if (found := self.find()) is None:
            raise ValueError(f"the hub lacks {TOKENIZER}, or all of {', '.join(self._graphs)}")
        return found

    def _download_pinned(self, pinned: KnownModel, progress: Progress | None) -> Path:
        for force in (False, True):  # the second time, a file in the cache is damaged
            if folder := self._pinned_folder(pinned):
                return folder
            options = {"revision": pinned.revision, "force_download": force}
            self._fetch([*pinned.checksums], (), progress, **options)
        if folder := self._pinned_folder(pinned):
            return folder
        raise ValueError("the hub's files are missing or do not have the pinned checksums")

    def _pinned_folder(self, pinned: KnownModel) -> Path | None:
        def has_them(folder: Path) -> bool:
            return all(
                (folder / name).is_file() and _sha256(folder / name) == checksum
                for name, checksum in pinned.checksums.items()
            )

        return next(filter(has_them, self._folders()), None)

    def _fetch(
        self, every: Sequence[str], one_of: Sequence[str], progress: Progress | None, **options: Any
    ) -> None:
        if is_offline():
            raise FileNotFoundError("it is not downloaded, and HF_HUB_OFFLINE is set")
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError

        def fetch(name: str) -> bool:
            bar = _reporting_bar(name, progress)
            try:
                return bool(hf_hub_download(self.name, name, tqdm_class=bar, **options))
            except RemoteEntryNotFoundError:
                return False
            except LocalEntryNotFoundError as error:  # it blames the connection for everything
                cause = " ".join(str(error.__cause__ or error).split())
                raise ConnectionError(f"the hub did not give {name}: {cause}") from error

        for name in every:
            fetch(name)
        any(map(fetch, one_of))

    def _folders(self) -> list[Path]:
        if not self.downloadable:
            return [Path(self.name).expanduser()]
        snapshots = self._repository.glob("snapshots/*")
        return sorted(snapshots, key=lambda folder: -folder.stat().st_mtime)

    def _graph_in(self, folder: Path) -> Path | None:
        graphs = (folder / name for name in self._graphs if (folder / name).is_file())
        return next(graphs, None) if (folder / TOKENIZER).is_file() else None

    def _read(self, folder: Path) -> FoundModel | None:
        if (graph := self._graph_in(folder)) is None:
            return None
        checksums = [_sha256(graph), _sha256(folder / TOKENIZER)]
        kind: ModelKind = FAST.kind if checksums == [*FAST.checksums.values()] else "other"
        pooling = self._settings.pooling or _declared_pooling(folder / _POOLING)
        name = identity(self._settings, *checksums, pooling)
        return FoundModel(graph, folder / TOKENIZER, pooling, name, kind)


def identity(settings: EmbeddingSettings, *facts: object) -> str:
    """A hash that names the model and its settings. Only vectors with the same one are compared."""
    described = json.dumps([*facts, settings.document_prefix])
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def is_offline() -> bool:
    return os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE")


def _hub_cache() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    home = os.environ.get("HF_HOME", f"{cache}/huggingface")
    older = os.environ.get("HUGGINGFACE_HUB_CACHE", f"{home}/hub")
    return Path(os.path.expandvars(os.environ.get("HF_HUB_CACHE", older))).expanduser()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _declared_pooling(path: Path) -> str:
    declared = json.loads(path.read_bytes()) if path.is_file() else {}
    if declared.get("pooling_mode_cls_token"):
        return "cls"
    return "last" if declared.get("pooling_mode_lasttoken") else "mean"


def _reporting_bar(name: str, progress: Progress | None) -> Any:
    """The hub reports progress through a tqdm class; this one draws nothing."""
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def display(self, *_: object, **__: object) -> None:
            if progress:
                progress(name, int(self.n), self.total)

    return Bar
