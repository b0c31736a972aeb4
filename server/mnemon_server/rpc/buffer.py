"""The text of an open file, addressed as LSP does: by line, and by UTF-16 unit within it.

pygls's own documents also break lines at form feeds and U+2028, which editors do not, and they
split the whole file again for each keystroke and each hover.
"""

import re

from lsprotocol.types import Position, Range

from mnemon_server.storage.dsh_text import utf16_length

_LINE_END = re.compile(r"\r\n?|\n")
_WORD = re.compile(r"[\w$]+")
_REACH = 200
"""How far from the cursor a word may extend. A minified file is one enormous line."""


class Buffer:
    def __init__(self, text: str) -> None:
        self._lines = _LINE_END.split(text)

    def replace(self, range: Range, text: str) -> None:
        (first, start), (last, end) = self._ends(range)
        edited = self._lines[first][:start] + text + self._lines[last][end:]
        self._lines[first : last + 1] = _LINE_END.split(edited)

    def text_in(self, range: Range) -> str:
        (first, start), (last, end) = self._ends(range)
        return "\n".join([*self._lines[first:last], self._lines[last][:end]])[start:]

    def word_at(self, position: Position) -> tuple[str, Range] | None:
        row, column = self._locate(position)
        line = self._lines[row]
        for word in _WORD.finditer(line, max(0, column - _REACH), column + _REACH):
            if row == position.line and word.start() <= column <= word.end():
                start, end = (Position(row, utf16_length(line[:index])) for index in word.span())
                return word[0], Range(start, end)
        return None

    def _ends(self, range: Range) -> list[tuple[int, int]]:
        return sorted(map(self._locate, (range.start, range.end)))

    def _locate(self, position: Position) -> tuple[int, int]:
        """The row and column of a position, clamped to the end of its line and of the file."""
        if position.line >= len(self._lines):
            return len(self._lines) - 1, len(self._lines[-1])
        encoded = self._lines[position.line].encode("utf-16-le", "surrogatepass")
        before = encoded[: 2 * position.character].decode("utf-16-le", "surrogatepass")
        return position.line, len(before)
