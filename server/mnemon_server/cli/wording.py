"""The protocol's messages in the shell's words: commands for methods, and options for params."""

import re

import click
from pydantic.alias_generators import to_camel

from mnemon_protocol.table import family_of, methods_of
from mnemon_server.cli.registry import PROGRAM, program

_NAMED_OTHERWISE = {
    "documents.get": "documents show",
    "history.list": "history",
    "history.undo": "undo",
    "memories.get": "memories show",
    "memories.review": "review",
    "memories.versions": "memories show",
    "settings.get": "settings list",
}
_DOTTED_NAME = re.compile(r"(?<![\w./'\"-])`?([a-z]+\.[a-z]+)`?(?![\w/-]|\.\w)")
# A param of one word is also an ordinary word, so it counts only as the subject of a complaint.
_PARAM = re.compile(
    r"(?:^|(?<=; ))([a-z]+)(?:\.\d+)?(?=: )"
    r"|(?<![\w./'\"-])(?:an? )?`?([a-z]+(?:[A-Z][a-z]+)+)(?:\.\d+)?`?(?![\w/-])"
)


def for_shell(message: str) -> str:
    context = click.get_current_context(silent=True)
    if context is None or context.command.name == "call":  # whose user speaks the protocol
        return message
    typed = {to_camel(param.name or ""): _as_typed(param) for param in context.command.params}
    if "entry" in typed:  # one argument stands for an entry's id or its text
        typed["oldText"] = typed["entry"]
    if "replace" in typed:
        typed["oldText"] = "the OLD of --replace"
    message = _PARAM.sub(lambda found: typed.get(found[1] or found[2], found[0]), message)
    return _DOTTED_NAME.sub(lambda found: _command_for(found[1]) or found[0], message)


def _as_typed(param: click.Parameter) -> str:
    if isinstance(param, click.Option):
        return max(param.opts, key=len)
    return param.human_readable_name.rstrip(".")


def _command_for(method: str) -> str | None:
    family = family_of(method)
    if family is None or method not in methods_of(family):
        return None
    noun, _, verb = method.partition(".")
    if method in _NAMED_OTHERWISE:
        return f"`{PROGRAM} {_NAMED_OTHERWISE[method]}`"
    group = program.commands.get(noun)
    if isinstance(group, click.Group) and verb in group.commands:
        return f"`{PROGRAM} {noun} {verb}`"
    return None
