"""A record as the index keeps it: hashes of its terms, and a row of facts. No text is kept."""

import re
from array import array
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import blake2b
from typing import TypeVar

import numpy as np

from mnemon_server.search.arrays import Array, Integers
from mnemon_server.search.dates import DAY, is_cue, periods
from mnemon_server.search.records import IndexRecord
from mnemon_server.search.text import chunk_terms, leaning, pieces, toned_syllables, words
from mnemon_server.search.traits import DATED, NOT_ENGLISH, traits_of

AUXILIARY = 1 << 34
"""This bit marks the hash of a piece, a pair or a facet. A term's hash is lower."""
UNDATED = -(1 << 40)
ROW = np.dtype(
    [
        *((name, "i8") for name in ("key", "fingerprint", "digest", "time")),
        *((name, "i4") for name in ("first_day", "last_day")),  # the days that it speaks of
        *((name, "f4") for name in ("terms", "characters")),
        ("traits", "i4"),
    ]
)
_SUBJECT = 1
_DATED_CHARACTERS = 2_000
_TELLING = re.compile("n['’]t|--|[A-Z]{2}")
"""Stopwords that people do search for, such as `isn't`, `--all` or `IT`."""

Hashes = TypeVar("Hashes", int, Integers)


def digest(text: str) -> int:
    return int.from_bytes(
        blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True
    )


def fingerprint(key: int, record_id: str) -> int:
    return digest(f"{key} {record_id}")


@lru_cache(maxsize=1 << 12)
def term_hash(term: str) -> int:
    return digest(term) & (AUXILIARY - 1)


@lru_cache(maxsize=1 << 12)
def facet_hash(facet: str) -> int:
    return term_hash(f"facet {facet}") | AUXILIARY


def seconds(time: str) -> int:
    try:
        moment = datetime.fromisoformat(time)
    except (ValueError, TypeError):
        return UNDATED
    return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())


def subject_hash(term: int) -> int:
    return pair_hash(_SUBJECT, term)


def pair_hash(first: Hashes, second: Hashes) -> Hashes:
    return (first * 1_000_003 + second) & (AUXILIARY - 1) | AUXILIARY


@lru_cache(maxsize=1 << 14)
def piece_hashes(term: str) -> tuple[int, ...]:
    return tuple(term_hash(f"piece {piece}") | AUXILIARY for piece in dict.fromkeys(pieces(term)))


def tone_hashes(text: str) -> list[int]:
    syllables = () if text.isascii() else toned_syllables(text)
    return [term_hash(f"toned {syllable}") | AUXILIARY for syllable in syllables]


@lru_cache(maxsize=1 << 14)
def _read_chunk(chunk: str) -> tuple[bytes, bytes, bool, int]:
    """A word's packed term and piece hashes, whether it may name a date, and its `leaning`."""
    found = chunk_terms(chunk)
    auxiliary = [each for term in found for each in piece_hashes(term)]
    auxiliary += tone_hashes(chunk) if found else ()
    if not found and _TELLING.search(chunk):
        auxiliary += map(term_hash, words(chunk))
    return (
        array("q", map(term_hash, found)).tobytes(),
        array("q", auxiliary).tobytes(),
        is_cue(chunk),
        leaning(chunk),
    )


def analyse(records: Sequence[IndexRecord]) -> tuple[Array, Integers, Integers]:
    """The records' rows, every hash in them, and for each hash the number of its record."""
    rows, terms, others = [], [], []
    for record in records:
        text, time = record.text, seconds(record.created_at)
        read = [*map(_read_chunk, " ".join([text, *record.labels]).split() or [""])]
        own, auxiliary, cues, leanings = zip(*read, strict=True)
        extra = [*map(facet_hash, record.facets)]
        if not (held := b"".join(own)):
            extra += map(term_hash, words(text))
        terms.append(held)
        others.append(b"".join([*auxiliary, array("q", extra)]))
        day = time // DAY
        named = (
            periods(text[:_DATED_CHARACTERS], day if time != UNDATED else 0) if any(cues) else []
        )
        first, last = named[0][:2] if named else (day, day)
        marks = record.key, fingerprint(record.key, record.id), digest(text)
        traits = traits_of(text) | (DATED if named else 0) | NOT_ENGLISH * (sum(leanings) < 0)
        rows.append((*marks, time, first, last, len(held) // 8, len(text), traits))
    (hashes, owners), (auxiliary_hashes, auxiliary_owners) = _unpacked(terms), _unpacked(others)
    # A record's first term is its subject. Vietnamese words are pairs of terms, and have accents.
    before = np.full(len(hashes), _SUBJECT)
    np.copyto(before[1:], hashes[:-1], where=owners[1:] == owners[:-1])
    has_accents = np.array([not record.text.isascii() for record in records], bool)
    paired = (before == _SUBJECT) | has_accents[owners]
    return (
        np.array(rows, ROW),
        np.concatenate([hashes, pair_hash(before, hashes)[paired], auxiliary_hashes]),
        np.concatenate([owners, owners[paired], auxiliary_owners]),
    )


def _unpacked(packed: list[bytes]) -> tuple[Integers, Integers]:
    owners = np.arange(len(packed)).repeat([len(each) // 8 for each in packed])
    return np.frombuffer(b"".join(packed), np.int64), owners
