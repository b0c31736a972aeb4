"""The parts that belong to one client, and outlive a change of settings."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from mnemon_server.contracts.peer import Peer
from mnemon_server.host.settings import LiveSettings
from mnemon_server.storage.lazy import Owner, lazy

if TYPE_CHECKING:
    from mnemon_server.host.watcher import Watched, Watcher
    from mnemon_server.sources.sessions.erasures import ErasureFollower
    from mnemon_server.view.leases import Leased
    from mnemon_server.view.turns import Turns
    from mnemon_server.workers.review.scheduler import Reviews
    from mnemon_server.workers.supervisor import ClientWorkers, Supervisor


class ClientState(Owner):
    def __init__(
        self,
        name: str,
        peer: Peer,
        settings: LiveSettings,
        supervising: Callable[[], AbstractContextManager["Supervisor"]],
        watched: Callable[[], "Leased[Watched]"],
    ) -> None:
        """`supervising` and `watched` use the settings that are in force when they are called."""
        super().__init__()
        self.name, self.peer, self.settings = name, peer, settings
        self._supervising, self._watched = supervising, watched

    @lazy
    def turns(self) -> "Turns":
        from mnemon_server.view.turns import Turns

        return self.owned(Turns(self.peer))

    @lazy
    def erasures(self) -> "ErasureFollower":
        from mnemon_server.sources.sessions.erasures import ErasureFollower

        return ErasureFollower(self.turns.erase_items)

    @lazy
    def workers(self) -> "ClientWorkers":
        from mnemon_server.workers.supervisor import ClientWorkers

        return ClientWorkers(self.peer)

    @lazy
    def reviews(self) -> "Reviews":
        from mnemon_server.workers.review.scheduler import Reviews

        reviews = Reviews(self.name, self.peer, self._supervising)
        self.turns.on_begin = reviews.turn_began
        return self.owned(reviews)

    @lazy
    def watcher(self) -> "Watcher":
        from mnemon_server.host.watcher import Watcher

        return self.owned(Watcher(self.peer, self._watched))
