from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from mnemon_protocol import runtime
from mnemon_protocol.base import Params
from mnemon_protocol.errors import Ambiguous, NotFound
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import LayerRoot, Layers
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.tiers.call import Call
from mnemon_server.tiers.overflow import retire_copies, write_entry

if TYPE_CHECKING:
    from mnemon_server.workers.supervisor import Supervisor


class RuntimeHandlers:
    def __init__(self, layers: Layers, supervisor: Callable[[], "Supervisor"]) -> None:
        self._layers, self._supervisor = layers, supervisor
        self._listed: tuple[list[runtime.RuntimeList], runtime.RuntimeList] | None = None

    @handles(runtime.ADD)
    def add(self, params: runtime.AddEntryParams, operation: Operation) -> runtime.RuntimeResult:
        layer = self._layers.destination(params, personal=params.target == "user")
        return layer.label(write_entry(self._call(layer, operation), layer.local(params)))

    def _stored_text(self, params: runtime.ReplaceEntryParams) -> str:
        return self._holders(params)[0].tiers.runtime.stored_text(params.target)

    @handles(runtime.REPLACE, stored_text=_stored_text)
    def replace(
        self, params: runtime.ReplaceEntryParams, operation: Operation
    ) -> runtime.RuntimeResult:
        call = self._call(layer := self._holders(params)[0], operation)
        retire_copies(call, params)
        return layer.label(write_entry(call, layer.local(params)))

    @handles(runtime.REMOVE)
    def remove(
        self, params: runtime.RemoveEntryParams, operation: Operation
    ) -> runtime.RuntimeResult:
        def remove_from(layer: LayerRoot) -> runtime.RuntimeResult:
            retire_copies(self._call(layer, operation), params)
            return layer.label(layer.tiers.runtime.remove(params, operation))

        *others, last = self._holders(params)
        for layer in others:  # an entry that is no longer in use can still be erased
            with suppress(NotFound):
                return remove_from(layer)
        return remove_from(last)

    @handles(runtime.PIN)
    def pin(self, params: runtime.PinEntryParams, operation: Operation) -> runtime.RuntimeResult:
        layer = self._holders(params)[0]
        return layer.label(layer.tiers.runtime.pin(params, operation))

    @handles(runtime.LIST)
    def list_entries(self, params: Params, operation: Operation) -> runtime.RuntimeList:
        """Every turn lists entries, so the same object is returned while nothing has changed."""
        lists = [layer.tiers.runtime.list_entries() for layer in self._layers.all]
        last = self._listed
        if not (last and all(old is new for old, new in zip(last[0], lists, strict=True))):
            self._listed = last = (
                lists,
                _joined(list(map(LayerRoot.label, self._layers.all, lists))),
            )
        return last[1]

    def _holders(self, params: runtime.EntryParams) -> list[LayerRoot]:
        """The layer that has the entry or, if none has it, every layer that exists."""
        layers = list(self._layers.chosen(params))
        if len(layers) == 1:
            return layers
        found = [(each, entry) for each in layers for entry in each.tiers.runtime.matching(params)]
        text = one_line(params.old_text or "")
        whole = [layer for layer, entry in found if params.id or entry.content == text]
        versioned = [layer for layer, entry in found if entry.version == params.version]
        if not whole and len({layer for layer, _ in found}) > 1:
            raise Ambiguous(
                "oldText is part of a project entry and of a personal one. Give more of the text.",
                matches=[entry.content for _, entry in found],
            )
        named = versioned or whole or [layer for layer, _ in found]
        return named[:1] or [layer for layer in layers if layer.exists()] or layers[-1:]

    def _call(self, layer: LayerRoot, operation: Operation) -> Call:
        return Call(layer.tiers, operation, self._supervisor)


def _joined(lists: list[runtime.RuntimeList]) -> runtime.RuntimeList:
    if len(lists) == 1:
        return lists[0]
    project, personal = lists
    return runtime.RuntimeList(
        entries=personal.entries + project.entries,
        revision=f"{personal.revision}+{project.revision}",
        usage={"user": personal.usage["user"], "memory": project.usage["memory"]},
        personal_usage=personal.usage["memory"],
        branch=project.branch,
        problems=project.problems + personal.problems,
    )
