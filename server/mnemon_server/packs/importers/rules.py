"""Splits Markdown into rules that keep their meaning when read alone."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_LISTS = ("bullet_list", "ordered_list")
_SHORT = 1_200
"""A list of up to this many characters is kept whole unless it is clearly safe to split."""
_SHORT_CODE = 500
_SHELLS = ("", "sh", "bash", "shell", "zsh", "console", "powershell", "cmd")

_CONDITIONS = re.compile(
    r"\b(?:only (?:if|when|after|once)|unless|either|conditions?|criteria"
    r"|(?:if|when|until|once) (?:all|any|one|none|both|each))\b"
    r"|\b(?:if|when|until|provided)\W*$|同时|任一|条件|除非|仅当",
    re.IGNORECASE,
)
_CHOICES_OR_STEPS = re.compile(
    r"\b(?:(?:all|any|one|none|two) of|both|(?:in|this|following|that) order|order of|precedence"
    r"|steps?)\b|全部|任意|步骤|顺序",
    re.IGNORECASE,
)
_HOLDS_FOR_EACH = re.compile(
    r"\W*(?:you (?:must|should) )?(?:never|always|do not|don.t|avoid)"
    r"(?: do)?(?: (?:any of )?(?:these|this|the following)(?: things)?)?\W*$",
    re.IGNORECASE,
)
_NAMES_RULES = re.compile(
    r"rules|guidelines|conventions|principles|standards|practices|instructions|style|notes|规则|规范|约定",
    re.IGNORECASE,
)
_POINTS_AHEAD = re.compile(
    r"\b(?:following|follows|below|these)\b[^.!?]*\W*$|以下|如下", re.IGNORECASE
)
_POINTS_BACK = re.compile(
    r"\W*(?:otherwise|unless|except|exceptions?|but|however|then|instead|else|or|and|if (?:so|not)"
    r"|in (?:that|this|those|these|such) cases?|(?:this|that|these|those) (?:only|also|appl\w+"
    r"|does not|do not|rules?)|(?:\w+ ){0,3}(?:of these|of those|the above))\b|否则|除非|但是|例外",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"(?:,|\b(?:and|or))[*_]*$", re.IGNORECASE)
_GENERIC_TITLE = re.compile(
    r"(?:(?:repository|project|agents?|claude|code|cursor|github|copilot|ai|instructions|guidelines"
    r"|rules|for)\W*)*",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_LONE_TAG = re.compile(r"</?[\w-]+>")


class Rule(NamedTuple):
    line: int
    headings: tuple[str, ...]
    text: str
    """Empty for code or a table that no words introduce."""
    has_layout: bool = False
    """The file has code or a table here, which one line cannot hold as it is."""


class _Block(NamedTuple):
    kind: Literal["words", "layout", "list"]
    line: int
    text: str
    has_layout: bool = False
    items: Sequence["_Block"] = ()
    """A list's items, or a long item's paragraphs and lists."""
    is_ordered: bool = False


def cut(name: str, text: str) -> Iterator[Rule]:
    """Yield the rules with their headings. A list stays with words that change its meaning."""
    # Dedent, since plain text such as .cursorrules is often indented without being code. Replace
    # the no-break spaces of pasted text, after which Markdown sees no heading or item.
    text = textwrap.dedent(text.replace("\N{NO-BREAK SPACE}", " "))
    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "code"])
    reader = _Reader(name, text.split("\n"))
    headings: dict[str, str] = {}
    section: list[_Block] = []
    bare: SyntaxTreeNode | None = None
    for node in (*SyntaxTreeNode(parser.parse(text)).children, None):
        if node and node.type != "heading":
            section += reader.blocks(node)
            continue
        path = tuple(headings.values())
        yield from _section_rules(path, section)
        # A heading with nothing under it may be the rule itself: "## Never use npm".
        if bare and not section and (node is None or node.tag <= bare.tag) and " " in path[-1]:
            yield Rule(_line(bare), path[:-1], path[-1])
        section, bare = [], None
        if node:
            headings = {tag: words for tag, words in headings.items() if tag < node.tag}
            words = node.children[0].content.rstrip(":")
            is_title = node.tag == "h1" and len(words) < 60 and _GENERIC_TITLE.fullmatch(words)
            if words.lower() not in ("", name.lower()) and not is_title:
                headings[node.tag], bare = words, node


def _line(node: SyntaxTreeNode) -> int:
    return (node.map or (0, 0))[0] + 1


class _Reader(NamedTuple):
    name: str
    lines: Sequence[str]

    def blocks(self, node: SyntaxTreeNode) -> Iterator[_Block]:
        has_layout = any(each.type in ("fence", "table") for each in node.walk())
        line, text = _line(node), self._text(node)
        if node.type in _LISTS:
            items = [item for each in node.children for item in self.blocks(each)]
            yield _Block("list", line, text, has_layout, items, node.type == "ordered_list")
        elif node.type in ("fence", "table"):
            yield _Block("layout", line, text, has_layout)
        elif node.type == "paragraph" and len(text) > _SHORT / 3:
            yield from _sentences_by_line(line, text)
        elif node.type == "list_item" and len(text) > _SHORT:
            parts = [part for each in node.children for part in self.blocks(each)]
            yield _Block("words", line, text, has_layout, parts)
        elif text:
            yield _Block("words", line, text, has_layout)

    def _text(self, node: SyntaxTreeNode) -> str:
        first, last = node.map or (0, 0)
        match node.type:
            case "paragraph" | "heading":
                return node.children[0].content
            case "fence":
                return self._code(node)
            case "table":
                return f"[table in {self.name}]"
            case "html_block":
                words = _COMMENT.sub("", "\n".join(self.lines[first:last])).strip()
                return "" if _LONE_TAG.fullmatch(words) else words
            case "bullet_list" | "ordered_list":
                texts = [(item, self._text(item)) for item in node.children]
                return "\n".join(t if item.info else f"- {t}" for item, t in texts if t)
        words = "\n".join(filter(None, map(self._text, node.children)))
        return f"{node.info}. {words}" if node.info and words else words

    def _code(self, node: SyntaxTreeNode) -> str:
        """Inline a few short commands, which an agent needs most. Other code gets a pointer."""
        lines = [line.rstrip() for line in node.content.split("\n") if line.strip()]
        is_flat = not any(line[0].isspace() or line[-1] == "\\" or "`" in line for line in lines)
        is_commands = len(lines) == 1 or node.info.strip().lower() in _SHELLS
        if lines and is_flat and is_commands and len(node.content) <= _SHORT_CODE:
            return "; ".join(f"`{line}`" for line in lines)
        return f"[code in {self.name}]"


def _sentences_by_line(first: int, text: str) -> Iterator[_Block]:
    """Split a long paragraph by line, unless its lines are only wrapped sentences."""
    lines = text.split("\n")
    is_rule_a_line = not any(line.lstrip()[:1].islower() for line in lines)
    for number, line in enumerate(lines):
        if not is_rule_a_line or _ends_in_colon(line):
            yield _Block("words", first + number, "\n".join(lines[number:]))
            return
        yield _Block("words", first + number, line)


def _section_rules(headings: tuple[str, ...], blocks: Sequence[_Block]) -> Iterator[Rule]:
    heading = headings[-1] if headings else ""
    groups: list[list[_Block]] = []
    is_one = _binds(heading) and sum(len(block.text) for block in blocks) <= _SHORT
    for block in blocks:
        if groups and (is_one or _belong_together(groups[-1], block)):
            groups[-1].append(block)
        else:
            groups.append([block])
    for group in groups:
        *leads, last = group
        lead = "\n".join(block.text for block in leads)
        is_plain = all(block.kind == "words" for block in leads)
        if last.kind == "list" and is_plain and _stand_alone(heading, lead, last):
            for item in _items_of(last):
                for rule in _item_rules(headings, item):
                    yield rule._replace(text=f"{lead}\n{rule.text}".strip())
        else:
            text = f"{lead}\n{last.text}".strip()
            is_pointer = not leads and last.kind == "layout" and text.startswith("[")
            has_layout = any(block.has_layout for block in group)
            yield Rule(group[0].line, headings, "" if is_pointer else text, has_layout)


def _items_of(block: _Block) -> list[_Block]:
    """The list's items, each joined with any that continue it."""
    groups: list[list[_Block]] = []
    for item in block.items:
        group = groups[-1] if groups else None
        if group and (
            _POINTS_BACK.match(item.text)
            or _ends_in_colon(group[-1].text)
            or _GOES_ON.search(group[-1].text[-20:])
            or (_ends_in_colon(group[0].text) and not item.text[0].isupper())
        ):
            group.append(item)
        else:
            groups.append([item])
    return [_joined(group) if group[1:] else group[0] for group in groups]


def _joined(items: Sequence[_Block]) -> _Block:
    text = "\n- ".join(item.text for item in items)
    return _Block("words", items[0].line, text, any(item.has_layout for item in items))


def _item_rules(headings: tuple[str, ...], item: _Block) -> Iterator[Rule]:
    """The rules of one item. A long item with a nested list is split, and becomes the lead-in."""
    if [part.kind for part in item.items] == ["words", "list"]:
        lead, nested = item.items
        yield from _section_rules(
            headings, [lead._replace(text=f"{lead.text.rstrip(':')}:"), nested]
        )
    else:
        yield Rule(item.line, headings, item.text, item.has_layout)


def _belong_together(group: Sequence[_Block], block: _Block) -> bool:
    last = group[-1]
    lead = group[0].text if group[0].kind == "words" else ""
    if last.kind == "list" and len(last.text) > _SHORT and not _CONDITIONS.search(lead[-300:]):
        return False
    if block.kind == "words" and _POINTS_BACK.match(block.text):
        return True
    if last.kind == "list":
        # Another marker starts another list, and a step's code is often not indented.
        if block.kind == "layout":
            return last.is_ordered or _ends_in_colon(last.text)
        return block.kind == "list" and (_ends_in_colon(last.text) or _binds(lead))
    if last.kind == "layout":
        return block.is_ordered and not block.text.startswith("1.") and len(group) > 1
    words = last.text.rstrip("*_")
    is_sentence = words.endswith((".", "!", "?", "。", "！", ")"))
    is_bold_label = last.text.startswith("**") and last.text.endswith("**") and not is_sentence
    if _ends_in_colon(words) or is_bold_label:
        return True
    ending = words[-200:]
    return block.kind != "words" and bool(
        (not is_sentence and "@" not in ending) or _POINTS_AHEAD.search(ending)
    )


def _stand_alone(heading: str, lead: str, block: _Block) -> bool:
    """Whether each item is a rule of its own, given its heading and its lead-in."""
    if len(block.text) > _SHORT:
        # "Follow all of these rules, in order of priority:" makes them neither choices nor steps.
        words = [each[-300:] for each in (heading, lead) if _binds(each)]
        return all(_NAMES_RULES.search(each) and not _CONDITIONS.search(each) for each in words)
    if _binds(lead) or _binds(heading) or len(_items_of(block)) < len(block.items):
        return False
    if lead:
        return bool(_HOLDS_FOR_EACH.match(lead))
    return not block.is_ordered or bool(_NAMES_RULES.search(heading))


def _binds(words: str) -> bool:
    """Whether `words` make the items that follow conditions, choices or steps."""
    found = _CONDITIONS.search(words[-300:]) or _CHOICES_OR_STEPS.search(words[-300:])
    return bool(found) and not _HOLDS_FOR_EACH.match(words)


def _ends_in_colon(words: str) -> bool:
    return words.rstrip("*_ ").endswith((":", "："))
