"""A quick guess at whether two texts disagree or say the same. It only ever advises."""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import takewhile
from typing import Literal, NamedTuple

from mnemon_server.contracts.ledger import Comparing, Ledger
from mnemon_server.contracts.provider import Record
from mnemon_server.search.stopwords import STOPWORDS
from mnemon_server.search.text import stem, words
from mnemon_server.sources.spaces.records.transaction import is_current
from mnemon_server.storage.clock import timestamp


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEGATIONS = _listed("""
    not no never none nobody nothing neither cannot without nicht kein keine keinen nie niemals
    pas jamais nunca nao не нет никогда 不 未 没 沒 无 無 非 别 勿 ない ません 않 안 못
""")
_FILLERS = _listed("a an the do does did now currently always still longer anymore ne 已 了 的")
_NUMBER_WORDS = _listed("""
    zero one two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty
    sixty hundred thousand million once twice 一 二 两 三 四 五 六 七 八 九 十 百 千 万
""")
_CONTRACTIONS = {"can't": "can", "won't": "will", "shan't": "shall"}
_PART = re.compile(r"ない|ません|[\u3041-\u9fff\uac00-\ud7af]|[^\u3041-\u9fff\uac00-\ud7af]+")
_DIGIT = re.compile(r"\d")
_UNDER_WAY = re.compile(
    r"\b(?:unfinished|unfixed|unmerged|todo|wip|pending|blocked|planned|ongoing|in progress"
    r"|on hold|not yet|half[ -](?:done|built)|working on|still (?:needs?|missing|open|to do))\b"
    r"|未完成|进行中|待办",
    re.IGNORECASE,
)
_OVER = re.compile(
    r"\b(?:merged|done|finished|shipped|fixed|completed?|released|resolved|landed|closed|deployed"
    r"|abandoned|cancell?ed)\b|已完成|已合并|已修复",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    r"\b(?:now|no longer|any ?more|instead|moved|switched|migrated|replaced|changed|renamed"
    r"|upgraded|dropped|retired)\b|现在|改为|改用|不再",
    re.IGNORECASE,
)
_REVERSAL = re.compile(r"\b(?:now|no longer|any ?more|after all)\b|不再", re.IGNORECASE)
_REPLACEMENT = re.compile(r"\b(?:switched|migrated|moved) (?:to|from)\b|改为|改用", re.IGNORECASE)
_BEFORE_A_VALUE = frozenset(map(stem, ("is", "are", "with", "to", "at", "on")))
_SESSION_WINDOW = timedelta(hours=12)
_SAME_THING = 0.55
"""The cosine from which two memories that are each other's nearest are shown together."""
_FEW_MEMORIES = 500
"""In a larger space most texts have a close neighbour, so a new one must mention a change."""
_COMPARED = 8
_LONGEST_VALUE = 2
_LONGEST_ADDITION = 4
_LONGEST_WORD = 20
_ALIKE = 0.6
_NEARLY_THE_SAME = 0.8

_Piece = tuple[str, Literal["topic", "number", "grammar", "negation"]]
_NEGATION: _Piece = ("", "negation")


class Verdict(NamedTuple):
    kind: Literal["duplicate", "conflict"]
    reason: str


FINISHES = Verdict("conflict", "One says that the work is under way, the other that it is over.")
_UPDATES = Verdict("conflict", "They speak of the same thing, so the newer may replace the older.")


class _Claim(NamedTuple):
    tokens: tuple[str, ...]
    """The tokens in order, with grammar words but without negations."""
    topics: frozenset[str]
    numbers: tuple[str, ...]
    negated: bool
    subject: str
    """The first topic."""


def compared(
    ledger: Ledger, text: str, branch: str | None, stored_at: str | None = None
) -> list[tuple[Record, Verdict]]:
    """The current memories that `text` may contradict or repeat, the most alike first.

    `stored_at` is given if the text is that of a stored memory, in this space or another.
    """
    others = ledger.resembling(text, _COMPARED, branch)
    verdicts = {key: verdict for key, other in others.items() if (verdict := compare(text, other))}
    records: dict[str, Record] = {}
    if verdicts:
        with ledger.reading() as reader:
            records = reader.get(list(verdicts))
    is_told_by_words = any(others[key] != text or not stored_at for key in verdicts)
    if not is_told_by_words and (other := _on_the_same_thing(ledger, text, branch, stored_at)):
        records[other.id], verdicts[other.id] = other, _UPDATES
    return [(r, verdicts[key]) for key in verdicts if (r := records.get(key)) and is_current(r)]


def _on_the_same_thing(
    ledger: Ledger, text: str, branch: str | None, stored_at: str | None
) -> Record | None:
    if not isinstance(ledger, Comparing):
        return None
    is_change = tells_of_a_change(text)
    may_embed = is_change or (ledger.count() or 0) <= _FEW_MEMORIES
    if not (may_embed or stored_at):
        return None
    found = ledger.counterpart(text, branch, may_embed=may_embed, may_wait=is_change)
    if found is None or (found.score or 0) < _SAME_THING:
        return None
    is_update = may_update(text, stored_at or timestamp("seconds"), found.record.created_at)
    return found.record if is_update else None


def tells_of_a_change(text: str) -> bool:
    return bool(_CHANGE.search(text) or _OVER.search(text))


def may_update(text: str, written_at: str, other_at: str) -> bool:
    """Whether `text` may update a memory on the same topic.

    Memories saved close together in time usually add to each other, unless one mentions a change.
    """
    return time_between(other_at, written_at) >= _SESSION_WINDOW or tells_of_a_change(text)


def time_between(earlier: str, later: str) -> timedelta:
    try:
        return datetime.fromisoformat(later) - datetime.fromisoformat(earlier)
    except (ValueError, TypeError):  # another program's spelling of a time
        return timedelta()


def contradicts(text: str, other: str) -> bool:
    verdict = compare(text, other)
    return verdict is not None and verdict.kind == "conflict"


def may_reverse(newer: str, older: str) -> bool:
    """Stricter than `contradicts`, since rules are often alike and hold side by side."""
    one, two = _claim(newer), _claim(older)
    shared = len(one.topics & two.topics)
    if one.negated != two.negated:
        return contradicts(newer, older) or (shared >= 2 and bool(_REVERSAL.search(newer)))
    if one.negated or one.tokens == two.tokens:
        return False
    if one.tokens[:-1] != two.tokens[:-1]:
        return shared >= 2 and bool(_REPLACEMENT.search(newer))
    is_a_value = not _BEFORE_A_VALUE.isdisjoint(one.tokens[-2:-1])
    return is_a_value or one.numbers != two.numbers


def compare(text: str, other: str) -> Verdict | None:
    one, two = _claim(text), _claim(other)
    shared = len(one.topics & two.topics)
    fewest, most = sorted((len(one.topics), len(two.topics)))
    progress = _progress(text) if 2 * shared >= max(fewest - 1, 3) else None
    if progress and _progress(other) not in (None, progress):
        return FINISHES
    if not shared or not (one.subject in two.topics or two.subject in one.topics):
        return None
    if one.negated != two.negated:
        denies = shared >= _NEARLY_THE_SAME * fewest and 2 * shared >= most
        return Verdict("conflict", "One denies what the other states.") if denies else None
    if one.numbers and two.numbers and one.numbers != two.numbers:
        if shared >= _ALIKE * fewest and 2 * shared >= most:
            return Verdict("conflict", "They give different numbers.")
    elif fewest == shared >= _NEARLY_THE_SAME * most:
        return Verdict("duplicate", "They use nearly the same words.")
    if _swap_a_value(one, two):
        return Verdict("conflict", "They give different values for the same subject.")
    return None


def _swap_a_value(one: _Claim, two: _Claim) -> bool:
    """Whether the claims begin alike and then each names something that the other lacks."""
    common = one.topics & two.topics
    fewer, more = sorted((len(one.topics) - len(common), len(two.topics) - len(common)))
    if fewer > min(len(common), _LONGEST_VALUE) or more > _LONGEST_ADDITION:
        return False  # a long continuation is another statement, not another value
    pairs = zip(one.tokens, two.tokens, strict=False)
    opening = [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
    # A lone word is a subject only if the rest is the same: "Use npm for installs".
    is_framed = len(opening) >= 2 or (more == 1 and len(common) >= 2)
    following = [
        next((token for token in claim.tokens[len(opening) :] if token in claim.topics), None)
        for claim in (one, two)
    ]
    parts = all(token and token not in common for token in following)
    return is_framed and parts and not common.isdisjoint(opening)


@lru_cache(maxsize=1_024)  # a review meets the same few texts of every space again and again
def _claim(text: str) -> _Claim:
    pieces: list[_Piece] = []
    for chunk in text.split():  # cache words, but not a Chinese chunk, which is a whole sentence
        pieces += _pieces_of_word(chunk) if len(chunk) <= _LONGEST_WORD else _pieces(chunk)
    return _Claim(
        tuple([token for token, role in pieces if role != "negation"]),
        frozenset([token for token, role in pieces if role == "topic"]),
        tuple([token for token, role in pieces if role == "number"]),
        _NEGATION in pieces,
        next((token for token, role in pieces if role == "topic"), ""),
    )


@lru_cache(maxsize=256)
def _progress(text: str) -> Literal["under way", "over"] | None:
    return "under way" if _UNDER_WAY.search(text) else "over" if _OVER.search(text) else None


def _pieces(chunk: str) -> tuple[_Piece, ...]:
    """The tokens of a text that has no whitespace. Each Chinese character is one."""
    parts: list[str] = []
    for word in words(chunk):
        if word.endswith("n't"):
            parts += [_CONTRACTIONS.get(word, word[:-3]), "not"]
        else:
            parts += _PART.findall(word)
    return tuple([_piece(part) for part in parts if part not in _FILLERS])


_pieces_of_word = lru_cache(maxsize=1 << 13)(_pieces)


@lru_cache(maxsize=1 << 12)
def _piece(part: str) -> _Piece:
    if part in _NEGATIONS:
        return _NEGATION
    if part in _NUMBER_WORDS or _DIGIT.search(part):
        return part, "number"
    return stem(part), "grammar" if part in STOPWORDS else "topic"
