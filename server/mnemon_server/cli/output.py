"""Everything that a command prints. Stored text passes through `inert` and is never markup."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.progress import Progress

# What a terminal would obey, what reorders a line, and what no encoding can write.
_ACTIVE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Replace control characters with JSON escapes, which keeps JSON output valid too."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def is_watched() -> bool:
    return sys.stderr.isatty()


def say(text: str = "", *, err: bool = False) -> None:
    click.echo(_writable(text), err=err)


def note(text: str) -> None:
    say(text, err=True)


def heading(text: str) -> None:
    click.secho(f"\n{_writable(text)}", bold=True)


def as_json(value: object, *, err: bool = False) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2, default=str)
    click.echo(inert(text).encode(), err=err)


def fields(values: Mapping[str, object]) -> None:
    """One line for each value that is not empty."""
    shown = {name: cell for name, value in values.items() if (cell := _cell(value))}
    for name, cell in shown.items():
        say(f"{name:{max(map(len, shown))}}  {cell}")


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str, beneath: int = 0
) -> None:
    """Print a table whose last column is prose. A pipe gets one whole line for each row.

    A terminal wraps the prose, and to give it room shows the first `beneath` columns under it.
    """
    cells = [[_cell(value) for value in row] for row in rows]
    if not cells:
        note(empty)
    elif sys.stdout.isatty():
        _draw(headers, cells, beneath)
    else:
        widths = [max(map(len, column)) for column in zip(headers, *cells, strict=True)]
        lines = ("  ".join(map(str.ljust, row, [*widths[:-1], 0])) for row in (headers, *cells))
        say("\n".join(line.rstrip() for line in lines))


@contextmanager
def progress() -> Iterator[Callable[[int, int, str], None]]:
    """Yields a function of the work done, the whole and the step. A bar shows once it is called."""
    with ExitStack() as stack:

        @cache
        def bar() -> "Progress":
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            columns = TextColumn("{task.description}", markup=False), BarColumn()
            console = Console(stderr=True)
            drawn = Progress(*columns, TaskProgressColumn(), console=console, redirect_stdout=False)
            drawn.add_task("")
            return stack.enter_context(drawn)

        def report(done: int, total: int, step: str) -> None:
            if is_watched():
                task = bar().task_ids[0]
                bar().update(task, completed=done, total=total or None, description=_cell(step))

        yield report


def _writable(text: str) -> str:
    encoding = sys.stdout.encoding
    return inert(text).encode(encoding, "backslashreplace").decode(encoding)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "" if value is None else " ".join(_writable(str(value)).split())


def _draw(headers: Sequence[str], cells: list[list[str]], beneath: int) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    drawn = Table(box=None, pad_edge=False)
    for header in headers[beneath:]:
        drawn.add_column(header, overflow="fold")
    for row in cells:
        prose = Text(row[-1])
        if beneath:
            prose.append("\n" + "  ".join(filter(None, row[:beneath])), style="dim")
        drawn.add_row(*map(Text, row[beneath:-1]), prose)
    Console().print(drawn)
