"""Finds the code, logs and stack traces in a prompt, and their most informative lines."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_LINE_CHARACTERS = 300
_MOST_ERRORS, _MOST_NAMES = 3, 12
_SENTENCE_WORDS = 5

_FRAME = re.compile(r'\s*(?:File ".*", line \d|at \S.*[:(]|#?\d+:? +0x|from \S+:\d|\S+:\d+ \+0x)')
_FUNCTION_OF_FRAME = re.compile(r"\s+\d+: \S+$|\S+\(.*\)$|created by \S")
"""A frame's function name, which Rust and Go print on the line before its location."""
_PLACE_ALONE = re.compile(r"\s+(?:at \S+:\d+(?::\d+)?|\S+:\d+ \+0x\w+)$")
_LIBRARY_PATH = re.compile(
    r"(?:site|dist)-packages|node_modules|node:|<frozen |[/\\][Ll]ib[/\\]python\d|/rustc/|\.cargo/"
    r"|/usr/(?:local/)?(?:lib|go|share|include)|/pkg/mod/|/gems/|/vendor/"
    r"|\bat (?:javax?|jakarta|jdk|sun|androidx?|com\.android|kotlinx?|scala|System|Microsoft"
    r"|org\.(?:apache|eclipse|gradle|hibernate|junit|springframework)|io\.netty|reactor)\."
)
_PASTED = re.compile(
    r"[$>{}@#=_<|]|[-+](?! (?:\[.\] )?\w)|E  |\W?\d+[-/:]\d+[-/: ]|\[ ?\d+(?:/\d+|%)?\] "
    r"|\W?(?:INFO|DEBUG|TRACE|WARN|ERROR|FAIL|FATAL|PASS|Traceback|npm |diff --git|goroutine \d)"
    r"|\[signal |(?:note|help|stack backtrace|ld):|.*[{};]$"
    r"|\W*[\w.]*(?i:error|exception|warning|hint|fatal|panic)\b\S{0,40}(?: \[\w+\])?:|[✖✗✓✔ℹ]"
)
_INDENTED = re.compile(r"\s{2}(?!\s*(?:[-*]|\d+[.)]) )|\t")
_PLAIN_WORD = re.compile(r"\W?(?:[^\W\d_]|['’，。、：-])+\W{0,2}")
_ERROR = re.compile(
    r"(?i:error|exception|\bfail|\bfatal|\bpanic|\bdenied|\brefused|\btimed? ?out|\bcannot|\bwarn"
    r"|\bcould not|\bunable to|\bnot found|\bno such|\bundefined|\bsegmentation|\bkilled\b)"
    r"|\bErr\b|\bERR|^E |[✖✗×]|^not ok"
)
_WARNING = re.compile(r"(?i:\bwarn|warning|deprecat)")
_ROUTINE = re.compile(
    r"\bPASS(?:ED)?\b|^[✓✔]|^ok |\b\d+ (?:failed|passed|errors?|warnings?)\b|RUST_BACKTRACE"
    r"|complete log of this run|^goroutine \d|^stack backtrace|^\.\.\. \d+ more|^FAILURES$"
)
"""Lines that every run prints, whatever went wrong."""
_NOISE = re.compile(
    r"\b\d+[-/:]\d+[-/:]\d+[\d:.,TZ+-]*|\b(?:0x)?(?=[a-f]*\d)[\da-f]{7,}\b|([-=_~^*#])\1{2,}"
    r"|\x1b\[[\d;]*m|Traceback \(most recent call last\):"
)
_NAME = re.compile(r"[\w-]+(?:[/.][\w-]+)+|\w+")
_FRAME_WORDS = frozenset(["File", "line", "in", "at", "from", "async", "module", "anonymous"])


class Lines(NamedTuple):
    prose: list[str]
    """What the user wrote."""
    errors: list[str]
    """The few pasted lines that say what went wrong."""
    names: list[str]
    """The paths and functions of stack frames that are not in a library."""
    others: list[str]
    """The rest of what was pasted, without repeats."""


def lines_of(prompt: str) -> Lines:
    prose, pasted, frames = _sorted_lines(prompt)
    pasted = distinct(_NOISE.sub(" ", line[: 2 * _LINE_CHARACTERS]) for line in pasted)
    pasted = [line for line in pasted if not _ROUTINE.search(line)]
    alarming = [line for line in pasted if _ERROR.search(line)]
    errors = ends(
        [line for line in alarming if not _WARNING.search(line)] or alarming, _MOST_ERRORS
    )
    names = (name for line in frames for name in _NAME.findall(line) if not name[0].isdigit())
    telling = ends([*dict.fromkeys(n for n in names if n not in _FRAME_WORDS)], _MOST_NAMES)
    return Lines(prose, errors, telling, [line for line in pasted if line not in errors])


def distinct(lines: Iterable[str]) -> list[str]:
    """Drop lines that differ from an earlier one only in numbers and punctuation, as in a log."""
    found: dict[str, str] = {}
    for line in lines:
        found.setdefault(" ".join(re.findall(r"[^\W\d]+", line)), " ".join(line.split()))
    return [line for words, line in found.items() if words]


def ends(items: list[str], count: int) -> list[str]:
    """At most `count` items, taken from the start and the end of the list."""
    first = count // 2
    return items if len(items) <= count else items[:first] + items[len(items) - count + first :]


def _sorted_lines(prompt: str) -> tuple[list[str], list[str], list[str]]:
    """Split the lines into prose, code and logs, and stack frames that are not in a library."""
    prose, pasted, frames = [], [], []
    is_fenced = in_library = False
    lines = [*filter(str.strip, prompt.splitlines())]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        opening, following = (each[:_LINE_CHARACTERS].rstrip() for each in (line, following))
        if opening.lstrip().startswith("```"):
            is_fenced = not is_fenced
        elif _PLACE_ALONE.match(following) and _FUNCTION_OF_FRAME.match(opening):
            if not _LIBRARY_PATH.search(following):
                frames.append(opening)
        elif _FRAME.match(opening):
            if not (in_library := bool(_LIBRARY_PATH.search(opening))):
                frames.append(opening)
        elif in_library and line.startswith("    "):  # the source line under a library's frame
            continue
        elif is_fenced or (len(lines) > 1 and _is_pasted(opening)):
            pasted.append(line)
        else:
            prose.append(line.strip())
    return prose, pasted, frames


def _is_pasted(line: str) -> bool:
    if line.endswith(("?", "？")):
        return False
    words = line.split()
    plain = [word for word in words if _PLAIN_WORD.fullmatch(word)]
    if _INDENTED.match(line):  # people indent their own sentences too
        is_sentence = len(plain) >= max(len(words) - 1, _SENTENCE_WORDS) and line[2].isalpha()
        return not is_sentence
    return bool(_PASTED.match(line)) or 2 * sum(map(len, plain)) < sum(map(len, words))
