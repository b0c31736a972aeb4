"""The process's one embedder: it loads in the background, and recall goes on without it."""

import logging
import math
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from mnemon_protocol.embedding import EmbeddingSettings, EmbeddingState, EmbeddingStatus
from mnemon_server.search.model_files import ModelFiles, Progress, is_offline
from mnemon_server.search.shared_work import SharedWork
from mnemon_server.search.wait_budget import WaitBudget
from mnemon_server.storage.backoff import Backoff

if TYPE_CHECKING:
    from mnemon_server.search.encoders import Encoded, Encoder

_DEFAULT_MODELS = {"ollama": "nomic-embed-text", "openai": "text-embedding-3-small"}
_ENDPOINT_SECONDS = 2.0
_BACKLOG_SECONDS = 1.0
_QUERIED_SECONDS = 0.25
_BACKOFF = Backoff(first=1, longest=300)

log = logging.getLogger(__name__)


class Embedding:
    """Cheap to construct. After a failure it tries again when next used, ever less often."""

    def __init__(
        self, settings: EmbeddingSettings, time_left: Callable[[], float] = lambda: math.inf
    ) -> None:
        """`time_left` gives the seconds until the calling request is due."""
        self._settings = settings
        self._provider = settings.chosen_provider
        off = self._provider == "none"
        self.state: EmbeddingState = "off" if off else "loading"
        self.reason: str | None = None
        self.is_local = self._provider == "onnx"
        self._files = ModelFiles(settings) if self.is_local else None
        named = self._files.name if self._files else settings.model
        self.model = None if off else named or _DEFAULT_MODELS[self._provider]
        self.identity = self._files.pinned_identity if self._files else None
        """Names the model and all that shapes its vectors. None until that is known."""
        self.wait_budget = WaitBudget(_BACKLOG_SECONDS, time_left)
        self.batch_lock = threading.Lock()
        """Indexes take turns to embed in the background, or many would crowd out a search."""
        self.has_left_backlog = False
        """Whether an index has closed with texts that still wait for vectors."""
        self._encoder: Encoder | None = None
        self._queries: SharedWork[Encoded] = SharedWork()
        self._starting = threading.Lock()
        self._loading = False
        self._stop_waiting = threading.Event()
        self._retry_at = self._queried_until = 0.0
        self._pause = 0.0
        self._listeners: list[weakref.WeakMethod[Callable[[], None]]] = []

    def start(self) -> None:
        """Begin to load, and to download if need be. Any use of the embedder does so too."""
        with self._starting:
            if self._loading or self.state in ("off", "ready") or time.monotonic() < self._retry_at:
                return
            self._loading = True
        threading.Thread(target=self._load, name="embedder", daemon=True).start()

    def status(self, pending: int) -> EmbeddingStatus:
        self.start()
        return EmbeddingStatus(
            state=self.state, model=self.model, pending=pending, reason=self.reason
        )

    @property
    def needs_download(self) -> bool:
        return self._files is not None and self._files.downloadable and not self._files.present

    @property
    def is_behind(self) -> bool:
        """Whether there is work that the process could do if it lived longer."""
        return self.has_left_backlog or (self.needs_download and not is_offline())

    @property
    def is_queried(self) -> bool:
        return time.monotonic() < self._queried_until

    def download(self, progress: Progress | None = None) -> None:
        """Fetch what is missing in this thread, and load it. `state` and `reason` tell how it went.

        `progress` gets a file's name, the bytes done, and the total if it is known.
        """
        if self.state not in ("off", "ready"):
            self._load(progress)

    def close(self) -> None:
        self.state, self._encoder = "off", None
        self._stop_waiting.set()

    def when_ready(self, method: Callable[[], None]) -> None:
        """Call a bound method each time the state turns `ready`, as long as its object lives."""
        self._listeners = [*(ref for ref in self._listeners if ref()), weakref.WeakMethod(method)]

    def encoder(self) -> "Encoder | None":
        """The encoder, if any.

        Waits for a model on disk, briefly for an endpoint, not for a download.
        """
        if self.state not in ("off", "ready"):
            self.start()
            self._stop_waiting.wait(None if self.is_local else _ENDPOINT_SECONDS)
            self._stop_waiting.set()
        return self._encoder

    def encode_query(self, query: str) -> "Encoded | None":
        """The query's encoding, shared by all indexes, or None if there is no embedder just now."""
        self._queried_until = time.monotonic() + _QUERIED_SECONDS
        encoded = self._attempt(
            lambda encoder: [self._queries.answer(hash(query), lambda: encoder.encode_query(query))]
        )
        return encoded[0] if encoded else None

    def encode_texts(self, texts: Sequence[str]) -> "list[Encoded] | None":
        """The texts' encodings, or None if there is no embedder just now."""
        return self._attempt(lambda encoder: encoder.encode_texts(texts))

    def _attempt(self, work: "Callable[[Encoder], list[Encoded]]") -> "list[Encoded] | None":
        if (encoder := self.encoder()) is None:
            return None
        try:
            encoded = work(encoder)
        except Exception as error:  # whatever the model or endpoint does, keywords still work
            self._fail(error)
            return None
        self._pause = 0.0
        return encoded

    def _load(self, progress: Progress | None = None) -> None:
        try:
            encoder = self._open(progress)
        except Exception as error:
            self._fail(error)
        else:
            if self.state != "off":
                self._encoder, self.identity = encoder, encoder.identity
                self.state, self.reason = "ready", None
        finally:
            self._loading = False
            self._stop_waiting.set()
        for reference in self._listeners:
            if self.state == "ready" and (listener := reference()):
                listener()

    def _open(self, progress: Progress | None) -> "Encoder":
        if self._files is None:
            from mnemon_server.search.encoders import EndpointEncoder

            return EndpointEncoder(self._settings, self.model or "")
        if find_spec("onnxruntime") is None:
            raise ImportError(
                "onnxruntime is not installed, since it had no build for this Python. Install it, "
                "use Python 3.14 or older, or name an embedding endpoint."
            )
        if (found := self._files.find()) is None:
            self.reason = f"{self.model} is being downloaded."
            self._stop_waiting.set()
            found = self._files.download(progress)
        from mnemon_server.search.encoders import OnnxEncoder

        return OnnxEncoder(self._settings, found)

    def _fail(self, error: Exception) -> None:
        if self.state == "off":
            return
        cause = str(error).strip().partition("\n")[0][:300] or type(error).__name__
        self.reason = f"{self.model} cannot be used: {cause}"
        self._pause = _BACKOFF.after(self._pause)
        self._retry_at = time.monotonic() + self._pause
        self.state, self._encoder = "unavailable", None
        log.info(self.reason)
