"""What a hook's event adds to the record of its session."""

import logging

from mnemon_protocol.errors import NotPermitted
from mnemon_protocol.sessions import RECORD, Recorded, RecordParams
from mnemon_server.agents.events import Event
from mnemon_server.host.host import Host
from mnemon_server.storage.failures import FAILURES
from mnemon_server.view.cost import cut
from mnemon_server.view.quoting import defused_line

RECEIPT_CHARACTERS = 500

_log = logging.getLogger(__name__)


def may_get_a_receipt(event: Event) -> bool:
    prompt = (event.prompt or "").lower()
    return "remember" in prompt or "记住" in prompt


def capture(event: Event, host: Host) -> str:
    """Record the event. Returns what to tell the model about a "Remember: …".

    A failure loses only the record.
    """
    if not (event.session_id and host.settings.write_enabled):
        return ""
    if event.kind in ("start", "end") or (event.kind == "answer" and not event.answer):
        host.follow_transcripts()
    if (params := _part_in(event)) is None:
        return ""
    try:
        return "" if host.excludes(event.working) else _receipt(host.call(RECORD, params))
    except NotPermitted:  # an excluded folder
        return ""
    except FAILURES as error:
        _log.warning("This exchange was not kept. %s", error)
        return ""


def _part_in(event: Event) -> RecordParams | None:
    """What to record of the event. A subagent's edits count, but not its prompt or answer."""
    assert event.session_id
    is_own = not event.agent_id
    prompt = event.prompt if event.typed and event.kind in ("prompt", "answer") else None
    answer = event.answer if is_own and event.kind == "answer" else None
    files = [str(path)[:2_000] for path in event.files[:1_000] if event.kind == "edit"]
    if not (prompt or answer or files):
        return None
    return RecordParams(
        session_id=event.session_id[:200],
        turn_id=event.turn_id[:200] if event.turn_id and is_own else None,
        prompt=prompt,
        answer=answer,
        files=files,
        host=event.host,
    )


def _receipt(recorded: Recorded) -> str:
    said = [problem.message for problem in recorded.problems or ()]
    return cut(defused_line(" ".join([*said, recorded.receipt or ""])), RECEIPT_CHARACTERS - 2)
