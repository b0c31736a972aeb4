"""Holographic: dsh-mnemon's JSON file of facts, ranked by shared words and weighted by trust."""

import json
import re
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from mnemon_protocol.base import Params
from mnemon_protocol.errors import Damaged
from mnemon_protocol.memories import MemoryFilter, RememberParams, Stored
from mnemon_server.contracts.provider import (
    About,
    Edge,
    ListScope,
    Match,
    Namespace,
    Neighbour,
    Page,
    Position,
    Record,
    Search,
    no_such_memory,
)
from mnemon_server.contracts.store import Environment
from mnemon_server.providers.foreign import page_of, record
from mnemon_server.storage.cached_file import CachedFile
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.files import make_folder, replace_atomically, shared_json
from mnemon_server.storage.locks import shared_lock

_WORD = re.compile(r"[\w-]{2,}")
_UNSPACED = re.compile(
    "[\u1100-\u11ff\u3005\u3007\u3041-\u3096\u309d-\u309f\u30a1-\u30fa\u30fd-\u30ff\u3131-\u318e"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9d\U00020000-\U000323af]+"
)
_QUOTED = re.compile("[\"“”'‘’]([^\"“”'‘’]{2,100})[\"“”'‘’]")
_CAPITALISED = re.compile(r"(?a:\b)[A-Z][\w-]+(?:\s+[A-Z][\w-]+)*(?a:\b)")
_MOST_ENTITIES = 50
_MOST_RELATED = 20


class Config(Params):
    data_path: str = Field(
        default="state/holographic/store.json",
        title="File",
        description="Absolute, or relative to the storage root.",
        pattern=r"^[^\x00]*$",
        json_schema_extra={"format": "path"},
    )


class Connection(Params):
    min_trust: float = Field(
        default=0.3, ge=0, le=1, title="Least trust", description="Less trusted facts are hidden."
    )


class _Fact(NamedTuple):
    record: Record
    trust: float


class _Contents(NamedTuple):
    document: dict[str, Any]
    facts: dict[str, _Fact]


class FactFile:
    """Implements `Driver`, `ExactRemembering`, `Browsing`, `Relating` and `Probing`."""

    def __init__(self, path: Path, space_id: str, connection: Connection) -> None:
        self._path, self._space_id, self._least_trust = path, space_id, connection.min_trust
        self._read = CachedFile(path, self._parse).read
        lock = path.with_name(f".{path.name}.lock")  # beside it, since several roots may share it
        self._lock = shared_lock(lock, lock.with_suffix(".queue"), lambda: make_folder(path.parent))

    def search(self, search: Search) -> list[Match]:
        query, wanted, found = search.text.lower(), _terms(search.text), []
        for fact, trust in self._trusted():
            is_quoted = query in fact.content.lower()
            if (search.mode == "basic" and not is_quoted) or (
                search.filter and not search.filter.admits(fact)
            ):
                continue
            is_named = any(entity.lower() in query for entity in fact.entities)
            shared = _overlap(wanted, _terms(" ".join([fact.content, *fact.tags, *fact.entities])))
            if score := trust * max(shared, 0.9 * is_quoted, 0.8 * is_named):
                found.append(Match(fact, score))
        return sorted(found, key=lambda each: -(each.score or 0))[: search.limit]

    def browse(
        self, wanted: MemoryFilter, scope: ListScope, before: Position | None, limit: int
    ) -> Page:
        return page_of((fact.record for fact in self._trusted()), wanted, scope, before, limit)

    def count(self) -> int:
        return len(self._read().facts)

    def probe(self) -> None:
        self._read()

    def remember_exactly(self, items: Sequence[RememberParams]) -> list[Stored]:
        receipts, now = [], timestamp()
        with self._editing() as facts:
            by_text = {fact["content"]: fact for fact in facts}
            for item in items:
                action: Literal["stored", "skipped"] = "skipped"
                if not (fact := by_text.get(item.content.strip())):
                    action, fact = "stored", _new_fact(item, now)
                    facts.append(fact)
                    by_text[fact["content"]] = fact
                # stored again, so it must not stay hidden
                elif fact["trustScore"] < self._least_trust:
                    fact.update(trustScore=1, updatedAt=now)
                receipts.append(Stored(id=fact["id"], space_id=self._space_id, action=action))
        return receipts

    def forget(self, memory_id: str) -> None:
        with self._editing() as facts:
            self._fact(memory_id)
            facts[:] = [fact for fact in facts if fact["id"] != memory_id]

    def neighbours(self, memory_id: str, depth: int, type: str | None) -> list[Neighbour]:
        """The facts that share an entity or words with it. `depth` is always 1."""
        start, scored = self._fact(memory_id), []
        names, terms = {entity.lower() for entity in start.entities}, _terms(start.content)
        for fact, trust in self._trusted():
            shared = sum(entity.lower() in names for entity in fact.entities)
            via = "entity" if shared else "semantic"
            score = max(
                shared and min(1, 0.5 + 0.2 * shared), _overlap(terms, _terms(fact.content))
            )
            if score * trust and fact.id != memory_id and type in (None, via):
                scored.append((score * trust, Neighbour(fact, 1, via)))
        return [each for _, each in sorted(scored, key=lambda pair: -pair[0])[:_MOST_RELATED]]

    def edges(self, ids: Sequence[str], type: str | None = None) -> list[Edge]:
        """For each entity, links that chain together the facts that name it."""
        facts = self._read().facts
        mentions: dict[str, list[str]] = {}
        for memory_id in ids if type in (None, "entity") else ():
            for entity in facts[memory_id].record.entities if memory_id in facts else ():
                mentions.setdefault(entity, []).append(memory_id)
        return [
            Edge(*ends, "entity", 1.0, {"entity": entity})
            for entity, naming in mentions.items()
            for ends in pairwise(naming)
        ]

    def entity_counts(self) -> Counter[str]:
        return Counter(entity for fact in self._trusted() for entity in fact.record.entities)

    def close(self) -> None:
        """Nothing stays open."""

    def _trusted(self) -> Iterator[_Fact]:
        return (fact for fact in self._read().facts.values() if fact.trust >= self._least_trust)

    def _fact(self, memory_id: str) -> Record:
        if not (fact := self._read().facts.get(memory_id)):
            raise no_such_memory(memory_id)
        return fact.record

    @contextmanager
    def _editing(self) -> Iterator[list[dict[str, Any]]]:
        with self._lock:
            document = self._read().document
            facts = [dict(fact) for fact in document["facts"]]
            yield facts
            if facts != document["facts"]:
                replace_atomically(self._path, shared_json(document | {"facts": facts}))

    def _parse(self, data: bytes | None) -> _Contents:
        try:
            document = {"version": 1, "facts": []} if data is None else json.loads(data)
            if document["version"] != 1 or not isinstance(document["facts"], list):
                raise ValueError("it is not a list of facts in version 1")
            if not all(isinstance(row["content"], str) for row in document["facts"]):
                raise ValueError("the content of a fact is not text")
            facts = {
                found.id: _Fact(found, min(1.0, row["trustScore"]))
                for row in document["facts"]
                if (found := record(row["id"], row["content"], row.get("createdAt"), row))
            }
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise Damaged(
                f"{self._path} is damaged ({type(error).__name__}: {error}). It is kept as it is. "
                "Repair it, or move it aside.",
                path=str(self._path),
            ) from None
        return _Contents(document, facts)


class Holographic:
    about = About(
        "Holographic",
        "A local JSON file of facts, shared with dsh-mnemon.",
        FactFile,
        Config,
        Connection,
    )

    def __init__(self, environment: Environment, config: Config) -> None:
        self._path = environment.root.path / config.data_path

    def open(self, space_id: str, connection: Mapping[str, object]) -> FactFile:
        return FactFile(self._path, space_id, Connection.model_validate(connection))

    def namespaces(self) -> list[Namespace]:
        self.open("", {}).probe()
        name = "Holographic" if self._path.stem == "store" else self._path.stem
        return [Namespace(str(self._path), name)]

    def close(self) -> None:
        """Nothing stays open."""


def _new_fact(params: RememberParams, now: str) -> dict[str, Any]:
    return {
        "id": f"holo-{uuid.uuid4()}",
        "content": params.content.strip(),
        "category": params.category,
        "tags": list(dict.fromkeys(params.tags)),
        "entities": _entities(params.content, params.entities),
        "trustScore": 1,  # as dsh-mnemon gives every new fact
        "createdAt": params.created_at or now,
        "updatedAt": now,
    }


@lru_cache(maxsize=100_000)
def _terms(text: str) -> frozenset[str]:
    text = text.lower()
    terms = set(_WORD.findall(text))
    for run in _UNSPACED.findall(text):
        terms.update(run, map("".join, pairwise(run)))
    return frozenset(terms)


def _overlap(left: frozenset[str], right: frozenset[str]) -> float:
    shared = len(left & right)
    return shared and shared / (len(left) + len(right) - shared)


def _entities(content: str, given: Sequence[str]) -> list[str]:
    names = map(str.strip, [*given, *_QUOTED.findall(content), *_CAPITALISED.findall(content)])
    return list(dict.fromkeys(name for name in names if 2 <= len(name) <= 100))[:_MOST_ENTITIES]
