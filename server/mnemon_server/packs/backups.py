"""The backup that an import with `replace` makes first, and erasing text from such backups."""

import mmap
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Damaged, DomainError
from mnemon_protocol.packs import Component, ExportPackParams, ImportPackParams
from mnemon_server.contracts.operations import Caller, Operation
from mnemon_server.contracts.packing import Packing, on_payload
from mnemon_server.contracts.store import Environment
from mnemon_server.packs.parts import parts_of
from mnemon_server.packs.reading import unpack
from mnemon_server.packs.staging import staging_folder
from mnemon_server.packs.stores import Stores
from mnemon_server.packs.writing import dated_name, export
from mnemon_server.storage.dsh_text import compact_json
from mnemon_server.storage.files import make_folder
from mnemon_server.storage.root import Root

StoresOpener = Callable[[Environment], AbstractContextManager[Stores]]


def save(stores: Stores, parts: Mapping[Component, Packing], operation: Operation) -> Path:
    """Makes the backup. A damaged file cannot be packed, so it is moved into the backups folder."""
    root = stores.environment.root
    make_folder(root.backups)
    aside = root.backups / dated_name("damaged", "")
    for path in [path for part in parts.values() for path in part.damaged()]:
        if not path.exists():  # SQLite removes a log when its database closes
            continue
        operation.control.begin_commit()
        kept = aside / path.relative_to(root.path)
        make_folder(kept.parent)
        path.rename(kept)
        message = f"{path} could not be read, and is kept as {kept}."
        operation.problems.append(Problem(kind=Damaged.kind, message=message))
    path = root.backups / dated_name("before-import", ".tar.zst")
    params = ExportPackParams(path=str(path), components=list(parts))
    export(stores, path, params, operation.control.progress)
    return path


def erase(
    stores: Stores,
    root: Root,
    texts: Sequence[str],
    operation: Operation,
    open_stores: StoresOpener,
) -> None:
    with root.pack_lock:
        for path in root.backups.glob(".*.tmp"):  # from a killed backup
            path.unlink()
        for path in (*root.backups.glob("damaged-*/**/*"), *root.hand_edits.glob("*")):
            if _is_erased_document(path, operation.erased_ids):
                path.unlink()
            _blank_out(path, texts)
        for path in root.backups.glob("before-import-*.tar.zst"):
            root.pack_lock.touch()
            try:
                _rewrite(stores, path, texts, operation, open_stores)
            except DomainError as error:
                message = f"Copies may remain in {path}. {error.message}"
                operation.problems.append(Problem(kind=error.kind, message=message))


def _rewrite(
    stores: Stores,
    path: Path,
    texts: Sequence[str],
    operation: Operation,
    open_stores: StoresOpener,
) -> None:
    """Erases from one backup. Its payload is laid out as a root, so each tier can do that."""
    erasing = Operation("forget", Caller("erasure"))
    erasing.erased_ids |= operation.erased_ids
    erasing.erased_hashes |= operation.erased_hashes
    report = erasing.control.progress
    with staging_folder(stores.environment.root) as folder:
        trusted = ImportPackParams(path=str(path), max_bytes=2**63)
        (pack,) = unpack(path, folder, trusted, parts_of(stores), report).roots.values()
        with open_stores(on_payload(stores.environment, pack.root)) as packed:
            parts, components = parts_of(packed), pack.manifest.components
            held = [parts[component].erase(texts, erasing) for component in components]
            if any(held):
                params = ExportPackParams(path=str(path), components=components, overwrite=True)
                export(packed, path, params, report)


def _is_erased_document(path: Path, ids: Collection[str]) -> bool:
    """Matches by the id in the front matter, since the file may hold any revision's text."""
    if path.suffix != ".md" or not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(256)
    return any(f"\nid: {compact_json(id)}".encode() in head for id in ids)


def _blank_out(path: Path, texts: Sequence[str]) -> None:
    """Overwrites the texts in place, so that the rest of a damaged file can still be recovered."""
    if path.is_symlink() or not path.is_file() or not path.stat().st_size:
        return
    encodings = {each.encode() for text in texts for each in (text, compact_json(text)[1:-1])}
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        for encoded in filter(None, encodings):
            at = 0
            while (at := data.find(encoded, at)) >= 0:
                data[at : at + len(encoded)] = b" " * len(encoded)
                at += len(encoded)
