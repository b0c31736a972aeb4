"""An enhancement that selects Sources."""

from dataclasses import replace

from mnemon_protocol.base import Params, optional
from mnemon_protocol.composition import PartId
from mnemon_protocol.errors import InvalidSettings
from mnemon_server.contracts.source import ROLES
from mnemon_server.contracts.strategy import (
    MAX_SOURCES,
    Enhancement,
    Proposal,
    Propose,
    Request,
    StrategyContext,
)


class Scoped(Enhancement):
    """Chooses which Sources take part, in what order, and which of them may be written."""

    slot = "selection"

    class Config(Params):
        source_keys: list[PartId] | None = optional(
            "In order of priority; by default, all those of the built-in roles.",
            max_length=MAX_SOURCES,
        )
        writable_source_keys: list[PartId] | None = optional(
            "A subset of them; `[]` is read-only.", max_length=MAX_SOURCES
        )

    def __init__(self, context: StrategyContext) -> None:
        super().__init__(context)
        roles, keys = context.roles, context.config.source_keys
        if keys is None:
            keys = [id for role in ROLES for id in sorted(roles) if roles[id] == role]
        self._keys = list(dict.fromkeys(keys))
        self._writable = context.config.writable_source_keys
        context.require_sources([*self._keys, *(self._writable or ())])
        if outside := [id for id in self._writable or () if roles[id] and id not in self._keys]:
            raise InvalidSettings(
                f"writableSourceKeys names {outside[0]}, but sourceKeys does not."
            )

    def propose(self, request: Request, inner: Propose) -> Proposal:
        available = {candidate.id: candidate for candidate in request.candidates}
        candidates = tuple(
            c if self._writable is None or c.id in self._writable else replace(c, actions=())
            for c in (available[id] for id in self._keys if id in available)
        )
        return inner(replace(request, candidates=candidates, chosen=True))
