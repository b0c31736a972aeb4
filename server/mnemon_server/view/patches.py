"""The patch format in which Codex, Copilot and OpenCode edit files."""

import re

_FILE_LINE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.MULTILINE)


def files_in_patch(patch: str) -> list[str]:
    return _FILE_LINE.findall(patch)
