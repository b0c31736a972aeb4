"""A write lands in the space that it would choose now, not in one just merged away or deleted."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import TypeVar

from mnemon_protocol.errors import Ambiguous, Damaged, NotFound, Unavailable
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.operations import Operation
from mnemon_server.sources.spaces.management.catalog import Catalog, CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory
from mnemon_server.sources.spaces.records.transaction import SpaceTransaction, changing

T = TypeVar("T")

Transactions = Callable[[Ledger], AbstractContextManager[SpaceTransaction]]


class _SpacesChanged(Exception):
    pass


def routed(directory: Directory, operation: Operation, write: Callable[[Transactions], T]) -> T:
    """Run `write`, and again if the spaces have changed by the time its transaction begins.

    `write` chooses a space, and opens its transaction through the function that it is given.
    """
    catalog = directory.catalog
    while True:
        rows = catalog.rows()
        try:
            return write(partial(_changing, catalog, rows, operation))
        except _SpacesChanged:
            continue
        except (Ambiguous, Damaged, NotFound, Unavailable):
            if directory.environment.root.pack_lock.path.exists():
                with directory.environment.root.pack_lock:
                    pass  # a switch has several steps, between which two spaces are active
            if catalog.rows() == rows:
                raise


@contextmanager
def _changing(
    catalog: Catalog, rows: list[CatalogRow], operation: Operation, ledger: Ledger
) -> Iterator[SpaceTransaction]:
    with changing(ledger, operation) as changes:
        if catalog.rows() != rows:
            raise _SpacesChanged
        yield changes
