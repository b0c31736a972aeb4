"""The one path of every request: permit, screen, run, and name whatever goes wrong."""

import os
import sqlite3
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from mnemon_protocol.base import Method, P, R, Written
from mnemon_protocol.errors import ReadOnly
from mnemon_protocol.table import family_of
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.auto_sync import AutoSync
from mnemon_server.host.layers import Layers
from mnemon_server.storage.failures import storage_refusal

if TYPE_CHECKING:
    from mnemon_server.host.erasure import Eraser

Family = TypeVar("Family")

_OPEN_WHEN_EXCLUDED = {
    "status",
    "projects",
    "settings",
    "embedding",
    "views",
    "turns",
    "page",
    "changes",
}


class _Handler(NamedTuple):
    run: Callable[[Any, Any, Operation], Any]
    stored_text: Callable[[Any, Any], str] | None


_handlers: dict[str, _Handler] = {}


def handles(
    method: Method[P, R], *, stored_text: Callable[[Any, P], str] | None = None
) -> Callable[[Callable[[Family, P, Operation], R]], Callable[[Family, P, Operation], R]]:
    """Marks a method of a family's class of handlers.

    `stored_text` gives the text that a request rewrites: a secret already there is not new.
    """

    def register(run: Callable[[Family, P, Operation], R]) -> Callable[[Family, P, Operation], R]:
        _handlers[method.name] = _Handler(run, stored_text)
        return run

    return register


class Dispatcher:
    def __init__(
        self, layers: Layers, handlers_of: Callable[[str], object], eraser: Callable[[], "Eraser"]
    ) -> None:
        """`handlers_of` builds a family's handlers, and is asked once for each."""
        self._layers, self._handlers_of, self._eraser = layers, handlers_of, eraser
        self._settings = layers.settings
        self._auto_sync = AutoSync(layers.locator.registry.central, layers.settings)
        self._families: dict[str, object] = {}

    def run(self, method: Method[P, R], params: P, operation: Operation) -> R:
        operation.control.check()
        name = family_of(method.name) or ""
        if name not in _OPEN_WHEN_EXCLUDED:
            self._layers.locator.location.refuse_if_excluded()
        if (family := self._families.get(name)) is None:
            family = self._families.setdefault(name, self._handlers_of(name))
        try:
            if self._settings.write_enabled:
                self._settle(operation, writing=method.writes)
            if method.writes:
                return self._write(family, method, params, operation)
            result: R = _handlers[method.name].run(family, params, operation)
            if method.name == "view.compile":
                self._auto_sync.after_turn_start(getattr(params, "session_id", ""))
        except (OSError, sqlite3.Error) as error:
            if (refusal := storage_refusal(error)) is None:
                raise
            raise refusal from error
        return result

    def _settle(self, operation: Operation, *, writing: bool) -> None:
        """Finish or roll back what a killed process left half done."""
        for layer, importing, archiving in self._layers.markers:
            if os.access(importing, os.F_OK):
                from mnemon_server.tiers.recovery import settle_import

                settle_import(layer.tiers, operation.control, writing=writing)
            if os.access(archiving, os.F_OK):
                from mnemon_server.tiers.cold_index import settle_cold_index

                settle_cold_index(layer.tiers)

    def _write(self, family: object, method: Method[P, R], params: P, operation: Operation) -> R:
        if not self._settings.write_enabled:
            raise ReadOnly(f"{method.name} is refused because writeEnabled is false.")
        base, (run, stored) = self._layers.base.tiers, _handlers[method.name]
        base.screen.refuse(
            params.model_dump(exclude=set(method.unscreened), exclude_defaults=True),
            stored_text=lambda: stored(family, params) if stored else "",
        )
        if not base.root.clock.last():  # an older server wrote the history, if there is one
            from mnemon_server.tiers.timeline import follow_history

            for layer in self._layers.all:
                follow_history(layer.tiers)
        if method.erases and method.erases(params):
            with self._eraser().erasing(operation):
                result: R = run(family, params, operation)
        else:
            # First, or this write could rely on a record that the erasure then removes.
            if os.access(base.root.erasure_marker, os.F_OK):
                self._eraser().finish(operation)
            result = run(family, params, operation)
        has_erased = operation.erased_texts or operation.has_erased_project
        has_changed = operation.journalled or has_erased or family_of(method.name) == "projects"
        if has_changed and family_of(method.name) != "sync":
            if has_erased and self._auto_sync.was_ever_set_up():
                from mnemon_server.host.syncing import erase_copies

                erase_copies(self._layers, operation)
            self._auto_sync.after_write()
        if operation.journalled and self._layers.locator.is_layered:
            self._layers.locator.registry.note_filled()
        operation.problems += base.screen.report(operation.moved_texts)
        if not isinstance(result, Written):
            return result
        undoable = operation.origin.id if operation.journalled else result.operation_id
        problems = [*(result.problems or ()), *operation.problems] or None
        return result.model_copy(update={"operation_id": undoable, "problems": problems})
