"""Unpacks a Pack of either format into a folder, and validates it before anything changes."""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from mnemon_protocol.errors import DomainError, InvalidPack, NotFound, StorageFailed
from mnemon_protocol.packs import Component, ComponentSummary, ImportPackParams, PackFormat
from mnemon_server.contracts.operations import ProgressReporter
from mnemon_server.contracts.packing import MALFORMED, Packing
from mnemon_server.packs import containers, encryption
from mnemon_server.packs.containers import MIB, Member
from mnemon_server.packs.layout import (
    CHECKSUMS,
    COMPONENTS,
    LISTING,
    MANIFEST,
    Checksums,
    Manifest,
    component_of,
    folder_of,
    invalid,
    summarise,
)
from mnemon_server.packs.staging import PAYLOAD
from mnemon_server.storage.database import connect, is_sound
from mnemon_server.storage.failures import storage_refusal
from mnemon_server.storage.files import open_private
from mnemon_server.storage.root import Root

MAX_FILES = 100_000
_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 256 * MIB
# JSON is parsed whole, and each value takes many times its bytes. Indexes grow with the files.
_JSON_BYTES, _JSON_BYTES_PER_FILE = 16 * MIB, 1_500
_JSON_VALUES, _JSON_VALUES_PER_FILE = 700_000, 30
_NOT_DATA = "SELECT 1 FROM sqlite_master WHERE type = 'view' OR (type = 'table' AND rootpage = 0)"


@dataclass(frozen=True)
class Unpacked:
    root: Root
    format: PackFormat
    manifest: Manifest
    summary: list[ComponentSummary]
    """Covers the requested components. For the others, only the checksums are verified."""


class PackContents(NamedTuple):
    listing: bytes | None
    """The list of its projects. None for a Pack of a single root."""
    roots: dict[str, Unpacked]
    """Keyed by their folders in the Pack."""


def unpack(
    path: Path,
    folder: Path,
    params: ImportPackParams,
    parts: Mapping[Component, Packing],
    report: ProgressReporter,
) -> PackContents:
    if not path.is_file():
        raise NotFound(f"There is no file {path}.", path=str(path))
    with encryption.opened(path, params.passphrase, folder) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        container = containers.format_of(file)
        limit = params.max_bytes or max(_ALWAYS_ALLOWED_BYTES, _EXPANSION * size)
        members = _Members(folder, container, limit, lambda: report(file.tell(), size, "Unpacking"))
        containers.read(file, container, members.take)
    if members.roots and (members.listing is None) != (list(members.roots) == [""]):
        raise invalid("its list of projects and its roots do not agree")
    roots = members.roots or {"": _Files(folder, container)}
    checked = {name: _checked(files, params, parts, report) for name, files in roots.items()}
    return PackContents(members.listing, checked)


def _checked(
    files: "_Files",
    params: ImportPackParams,
    parts: Mapping[Component, Packing],
    report: ProgressReporter,
) -> Unpacked:
    folder, container = files.folder, files.container
    try:
        manifest = files.verified_manifest()
        root = Root(folder / PAYLOAD)
        chosen = _chosen(manifest, params)
        for name in files.sizes:
            if name.endswith(".db") and component_of(name, container) in chosen:
                _check_database(folder / name, report)
        items = {component: parts[component].check(root) for component in chosen}
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))[:100]
        raise invalid(f"its {error.title.lower()} is not valid at {field or 'the top'}") from None
    except FileNotFoundError as error:
        raise invalid(f"it lacks {Path(error.filename).name}") from None
    except (InvalidPack, NotFound):
        raise
    except (*MALFORMED, DomainError) as error:
        refusal = storage_refusal(error) if isinstance(error, sqlite3.Error) else error
        if isinstance(refusal, StorageFailed):  # our disk is at fault, not the Pack
            raise
        cause = str(error).replace(f"{folder}{os.sep}", "").partition(". ")[0]
        raise invalid(cause[:300].rstrip(".")) from None
    return Unpacked(root, container, manifest, summarise(files.sizes, items))


def _chosen(manifest: Manifest, params: ImportPackParams) -> list[Component]:
    held = manifest.components
    if lacking := [each for each in params.components or () if each not in held]:
        raise NotFound(f"The Pack holds {', '.join(held)}, and no {lacking[0]}.", components=held)
    return [each for each in COMPONENTS if each in (params.components or held)]


class _Members:
    """Enforces the limits on the whole Pack, and hands each member to its root."""

    def __init__(
        self, folder: Path, container: PackFormat, limit: int, tick: Callable[[], None]
    ) -> None:
        self._folder, self._container, self._limit, self._tick = folder, container, limit, tick
        self._free_bytes = shutil.disk_usage(folder).free
        self._expanded = self._count = 0
        self.listing: bytes | None = None
        self.roots: dict[str, _Files] = {}

    def take(self, member: Member) -> None:
        is_ours = self._container == "zstd"
        root = folder_of(member.name) if is_ours else ""
        name = member.name.removeprefix(root)
        is_listing = is_ours and member.name == LISTING and member.size <= _JSON_BYTES
        if not (is_listing or name in (MANIFEST, CHECKSUMS) or component_of(name, self._container)):
            raise invalid(f"{member.name[:200]!r} is no file that a Pack may hold")
        self._admit(member.size)
        if is_listing:
            self.listing = b"".join(member.chunks)
            return
        if root not in self.roots:
            self.roots[root] = _Files(self._folder / root, self._container)
        self.roots[root].take(member._replace(name=name), self._tick)

    def _admit(self, size: int) -> None:
        self._count += 1
        if self._count > MAX_FILES:
            raise invalid(f"it holds more than {MAX_FILES:,} files")
        self._expanded += size
        if self._expanded > self._limit:
            raise invalid(
                f"it expands past {self._limit:,} bytes. If you trust it, raise `maxBytes`"
            )
        if self._expanded > self._free_bytes:
            raise StorageFailed(f"{self._folder.parent} has too little free space for the Pack.")


class _Files:
    """One root's files. Each is newly created under an allowed name, so none can be a symlink."""

    def __init__(self, folder: Path, container: PackFormat) -> None:
        self.folder, self.container = folder, container
        self._checksums: dict[str, str] = {}
        self.sizes: dict[str, int] = {}

    def take(self, member: Member, tick: Callable[[], None]) -> None:
        name, path = member.name, self.folder / member.name
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        digest = hashlib.sha256()
        try:
            with open(path, "xb", opener=open_private) as file:
                for chunk in member.chunks:
                    tick()
                    digest.update(chunk)
                    file.write(chunk)
                if file.tell() != member.size:
                    raise invalid(f"{name} does not have the size that it claims")
        except FileExistsError:
            raise invalid(f"it holds {name} twice") from None
        self.sizes[name], self._checksums[name] = member.size, digest.hexdigest()

    def verified_manifest(self) -> Manifest:
        for name in self.sizes:
            if name.endswith(".json") and not self._has_plausible_size(name):
                raise invalid(f"{name} is far larger than its contents need")
        manifest = Manifest.model_validate_json((self.folder / MANIFEST).read_bytes())
        listed = Checksums.model_validate_json((self.folder / CHECKSUMS).read_bytes()).files
        found = {k: digest for k, digest in self._checksums.items() if k.startswith(PAYLOAD)}
        for name in found | listed:
            if name not in found:
                raise invalid(f"it lacks {name[:200]!r}")
            if found[name] != listed.get(name):
                raise invalid(f"the checksum of {name} is wrong or missing")
            if component_of(name, self.container) not in manifest.components:
                raise invalid(f"{name} is outside the components that it declares")
        return manifest

    def _has_plausible_size(self, name: str) -> bool:
        if self.sizes[name] > _JSON_BYTES + _JSON_BYTES_PER_FILE * len(self.sizes):
            return False
        values = sum(map((self.folder / name).read_bytes().count, b"{[,"))
        return values <= _JSON_VALUES + _JSON_VALUES_PER_FILE * len(self.sizes)


def _check_database(path: Path, report: ProgressReporter) -> None:
    """Refuses views and virtual tables, since querying one would run the Pack author's code."""
    report(0, 0, "Checking a database")
    with closing(connect(path, writable=True)) as db:
        if db.execute(_NOT_DATA).fetchone():
            raise invalid(f"{path.name} holds more than tables")
    if not is_sound(path):
        raise invalid(f"{path.parent.name}/{path.name} is damaged")
