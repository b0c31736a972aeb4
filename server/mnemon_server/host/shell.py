"""Quoting a command for the shell of an agent or a person: PowerShell on Windows, else sh."""

import re
import shlex
import sys

_PLAIN = re.compile(r"[\w/:.-]+", re.ASCII)
_SINGLE_QUOTE = re.compile("['\u2018-\u201b]")  # PowerShell takes the typographic ones too


def command_line(words: list[str]) -> str:
    return powershell_line(words) if sys.platform == "win32" else shlex.join(words)


def powershell_line(words: list[str]) -> str:
    """A PowerShell command. Unquoted, it also suits cmd and Git Bash, which a host may use."""
    quoted = [
        word if _PLAIN.fullmatch(word) else _quoted(word)
        for word in (word.replace("\\", "/") for word in words)
    ]
    # Without `&`, a quoted program is only a string.
    return " ".join(["&", *quoted] if quoted[0].startswith("'") else quoted)


def with_variables(variables: dict[str, str], line: str) -> str:
    if sys.platform == "win32":
        settings = [f"$env:{name} = {_quoted(value)};" for name, value in variables.items()]
    else:
        settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    return " ".join([*settings, line])


def _quoted(word: str) -> str:
    return "'" + _SINGLE_QUOTE.sub(r"\g<0>\g<0>", word) + "'"


def through_shell(line: str) -> list[str]:
    if sys.platform == "win32":
        return ["powershell.exe", "-NoProfile", "-Command", line]
    return ["/bin/sh", "-c", line]
