"""`/mnemon` lines. Each verb is one method of the table, and its result put into words."""

from collections.abc import Sequence

from mnemon_protocol import agent, memories, status
from mnemon_protocol.base import PERSONAL_PREFIX, Method, Model, P, R
from mnemon_protocol.commands import CommandResult
from mnemon_protocol.errors import InvalidParams
from mnemon_protocol.settings import Settings
from mnemon_protocol.validation import build
from mnemon_server.contracts.operations import Caller, Operations
from mnemon_server.host.participation import refuse_if_switched_off
from mnemon_server.view.cost import cut

_USAGE = (
    "Usage: /mnemon [status | recall QUERY | related ID | remember [--everywhere] TEXT | forget ID]"
)
_RESULTS = 10
_CHARACTERS = 600


class SlashCommands:
    def __init__(self, operations: Operations, settings: Settings, caller: Caller) -> None:
        self._operations, self._settings, self._caller = operations, settings, caller

    def run(self, line: str) -> CommandResult:
        verb, rest = _first_word(line)
        if verb == "/mnemon":
            verb, rest = _first_word(rest)
        match verb, len(rest.split()):
            case "" | "status", 0:
                return self._status()
            case "recall", words if words:
                limit = min(self._settings.default_recall_limit, _RESULTS)
                found = self._call(memories.RECALL, query=rest, limit=limit)
                return _said(found, *_listed(found.results), *(p.message for p in found.problems))
            case "related", 1:
                related = self._call(memories.RELATED, id=rest, limit=_RESULTS)
                return _said(related, *_listed(related.results))
            case "remember", words if words:
                option, text = _first_word(rest)
                fields = {"content": text, "everywhere": True} if option == "--everywhere" else {}
                run = self._call(agent.REMEMBER, **fields or {"content": rest})
                ids = (f"{each.action} {each.id}" for each in run.receipts)
                return _said(run, run.summary, *ids, run.note and f"The model says: {run.note}")
            case "forget", 1:
                gone = self._call(memories.FORGET, id=rest)
                return _said(gone, f"Forgot {gone.id} in {_place_of(gone)}.")
        raise InvalidParams(_USAGE)

    def _status(self) -> CommandResult:
        state = self._call(status.STATUS)
        active = [
            "personal " * (space.layer == "personal")
            + space.name
            + ("" if space.count is None else f" ({space.count:,})")
            for space in state.spaces
            if space.active
        ]
        return _said(
            state,
            f"mnemon-server {state.version}{'' if state.write_enabled else ', read-only'}",
            f"Project: {state.project.name}" if state.project else None,
            f"Root: {state.storage_root}",
            f"Active spaces: {', '.join(active) or 'none'}",
            f"Embedding: {state.embedding.state}",
            state.unsorted.message if state.unsorted else None,
            *(problem.message for problem in state.problems),
        )

    def _call(self, method: Method[P, R], **fields: object) -> R:
        refuse_if_switched_off(method, self._settings)
        return self._operations.call(method, build(method.params, **fields), self._caller)


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = *text.strip().split(maxsplit=1), "", ""
    return word.lower(), rest


def _place_of(record: memories.Memory | memories.ForgetResult) -> str:
    is_unmarked = record.layer == "personal" and not record.space_id.startswith(PERSONAL_PREFIX)
    return PERSONAL_PREFIX * is_unmarked + record.space_id


def _listed(found: Sequence[memories.Memory]) -> list[str]:
    lines = [f"{m.id} ({_place_of(m)}, {m.category}) {cut(m.content, _CHARACTERS)}" for m in found]
    return lines or ["Nothing found."]


def _said(result: Model, *lines: str | None) -> CommandResult:
    text = "\n".join(" ".join(line.split()) for line in lines if line)
    return CommandResult(text=text, result=result.model_dump(mode="json"))
