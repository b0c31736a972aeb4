from mnemon_protocol import runtime
from mnemon_protocol.base import Params
from mnemon_server.host.dispatch import Call, handles
from mnemon_server.host.overflow import retire_copies, write_entry


def _stored_text(call: Call, params: runtime.ReplaceEntryParams) -> str:
    return call.tiers.runtime.stored_text(params.target)


@handles(runtime.ADD)
def add(call: Call, params: runtime.AddEntryParams) -> runtime.RuntimeResult:
    return write_entry(call, params)


@handles(runtime.REPLACE, stored_text=_stored_text)
def replace(call: Call, params: runtime.ReplaceEntryParams) -> runtime.RuntimeResult:
    retire_copies(call, params)
    return write_entry(call, params)


@handles(runtime.REMOVE)
def remove(call: Call, params: runtime.RemoveEntryParams) -> runtime.RuntimeResult:
    retire_copies(call, params)
    return call.tiers.runtime.remove(params, call.operation)


@handles(runtime.PIN)
def pin(call: Call, params: runtime.PinEntryParams) -> runtime.RuntimeResult:
    return call.tiers.runtime.pin(params, call.operation)


@handles(runtime.LIST)
def list_entries(call: Call, params: Params) -> runtime.RuntimeList:
    return call.tiers.runtime.list_entries()
