"""Storing a memory that was captured, so that nobody is there to name its space."""

from mnemon_protocol import memories, spaces
from mnemon_protocol.base import PERSONAL_PREFIX, Params
from mnemon_protocol.errors import Ambiguous
from mnemon_server.contracts.operations import Caller, Operations
from mnemon_server.storage.root import DEFAULT_SPACE


def remember_captured(
    operations: Operations, params: memories.RememberParams, caller: Caller
) -> memories.RememberResult:
    """Among several active spaces, it goes to the layer's `default`, or its first native space.

    A service is not chosen, since other people may read it.
    """
    try:
        return operations.call(memories.REMEMBER, params, caller)
    except Ambiguous:
        listed = operations.call(spaces.LIST, Params(), caller).items
        is_in_project = not params.everywhere and any(each.layer == "project" for each in listed)
        ids = [
            space.id
            for space in listed
            if space.active and space.provider_id == spaces.NATIVE
            if (space.layer == "project") == is_in_project
        ]
        if not ids:
            raise
    chosen = min(ids, key=lambda id: id.removeprefix(PERSONAL_PREFIX) != DEFAULT_SPACE)
    return operations.call(
        memories.REMEMBER, params.model_copy(update={"space_id": chosen}), caller
    )
