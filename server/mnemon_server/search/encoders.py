"""Text to vectors, in-process with ONNX or through an endpoint.

Many models put all texts close together. Taking away the mean of a few unrelated texts spreads
them out as MiniLM does, so one ranking and one scale of scores serve them all.
"""

import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from mnemon_protocol.embedding import EmbeddingSettings
from mnemon_protocol.endpoints import is_remote, naming_a_bad_proxy
from mnemon_server.search.arrays import Array, Floats, unit
from mnemon_server.search.known_models import ModelKind
from mnemon_server.search.model_files import FoundModel, identity
from mnemon_server.search.modernbert import MAX_TOKENS, look_up
from mnemon_server.search.samples import UNRELATED
from mnemon_server.search.text import englishness, is_stopword, leaning
from mnemon_server.search.text import words as words_of
from mnemon_server.storage import heap
from mnemon_server.storage.files import replace_atomically

if TYPE_CHECKING:
    import httpx
    from tokenizers import CompiledTokenizer

_BATCH_TOKENS = 192
_MAX_CHARACTERS = 2_000
_MULTILINGUAL_VOCABULARY = 60_000
_POOLED = {"mean": slice(None), "cls": slice(1), "last": slice(-1, None)}
_QUERY_SECONDS = 2.0
_BATCH_SECONDS = 120.0
_FIRST_BATCH_LIMIT = 64
_MAYBE_TOO_MANY = (400, 413, 422)


class Encoded(NamedTuple):
    vector: Floats
    """A unit vector."""
    words: Sequence[str]
    word_vectors: Floats
    """One row for each of `words`. An endpoint gives none."""
    language_fit: float = 1.0
    """From 0 to 1: how well the model knows the language of a query."""
    is_presumed_english: bool = False
    """Whether the model reads only English and nothing shows which language the query is in."""
    model: ModelKind = "other"
    """Which model read the query. Each has weights of its own."""


class Encoder(Protocol):
    identity: str

    def encode_query(self, query: str) -> Encoded: ...

    def encode_texts(self, texts: Sequence[str]) -> list[Encoded]: ...


class OnnxEncoder:
    """Runs a model in-process. A call uses one thread, so other work does not hold up a query."""

    def __init__(self, settings: EmbeddingSettings, model: FoundModel) -> None:
        with ThreadPoolExecutor(1) as pool:
            session = pool.submit(_open_session, model.graph)
            self._tokenizer = _open_tokenizer(model.tokenizer)
        self._session = session.result()
        heap.trim()  # reading a tokenizer takes twice the memory that it keeps
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._settings, self._pooling, self._table = settings, model.pooling, model.table
        self.identity, self._kind = model.identity, model.kind
        self._english_only = self._tokenizer.get_vocab_size() < _MULTILINGUAL_VOCABULARY
        # WordPiece marks the tokens that continue a word; the others mark those that start one.
        sample = self._tokenizer.decode_tokens(self._tokenizer.encode("a word").ids)
        self._marks_starts = any(token[0] in "▁Ġ" for token in sample)
        self._spells_bytes = any(token[0] == "Ġ" for token in sample)
        self._pieces: dict[int, tuple[str, bool]] = {}
        self._centre: Floats | None = None
        self._word_centre: Floats | None = None
        if model.centres:
            self._centre, self._word_centre = self._kept_centres(model.centres)
        elif model.kind != "fast":
            self._centre = self._word_centre = self._measure_centres()[0]

    def _measure_centres(self) -> Floats:
        """The mean vector of a text, and of a word."""
        samples = self.encode_texts(UNRELATED)
        texts = np.array([each.vector for each in samples])
        words = np.concatenate([each.word_vectors for each in samples])
        return np.array([texts.mean(axis=0), words.sum(axis=0) / max(len(words), 1)])

    def _kept_centres(self, path: Path) -> Floats:
        """The centres, cached in a file, since measuring them takes longer than loading a model."""
        with suppress(OSError, ValueError, EOFError):
            kept: Floats = np.load(path)
            return kept
        centres, saved = self._measure_centres(), io.BytesIO()
        np.save(saved, centres)
        with suppress(OSError):
            replace_atomically(path, saved.getvalue())
        return centres

    def encode_query(self, query: str) -> Encoded:
        language_fit = englishness(query[:_MAX_CHARACTERS]) if self._english_only else 1.0
        language_fit *= bool(words_of(query))  # `%` means nothing, and lies close to any odd text
        [encoded] = self._run([self._token_ids(self._settings.query_prefix, query)])
        shown = any(leaning(chunk) > 0 for chunk in query[:_MAX_CHARACTERS].split())
        presumed = self._english_only and language_fit > 0.5 and not shown
        return encoded._replace(
            language_fit=language_fit, is_presumed_english=presumed, model=self._kind
        )

    def encode_texts(self, texts: Sequence[str]) -> list[Encoded]:
        """Short texts go through the model together, which reads its weights once for them all."""
        ids = [self._token_ids(self._settings.document_prefix, text) for text in texts]
        waiting = sorted(range(len(ids)), key=lambda at: -len(ids[at]))
        done: dict[int, Encoded] = {}
        while waiting:
            count = _BATCH_TOKENS // max(len(ids[waiting[0]]), 1) or 1
            batch, waiting = waiting[:count], waiting[count:]
            done.update(zip(batch, self._run([ids[at] for at in batch]), strict=True))
        return [done[at] for at in range(len(ids))]

    def _token_ids(self, prefix: str, text: str) -> list[int]:
        return self._tokenizer.encode(prefix + text[:_MAX_CHARACTERS]).ids

    def _run(self, batch: list[list[int]]) -> list[Encoded]:
        """Run the model on a batch, whose first text must be the longest."""
        ids, mask, types = np.zeros((3, len(batch), len(batch[0])), np.int64)
        for row, own in enumerate(batch):
            ids[row, : len(own)], mask[row, : len(own)] = own, 1
        inputs: dict[str, Array] = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": types,
        }
        if self._table:
            inputs["inputs_embeds"] = look_up(self._table, ids)
        outputs = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        if outputs.ndim == 2:  # the graph pools by itself
            return [_whole(vector, self._centre) for vector in outputs]
        return [self._pool(own, each[: len(own)]) for own, each in zip(batch, outputs, strict=True)]

    def _pool(self, ids: list[int], states: Floats) -> Encoded:
        words, members = self._words(ids)
        members[-1, _POOLED[self._pooling]] = 1
        vectors = unit(members @ states)
        if self._centre is not None and self._word_centre is not None:
            vectors[-1] -= self._centre
            vectors[:-1] -= self._word_centre
            vectors = unit(vectors)
        return Encoded(vectors[-1], words, vectors[:-1])

    def _piece(self, token_id: int) -> tuple[str, bool]:
        """A token's text, and whether it would continue a word."""
        [token] = self._tokenizer.decode_tokens([token_id])
        if self._spells_bytes:
            token = self._tokenizer.decode([token_id]).lower()
            piece = token if token[:1].isalpha() else token[1:]
        else:
            piece = token.lstrip("#▁")
        self._pieces[token_id] = piece, (piece == token) == self._marks_starts
        return self._pieces[token_id]

    def _words(self, ids: list[int]) -> tuple[list[str], Floats]:
        """The words other than stopwords, and a matrix that sums their tokens. One row is spare."""
        spelled: list[tuple[str, int, int]] = []
        for place, token_id in enumerate(ids):
            piece, continues = self._pieces.get(token_id) or self._piece(token_id)
            if piece.isalpha() and continues and spelled and spelled[-1][2] == place:
                word, start, _ = spelled.pop()
                spelled.append((word + piece, start, place + 1))
            elif piece.isalpha():
                spelled.append((piece, place, place + 1))
        # An English model spells other scripts out letter by letter, which tells nothing.
        kept = [
            each
            for each in spelled
            if not is_stopword(each[0]) and (each[0].isascii() or not self._english_only)
        ]
        rows = {word: row for row, word in enumerate(dict.fromkeys(each[0] for each in kept))}
        members = np.zeros((len(rows) + 1, len(ids)), np.float32)
        for word, start, stop in kept:
            members[rows[word], start:stop] = 1
        return list(rows), members


def _open_session(graph: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _open_tokenizer(path: Path) -> "CompiledTokenizer":
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
    return tokenizer.compile()


class EndpointEncoder:
    """Ollama's protocol or OpenAI's. A query waits only briefly, since keywords can answer it."""

    def __init__(self, settings: EmbeddingSettings, model: str) -> None:
        import httpx

        self._settings, self._model = settings, model
        self._batch_limit = _FIRST_BATCH_LIMIT
        self._is_ollama = settings.chosen_provider == "ollama"
        self._url = f"{settings.base_url}/{'api/embed' if self._is_ollama else 'embeddings'}"
        key = {"Authorization": f"Bearer {settings.api_key}"} if settings.api_key else {}
        with naming_a_bad_proxy(self._url):
            self._client = httpx.Client(headers=key, trust_env=is_remote(self._url))
        samples = self._post(
            [settings.document_prefix + text for text in UNRELATED], _BATCH_SECONDS
        )
        self._centre = unit(np.array(samples, np.float32)).mean(axis=0)
        self.identity = identity(settings, self._url, model, len(self._centre))

    def encode_query(self, query: str) -> Encoded:
        return self._encode(self._settings.query_prefix, [query], _QUERY_SECONDS)[0]

    def encode_texts(self, texts: Sequence[str]) -> list[Encoded]:
        return self._encode(self._settings.document_prefix, texts, _BATCH_SECONDS)

    def _encode(self, prefix: str, texts: Sequence[str], seconds: float) -> list[Encoded]:
        inputs = [prefix + text[:_MAX_CHARACTERS] or " " for text in texts]
        vectors = np.array(self._post(inputs, seconds), np.float32)
        if vectors.shape != (len(texts), len(self._centre)) or not np.isfinite(vectors).all():
            raise ValueError(f"{self._url} did not return one usable vector for each text")
        return [_whole(vector, self._centre) for vector in vectors]

    def _post(self, inputs: list[str], seconds: float) -> list[Any]:
        """Post in batches.

        A refused one is halved, since each service words its limit its own way.
        """
        vectors: list[Any] = []
        limit = self._batch_limit
        while batch := inputs[len(vectors) : len(vectors) + limit]:
            body = {"model": self._model, "input": batch}
            response = self._client.post(self._url, json=body, timeout=seconds)
            if response.status_code in _MAYBE_TOO_MANY and len(batch) > 1:
                limit = len(batch) // 2
            elif len(answered := self._vectors_in(response)) == len(batch):
                vectors += answered
            else:
                raise ValueError(f"{self._url} did not return one usable vector for each text")
        self._batch_limit = min(limit, self._batch_limit)
        return vectors

    def _vectors_in(self, response: "httpx.Response") -> list[Any]:
        if not response.is_success:
            reason = " ".join(response.text.split())
            if key := self._settings.api_key:
                reason = reason.replace(key, "***")
            raise ConnectionError(f"{self._url} answered {response.status_code}: {reason}")
        reply = response.json()
        if self._is_ollama:
            return list(reply["embeddings"])
        items = sorted(reply["data"], key=lambda item: item.get("index", 0))
        return [item["embedding"] for item in items]


def _whole(vector: Floats, centre: Floats | None) -> Encoded:
    centred = unit(vector if centre is None else unit(vector) - centre)
    return Encoded(centred, (), np.empty((0, len(centred)), np.float32))
