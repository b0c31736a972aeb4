"""The tables that several commands print."""

from collections.abc import Iterable

from mnemon_protocol.base import LayerName
from mnemon_protocol.memories import Memory, Recalled
from mnemon_protocol.spaces import Space
from mnemon_server.cli import output
from mnemon_server.rpc.labels import marked
from mnemon_server.storage.clock import local_day


def show_spaces(spaces: Iterable[Space]) -> None:
    output.table(
        ["SPACE", "ACTIVE", "MEMORIES", "NAME"],
        [
            (place_of(s.layer, s.id), s.active, s.count, titled(s.name, s.description))
            for s in spaces
        ],
        empty="There is no space yet. The first memory creates one.",
    )


def show_memories(
    column: str, rows: Iterable[tuple[object, Memory]], empty: str = "No memory matches."
) -> None:
    """`column` heads the value that each row gives with its memory."""
    output.table(
        ["ID", "SPACE", "CREATED", column, "MEMORY"],
        [
            (
                m.id,
                place_of(m.layer, m.space_id, m.project),
                local_day(m.created_at),
                value,
                marked(m.content, m.stale, m.older_than if isinstance(m, Recalled) else None),
            )
            for value, m in rows
        ],
        empty=empty,
        beneath=3,
    )


def place_of(layer: LayerName | None, cell: str, project: str | None = None) -> str:
    """A cell of a record's row, marked if the record is personal or another project's."""
    owner = project or (layer if layer == "personal" and not cell.startswith(layer) else None)
    return f"{cell} ({owner})" if owner else cell


def titled(title: str, text: str) -> str:
    return f"{title}: {text}" if text else title
