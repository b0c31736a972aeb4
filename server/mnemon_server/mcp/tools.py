"""A View's tools as MCP tools.

MCP has no turns, so a connection is one unmetered turn that follows the root.
"""

import os

import mcp_types as types

from mnemon_protocol.errors import DomainError, InvalidParams, NotInView, TooLarge
from mnemon_protocol.validation import parse
from mnemon_protocol.views import (
    CALL,
    COMPILE,
    EXPLAIN,
    Budget,
    Called,
    CallParams,
    CompileParams,
    ExplainParams,
)
from mnemon_server.contracts.operations import Caller, Control
from mnemon_server.host.host import Host

# With no Wake, the model reads all of Runtime memory in one call.
_BUDGET = Budget(max_evidence_results=1_000, max_evidence_characters=32_768)
_ENTRIES_TOOL = "mnemon_runtime_entries"
_ENTRIES_ADVICE = f"If no runtime entries are in your context yet, call {_ENTRIES_TOOL} first."
_OUTPUT_SCHEMA = {
    "type": "object",
    "properties": {
        "text": {"type": "string"},
        "evidence": {"type": "object"},
        "receipt": {"type": "object"},
        "error": {"type": "object"},
    },
}
# Claude Code makes its model search for any other tool before it can call it.
_EVERYDAY = ("mnemon_recall", "mnemon_remember", "mnemon_runtime_memory", "mnemon_document_search")
_TURN = CompileParams(
    session_id=f"mcp-{os.urandom(6).hex()}",
    turn_id="connection",
    budget=_BUDGET,
    metered=False,
    follow=True,
)


class McpTools:
    def __init__(self, host: Host) -> None:
        self._host = host

    def instructions(self, *, guidance: bool) -> str:
        view = self._host.call(EXPLAIN, ExplainParams(budget=_BUDGET))
        offered = any(d.id == _ENTRIES_TOOL and d.included for d in view.decisions)
        parts = [_ENTRIES_ADVICE if offered else "", view.guidance if guidance else ""]
        return "\n".join(filter(None, parts))

    def list(self, control: Control) -> types.ListToolsResult:
        compiled = self._host.call(COMPILE, _TURN, control)
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.input_schema,
                output_schema=_OUTPUT_SCHEMA,
                _meta={"anthropic/alwaysLoad": True} if tool.name in _EVERYDAY else None,
                annotations=types.ToolAnnotations(
                    title=tool.name.replace("_", " ").capitalize(),
                    read_only_hint=tool.name not in compiled.effects,
                    destructive_hint=compiled.effects.get(tool.name) == "overwrites",
                    open_world_hint=False,
                ),
            )
            for tool in compiled.tools
        ]
        return types.ListToolsResult(tools=tools)

    def call(self, params: types.CallToolRequestParams, control: Control) -> types.CallToolResult:
        """Call a tool. A refusal is a result, so that the model reads it and can do better.

        A tool that does not exist is a protocol error.
        """
        turn = {"sessionId": _TURN.session_id, "turnId": _TURN.turn_id}
        try:
            call = parse(CallParams, turn | {"tool": params.name, "input": params.arguments})
            caller = Caller(self._host.client, control=control)
            with self._host.lease() as generation:
                # This costs nothing while the turn is open, and renews one that expired or is
                # outdated.
                generation.call(COMPILE, _TURN, caller)
                called = generation.call(CALL, call, caller)
        except (DomainError, InvalidParams) as refusal:
            may_be_unknown = isinstance(refusal, NotInView | TooLarge | InvalidParams)
            if may_be_unknown and not self._exists(params.name, control):
                raise InvalidParams(f"Unknown tool: {params.name[:130]!r}") from None
            if isinstance(refusal, InvalidParams):
                return _failed({"kind": "invalidParams", "message": str(refusal)})
            return _failed(refusal.data | {"message": refusal.message})
        return _result(called.text, _structured(called))

    def _exists(self, name: str, control: Control) -> bool:
        """Whether the tool exists, even if now withheld: the model may have an earlier list."""
        view = self._host.call(EXPLAIN, ExplainParams(budget=_BUDGET), control)
        known = [decision.id for decision in view.decisions if decision.kind == "tool"]
        return name in known or any(tool.name == name for tool in self.list(control).tools)


def _structured(called: Called) -> dict[str, object]:
    """The structured result, which some agents give their model in place of the text.

    So it holds the text, and repeats none of it.
    """
    structured: dict[str, object] = {"text": called.text}
    if evidence := called.evidence:
        items = [
            {"id": item.id, "provenance": item.provenance}
            | ({"relevance": item.relevance} if item.relevance else {})
            for item in evidence.items
        ]
        rest = evidence.model_dump(mode="json", exclude={"view_id", "items"})
        structured["evidence"] = rest | {"items": items}
    if receipt := called.receipt:
        structured["receipt"] = receipt.model_dump(mode="json", exclude={"view_id"})
    return structured


def _failed(error: dict[str, object]) -> types.CallToolResult:
    from mnemon_server.screening.screen import masked

    return _result(masked(error["message"]), {"error": masked(error)})


def _result(text: str, structured: dict[str, object]) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=text)],
        structured_content=structured,
        is_error="error" in structured,
    )
