"""The portable record, and the one merge.

A version is named by a hash of its value and of the versions that it follows, so the same change
on two machines is one version, and a copied root needs no identity of its own. A record holds the
versions that nothing follows yet, and the names of all others. Both only grow, which makes the
merge commutative, associative and idempotent.
"""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic_core import from_json

Value = dict[str, Any]
"""What a record says. One with the key `gone` is a tombstone, and holds no text."""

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
    """By id. Several are changes that were made without knowing of one another."""
    past: frozenset[str] = frozenset()
    erased: bool = False
    """For good. Not even the names of its versions stay, since they would confirm a guess."""

    @property
    def head(self) -> RecordVersion | None:
        """Of a record that has been resolved."""
        return next(iter(self.heads.values()), None)

    @property
    def is_live(self) -> bool:
        return any(is_live(version.value) for version in self.heads.values())

    def news_to(self, other: "PortableRecord") -> dict[str, RecordVersion]:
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
    return PortableRecord(fields["key"], _unfollowed(((v.id, v) for v in versions), past), past)


def from_line(line: str) -> PortableRecord:
    """For a line of our own. `values.checked` reads anyone's."""
    return from_fields(from_json(line))


def merge(one: PortableRecord, other: PortableRecord) -> PortableRecord:
    if one.erased or other.erased:
        return PortableRecord(one.key, erased=True)
    past = one.past | other.past
    return PortableRecord(
        one.key, _unfollowed([*one.heads.items(), *other.heads.items()], past), past
    )


def revised(record: PortableRecord, value: Value, by: str) -> PortableRecord:
    """With a version that follows all that it has."""
    version, past = RecordVersion(value, sorted(record.heads), by), record.past.union(record.heads)
    while (name := version.id) in past:  # only a forged record can have foreseen it
        version = RecordVersion(value, [name], by)
    return PortableRecord(record.key, {name: version}, past)


def _unfollowed(
    versions: Iterable[tuple[str, RecordVersion]], past: frozenset[str]
) -> dict[str, RecordVersion]:
    by_author = sorted(versions, key=lambda named: named[1].by)
    return {name: version for name, version in by_author if name not in past}
