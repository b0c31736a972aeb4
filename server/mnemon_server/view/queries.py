"""What to search for, given what the user said."""

import re
from itertools import chain
from typing import NamedTuple

from mnemon_server.search.stopwords import STOPWORDS
from mnemon_server.view.host_text import typed_by_user
from mnemon_server.view.pasted import distinct, ends, lines_of

_READ_CHARACTERS = 200_000
_QUERY_CHARACTERS = 800
_PART_CHARACTERS = 300
_MOST_PARTS = 8
_FEWEST_TOPICS = 2
"""A sentence with fewer, like "and who approves it?", needs the rest of the prompt as context."""

_COMMANDS = (
    "add|bump|change|check|create|delete|deploy|find|fix|implement|make|move|refactor|remove|rename"
    "|replace|revert|run|update|upgrade|use|write"
)
_NEXT_REQUEST = re.compile(
    r"(?<=[.?!])(?<!\be\.g\.)(?<!\bi\.e\.) +|(?<=[。？！；])|，(?:还有|另外|以及)"
    r"|(?:,? (?:and|also|plus)),? (?=(?:what|when|where|which|who|why|how)\b)"
    r"|, and (?=(?:is|are|do|does|did|can|should)\b)|(?:,| and|, and) (?:also|then|plus) |; "
    rf"|(?:,| and|, and) (?=(?:{_COMMANDS}) (?!it\b|them\b|sure\b))"
)
_ASKS = re.compile(
    r"[?？]|\b(?:please|pls|(?:can|could|would) you|(?:i|we)(?: need| want|'d like| would like)"
    r"|remind me|tell me|question)\b"
    rf"|^\W*(?:\w+, )?(?:what|when|where|which|who|why|how|{_COMMANDS})\b",
    re.IGNORECASE,
)

# These match any stored conversation very well, and ask nothing of memory.
_SMALL_TALK = re.compile(
    "hi|hello|hey|bye|thanks?|thx|please|pls|sorry|ok|okay|yes|yeah|yep|sure|nope|right|fine|good"
    "|great|nice|cool|perfect|sounds|looks|lgtm|done|going|keep|continue|proceed|next|stop|try"
    "|retry|now|let's|that's|it's|hm+|wait|nah|(你好|谢谢|好|是|的|对|嗯|可以|请|继续|吧)+"
)


class Queries(NamedTuple):
    whole: str
    """The prompt, with only the informative lines of what was pasted. Empty if it has no topic."""
    parts: list[str]
    """Its separate requests and errors, since a memory about one matches the whole poorly."""


def queries_in(prompt: str) -> Queries:
    prompt = typed_by_user(prompt)
    if len(prompt) > _READ_CHARACTERS:
        prompt = f"{prompt[: _READ_CHARACTERS // 2]}\n{prompt[-_READ_CHARACTERS // 2 :]}"
    prose, errors, names, others = lines_of(prompt)
    sentences = distinct(chain.from_iterable(map(_NEXT_REQUEST.split, prose)))
    requests = _requests([each for each in sentences if _stands_alone(each)])
    said = prose if sum(map(len, prose)) <= _QUERY_CHARACTERS else requests or prose
    whole = " ".join([*said, *errors, *names, *others]).strip()[:_QUERY_CHARACTERS]
    if not topics_in(whole):
        return Queries("", [])
    parts = (
        [*requests, *errors] if len(sentences) + len(errors) + len(others) + bool(names) > 1 else []
    )
    return Queries(whole, [part[:_PART_CHARACTERS] for part in parts if part != whole])


def _requests(sentences: list[str]) -> list[str]:
    """At most `_MOST_PARTS` queries: first the questions and requests, then the rest, joined."""
    if len(sentences) <= _MOST_PARTS:
        return sentences
    asking = ends([each for each in sentences if "?" in each or "？" in each], _MOST_PARTS - 2)
    others = [each for each in sentences if _ASKS.search(each) and each not in asking]
    asking += ends(others, _MOST_PARTS - 2 - len(asking))
    joined = [""]
    for sentence in (each for each in sentences if each not in asking):
        if joined[-1] and len(joined[-1]) + len(sentence) >= _PART_CHARACTERS:
            joined.append("")
        joined[-1] = f"{joined[-1]} {sentence}".lstrip()
    return asking + ends([*filter(None, joined)], _MOST_PARTS - len(asking))


def _stands_alone(sentence: str) -> bool:
    return len(topics_in(sentence)) >= (_FEWEST_TOPICS if sentence.isascii() else 1)


def topics_in(text: str) -> list[str]:
    text = re.sub(r"\bgo (ahead|on)\b", "", text.lower().replace("’", "'"))  # Go alone is a topic
    words = re.findall(r"\w+(?:'\w+)?", text)
    return [word for word in words if word not in STOPWORDS and not _SMALL_TALK.fullmatch(word)]
