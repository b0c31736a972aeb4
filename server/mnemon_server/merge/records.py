"""The portable record and its merge.

A version's id is a hash of its value and its parents, so the same change on two machines is one
version, and machines need no ids. A record holds its latest versions (`heads`) and the ids of all
earlier ones (`past`). The set of known versions only grows, which makes the merge commutative,
associative and idempotent.
"""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic_core import from_json

Value = dict[str, Any]
"""A record's content. One with the key `gone` is a tombstone, and holds no text."""

_canonical = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode


def digest(value: object) -> str:
    return sha256(_canonical(value).encode()).hexdigest()[:20]


def gone(cause: str) -> Value:
    return {"gone": cause}


def is_live(value: Value) -> bool:
    return "gone" not in value and "successor" not in value


class RecordVersion(NamedTuple):
    value: Value
    follows: list[str]
    by: str

    @property
    def id(self) -> str:
        return digest([self.follows, self.value])


class PortableRecord(NamedTuple):
    key: str
    heads: Mapping[str, RecordVersion] = {}
    """The latest versions, by id. There are several after concurrent changes."""
    past: frozenset[str] = frozenset()
    erased: bool = False
    """Permanent. The version ids go too, since a hash could confirm a guess at the text."""

    @property
    def head(self) -> RecordVersion | None:
        """The only head of a record that has no conflict."""
        return next(iter(self.heads.values()), None)

    @property
    def is_live(self) -> bool:
        return any(is_live(version.value) for version in self.heads.values())

    def versions_new_to(self, other: "PortableRecord") -> dict[str, RecordVersion]:
        known = other.past.union(other.heads)
        return {} if other.erased else {k: v for k, v in self.heads.items() if k not in known}

    def line(self) -> str:
        """Equal records have equal lines."""
        if self.erased:
            return _canonical({"key": self.key, "erased": True})
        heads = [self.heads[name]._asdict() for name in sorted(self.heads)]
        return _canonical({"key": self.key, "versions": heads, "past": sorted(self.past)})


def from_fields(fields: Mapping[str, Any]) -> PortableRecord:
    if fields.get("erased"):
        return PortableRecord(fields["key"], erased=True)
    versions = [RecordVersion(**each) for each in fields["versions"]]
    if len(versions) == 1 and not (fields["past"] or versions[0].follows):  # as most are
        return PortableRecord(fields["key"], {versions[0].id: versions[0]})
    past = frozenset(fields["past"]).union(*(version.follows for version in versions))
    return PortableRecord(fields["key"], _heads_among(((v.id, v) for v in versions), past), past)


def from_line(line: str) -> PortableRecord:
    """Parses a line that we wrote. Use `values.checked` for untrusted ones."""
    return from_fields(from_json(line))


def merge(one: PortableRecord, other: PortableRecord) -> PortableRecord:
    if one.erased or other.erased:
        return PortableRecord(one.key, erased=True)
    past = one.past | other.past
    return PortableRecord(
        one.key, _heads_among([*one.heads.items(), *other.heads.items()], past), past
    )


def revised(record: PortableRecord, value: Value, by: str) -> PortableRecord:
    """Returns the record with a new version that follows all its heads."""
    version, past = RecordVersion(value, sorted(record.heads), by), record.past.union(record.heads)
    while (name := version.id) in past:  # only in a forged record
        version = RecordVersion(value, [name], by)
    return PortableRecord(record.key, {name: version}, past)


def _heads_among(
    versions: Iterable[tuple[str, RecordVersion]], past: frozenset[str]
) -> dict[str, RecordVersion]:
    by_author = sorted(versions, key=lambda named: named[1].by)
    return {name: version for name, version in by_author if name not in past}
