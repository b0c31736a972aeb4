"""CLAUDE.md and its like as Runtime entries, in the file's order and with what it includes."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from mnemon_protocol.errors import InvalidParams, TooLarge
from mnemon_server.packs.importers.rows import ImportLog, ImportRow
from mnemon_server.packs.importers.rules import Rule, cut
from mnemon_server.packs.importers.text_files import read_text, with_plain_line_ends
from mnemon_server.sources.documents.managed_file import FRONT_MATTER, key_blocks
from mnemon_server.storage.workspace import Workspace

MAX_CHARACTERS = 1024 * 1024
"""The limit on a file with its includes, and on its entries, which repeat their headings."""
_MOST_HOPS = 5
_INCLUDED_SUFFIXES = (".md", ".mdc", ".markdown", ".txt")
_NAMES = re.compile(
    r"(?:claude|agents?|gemini)(?:\.local|\.override)?\.md|copilot-instructions\.md"
    r"|\.(?:cursor|windsurf|cline)rules"
)
_RULE_FOLDERS = (".claude/rules/", ".cursor/rules/", ".windsurf/rules/", ".clinerules/")
_AT_THE_TOP = """CLAUDE.md CLAUDE.local.md .claude/CLAUDE.md AGENTS.md AGENTS.override.md AGENT.md
GEMINI.md .github/copilot-instructions.md .github/instructions/**/*.instructions.md .cursorrules
.windsurfrules .clinerules .clinerules/*.md .claude/rules/**/*.md .cursor/rules/**/*.md*
.windsurf/rules/**/*.md"""

_INCLUDE_LINE = re.compile(r"^[ \t]*(?:- |\d+\. )?@(\S+\.\w+)[ \t]*$", re.MULTILINE)
_MENTION = re.compile(r"`[^`]*`|(?<![^\s(])@([\w./~-]+\.(?:mdc?|markdown))\b")
_STRESSED = re.compile(
    r"\b(?:CRITICAL|IMPORTANT|NEVER|ALWAYS|MUST|MANDATORY|FORBIDDEN|DO NOT|DON.T)\b|⚠|🚨|⛔|严禁"
    r"|(?i:\*\*(?:critical|important|never|always|must|do not)\b|(?:^|\W )(?:critical|important):)"
)
_STRESSED_HEADING = re.compile(
    r"(?<!non-)\b(?:critical|non-negotiables?|mandatory|forbidden|never|(?:hard|golden) rules?"
    r"|important(?! (?:files|paths|links|dir|folders)))\b|重要|禁止",
    re.IGNORECASE,
)
_PROHIBITION = re.compile(r"(?:\d+\. )?\W*(?:never|under no circumstances)\b", re.IGNORECASE)
_MOST_PROHIBITIONS = 15
"""With more "never" rules than this, they are the file's style and not marked critical."""


def is_rule_file(path: Path) -> bool:
    """Whether it is a rule by its suffix or its folder, and so is never imported as a note."""
    name = path.name.lower()
    in_folder = any(f"/{folder}" in path.as_posix() for folder in _RULE_FOLDERS)
    return name.endswith((".mdc", ".instructions.md")) or (in_folder and name.endswith(".md"))


def is_instruction_file(path: Path) -> bool:
    return bool(_NAMES.fullmatch(path.name.lower())) or is_rule_file(path)


def instruction_files_of(folder: Path) -> list[Path]:
    """The files that an agent started in `folder` would read. Case counts: not `Claude.md`."""
    spelt = {path.name for path in folder.iterdir()}  # the file system may ignore case
    patterns = [each for each in _AT_THE_TOP.split() if each.partition("/")[0] in spelt]
    return [
        path
        for pattern in patterns
        for path in sorted(folder.glob(pattern))
        if path.is_file() and path.resolve() == folder.resolve() / path.relative_to(folder)
    ]


class InstructionFile:
    """`whole` makes the row that keeps a file as a document, if its entries cannot hold it."""

    def __init__(
        self,
        path: Path,
        name: str,
        report: ImportLog,
        whole: Callable[[Path, str], ImportRow] | None = None,
    ) -> None:
        self._path, self._report, self._whole = path, report, whole
        self._name = name
        self._project = _project_of(path.parent.resolve())
        self._seen: set[Path] = set()
        self._wholes: list[ImportRow] = []
        self._read = self._made = 0

    def rows(self, where: str) -> list[ImportRow]:
        rules = list(self._rules(self._path, where, (), 0))
        bans = [rule for _, _, rule in rules if _PROHIBITION.match(rule.text)]
        rows = [ImportRow(where, {"record": "source", "importedFrom": [self._name]})]
        for file, place, rule in rules:
            if rule.has_layout:
                rows.append(ImportRow(place, {"record": "block", "partOf": file}))
            if rule.text:
                path = " > ".join(rule.headings)
                is_critical = (
                    _STRESSED.search(re.sub("`[^`]*`", "", rule.text))
                    or _STRESSED_HEADING.search(path)
                    or (len(bans) <= _MOST_PROHIBITIONS and rule in bans)
                )
                entry = {
                    "record": "entry",
                    "content": f"{path}: {rule.text}" if path else rule.text,
                    "importance": "critical" if is_critical else None,
                    "importedFrom": [self._name],
                    "partOf": file,
                }
                rows.append(ImportRow(place, entry))
        return rows + self._wholes

    def _rules(
        self, path: Path, where: str, context: tuple[str, ...], hops: int
    ) -> Iterator[tuple[str, str, Rule]]:
        """Yield each rule's file, place and text. Files that a sentence mentions come last."""
        self._seen.add(path.resolve())
        text = with_plain_line_ends(read_text(path))
        self._read = self._checked(self._read + len(text))
        if self._whole:
            self._wholes.append(ImportRow(where, self._whole(path, text).fields))
        # Redact before splitting, since a secret's name may be on another line than its value.
        text = self._report.redacted(where, text)
        if front_matter := FRONT_MATTER.match(text):
            context += _scope(front_matter["keys"])
            text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
        mentioned = []
        for rule in cut(path.name, text):
            place, headings = f"{where}, line {rule.line}", context + rule.headings
            self._made = self._checked(self._made + len(rule.text) + sum(map(len, headings)))
            words = _INCLUDE_LINE.sub("", rule.text).strip()
            targets = _INCLUDE_LINE.findall(rule.text)
            is_lead = bool(targets) and words.rstrip("*_").endswith(":")
            yield where, place, Rule(rule.line, headings, "" if is_lead else words, rule.has_layout)
            inner = (*headings, words.replace(":", "")) if is_lead else headings
            for target in targets:
                with self._report.skipping(place):
                    yield from self._include(path, target, inner, hops)
            mentioned += [(found, headings) for found in _MENTION.findall(words) if found]
        for target, headings in mentioned:
            with suppress(InvalidParams):  # the sentence itself is kept
                yield from self._include(path, target, (*headings, target), hops)

    def _include(
        self, parent: Path, target: str, context: tuple[str, ...], hops: int
    ) -> Iterator[tuple[str, str, Rule]]:
        """Read an included file, but only inside the project, since a clone is untrusted."""
        path = Path(os.path.realpath(parent.parent / os.path.expanduser(target)))  # noqa: PTH111
        if path in self._seen:
            return
        if not path.is_relative_to(self._project):
            cause = f"it is outside {self._project}. Import it by itself"
        elif path.suffix.lower() not in _INCLUDED_SUFFIXES:
            cause = "it is neither Markdown nor .txt"
        elif not os.path.isfile(path):  # noqa: PTH113 (it allows a name that is too long)
            cause = "there is no such file"
        elif hops >= _MOST_HOPS:
            cause = f"it is more than {_MOST_HOPS} includes deep"
        else:
            where = path.relative_to(self._project).as_posix()
            yield from list(self._rules(path, where, context, hops + 1))
            return
        raise InvalidParams(f"@{target[:200]} was not followed: {cause}.")

    def _checked(self, characters: int) -> int:
        if characters > MAX_CHARACTERS:
            raise TooLarge(
                f"{self._path.name} is far more than Runtime memory holds. Import it as a document "
                "(--to documents on the command line).",
                limit=MAX_CHARACTERS,
            )
        return characters


def _project_of(folder: Path) -> Path:
    """The top of the folder's checkout, unless that is the home folder with its dotfiles."""
    folders = (folder, *folder.parents)
    top = Workspace.at(folder).top()
    if top and top != Path.home().resolve():
        return top
    hidden = next((each for each in folders[:2] if each.name in (".cursor", ".github")), None)
    return hidden.parent if hidden and hidden.parent != Path.home().resolve() else folder


def _scope(front_matter: str) -> tuple[str, ...]:
    """A heading for when the rules apply. Not parsed as YAML: Cursor's `globs: *.ts` is invalid."""
    keys = {key: block.partition(":")[2].strip() for key, block in key_blocks(front_matter)}
    if keys.get("alwaysApply", "").lower() == "true":
        return ()
    listed = keys.get("globs") or keys.get("applyTo") or keys.get("paths") or ""
    globs = re.sub(r"""^\[|\]$|["']|^\s*- """, "", listed, flags=re.MULTILINE).replace("\n", ", ")
    if globs.strip("*/ "):
        return (f"For files matching {globs}",)
    description = keys.get("description", "").strip("\"'>|-\n ")
    return (description,) if description and "alwaysApply" in keys and not globs else ()
