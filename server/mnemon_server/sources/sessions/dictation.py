"""Finds what a prompt dictates with "Remember: …", and where that is meant to hold."""

import re
from itertools import islice
from typing import NamedTuple

from mnemon_protocol.memories import MAX_CONTENT

_MOST_FACTS, _MOST_TRIED = 10, 50
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_CODE, _BLANK = "\1", "\0"
"""Stand for each character of a fenced block, and of a dictation, so that offsets still hold."""
_REMEMBER = re.compile(
    r"(?:^|(?<=[.!?] )|(?<=[。！？]))\**(?:(?:ok|okay|and|also|oh|btw|please|pls|always),? ){0,3}"
    r"(?:remember(?: this| that)?(?: for (?:later|next time|the future))?\**(?: ?[:：]| [-–—] )\**"
    r"|remember that (?!(?:time|bug|one|thing|issue|day)\b)|请?记住[:：，])"
    # The rest of the line, then what a colon announces, a list or a wrapped sentence.
    r"\s*(?P<fact>\S.*(?:(?:(?<=[:：])|(?<=[:：][ \r]))\n\s*\S.*"
    r"|\n(?:[ \t]*(?:[-*•]|\d+[.)]) |(?<![.!?]\n)(?-i:(?=[a-z]))).*)*)",
    re.IGNORECASE | re.MULTILINE,
)
_STATEMENT = (
    r"we|i|it|they|you|the|our|my|that|this|there|all|every\w*|never|always|don['’]?t|do not|only"
    r"|avoid|keep|no"
)
_NEXT_REQUEST = re.compile(
    r"(?<=[.!])\s++(?:(?P<sequel>next|then)\b|(?:anyway|can you|could you)\b|[^.!?]*\?\s*$"
    rf"|(?:now|please)\b(?!,? (?:{_STATEMENT})\b))",
    re.IGNORECASE,
)
_STEPS = re.compile(r"^(?:to|when|whenever|before|after|if)\b|\b(?:first|start by)\b", re.I)
_INTRODUCES_A_QUOTE = re.compile(
    r"\b(?:e?-?mail|(?<!error )message|letter|text|article|post|readme|comment|ticket|transcript"
    r"|wrote|says|said|translate|summari[sz]e|proofread|rewrite)\b[^.!?:\n]{0,60}:(?=\s)"
    r"|(?:邮件|消息|翻译)[^。！？：\n]{0,20}：",
    re.IGNORECASE,
)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n\s*")
_EVERY_PROJECT = re.compile(
    r"\b(?:in|for|across) (?:all (?:of )?my projects|every project of mine"
    r"|all (?:(?:of )?my )?repo(?:sitorie)?s|every repo(?:sitory)?)\b|我的?所有的?(?:项目|仓库)",
    re.IGNORECASE,
)
_AN_EXCEPTION = re.compile(
    r"\b(?:not|than|as) (?:in|for|across) (?:all|every)\b|\b(?:unlike|except)\b"
    r"|(?<!just )(?<!only )(?<!just in )(?<!only in )\b(?:here|this (?:repo\w*|project|one))\b"
    r"|不同|除了|[这本]个?(?:项目|仓库)",
    re.IGNORECASE,
)
_THIS_BRANCH = re.compile(
    r"(?<!not )\b(?:on|in|for) (?:this|the current) branch\b|(?:这个?|本|当前)分支", re.IGNORECASE
)


class Dictation(NamedTuple):
    fact: str
    start: int
    stop: int

    @property
    def is_for_every_project(self) -> bool:
        """Not so "all projects", which in a monorepo may mean this repository's packages."""
        is_limited = _AN_EXCEPTION.search(self.fact) or self.is_for_this_branch
        return bool(_EVERY_PROJECT.search(self.fact)) and not is_limited

    @property
    def is_for_this_branch(self) -> bool:
        return bool(_THIS_BRANCH.search(self.fact))


def dictations_in(prompt: str) -> list[Dictation]:
    prose = _FENCED.sub(lambda block: _CODE * len(block[0]), prompt)
    dictations: list[Dictation] = []
    told_until = 0
    for found in islice(_REMEMBER.finditer(prose), _MOST_TRIED):
        if _is_quoted(prose, told_until, found.start()):
            continue
        start = found.start("fact")
        fact = prompt[start : start + _length_of_fact(found["fact"])].rstrip()
        told_until = start + len(fact)
        if len(fact) <= MAX_CONTENT and not fact.endswith(("?", "？")):
            dictations.append(Dictation(fact, found.start(), told_until))
    return dictations[:_MOST_FACTS]


def without_dictations(prompt: str, start: int = 0, stop: int | None = None) -> str:
    """That part of the prompt, less what the prompt dictates."""
    for each in dictations_in(prompt):
        prompt = prompt[: each.start] + _BLANK * (each.stop - each.start) + prompt[each.stop :]
    return prompt[start:stop].replace(_BLANK, "")


def _length_of_fact(text: str) -> int:
    """It ends where a task or a question begins. After a first step, "Then…" is another step."""
    for found in _NEXT_REQUEST.finditer(text):
        if not (found["sequel"] and _STEPS.search(text, 0, found.start())):
            return found.start()
    return len(text)


def _is_quoted(prose: str, told_until: int, at: int) -> bool:
    """Whether someone else's words may stand there. A last paragraph after them is the user's."""
    if prose.startswith(">", prose.rfind("\n", 0, at) + 1):
        return True
    if not (introduction := _INTRODUCES_A_QUOTE.search(prose, told_until, at)):
        return False
    breaks = [found.end() for found in _PARAGRAPH_BREAK.finditer(prose, introduction.end())]
    return breaks[-1:] != [at] or not prose[introduction.end() : at].strip()
