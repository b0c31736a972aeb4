"""Read-only checks of the files of Runtime memory."""

from collections.abc import Iterator

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Capacity, Damaged
from mnemon_server.sources.runtime import hand_edits
from mnemon_server.sources.runtime.entries import used_bytes
from mnemon_server.sources.runtime.target_store import TargetStore
from mnemon_server.storage.files import stamp

_LAST_SEEN = """
    SELECT count(*) FROM (SELECT after, max(seq) FROM mnemon_server_changes GROUP BY subject)
    WHERE after IS NOT NULL AND (json_extract(after, '$.archivedAt') IS NOT NULL) = ?"""


def problems_of(store: TargetStore, *, thorough: bool) -> Iterator[Problem]:
    contents = store.file.peek()
    yield from contents.problems
    if (used := used_bytes(contents.of(store.target))) > store.limit:
        yield _problem(
            Capacity.kind,
            f"{store.target.upper()}.md holds {used} bytes, over its limit of {store.limit}. "
            "Shorten it, or give every program on this root the same limits.",
        )
    if store.archive:
        yield from store.archive.problems()
    yield from hand_edits.problems(store.root, f"{store.target.upper()}.md")
    yield from of_missing_files(store, thorough=thorough)
    with store.journal.reading() as db:
        if db and thorough and db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
            message = f"{store.journal.path} is damaged. Move it aside to start a new history."
            yield _problem(Damaged.kind, message)
    if thorough and contents.entries and store.journal.is_settled():  # else a write is under way
        for path in store.file.outdated_markdown(contents, [store.target]):
            yield _problem(
                "outdated",
                f"{path} differs from memories.json, from which the next write derives it again. "
                "Edits to it are not read: add them as entries.",
            )


def of_missing_files(store: TargetStore, *, thorough: bool) -> Iterator[Problem]:
    """Report lost files.

    A missing file reads as empty, so only history or the Markdown shows it.
    """
    path = store.file.path
    if not path.exists():
        derived = stamp(path.with_name(f"{store.target.upper()}.md"))
        held_entries = (derived and derived.size) or _last_seen(store, archived=False)
        if held_entries and store.journal.is_settled() and not path.exists():
            yield _problem(
                Damaged.kind,
                f"{path} is missing, though it held entries. Put it back, or import a Pack. The "
                "next write starts an empty one.",
            )
    archive = store.archive
    if (
        archive
        and (thorough or any(folder.exists() for folder in archive.folders))
        and archive.is_missing()
        and _last_seen(store, archived=True)
        and store.journal.is_settled()
        and archive.is_missing()
    ):
        message = f"{archive.path} is missing, and so is its spare copy. Import a Pack."
        yield _problem(Damaged.kind, message)


def _last_seen(store: TargetStore, *, archived: bool) -> int:
    """How many entries history last saw in use, or in the local archive."""
    with store.journal.reading() as db:
        return int(db.execute(_LAST_SEEN, (archived,)).fetchone()[0]) if db else 0


def _problem(kind: str, message: str) -> Problem:
    return Problem(kind=kind, message=message, tier="runtime")
