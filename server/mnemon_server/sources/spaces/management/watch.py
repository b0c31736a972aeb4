"""Which spaces and memories any process has changed."""

from collections.abc import Callable

from mnemon_protocol.memories import MemoryFilter
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.sources.spaces.management.directory import Directory, reported

_MOST_NAMED = 1_000


class SpacesWatch:
    """Each call gives the ids that changed since the call before, as `Store.watch` does."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._rows = directory.rows()
        self._watches: dict[Ledger, Callable[[], list[str] | None]] = {}
        for space, ledger in directory.each_able(Ledger):
            with reported([], space.id):
                self._watches[ledger] = ledger.watch()

    def __call__(self) -> list[str] | None:
        before, self._rows = self._rows, self._directory.rows()
        ids = [key for key in before | self._rows if before.get(key) != self._rows.get(key)]
        changed = bool(ids)
        known, self._watches = self._watches, {}
        for space, ledger in self._directory.each_able(Ledger, list(self._rows.values())):
            with reported([], space.id):  # once it can be read again, it counts as new
                watch = known.get(ledger) or ledger.watch()
                if ledger in known:
                    found = watch()
                else:
                    page = ledger.browse(MemoryFilter(), "unretired", None, _MOST_NAMED)
                    found = [record.id for record in page.records] or None
                self._watches[ledger] = watch
                changed = changed or found is not None
                ids += found or ()
        return list(dict.fromkeys(ids)) if changed else None
