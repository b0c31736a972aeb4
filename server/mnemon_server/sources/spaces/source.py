"""Memory Spaces as a turn sees them: the spaces are pinned, and their memories are read live."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256

from mnemon_protocol import memories, spaces
from mnemon_protocol.base import Params, holds_on
from mnemon_protocol.errors import DomainError
from mnemon_protocol.spaces import NATIVE
from mnemon_protocol.turns import Activity
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Caller
from mnemon_server.contracts.source import DURABLE_EVIDENCE, Access, Cue, Facts, Projection, Source
from mnemon_server.sources.spaces.tools import TOOLS, SpacesGrant, item_of
from mnemon_server.storage.workspace import Workspace

_NOTHING = Params()
_MOST_CITING = 8
_MOST_RULES, _LONGEST_RULE, _ROOM_FOR_RULES = 16, 500, 2_000
"""The sizes are in characters. The room leaves most of a Wake's evidence to the first prompt."""
_OPTIONAL_CAPABILITIES = ("related", "link", "forget")


class SpacesSource(Source[SpacesGrant]):
    """Long-term memories, recalled through tools."""

    role = DURABLE_EVIDENCE
    tools = TOOLS

    def facts(self, caller: Caller) -> Facts[SpacesGrant]:
        listed = self.context.operations.call(spaces.LIST, _NOTHING, caller).items
        active = [space for space in listed if space.active]
        personal = tuple(space.id for space in listed if space.layer == "personal")
        grant = SpacesGrant(tuple(s.id for s in active), tuple(s.id for s in listed), personal)
        # With no space yet every tool stays, so that the first write does not change the tools.
        withheld = {
            id: "No active space's Provider can do that."
            for id in _OPTIONAL_CAPABILITIES
            if active and not any(id in space.capabilities for space in active)
        }
        return Facts(sha256(repr(grant).encode()).hexdigest()[:16], grant, withheld)

    def project(self, grant: SpacesGrant) -> Projection:
        return Projection(cover=f"Active memory spaces: {len(grant.active)} of {len(grant.known)}.")

    def evidence(self, access: Access[SpacesGrant], cue: Cue) -> Sequence[Item]:
        """At a session's start, the latest rules that the user dictated, whatever its topic.

        Only native spaces are asked: a service would be slow, and may hold other people's rules.
        """
        if not ((cue.wants_handoff or cue.has_new_rules) and access.grant.active):
            return ()
        rules: list[memories.Memory] = []
        for space in access.call(spaces.LIST, _NOTHING).items:
            if space.active and space.provider_id == NATIVE:
                params = memories.ListMemoriesParams(
                    space_id=space.id, tags=[memories.REQUESTED_TAG], limit=2 * _MOST_RULES
                )
                with suppress(DomainError):  # `status` names a damaged space
                    rules += self._offered(access, params)
        return [item_of(access, memory) for memory in _latest_that_fit(rules)]

    def citing(self, access: Access[SpacesGrant], path: str) -> Sequence[Item]:
        usable = self._offered(access, memories.ListMemoriesParams(source_path=path))
        usable.sort(key=lambda memory: -memory.importance)
        return [item_of(access, memory) for memory in usable[:_MOST_CITING]]

    def text_of(self, activity: Activity, caller: Caller) -> str | None:
        params = memories.MemoryParams(id=activity.id, space_id=activity.space_id)
        return self.context.operations.call(memories.GET, params, caller).content

    def _offered(
        self, access: Access[SpacesGrant], params: memories.ListMemoriesParams
    ) -> list[memories.Memory]:
        """The listed memories that are in an active space and hold on the open branch."""
        listed = access.call(memories.LIST, params).items
        folder = self.context.workspace
        branch = Workspace.at(folder).branch() if folder and listed else None
        return [
            memory
            for memory in listed
            if memory.space_id in access.grant.active and holds_on(branch, memory.branches)
        ]


def _latest_that_fit(rules: list[memories.Memory]) -> list[memories.Memory]:
    fitting, room = [], _ROOM_FOR_RULES
    for rule in sorted(rules, key=lambda each: each.created_at, reverse=True):
        if len(rule.content) <= min(room, _LONGEST_RULE):
            fitting.append(rule)
            room -= len(rule.content)
    return fitting[:_MOST_RULES]
