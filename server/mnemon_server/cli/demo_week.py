"""A week of work on the invented project, so that each page of the workbench has a story."""

from datetime import UTC, datetime, timedelta
from typing import Any

from mnemon_server.host.host import Host

_DECISIONS_AND_LESSONS = [
    ("fact", "Gullpay signs each webhook; the signature covers the raw body.", "Gullpay"),
    ("decision", "Refunds go back through Gullpay, never as travel credit.", "Gullpay,Refunds"),
    ("fact", "A cancelled sailing refunds every ticket within the hour.", "Refunds,Timetable"),
    ("insight", "Most support mail is about refunds after storms.", "Refunds"),
    ("decision", "The timetable is stored in harbour time, with its zone.", "Timetable"),
    ("insight", "The 02:30 sailing vanished once, on the night the clocks changed.", "Timetable"),
    ("fact", "Winter sailings start on the first Monday of November.", "Timetable"),
    ("decision", "Holds live in PostgreSQL, so one transaction sells a seat.", "Holds,PostgreSQL"),
    ("insight", "Locking the sailing's row cut double bookings to zero.", "Holds,PostgreSQL"),
    ("fact", "The read replica lags by up to 3 seconds on summer Fridays.", "PostgreSQL"),
    ("fact", "Kiosks may sell up to 20 seats a sailing while offline.", "Kiosks,Holds"),
    ("context", "Kiosk card readers settle through Gullpay at midnight.", "Kiosks,Gullpay"),
    ("preference", "Kiosk screens use large type: people read them in the rain.", "Kiosks"),
]
_OPERATIONS = [
    ("fact", "Backups are restored into staging every Sunday.", "PostgreSQL,Staging"),
    ("fact", "Staging sends real email to passengers.", "Staging"),
    ("fact", "Staging never sends real email to passengers.", "Staging"),
    ("preference", "Page a person only when tickets cannot be sold.", "Alerts"),
    ("insight", "Disk alerts fire a day early when storms fill the logs.", "Alerts,PostgreSQL"),
]

_POSTMORTEM = """\
## What happened

On 14 March, **31 seats were sold twice** on the evening sailings.

## Cause

A hold expired while its passenger was still paying, and the seat went back on sale.

| Step | Usual | That evening |
|---|---|---|
| Choosing a seat | 2 min | 3 min |
| Paying | 1 min | 9 min |

## Fix

- Renew the hold when payment starts, in `booking/holds.py`.
"""

_TURNS: list[tuple[str, list[tuple[str, dict[str, str]]]]] = [
    ("How do I roll back a release?", [("mnemon_document_search", {"query": "roll back"})]),
    ("Format this file.", []),
    (
        "Why were seats sold twice in March?",
        [
            ("mnemon_recall", {"query": "double bookings and seat holds"}),
            ("mnemon_document_search", {"query": "seats sold twice"}),
        ],
    ),
]
_ANSWERS = [
    "Deploy the release before it. The runbook has the steps.",
    "Done.",
    "A hold expired while its passenger was paying. It is now renewed when payment starts.",
]


def play(host: Host) -> None:
    """Add a week of activity. Call it after `demo_project.fill`."""

    def call(method: str, **params: object) -> Any:
        return host.call_json(method, params)

    (project,) = call("spaces.list").items
    operations = call("spaces.create", name="Operations", description="Keeping the service up.")
    call("memories.import", spaceId=project.id, items=_dated(_DECISIONS_AND_LESSONS))
    call("memories.import", spaceId=operations.id, items=_dated(_OPERATIONS))
    call(
        "runtime.add",
        target="memory",
        content="The fares table is being split in two: write to both until the cut-over.",
        importance="critical",
        branches=["split-fares"],
    )
    draft = call(
        "documents.create",
        title="Postmortem: double bookings",
        description="Why seats were sold twice, and what changed.",
        content=_POSTMORTEM,
    )
    revised = _POSTMORTEM + "- Lock the sailing's row while a seat is sold.\n"
    call("documents.update", id=draft.id, revision=draft.revision, content=revised)
    for number, ((prompt, tools), answer) in enumerate(zip(_TURNS, _ANSWERS, strict=True), 1):
        turn = {"sessionId": "booking-fixes", "turnId": str(number)}
        call("view.compile", **turn, prompt=prompt)
        for tool, input in tools:
            call("view.call", **turn, tool=tool, input=input)
        call("sessions.record", **turn, prompt=prompt, answer=answer)
        call("turn.end", **turn)

    approval = {"supervision": {"requireApproval": True}}
    call("settings.update", revision=call("settings.get").revision, settings=approval)
    turn = {"sessionId": "winter-fares", "turnId": "1"}
    proposal = {"content": "Dogs ride free on winter sailings.", "spaceId": project.id}
    call("view.compile", **turn)
    call("view.call", **turn, tool="mnemon_remember", input=proposal)
    call("turn.end", **turn)


def _dated(memories: list[tuple[str, str, str]]) -> list[dict[str, object]]:
    now = datetime.now(UTC)
    return [
        {
            "category": category,
            "content": content,
            "entities": entities.split(","),
            "createdAt": (now - timedelta(hours=11 * (len(memories) - place))).isoformat(),
        }
        for place, (category, content, entities) in enumerate(memories)
    ]
