"""What to search for, given what the user said."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from mnemon_server.search.stopwords import STOPWORDS
from mnemon_server.view.host_text import typed_by_user

_READ_CHARACTERS = 200_000
_QUERY_CHARACTERS = 800
_PART_CHARACTERS = 300
_MOST_PARTS = 8
_MOST_ERRORS, _MOST_NAMES = 3, 12
_FEWEST_TOPICS = 2
"""One word, as in "and who approves it?", leans on the rest of the prompt."""

_NEXT_REQUEST = re.compile(
    r"(?<=[.?!])(?<!\be\.g\.)(?<!\bi\.e\.) +|(?<=[。？！；])|，(?:还有|另外|以及)"
    r"|(?:,? (?:and|also|plus)),? (?=(?:what|when|where|which|who|why|how)\b)"
    r"|, and (?=(?:is|are|do|does|did|can|should)\b)|(?:,| and|, and) (?:also|then|plus) |; "
)
_ASKS = re.compile(
    r"[?？]|\b(?:please|pls|(?:can|could|would) you|(?:i|we)(?: need| want|'d like| would like)"
    r"|remind me|tell me|question)\b|^\W*(?:\w+, )?(?:what|when|where|which|who|why|how|add|fix"
    r"|make|write|change|remove|delete|update|implement|create|run|deploy|check|find|move|use)\b",
    re.IGNORECASE,
)
_FRAME = re.compile(r'\s*(?:File ".*", line \d|at \S.*[:(]|#?\d+:? +0x|from \S+:\d|\S+:\d+ \+0x)')
_OF_A_LIBRARY = re.compile(
    r"site-packages|node_modules|node:|/usr/|/rustc/|\.cargo/|/gems/|\bat (?:java|android|kotlin)"
)
_PASTED = re.compile(
    r"\s{2}(?!\s*(?:[-*]|\d+[.)]) )|\t|[$>{}@#=_<|]|[-+](?! \w)|E  |\W?\d+[-/:]\d+[-/: ]"
    r"|\W?(?:INFO|DEBUG|TRACE|WARN|ERROR|FAIL|FATAL|PASS|Traceback|npm |diff --git)"
    r"|\W*[\w.]*(?i:error|exception|warning|hint|fatal)\b\S{0,40}(?: \[\w+\])?:|[✖✗✓✔ℹ]|.*[{};]$"
)
_PLAIN_WORD = re.compile(r"\W?(?:[^\W\d_]|['’，。、：-])+\W{0,2}")
_ERROR = re.compile(
    r"(?i:error|exception|\bfail|\bfatal|\bpanic|\bdenied|\brefused|\btimed? ?out|\bcannot|\bwarn)"
    r"|\bERR|^E  |[✖✗×]|^not ok"
)
_NOISE = re.compile(
    r"\b\d+[-/:]\d+[-/:]\d+[\d:.,TZ+-]*|\b(?:0x)?(?=[a-f]*\d)[\da-f]{7,}\b|([-=_~^*#])\1{2,}"
    r"|\x1b\[[\d;]*m|Traceback \(most recent call last\):"
)
_NAME = re.compile(r"[\w-]+(?:[/.][\w-]+)+|\w+")
_OF_ANY_FRAME = frozenset(["File", "line", "in", "at", "from", "async", "module", "anonymous"])

# These match any stored conversation very well, and ask nothing of memory.
_SMALL_TALK = re.compile(
    "hi|hello|hey|bye|thanks?|thx|please|pls|sorry|ok|okay|yes|yeah|yep|sure|nope|right|fine|good"
    "|great|nice|cool|perfect|sounds|looks|lgtm|done|going|keep|continue|proceed|next|stop|try"
    "|retry|now|let's|that's|it's|hm+|wait|nah|(你好|谢谢|好|是|的|对|嗯|可以|请|继续|吧)+"
)


class Queries(NamedTuple):
    whole: str
    """The prompt, with only the telling lines of what was pasted. Empty if it asks nothing."""
    parts: list[str]
    """Its requests and errors. A memory that bears on one of them matches little of the whole."""


def queries_in(prompt: str) -> Queries:
    prompt = typed_by_user(prompt)
    if len(prompt) > _READ_CHARACTERS:
        prompt = f"{prompt[: _READ_CHARACTERS // 2]}\n{prompt[-_READ_CHARACTERS // 2 :]}"
    prose, pasted, frames = _sorted_lines(prompt)
    sentences = _distinct(chain.from_iterable(map(_NEXT_REQUEST.split, prose)))
    pasted = _distinct(_NOISE.sub(" ", line[: 2 * _PART_CHARACTERS]) for line in pasted)
    errors = _ends([line for line in pasted if _ERROR.search(line)], _MOST_ERRORS)
    names = [name for line in frames for name in _NAME.findall(line) if not name.isdigit()]
    names = _ends([*dict.fromkeys(n for n in names if n not in _OF_ANY_FRAME)], _MOST_NAMES)
    requests = _requests([each for each in sentences if _stands_alone(each)])
    said = prose if sum(map(len, prose)) <= _QUERY_CHARACTERS else requests or prose
    material = " ".join([*errors, *names, *(line for line in pasted if line not in errors)])
    whole = " ".join([*said, material]).strip()[:_QUERY_CHARACTERS]
    if not topics_in(whole):
        return Queries("", [])
    parts = [*requests, *errors] if len(sentences) + len(pasted) > 1 else []
    return Queries(whole, [part[:_PART_CHARACTERS] for part in parts if part != whole])


def _sorted_lines(prompt: str) -> tuple[list[str], list[str], list[str]]:
    """What the user wrote; code and logs; and the stack frames that are not in a library."""
    prose, pasted, frames = [], [], []
    is_fenced = in_library = False
    lines = [*filter(str.strip, prompt.splitlines())]
    for line in lines:
        opening = line[:_PART_CHARACTERS].rstrip()
        if opening.lstrip().startswith("```"):
            is_fenced = not is_fenced
        elif _FRAME.match(opening):
            if not (in_library := bool(_OF_A_LIBRARY.search(opening))):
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
    in_words = sum(len(word) for word in line.split() if _PLAIN_WORD.fullmatch(word))
    return bool(_PASTED.match(line)) or 2 * in_words < len("".join(line.split()))


def _requests(sentences: list[str]) -> list[str]:
    """Of too many, those that ask for something; then the rest, several to a query."""
    if len(sentences) <= _MOST_PARTS:
        return sentences
    asking = _ends([each for each in sentences if "?" in each or "？" in each], _MOST_PARTS - 2)
    others = [each for each in sentences if _ASKS.search(each) and each not in asking]
    asking += _ends(others, _MOST_PARTS - 2 - len(asking))
    joined = [""]
    for sentence in (each for each in sentences if each not in asking):
        if joined[-1] and len(joined[-1]) + len(sentence) >= _PART_CHARACTERS:
            joined.append("")
        joined[-1] = f"{joined[-1]} {sentence}".lstrip()
    return asking + _ends([*filter(None, joined)], _MOST_PARTS - len(asking))


def _distinct(lines: Iterable[str]) -> list[str]:
    """A log says the same many times over, with other numbers."""
    found: dict[str, str] = {}
    for line in lines:
        found.setdefault(" ".join(re.findall(r"[^\W\d]+", line)), " ".join(line.split()))
    return [line for words, line in found.items() if words]


def _ends(items: list[str], count: int) -> list[str]:
    first = count // 2
    return items if len(items) <= count else items[:first] + items[len(items) - count + first :]


def _stands_alone(sentence: str) -> bool:
    return len(topics_in(sentence)) >= (_FEWEST_TOPICS if sentence.isascii() else 1)


def topics_in(text: str) -> list[str]:
    text = re.sub(r"\bgo (ahead|on)\b", "", text.lower().replace("’", "'"))  # Go alone is a topic
    words = re.findall(r"\w+(?:'\w+)?", text)
    return [word for word in words if word not in STOPWORDS and not _SMALL_TALK.fullmatch(word)]
