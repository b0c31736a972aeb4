"""What text costs in a model's context."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

# Tokenizers keep a common word whole, and split digits, symbols and ids into small pieces.
_ASCII_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[!-~]|[ \t\r]{2,8}")
_LONGEST_CACHED_LINE = 1_000
_WORTH_ALL_THE_ROOM = 0.5


@dataclass(frozen=True, slots=True)
class Cost:
    """The size of a text, or the room for one. A text's parts never sum to less than the whole."""

    characters: float = 0
    tokens: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.characters + other.characters, self.tokens + other.tokens)

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(self.characters - other.characters, self.tokens - other.tokens)

    def __mul__(self, share: float) -> "Cost":
        return Cost(self.characters * share, self.tokens * share)

    def fits(self, room: "Cost") -> bool:
        return self.characters <= room.characters and self.tokens <= room.tokens


def cost_of(text: str) -> Cost:
    return Cost(characters_in(text), tokens_in(text))


def cost_in_characters(text: str) -> Cost:
    """The cost without tokens, which are slow to count, for a budget that does not limit them."""
    return Cost(characters_in(text))


def characters_in(text: str) -> int:
    """The length in UTF-16 code units, so that no client counts more."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def tokens_in(text: str) -> int:
    """An estimate on the high side, since the server cannot know the model's tokenizer."""
    # Each byte that UTF-8 adds counts 0.8: 1.6 for a Chinese character, 2.4 for an emoji.
    added_bytes = len(text.encode()) - len(text)
    lines = text.split("\n")
    pieces = sum(_cached_pieces(s) if len(s) <= _LONGEST_CACHED_LINE else _pieces(s) for s in lines)
    return pieces + len(lines) - 1 + math.ceil(added_bytes * 0.8)


def _pieces(line: str) -> int:
    return len(_ASCII_PIECE.findall(line))


# Cached by line, since a Wake after a write shares all but one line with the Wake before.
_cached_pieces = lru_cache(maxsize=1_024)(_pieces)


def cut(text: str, characters: int) -> str:
    if characters_in(text) <= characters:
        return text
    kept = text.encode("utf-16-le")[: 2 * max(0, characters - 1)]
    return kept.decode("utf-16-le", "ignore") + "…"


def cut_in_the_middle(text: str, characters: int) -> str:
    """Shorten a text whose end matters most, keeping twice as much of the end as of the start."""
    if len(text) <= characters:
        return text
    start = max(0, characters - 3) // 3
    return f"{text[:start]} … {text[len(text) - max(0, characters - 3 - start) :]}"


def rooms_for(chances: Sequence[float], least: int, spare: int) -> list[int]:
    """Each item gets `least` characters, and a share of `spare` by its chance of being needed."""
    total = max(sum(chances), _WORTH_ALL_THE_ROOM)
    return [least + int(spare * chance / total) for chance in chances]


def title_of(text: str) -> str:
    return cut(" ".join(text[:400].split()), 160)
