"""Strips the text that an agent's host adds to a prompt, or sends in place of one."""

import re

_HOST_TAG = re.compile(
    r"<((?:system|task|subagent|agent|background|hook|session|local-command|ide|bash|turn|mnemon)"
    r"[-_][\w-]{1,40}"
    r"|(?P<guessed>[\w-]{1,40}[-_](?:notification|reminder|context|instructions|hook)s?)"
    r"|command-(?:name|message)|user_(?:info|shell_command|action)|attached_files|additional_data"
    r"|open_and_recently_viewed_files|git_status|current_datetime|INSTRUCTIONS|environment_details"
    r"|teammate-message|skill(?=>\s*<name>)|editorContext|reminderInstructions)"
    r"(?: [^<>\n]{0,500})?>"
)
_WITHIN_A_SENTENCE = re.compile(r"\w `?<>`? \w")
_AROUND_THE_REQUEST = re.compile(r"<(user_query|userRequest)>")
_BEFORE_THE_REQUEST = re.compile(r"^## My request for \w+:", re.MULTILINE)
_MARKERS = re.compile(
    r"</?command-args>|\[(?:Request interrupted by user|Image #|Image: |Pasted text #)"
    r"[^\]\n]{0,300}\]|^--- Content from referenced files ---(?s:.*)"
    r"|^(?:Read the output file to retrieve the result|Full transcript available at): .*"
    r"|^(?:Caveat: The messages below were generated|# AGENTS\.md instructions for ).*",
    re.MULTILINE,
)
_WHOLE_MESSAGES = (
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "Base directory for this skill:",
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
    """Remove the host's elements, but not an unclosed tag or a guessed one within a sentence."""
    closings = {found[1]: found.start() for found in re.finditer(r"</([\w-]{1,90})>", text)}
    kept, start = [], 0
    for opening in _HOST_TAG.finditer(text):
        if start <= opening.start() < closings.get(opening[1], 0):
            closing = f"</{opening[1]}>"
            end = text.index(closing, opening.start()) + len(closing)
            if not (opening["guessed"] and _is_within_a_sentence(text, opening.start(), end)):
                kept.append(text[start : opening.start()])
                start = end
    return "\n".join([*kept, text[start:]])


def _is_within_a_sentence(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - 3, 0) : start], text[end : end + 3]
    return bool(_WITHIN_A_SENTENCE.search(f"{before}<>{after}")) and "\n" not in text[start:end]
