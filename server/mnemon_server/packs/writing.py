"""Exports a root that is in use.

With every lock held, it copies the small files and begins a read transaction in each database. The
slow work then runs on that snapshot without the locks, so other processes can write again.
"""

import hashlib
import os
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from mnemon_protocol import __version__
from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Damaged, InvalidParams, NotFound
from mnemon_protocol.packs import (
    Component,
    ComponentSummary,
    ExportedPack,
    ExportPackParams,
    PackFormat,
)
from mnemon_server.contracts.operations import ProgressReporter
from mnemon_server.contracts.packing import Draft
from mnemon_server.packs import containers, drafts, encryption
from mnemon_server.packs.containers import Member
from mnemon_server.packs.layout import (
    CHECKSUMS,
    COMPONENTS,
    LISTING,
    MANIFEST,
    Checksums,
    Manifest,
    PackOrigin,
    component_of,
    scope_of,
    summarise,
    summed,
)
from mnemon_server.packs.parts import parts_of
from mnemon_server.packs.staging import PAYLOAD, staging_folder
from mnemon_server.packs.stores import Stores
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.database import connect_to_read, is_sound
from mnemon_server.storage.files import (
    make_folder,
    names_a_folder,
    shared_json,
)
from mnemon_server.storage.root import Root

_PAGES_PER_STEP = 4_096


class PackedRoots(NamedTuple):
    """What a Pack of several roots holds."""

    listing: bytes
    openers: Mapping[str, Callable[[], AbstractContextManager[Stores]]]
    """By the folder that each root gets."""


def export(
    stores: Stores,
    path: Path,
    params: ExportPackParams,
    report: ProgressReporter,
    roots: PackedRoots | None = None,
) -> ExportedPack:
    """With `roots`, those are exported, and `stores` only provides the staging folder."""
    environment = stores.environment
    components = [each for each in COMPONENTS if each in (params.components or COMPONENTS)]
    format = format_for(path, params)
    if format == "zip" and (params.passphrase or len(components) == 2):
        raise InvalidParams("A zip Pack has no passphrase, and holds one component or all three.")
    if refusal := environment.root.unreachable():  # an empty Pack would pass for a backup
        raise refusal
    path = _destination(path, format, params)
    with (
        staging_folder(environment.root if environment.writable else None) as folder,
        drafts.temporary(folder),
    ):
        packing = _Packing(folder, components, format, report)
        members = packing.members(roots) if roots else packing.members_of(stores, "")
        with drafts.published(path, overwrite=params.overwrite) as file:
            if params.passphrase is None:
                containers.write(file, format, members)
            else:
                with (folder / "plain").open("wb") as plain:
                    containers.write(plain, format, members)
                encryption.encrypt(folder / "plain", file, params.passphrase)
    return ExportedPack(
        path=str(path), format=format, summary=summed(packing.summaries), problems=packing.problems
    )


def format_for(path: Path, params: ExportPackParams) -> PackFormat:
    return params.format or ("zip" if path.suffix.lower() == ".zip" else "zstd")


class _Packing:
    """Copies, writes and cleans up one root at a time."""

    def __init__(
        self,
        folder: Path,
        components: list[Component],
        format: PackFormat,
        report: ProgressReporter,
    ) -> None:
        self._folder, self._components, self._format, self._report = (
            folder,
            components,
            format,
            report,
        )
        self._exported_at = timestamp()
        self.summaries: list[ComponentSummary] = []
        self.problems: list[Problem] = []

    def members(self, roots: PackedRoots) -> Iterator[Member]:
        yield Member(LISTING, len(roots.listing), [roots.listing])
        for name, opened in roots.openers.items():
            with opened() as stores:
                yield from self.members_of(stores, name)
            shutil.rmtree(self._folder / name)

    def members_of(self, stores: Stores, name: str) -> Iterator[Member]:
        folder, components, format = self._folder / name, self._components, self._format
        make_folder(folder / PAYLOAD)
        draft, items = _snapshot(stores, components, Root(folder / PAYLOAD), format, self._report)
        sizes = _sizes(folder, format)
        manifest = Manifest(
            format="mnemonpack",
            version=1,
            scope=scope_of(components),
            exported_at=self._exported_at,
            source=PackOrigin(plugin="dsh-mnemon", plugin_version=f"mnemon-server {__version__}"),
            components=components,
            summary=summarise(sizes, items),
        )
        with ThreadPoolExecutor(1) as aside:
            damage = aside.submit(_damage, folder, sizes)
            for member in _members(folder, manifest, sizes, self._report):
                yield member._replace(name=name + member.name)
        self.summaries += manifest.summary
        self.problems += [*draft.problems, *damage.result()]


def dated_name(prefix: str, suffix: str) -> str:
    return f"{prefix}-{re.sub('[:.]', '-', timestamp()).replace('T', '_')[:-1]}{suffix}"


def _destination(path: Path, format: PackFormat, params: ExportPackParams) -> Path:
    if path.is_dir():
        suffix = ".zip" if format == "zip" else ".tar.zst" + ".age" * bool(params.passphrase)
        return path / dated_name("mnemon-backup", suffix)
    if not (folder := path if names_a_folder(params.path) else path.parent).is_dir():
        raise NotFound(f"There is no folder {folder}. Create it first.", path=str(folder))
    if os.path.lexists(path) and not (params.overwrite and path.is_file()):
        raise drafts.exists(path)
    return path


def _snapshot(
    stores: Stores,
    components: Sequence[Component],
    payload: Root,
    container: PackFormat,
    report: ProgressReporter,
) -> tuple[Draft, dict[Component, int]]:
    """In read-only mode no lock can be taken. An overflowing entry is written to its space before
    it leaves Runtime memory, so reading the spaces last misses nothing."""
    root, parts = stores.environment.root, parts_of(stores)
    reads: dict[Path, sqlite3.Connection] = {}
    with ExitStack() as reading:

        def begin_read(source: Path, target: Path) -> None:
            db = reading.enter_context(closing(connect_to_read(source)))
            db.execute("BEGIN")
            db.execute("SELECT count(*) FROM sqlite_master").fetchall()
            reads[target] = db

        draft = Draft(payload, container == "zstd", begin_read)
        with ExitStack() as locks:
            if stores.environment.writable:
                for lock in (root.pack_lock, root.runtime_lock, root.documents_lock):
                    locks.enter_context(lock)
            items = {component: parts[component].export(draft) for component in components}
        for target, db in reads.items():
            _copy(db, target, report)
    return draft, items


def _copy(db: sqlite3.Connection, target: Path, report: ProgressReporter) -> None:
    """Copies with SQLite's backup API, which includes the write-ahead log."""
    make_folder(target.parent)
    with closing(db), closing(sqlite3.connect(target)) as copy:
        copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        db.backup(
            copy,
            pages=_PAGES_PER_STEP,
            progress=lambda _, left, total: report(total - left, total, "Copying a database"),
        )


def _sizes(folder: Path, container: PackFormat) -> dict[str, int]:
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {name: p.stat().st_size for name, p in paths.items() if component_of(name, container)}


def _damage(folder: Path, names: Iterable[str]) -> list[Problem]:
    """Checks the copied databases, so that damage is reported now and not at a restore."""
    advice = "so its component cannot be imported from this Pack. Run `mnemon-server doctor`."
    return [
        Problem(kind=Damaged.kind, message=f"{name.partition('/')[2]} is damaged, {advice}")
        for name in names
        if name.endswith(".db") and not is_sound(folder / name)
    ]


def _members(
    folder: Path, manifest: Manifest, sizes: Mapping[str, int], report: ProgressReporter
) -> Iterator[Member]:
    """The checksums come last, so that each file is read once."""
    checksums: dict[str, str] = {}
    done, total = 0, sum(sizes.values())

    def hashed(name: str) -> Iterator[bytes]:
        nonlocal done
        digest = hashlib.sha256()
        for chunk in containers.chunks_of((folder / name).open("rb")):
            report(done := done + len(chunk), total, "Compressing")
            digest.update(chunk)
            yield chunk
        checksums[name] = digest.hexdigest()

    data = shared_json(manifest.model_dump())
    yield Member(MANIFEST, len(data), [data])
    for name, size in sizes.items():
        yield Member(name, size, hashed(name))
    data = shared_json(Checksums(algorithm="sha256", files=checksums).model_dump())
    yield Member(CHECKSUMS, len(data), [data])
