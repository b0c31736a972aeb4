"""The memories that are copies of a Runtime entry, left by an overflow."""

from mnemon_protocol.history import ListHistoryParams
from mnemon_protocol.memories import ForgetParams, RememberParams
from mnemon_protocol.table import family_of
from mnemon_server.contracts.ledger import Ledger, Reading
from mnemon_server.contracts.provider import Record
from mnemon_server.sources.spaces.management.directory import Directory
from mnemon_server.sources.spaces.records.transaction import is_current


def copies_of(directory: Directory, entry: RememberParams) -> list[ForgetParams]:
    """The entry's copies in the active spaces. `entry` is in the form that an overflow stores."""
    marks = (entry.category, entry.source, set(entry.branches or ()))
    copies = []
    for space, ledger in directory.each_able(Ledger, directory.selected(None)):
        with ledger.reading() as reader:
            copies += [
                ForgetParams(id=record.id, space_id=space.id)
                for record in reader.holding([entry.content])
                if is_current(record)
                and (record.category, record.source, set(record.status.branches)) == marks
                and not _was_asked_for(reader, record)
            ]
    return copies


def _was_asked_for(reader: Reading, record: Record) -> bool:
    """Whether someone stored it on purpose.

    Removing the entry then moves the text, not drops it.
    """
    operations = reader.history(ListHistoryParams(id=record.id))
    return any(family_of(operation.method) == "memories" for operation in operations)
