from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from mnemon_protocol import sources
from mnemon_protocol.base import Problem
from mnemon_protocol.errors import InvalidParams, NotFound, NotPermitted, Unavailable
from mnemon_protocol.settings import Settings
from mnemon_protocol.views import Called, CompileParams, Evidence
from mnemon_server.contracts.operations import Caller, Operation
from mnemon_server.contracts.source import Action
from mnemon_server.host.dispatch import handles
from mnemon_server.host.plugin_sources import page_settings_of, plugin_sources
from mnemon_server.storage.failures import reporting_failure
from mnemon_server.view.direct_use import alone
from mnemon_server.view.session import SentLog
from mnemon_server.view.turn import Turn, TurnContext, Write
from mnemon_server.view.view import View


class SourceHandlers:
    def __init__(self, settings: Settings, context: Callable[[], TurnContext]) -> None:
        self._settings, self._context = settings, context

    @handles(sources.GET)
    def get(self, params: sources.SourceParams, operation: Operation) -> sources.SourceDescription:
        id, usual = params.id, self._context().composer
        context, view = self._alone(id, operation.caller)
        of_agents = usual.compose(None, operation.caller)
        return sources.SourceDescription(
            id=id,
            enabled=id in usual.assembly.sources,
            unavailable=view.left_out.get(id),
            in_view=any(part.source == id for part in of_agents.parts),
            entries=[entry for part in view.parts for entry in part.entries],
            tools=[
                sources.SourceTool(
                    **dict(offered.definition),
                    writes=offered.writes,
                    overwrites=isinstance(offered.tool, Action) and offered.tool.overwrites,
                    withheld=view.left_out.get(offered.name),
                )
                for offered in context.composer.assembly.tools.get(id, ())
            ],
            page_settings=page_settings_of(id, self._settings),
        )

    @handles(sources.READ)
    def read(self, params: sources.RunToolParams, operation: Operation) -> Called:
        return self._run(params, operation, writing=False)

    @handles(sources.SEARCH)
    def search(
        self, params: sources.SearchSourcesParams, operation: Operation
    ) -> sources.SourceHits:
        hits: list[sources.SourceHit] = []
        problems: list[Problem] = []
        for id in plugin_sources(self._settings):
            # A query that a tool does not take, such as a short one, finds nothing.
            with (
                reporting_failure(problems, None, f"{id} was not searched."),
                suppress(InvalidParams),
            ):
                for found in self._searches_of(id, params.query, operation):
                    hits += (sources.SourceHit(source=id, **dict(item)) for item in found.items)
                    problems += found.problems or ()
        return sources.SourceHits(results=hits, problems=problems)

    def _searches_of(self, id: str, query: str, operation: Operation) -> Iterator[Evidence]:
        context, view = self._alone(id, operation.caller)
        turn = _turn_of(context, view, operation.caller)
        for name, offered in view.tools.items():
            if offered.searches_by_query and (
                found := turn.call(name, {"query": query}, operation.control).evidence
            ):
                yield found

    @handles(sources.WRITE)
    def write(self, params: sources.RunToolParams, operation: Operation) -> sources.ToolWritten:
        called = self._run(params, operation, writing=True)
        operation_id = called.receipt.operation_id if called.receipt else None
        return sources.ToolWritten(called=called, operation_id=operation_id)

    def _run(self, params: sources.RunToolParams, operation: Operation, *, writing: bool) -> Called:
        context, view = self._alone(params.id, operation.caller)
        if reason := view.left_out.get(params.id) or view.left_out.get(params.tool):
            raise Unavailable(reason)
        if (offered := view.tools.get(params.tool)) is None:
            raise NotFound(f"{params.id} has no tool {params.tool[:130]!r}.")
        if offered.writes != writing:
            wanted = sources.WRITE if offered.writes else sources.READ
            raise NotPermitted(f"Only {wanted.name} runs {offered.name}.")
        turn = _turn_of(context, view, operation.caller)
        return turn.call(params.tool, params.input, operation.control)

    def _alone(self, id: str, caller: Caller) -> tuple[TurnContext, View]:
        if id not in plugin_sources(self._settings):
            raise NotFound(f"No plugin offers a Source {id[:130]!r}.")
        usual = self._context()
        # A person's write needs no approval.
        context = replace(usual, composer=alone(usual.composer, id), perform=Write.run)
        return context, context.composer.compose(None, caller)


def _turn_of(context: TurnContext, view: View, caller: Caller) -> Turn:
    unmetered = CompileParams(session_id="-", turn_id="-", metered=False)
    return Turn(view, context, caller, SentLog(), unmetered, None)
