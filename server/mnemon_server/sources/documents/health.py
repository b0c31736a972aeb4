"""Read-only checks of the Documents files."""

import re
from collections.abc import Callable, Iterator

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Damaged
from mnemon_server.sources.documents.folder import DocumentFolder, Unreadable
from mnemon_server.sources.documents.records import CAPACITY_BYTES, DocumentRecord, size_of
from mnemon_server.sources.documents.revision_log import DocumentJournal
from mnemon_server.storage.failures import reporting_failure
from mnemon_server.storage.files import stamp

_NAMES_SHOWN = 10
_MANAGED_NAME = re.compile(r"-[0-9a-f]{8}\.md$")


def problems_of(
    folder: DocumentFolder, journal: DocumentJournal, *, thorough: bool
) -> list[Problem]:
    problems: list[Problem] = []
    for found in (
        _of_documents(folder, thorough),
        of_lost_records(folder, journal, thorough=thorough),
        _of_history(folder, journal, thorough),
    ):
        with reporting_failure(problems, "documents"):
            problems.extend(found)
    return list(dict.fromkeys(problems))


def _of_documents(folder: DocumentFolder, thorough: bool) -> Iterator[Problem]:
    index = folder.index()
    yield from index.problems
    for record in index.by_status["all"]:
        yield from of_file(folder.read if thorough else folder.check, record)
    if (used := size_of(index.by_status["active"])) > CAPACITY_BYTES:
        yield _problem(
            "capacity",
            f"Active documents take {used:,} of {CAPACITY_BYTES:,} bytes. The next write that "
            "adds text will archive the least recently used.",
        )


def of_file(
    look: Callable[[DocumentRecord], object], record: DocumentRecord, outcome: str = ""
) -> Iterator[Problem]:
    try:
        look(record)
    except Unreadable as error:
        yield Problem.of(error, outcome, tier="documents", id=record.id)


def of_lost_records(
    folder: DocumentFolder, journal: DocumentJournal, *, thorough: bool
) -> Iterator[Problem]:
    """Problems which show that the index is missing, or was replaced by an incomplete one."""
    if not folder.index_path.exists():
        with journal.revision_log() as log:
            lost = sorted(log.undeleted())
        if lost and journal.is_settled() and not folder.index_path.exists():
            yield _problem(
                Damaged.kind,
                f"{folder.index_path} is missing, though history knows {len(lost)} document(s) in "
                "it. Put it back, import a Pack, or bring them back with `mnemon-server documents "
                f"restore`: {', '.join(lost[:_NAMES_SHOWN])}.",
            )
    names = sorted(path.name for path in folder.unlisted() if path.suffix == ".md")
    if folder.index().records and not thorough:  # a note that someone put there can wait for doctor
        names = list(filter(_MANAGED_NAME.search, names))
    if names and journal.is_settled():  # else they belong to a write that is under way
        yield _problem(
            "unlistedFiles",
            f"documents/index.json does not list {len(names)} Markdown file(s) beside it, so they "
            f"are kept but not served: {', '.join(names[:_NAMES_SHOWN])}. Restore the index, or "
            "create documents from them.",
        )


def _of_history(
    folder: DocumentFolder, journal: DocumentJournal, thorough: bool
) -> Iterator[Problem]:
    is_emptied = thorough and _is_emptied(folder, journal)
    with journal.revision_log() as log:
        if thorough and (damage := "the file is empty" if is_emptied else log.damage()):
            yield _problem(
                Damaged.kind,
                f"The history in {journal.path} is damaged ({damage}). Restore it from a backup, "
                "or move it aside to go on with an empty history.",
            )


def _is_emptied(folder: DocumentFolder, journal: DocumentJournal) -> bool:
    """SQLite would take an empty file for a new database."""
    file = stamp(journal.path)
    return bool(file and not file.size and folder.index().records)


def _problem(kind: str, message: str) -> Problem:
    return Problem(kind=kind, message=message, tier="documents")
