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
from mnemon_server.sources.spaces import rules
from mnemon_server.sources.spaces.tools import TOOLS, SpacesGrant, item_of
from mnemon_server.storage.workspace import Workspace

_NOTHING = Params()
_MOST_CITING = 8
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
        """The latest rules that the user dictated, and notice of those that no longer hold.

        Only native spaces are asked: a service would be slow, and may hold other people's rules.
        """
        if not (cue.wants_handoff or cue.wants_rules):
            return ()
        found: list[memories.Memory] = []
        for space in access.call(spaces.LIST, _NOTHING).items if access.grant.active else ():
            if space.active and space.provider_id == NATIVE:
                params = memories.ListMemoriesParams(
                    space_id=space.id, tags=[memories.REQUESTED_TAG], limit=2 * rules.MOST_RULES
                )
                with suppress(DomainError):  # `status` names a damaged space
                    found += self._offered(access, params)
        return [*rules.withdrawn(access, cue.rules_given, found), *rules.latest(access, found)]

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
