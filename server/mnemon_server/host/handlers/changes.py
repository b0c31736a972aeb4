from mnemon_protocol import changes
from mnemon_protocol.base import Empty, Params
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.watcher import Watcher


class ChangeHandlers:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    @handles(changes.SUBSCRIBE)
    def subscribe(self, params: Params, operation: Operation) -> Empty:
        self._watcher.start()
        return Empty()

    @handles(changes.UNSUBSCRIBE)
    def unsubscribe(self, params: Params, operation: Operation) -> Empty:
        self._watcher.close()
        return Empty()
