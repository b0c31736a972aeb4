"""Finds what a prompt dictates with "Remember: …", and where that is meant to hold."""

import re
from itertools import islice, pairwise
from typing import NamedTuple

from mnemon_protocol.memories import MAX_CONTENT

_MOST_FACTS, _MOST_TRIED = 10, 50
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_CODE, _BLANK = "\1", "\0"
"""Stand for each character of a fenced block, and of a dictation, so that offsets still hold."""
_REMEMBER = re.compile(
    r"(?:^|(?<=[.!?] )|(?<=[。！？]))\**(?:(?:ok|okay|and|also|oh|btw|please|pls|always),? ){0,3}"
    r"(?:remember(?: this| that| (?:this|these|the following)(?: \w+)?)?"
    r"(?: for (?:later|next time|the future))?\**(?: ?[:：]| [-–—] )\**"
    r"|(?P<that>remember that )|remember, (?=(?:we|always|never) )|请?记住[:：，])\s*",
    re.IGNORECASE | re.MULTILINE,
)
_RECOLLECTION = re.compile(
    r"(?:time|bug|one|thing|issue|day)\b|(?:[\w-]+ ){1,3}from (?:yesterday|earlier|last)\b", re.I
)
"""What follows "Remember that" when "that" points at something."""
_NOT_A_FACT = re.compile(r"(?:(?![.!]\s)[^。！\n])*[?？]|(?:\S+[,;]|true|false|\{)\s*$", re.M)
"""A question, or the value of a key `remember` in pasted code."""

_LIST_ITEM = re.compile(r"[ \t]*(?:[-*•]|\d+[.)]) ")
_FULL_LINE = 50
_UNFINISHED = re.compile(
    r"(?:,| (?:an?|the|is|are|and|or|of|to|for|with|without|against|before|after))$"
)
_RULE_OPENING = re.compile(r"(?:never|always|don['’]?t|do not|only|avoid|prefer)\b", re.I)
_SENTENCE_BREAK = re.compile(r"(?<=[.!])\s++|(?<=[。！])")
_QUESTION = re.compile(r"[^.!?。！？]*[?？]")
_PLAIN_REQUEST = re.compile(
    r"(?:anyway|can you|could you|let['’]s|go ahead|try again|thanks)\b"
    r"|now,? (?:i|we) (?:need|want)\b|now\b[^.]{0,80}, (?:please )?fix\b"
    r"|(?:现在|然后|接下来)?，?请?帮我",
    re.IGNORECASE,
)
_SEQUEL = re.compile(r"(?:next|then)[, ]", re.IGNORECASE)
_STEPS = re.compile(r"^(?:to|when|whenever|before|after|if)\b|\b(?:first|start by)\b", re.I)
_COMMAND = re.compile(
    r"(?:now|please),? (?!(?:we|i|it|they|you|the|our|my|that|this|there|all|every\w*|don['’]?t"
    r"|do not|avoid|keep|no|use)\b)"
    # Other verbs as often tell how to follow the rule: "Edit the .proto files."
    r"|(?:(?:ok|okay|and|also),? )?(?:fix|add an?|implement|refactor|help|explain|investigate"
    r"|debug) (?!it\b|them\b)",
    re.IGNORECASE,
)
_IN_GENERAL = re.compile(
    r"\b(?:always|never|before|each|every|when|whenever|instead|only|unless)\b", re.IGNORECASE
)

_INTRODUCES_A_QUOTE = re.compile(
    r"\b(?:e?-?mail|(?<!error )message|letter|text|article|post|readme|comment|ticket|transcript"
    r"|wrote|said|this from|translate|summari[sz]e|proofread|rewrite)\b[^.!?:\n]{0,60}:(?=\s)"
    r"|^(?:from|subject):(?= )|(?:邮件|消息|翻译)[^。！？：\n]{0,20}：",
    re.IGNORECASE | re.MULTILINE,
)
_ASKS_FOR_AN_EDIT = re.compile(r"\b(?:fix|add|create|update|change|edit)\b[^.!?:\n]*: \S", re.I)
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*\n\s*")

_EVERY_PROJECT = re.compile(
    r"\b(?:in|for|across) (?:(?:all (?:of )?my (?:projects|repos|repositories)"
    r"|every project of mine)\b|(?:all repo(?:sitorie)?s|every repo(?:sitory)?)"
    r"(?=\s*(?:$|[,.:;!)])| (?:i|we|use|always|never|do|don['’]?t)\b))|我的?所有的?(?:项目|仓库)",
    re.IGNORECASE,
)
_AN_EXCEPTION = re.compile(
    r"\b(?:not|than|as) (?:in|for|across) (?:all|every)\b|\bunlike\b"
    r"|(?<!just )(?<!only )(?<!just in )(?<!only in )\b(?:here|this (?:repo\w*|project|one))\b"
    r"|不同|[这本]个?(?:项目|仓库)",
    re.IGNORECASE,
)
_THIS_BRANCH = re.compile(
    r"(?<!not )\b(?:on|in|for) this branch\b|(?:^|在)(?:这个?|本)分支|在当前分支", re.IGNORECASE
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
    openings = islice(_REMEMBER.finditer(prose), _MOST_TRIED)
    for found, following in pairwise([*openings, None]):
        if found is None or _is_quoted(prose, told_until, found.start()):
            continue
        start = found.end()
        text = prose[start : following and following.start()][: 2 * MAX_CONTENT]
        if _NOT_A_FACT.match(text) or (found["that"] and _RECOLLECTION.match(text)):
            continue
        is_announced = "\n" in found[0] and not _LIST_ITEM.match(text)
        lines = text[: _length_of_lines(text, is_announced=is_announced)]
        fact = prompt[start : start + _length_of_fact(lines)].rstrip()
        told_until = start + len(fact)
        if 0 < len(fact) <= MAX_CONTENT:
            dictations.append(Dictation(fact, found.start(), told_until))
    return dictations[:_MOST_FACTS]


def without_dictations(prompt: str, start: int = 0, stop: int | None = None) -> str:
    """That part of the prompt, less what the prompt dictates."""
    for each in dictations_in(prompt):
        prompt = prompt[: each.start] + _BLANK * (each.stop - each.start) + prompt[each.stop :]
    return prompt[start:stop].replace(_BLANK, "")


def _length_of_fact(text: str) -> int:
    """It ends where a task or a question begins."""
    has_steps = False
    edges = [0, *(found.end() for found in _SENTENCE_BREAK.finditer(text)), len(text)]
    for start, stop in pairwise(edges):
        sentence = text[start:stop]
        is_in_a_list = _LIST_ITEM.match(text, text.rfind("\n", 0, start) + 1)
        if start and not is_in_a_list and _is_request(sentence, has_steps=has_steps):
            return start
        has_steps = has_steps or bool(_STEPS.search(sentence))
    return len(text)


def _length_of_lines(text: str, *, is_announced: bool) -> int:
    """Its first line, then what a colon announces, a list, a wrapped sentence or more rules."""
    lines = text.split("\n")
    length, last = len(lines[0]), lines[0].rstrip()
    for line in lines[1:]:
        has_colon = last.endswith((":", "："))
        is_announced = is_announced or (has_colon and not _LIST_ITEM.match(line))
        if not line.strip():
            goes_on = has_colon
        elif is_announced or _LIST_ITEM.match(line) or line[0] in " \t":
            goes_on = True
        else:
            is_full = len(last) >= _FULL_LINE and not last.endswith((".", "!", "?"))
            is_wrapped = _UNFINISHED.search(last[-12:]) or (is_full and line[0].islower())
            is_rule = _RULE_OPENING.match(line) or (line[0] == _CODE and last[-1].isalpha())
            goes_on = bool(is_wrapped or is_rule) and not _is_request(line, has_steps=True)
        if not goes_on:
            break
        length, last = length + 1 + len(line), line.rstrip() or last
    return length


def _is_request(sentence: str, *, has_steps: bool) -> bool:
    """After a first step, "Then…" is another step."""
    if _QUESTION.match(sentence) or _PLAIN_REQUEST.match(sentence):
        return True
    is_command = _COMMAND.match(sentence) or (_SEQUEL.match(sentence) and not has_steps)
    return bool(is_command) and not _IN_GENERAL.search(sentence)


def _is_quoted(prose: str, told_until: int, at: int) -> bool:
    """Whether someone else's words may stand there. A last paragraph after them is the user's."""
    line = prose[prose.rfind("\n", 0, at) + 1 : at]
    if line.startswith(">") or line.count('"') % 2 or line.count("“") > line.count("”"):
        return True
    if not (introduction := _INTRODUCES_A_QUOTE.search(prose, told_until, at)):
        return False
    before = prose[max(introduction.start() - 40, 0) : introduction.end() + 2]
    if _ASKS_FOR_AN_EDIT.search(before):  # "Update the README: add a section."
        return False
    quoted = prose[introduction.end() : at].strip()
    breaks = [found.end() for found in _PARAGRAPH_BREAK.finditer(prose, introduction.end())]
    return breaks[-1:] != [at] or not quoted or quoted.endswith(",")  # as after "Hi team,"
