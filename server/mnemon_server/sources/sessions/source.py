"""Past sessions as a turn sees them."""

from collections.abc import Sequence

from pydantic import Field

from mnemon_protocol import sessions
from mnemon_protocol.base import Id, Params, optional
from mnemon_protocol.errors import NotInView
from mnemon_protocol.memories import Content
from mnemon_protocol.turns import Activity
from mnemon_protocol.validation import build
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Caller
from mnemon_server.contracts.source import (
    CONVERSATIONS,
    DURABLE_EVIDENCE,
    Access,
    Action,
    Cue,
    Done,
    Facts,
    Found,
    Route,
    Source,
)
from mnemon_server.search.typed_times import time_range
from mnemon_server.storage.clock import local_day
from mnemon_server.view.routine import worth_giving

_PAGE = 12_000
_LISTED = 10


class SessionSearchInput(Params):
    query: str = Field(default="", max_length=2_000)
    since: str | None = optional()
    until: str | None = optional()


class SessionReadInput(Params):
    id: Id
    offset: int = Field(default=0, ge=0)


class SessionKeepInput(Params):
    id: Id
    content: Content | None = optional()


def _search(access: Access[None], input: SessionSearchInput) -> Found:
    period = time_range(input.since, input.until)
    if input.query.strip():
        wanted = build(sessions.SearchSessionsParams, query=input.query, **period)
        hits = access.call(sessions.SEARCH, wanted)
        return Found(
            [_item(hit, hit.excerpt, f"match in {hit.exchange_id}") for hit in hits.results]
        )
    params = build(sessions.ListSessionsParams, **period, limit=_LISTED)
    page = access.call(sessions.LIST, params)
    return Found([_item(each, each.title) for each in page.items], truncated=bool(page.next_cursor))


def _read(access: Access[None], input: SessionReadInput) -> Found:
    session = access.call(sessions.GET, sessions.GetSessionParams(id=input.id, limit=1_000))
    text = "\n\n".join(map(_shown, session.exchanges))
    # Half, since the budget counts a character outside the BMP as two.
    stop = input.offset + max(1, min(_PAGE, access.budget.max_evidence_characters // 2))
    more = f"It goes on at offset {stop}." if stop < len(text) else ""
    return Found([_item(session, text[input.offset : stop])], note=more)


def _shown(exchange: sessions.Exchange) -> str:
    edited = f"\nEdited: {', '.join(exchange.files)}" if exchange.files else ""
    return f"{exchange.id}\nUser: {exchange.prompt}\nAgent: {exchange.answer}{edited}"


def _keep(access: Access[None], input: SessionKeepInput) -> Done:
    if DURABLE_EVIDENCE not in access.writable_roles:
        raise NotInView("This turn may not write to the memory spaces.")
    kept = access.call(sessions.KEEP, sessions.KeepParams(**dict(input)))
    details = kept.model_dump(include={"id", "space_id", "action"})
    return Done(
        Item(id=input.id, text=input.content or ""), details, operation_id=kept.operation_id
    )


def _item(session: sessions.Session, text: str, *labels: str) -> Item:
    origin = [
        f"{session.host} session",
        local_day(session.ended_at),
        *filter(None, [session.branch]),
    ]
    return Item(
        id=session.id,
        text=text,
        labels=[*origin, *labels],
        provenance=session.model_dump(include={"title", "host", "ended_at"}),
    )


class SessionsSource(Source[None]):
    """Earlier conversations in this project, with any agent."""

    role = CONVERSATIONS
    tools = (
        Route(
            id="search",
            name="mnemon_session_search",
            description="Search earlier conversations, or list them. since, until: dates.",
            input=SessionSearchInput,
            capability="search",
            run=_search,
        ),
        Route(
            id="read",
            name="mnemon_session_read",
            description="Read an earlier conversation, or from one of its exchanges on.",
            input=SessionReadInput,
            capability="read",
            run=_read,
        ),
        Action(
            id="keep",
            name="mnemon_session_keep",
            description="Save an exchange as a memory. content: the fact, in your words.",
            input=SessionKeepInput,
            capability="write",
            run=_keep,
        ),
    )

    def facts(self, caller: Caller) -> Facts[None]:
        state = self.context.operations.call(sessions.STATE, Params(), caller)
        return Facts(
            "", None, unavailable=None if state.has_sessions else "It has no sessions yet."
        )

    def evidence(self, access: Access[None], cue: Cue) -> Sequence[Item]:
        prompts = [""] * cue.wants_handoff + [cue.prompt] * bool(cue.prompt)
        items: dict[str, Item] = {}
        for prompt in prompts:
            params = sessions.EvidenceParams(prompt=prompt, session_id=access.caller.session_id)
            for hit in access.call(sessions.EVIDENCE, params).results:
                notes = ["where the last session stopped"] * (not prompt)
                notes += [f"later than {hit.follows} and may overrule it"] * bool(hit.follows)
                # Another prompt may be given another part of the same session.
                weighed = {"identity": f"{hit.exchange_id} {not prompt}", "score": hit.score}
                items[hit.id] = _item(hit, hit.excerpt, *notes).model_copy(update=weighed)
        return worth_giving(cue.prompt, [*items.values()])

    def text_of(self, activity: Activity, caller: Caller) -> str | None:
        params = sessions.GetSessionParams(id=activity.id, limit=1)
        return self.context.operations.call(sessions.GET, params, caller).title
