"""What an agent's host adds to a prompt, or sends in place of one. The user did not ask it."""

import re

_OF_THE_HOST = re.compile(
    r"<((?:system|task|subagent|agent|background|hook|session|local-command|ide|bash|turn|mnemon)"
    r"[-_][\w-]{1,40}|[\w-]{1,40}[-_](?:notification|reminder|context|instructions|hook)s?"
    r"|command-(?:name|message)|user_(?:info|shell_command)|attached_files|additional_data"
    r"|open_and_recently_viewed_files|git_status|current_datetime|INSTRUCTIONS"
    r"|editorContext|reminderInstructions)(?: [^<>\n]{0,500})?>"
)
_AROUND_THE_REQUEST = re.compile(r"<(user_query|userRequest)>")
_BEFORE_THE_REQUEST = re.compile(r"^## My request for \w+:", re.MULTILINE)
_MARKERS = re.compile(
    r"</?command-args>|\[(?:Request interrupted by user|Image #|Pasted text #)[^\]\n]{0,80}\]"
    r"|^(?:Caveat: The messages below were generated|# AGENTS\.md instructions for ).*",
    re.MULTILINE,
)
_WHOLE_MESSAGES = (
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "[SYSTEM NOTIFICATION",
)


def typed_by_user(prompt: str) -> str:
    """The prompt without its host's notifications and wrappers. It may be empty."""
    prompt = _BEFORE_THE_REQUEST.split(_without_elements(prompt))[-1]
    if opening := _AROUND_THE_REQUEST.search(prompt):
        prompt = prompt[opening.end() :].partition(f"</{opening[1]}>")[0]
    prompt = _MARKERS.sub(" ", prompt).strip()
    return "" if prompt.startswith(_WHOLE_MESSAGES) else prompt


def _without_elements(text: str) -> str:
    """A tag that is never closed stays, since the user may be asking about it."""
    closings = {found[1]: found.start() for found in re.finditer(r"</([\w-]{1,90})>", text)}
    kept, start = [], 0
    for opening in _OF_THE_HOST.finditer(text):
        if start <= opening.start() < closings.get(opening[1], 0):
            kept.append(text[start : opening.start()])
            closing = f"</{opening[1]}>"
            start = text.index(closing, opening.start()) + len(closing)
    return "\n".join([*kept, text[start:]])
