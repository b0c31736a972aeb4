"""Labelled stores as snapshots in this process. Each text is embedded once, and kept on disk."""

import pickle
from dataclasses import replace

import numpy as np

from mnemon_protocol.embedding import EmbeddingSettings
from mnemon_server.search.embedding import Embedding
from mnemon_server.search.query import Query
from mnemon_server.search.records import IndexRecord
from mnemon_server.search.runs import VectorRun
from mnemon_server.search.snapshot import Snapshot

MODELS = ("english", "fast", "multilingual")


class Embedded:
    """With `as_endpoint`, the model stands in for one that we do not know, with no word vectors."""

    def __init__(self, model, cache, *, as_endpoint=False):
        self.kind = "other" if as_endpoint else model
        self._path = cache / f"{model}.pickle"
        self._texts, self._queries = (
            pickle.loads(self._path.read_bytes()) if self._path.exists() else ({}, {})
        )
        self._saved = len(self._texts) + len(self._queries)
        self._embedding = Embedding(EmbeddingSettings(model=model))

    def snapshot(self, memories):
        records = [IndexRecord(n, "", m["content"], m["createdAt"]) for n, m in enumerate(memories)]
        snapshot = Snapshot().with_records(records)
        if self.kind == "none":
            return snapshot
        if new := [*{each.text for each in records} - self._texts.keys()]:
            self._embedding.download()
            encoded = map(_halved, self._embedding.encode_texts(new))
            self._texts.update(zip(new, encoded, strict=True))
        encoded = [self._as_given(self._texts[each.text]) for each in records]
        return replace(snapshot, vectors=(VectorRun.build(0, encoded),))

    def query(self, snapshot, text):
        if self.kind == "none":
            return Query(snapshot, text, None)
        return Query(snapshot, text, self.encoded(text))

    def encoded(self, query):
        if query not in self._queries:
            self._queries[query] = _halved(self._embedding.encode_query(query))
        return self._as_given(self._queries[query])

    def save(self):
        if len(self._texts) + len(self._queries) > self._saved:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_bytes(pickle.dumps((self._texts, self._queries)))

    def _as_given(self, encoded):
        if self.kind != "other":
            return encoded
        return encoded._replace(words=(), word_vectors=encoded.word_vectors[:0], model="other")


def _halved(encoded):
    return encoded._replace(word_vectors=encoded.word_vectors.astype(np.float16))


def embedders(kind, cache):
    """What the weights of a kind are fitted with."""
    if kind == "other":
        return [Embedded(model, cache, as_endpoint=True) for model in MODELS[:2]]
    return [Embedded(kind, cache)]
