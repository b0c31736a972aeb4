"""A write in one root that may move records between its tiers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mnemon_server.contracts.operations import Operation
from mnemon_server.tiers.tiers import Tiers

if TYPE_CHECKING:
    from mnemon_server.tiers.maintenance import Maintenance
    from mnemon_server.workers.supervisor import Supervisor


@dataclass(frozen=True)
class Call:
    tiers: Tiers
    operation: Operation
    supervisor: Callable[[], "Supervisor"] | None = None
    """A function, so that only a write that needs a model's advice loads the workers.

    None while a lock is held, since no model may be asked then.
    """

    def maintenance(self) -> "Maintenance":
        from mnemon_server.tiers.maintenance import Maintenance

        return Maintenance(self.tiers, self.operation, self.supervisor and self.supervisor())
