"""Why each Source, entry and tool is in a View or out of it, and what it costs."""

from collections.abc import Iterator
from typing import Any

from mnemon_protocol.views import Decision, Explanation
from mnemon_server.storage.dsh_text import compact_json
from mnemon_server.view.assembly import Assembly
from mnemon_server.view.cost import characters_in, title_of, tokens_in
from mnemon_server.view.quoting import block_of, line_of
from mnemon_server.view.view import View, ViewPart
from mnemon_server.view.wake import NOTICE

_CHOSEN = "The Strategy chose it."
_NOT_CHOSEN = "The Strategy or an enhancement left it out, by choice or to keep the budget."


def explain(view: View, assembly: Assembly) -> Explanation:
    decisions = [_of_guidance(view)]
    for source in (*assembly.sources, *assembly.switched_off):
        decisions += _of_source(source, view)
        decisions += _of_tools(source, view, assembly)
    return Explanation(
        view=view.info,
        explanation=view.explanation,
        budget=view.budget,
        guidance=view.layout.guidance,
        wake_characters=characters_in(view.text),
        wake_tokens=view.tokens,
        decisions=decisions,
    )


def _priced(text: str, **fields: Any) -> Decision:
    return Decision(characters=characters_in(text), tokens=tokens_in(text), **fields)


def _of_guidance(view: View) -> Decision:
    text = view.layout.guidance
    shortened = text in ("", NOTICE) and view.parts and view.guidance
    reason = "It would take over a third of the budget, so it is cut." if shortened else _CHOSEN
    return _priced(text, kind="guidance", id=view.strategy, included=bool(text), reason=reason)


def _of_source(source: str, view: View) -> Iterator[Decision]:
    if source not in view.shown:
        reason = view.left_out.get(source, _NOT_CHOSEN)
        yield Decision(kind="source", id=source, included=False, reason=reason)
        return
    part, lines = view.part(source), view.layout.lines.get(source)
    cover = part.cover if part.cover in view.layout.notes else ""
    text = (block_of(source, lines.values()) if lines else "") + cover
    reason = "Its entries are resident." if part.share.weight else "It is reached through tools."
    yield _priced(text, kind="source", id=source, included=True, reason=reason)
    yield from _of_entries(part, view)


def _of_entries(part: ViewPart, view: View) -> Iterator[Decision]:
    for entry in part.entries:
        shown = entry.id in view.shown[part.source]
        yield _priced(
            line_of(entry),
            kind="entry",
            id=entry.id,
            source=part.source,
            title=title_of(entry.text),
            included=shown,
            reason="It fits." if shown else "The budget went to more important or newer entries.",
        )
    for id, reason in part.hidden.items():
        yield Decision(kind="entry", id=id, source=part.source, included=False, reason=reason)


def _of_tools(source: str, view: View, assembly: Assembly) -> Iterator[Decision]:
    for offered in assembly.tools.get(source, ()):
        included = offered.name in view.tools
        refusal = view.left_out.get(offered.name) or view.left_out.get(source, _NOT_CHOSEN)
        yield _priced(
            compact_json(offered.definition.model_dump()),
            kind="tool",
            id=offered.name,
            source=source,
            included=included,
            reason=_CHOSEN if included else refusal,
        )
