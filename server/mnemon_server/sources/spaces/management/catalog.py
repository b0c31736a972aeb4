"""The two files that list the spaces of a root, in dsh-mnemon's format."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Damaged, Unsupported
from mnemon_protocol.spaces import NATIVE
from mnemon_server.storage.cached_file import CachedFile
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.files import make_folder, replace_atomically, shared_json
from mnemon_server.storage.root import SPACE_ID, Root

_SEPARATE_SERVICES = 3
"""Before this version, each row held the settings of its service."""
_OWN_KEYS = ("id", "name", "description", "active", "providerId", "createdAt", "updatedAt")


class CatalogRow(NamedTuple):
    id: str
    name: str
    description: str
    active: bool
    provider_id: str = NATIVE
    rest: Mapping[str, Any] = {}
    """The keys that are not ours to interpret, such as `placement` and `connection`."""

    @property
    def address(self) -> tuple[str, Mapping[str, object]]:
        """Its Provider, and the settings that this space adds to the Provider's."""
        return self.provider_id, self.rest.get("connection") or {}


class Service(NamedTuple):
    settings: Mapping[str, Any]
    enabled: bool


class _Contents(NamedTuple):
    document: dict[str, Any]
    rows: list[CatalogRow]
    """The rows, except those of a disabled service."""
    services: Mapping[str, Service] = {}
    damage: str | None = None


class _File:
    def __init__(self, path: Path, blank: dict[str, Any]) -> None:
        self.path, self._blank = path, blank
        self.read = CachedFile(path, self._parse).read

    def write(self, changed: Mapping[str, CatalogRow | None], **services: Service) -> None:
        document, _, known, damage = self.read()
        if damage:
            raise Damaged(damage, path=str(self.path))
        if services:
            if document["version"] < _SEPARATE_SERVICES and document["bodies"]:
                raise Unsupported(
                    f"{self.path} is in an early format. Start dsh-mnemon 0.5 or newer on this "
                    "root once, which converts it."
                )
            services = {**known, **services}
            document = document | {
                "version": 4,
                "services": {key: dict(each.settings) for key, each in services.items()},
                "enabled": {key: each.enabled for key, each in services.items()},
            }
        bodies = {body["id"]: body for body in document["bodies"]}
        for space_id, row in changed.items():
            if row:
                bodies[space_id] = _body(row, bodies.get(space_id, {}).get("createdAt"))
            else:
                bodies.pop(space_id, None)
        make_folder(self.path.parent)
        replace_atomically(self.path, shared_json(document | {"bodies": list(bodies.values())}))

    def _parse(self, data: bytes | None) -> _Contents:
        try:
            document = self._blank if data is None else json.loads(data)
            if document["version"] not in range(1, 5):
                raise ValueError("its version is unknown")
            enabled = document.get("enabled", {})
            rows = [_row(body) for body in document["bodies"]]
            services = {
                key: Service({**settings}, bool(enabled.get(key, True)))
                for key, settings in document.get("services", {}).items()
            }
            rows = [row for row in rows if enabled.get(row.provider_id, True)]
            return _Contents(document, rows, services)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            damage = (
                f"{self.path} is damaged ({type(error).__name__}: {error}). It is kept as it is, "
                "and its spaces cannot be changed. Repair it, or move it aside."
            )
            return _Contents(self._blank, [], damage=damage)


class Catalog:
    """dsh-mnemon locks neither file, so each change re-reads its file and replaces it whole."""

    def __init__(self, root: Root) -> None:
        self._native = _File(root.data / ".dsh-memory-bodies.json", {"version": 1, "bodies": []})
        self._external = _File(
            root.path / "state" / "memory-providers.json",
            {"version": 4, "services": {}, "enabled": {}, "bodies": []},
        )
        self.path = self._native.path

    def start_with(self, rows: Iterable[CatalogRow], dated_by: "Catalog") -> None:
        """A new catalog of native spaces, each with the times that it has in `dated_by`."""
        document = dated_by._native.read().document
        known = {body["id"]: body for body in document["bodies"]}
        bodies = [_body(row, None) for row in rows]
        for body in bodies:
            body |= {key: at for key, at in known.get(body["id"], {}).items() if key.endswith("At")}
        make_folder(self.path.parent)
        replace_atomically(self.path, shared_json(document | {"version": 1, "bodies": bodies}))

    def adopt_unknown_fields(self, imported: "Catalog") -> None:
        """Add an imported catalog's unknown keys, with the Pack lock held. Ours win on a clash."""
        ours, theirs = self._native.read(), imported._native.read().document
        if not ours.damage and (new := {k: theirs[k] for k in theirs if k not in ours.document}):
            make_folder(self.path.parent)
            replace_atomically(self.path, shared_json(ours.document | new))

    def is_damaged(self) -> bool:
        """Whether the file of native spaces is damaged."""
        return self._native.read().damage is not None

    def rows(self) -> list[CatalogRow]:
        return self._native.read().rows + self._external.read().rows

    def service(self, provider_id: str) -> Service | None:
        return self._external.read().services.get(provider_id)

    def rows_of(self, provider_id: str) -> list[CatalogRow]:
        """The rows of a service, even while it is disabled."""
        rows = map(_row, self._external.read().document["bodies"])
        return [row for row in rows if row.provider_id == provider_id]

    def write_service(
        self, provider_id: str, service: Service, changed: Mapping[str, CatalogRow | None]
    ) -> None:
        """Write a service's settings and rows together. Call with the Pack lock held."""
        self._external.write(changed, **{provider_id: service})

    def problems(self) -> list[Problem]:
        damage = (file.read().damage for file in (self._native, self._external))
        return [Problem(kind="damaged", message=each, tier="spaces") for each in damage if each]

    def check(self, provider_id: str) -> None:
        """Raises `Damaged` if that Provider's rows cannot be changed."""
        file = self._native if provider_id == NATIVE else self._external
        if damage := file.read().damage:
            raise Damaged(damage, path=str(file.path))

    def write(self, saved: Iterable[CatalogRow] = (), removed: Iterable[CatalogRow] = ()) -> None:
        """Save and remove rows. Call with the Pack lock held."""
        listed = {row.id for row in self._native.read().rows}
        changes: dict[_File, dict[str, CatalogRow | None]] = {}
        for row, kept in (*((row, True) for row in saved), *((row, False) for row in removed)):
            is_native = row.provider_id == NATIVE or row.id in listed
            file = self._native if is_native else self._external
            changes.setdefault(file, {})[row.id] = row if kept else None
        for file, changed in changes.items():
            file.write(changed)


def _row(body: dict[str, Any]) -> CatalogRow:
    if not SPACE_ID.fullmatch(body["id"]):
        raise ValueError(f"{body['id'][:100]!r} is not a space id")
    if not isinstance(body.get("connection") or {}, dict):
        raise ValueError(f"the connection of {body['id'][:100]} is not an object")
    return CatalogRow(
        body["id"],
        str(body.get("name") or body["id"]),
        str(body.get("description") or ""),
        body.get("active") is True,
        str(body.get("providerId", NATIVE)),
        {key: value for key, value in body.items() if key not in _OWN_KEYS},
    )


def _body(row: CatalogRow, created_at: str | None) -> dict[str, Any]:
    now = timestamp()
    body = {"id": row.id, "name": row.name, "description": row.description, "active": row.active}
    provider = {} if row.provider_id == NATIVE else {"providerId": row.provider_id}
    return {**body, **provider, **row.rest, "createdAt": created_at or now, "updatedAt": now}
