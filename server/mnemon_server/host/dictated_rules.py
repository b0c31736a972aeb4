"""Saves what a prompt dictates with "Remember: …", and tells the model what was saved."""

from collections.abc import Sequence

from mnemon_protocol import memories
from mnemon_protocol.errors import SecretDetected
from mnemon_server.contracts.operations import Caller, Operations
from mnemon_server.contracts.store import Environment
from mnemon_server.host.captured_memories import remember_captured
from mnemon_server.screening.screen import REDACTED
from mnemon_server.sources.sessions.dictation import Dictation
from mnemon_server.storage.clock import timestamp
from mnemon_server.view.cost import cut_in_the_middle
from mnemon_server.view.quoting import defused_line

_IMPORTANCE = 4
_QUOTED_CHARACTERS = 90
_MOST_CONFLICTS = 3
_REACH = {"personal": " for all projects", "project": " for this project", None: ""}


def save(
    dictation: Dictation,
    among: int,
    environment: Environment,
    operations: Operations,
    caller: Caller,
) -> memories.RememberResult:
    """`among` is how many facts its prompt dictates."""
    if REDACTED in dictation.fact:
        raise SecretDetected("It holds a secret. Say where the secret is kept instead.")
    is_layered = environment.settings.storage_scope == "projects"
    branch = environment.branch() if dictation.is_for_this_branch else None
    params = memories.RememberParams(
        content=dictation.fact,
        importance=_IMPORTANCE,
        tags=[memories.REQUESTED_TAG],
        branches=[branch] if branch else None,
        everywhere=is_layered and dictation.is_for_every_project,
    )
    saved = remember_captured(operations, params, caller)
    if saved.action != "skipped":
        return saved
    # A rule that is said again has to outrank those that were said in between.
    latest = memories.ListMemoriesParams(space_id=saved.space_id, tags=params.tags, limit=among)
    if any(rule.id == saved.id for rule in operations.call(memories.LIST, latest, caller).items):
        return saved
    known = operations.call(
        memories.GET, memories.MemoryParams(id=saved.id, space_id=saved.space_id), caller
    )
    renewal = memories.RememberParams(
        content=known.content,
        supersedes=known.id,
        space_id=known.space_id,
        branches=known.branches,
        created_at=timestamp("seconds"),
    )
    return operations.call(memories.REMEMBER, renewal, caller)


def receipt(
    saved: Sequence[tuple[Dictation, memories.RememberResult]], branch: str | None
) -> str | None:
    """It quotes the text and its reach, since both are guessed, and the model can correct them."""
    if not saved:
        return None
    said = ["What the user asked to remember is saved, so do not save it again."]
    for dictation, result in saved:
        is_for_branch = branch and dictation.is_for_this_branch
        reach = " for this branch only" if is_for_branch else _REACH[result.layer]
        text = cut_in_the_middle(dictation.fact, _QUOTED_CHARACTERS // len(saved))
        said.append(f'{result.id}{reach}: "{text}"')
    if conflicts := [other.id for _, result in saved for other in result.conflicts]:
        said.append(f"It may contradict {', '.join(conflicts[:_MOST_CONFLICTS])}.")
    return defused_line(" ".join([*said, "Correct it if the user meant otherwise."]))
