"""Erasing a record also removes the copies of its text that other parts and other roots keep.

The record goes first, so after a kill or on a full disk no retry could find the rest. A marker
therefore holds the texts until the last copy is gone, and the next write finishes from it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial

from filelock import FileLock, Timeout
from pydantic import Field, ValidationError

from mnemon_protocol.base import Model, Problem
from mnemon_protocol.errors import Busy
from mnemon_server.contracts.operations import Caller, Operation
from mnemon_server.host.layers import Layers
from mnemon_server.projects.spans import ProjectKey, Spans
from mnemon_server.sources.sessions.store import sessions_holding
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.files import make_folder, replace_atomically
from mnemon_server.storage.locks import PATIENCE_SECONDS
from mnemon_server.storage.root import Root
from mnemon_server.tiers import erasure
from mnemon_server.tiers.tiers import Tiers


class _Marker(Model):
    texts: list[str]
    ids: set[str]
    hashes: set[str] = Field(default_factory=set)
    project: ProjectKey | None = None
    """The project that asked for the erasure, since a process in any project may finish it."""
    is_confined: bool = False
    """Whether it reaches only that project's root or, with no project, only the personal one."""


class Eraser:
    def __init__(self, layers: Layers, forget: Callable[[Sequence[str]], None]) -> None:
        """`forget` takes texts and ids out of the turns, workers, held writes and drafts."""
        self._layers, self._forget = layers, forget
        self._root = layers.base.tiers.root
        self._project = layers.locator.location.project_key

    @contextmanager
    def erasing(self, operation: Operation) -> Iterator[None]:
        """Wrap a request that may erase, and then remove the copies of what it erased."""
        with self._as_only_eraser(PATIENCE_SECONDS):
            self._finish(operation)
            operation.on_erasing = partial(self._mark, operation, project=self._project)
            yield
            if operation.erased_texts:
                self._forget([*operation.erased_texts, *operation.erased_ids])
                for tiers in self._reached(self._project):
                    self._erase_copies(tiers, operation, self._project)
                self._remove_marker()
                operation.problems += self._sessions_holding(operation.erased_texts)

    @contextmanager
    def erasing_in(self, operation: Operation, tiers: Tiers) -> Iterator[None]:
        """Wrap the erasures that a sync brings.

        They reach only this root: a teammate has no say in the others, which get tombstones of
        their own.
        """
        key = None if tiers.root.path == self._root.path else tiers.root.path.name
        with self._as_only_eraser(PATIENCE_SECONDS):
            self._finish(operation)
            operation.erased_texts, operation.erased_ids = [], set()
            operation.erased_hashes = set()
            operation.on_erasing = partial(self._mark, operation, project=key, is_confined=True)
            yield
            if operation.erased_texts:
                self._forget([*operation.erased_texts, *operation.erased_ids])
                erasure.erase_copies(tiers, operation)
                self._remove_marker()
                operation.problems += self._sessions_holding(operation.erased_texts)

    @contextmanager
    def held_off(self, operation: Operation) -> Iterator[None]:
        """Keep erasures out while records are copied between roots, where they would be missed."""
        with self._as_only_eraser(PATIENCE_SECONDS):
            self._finish(operation)
            yield

    def finish(self, operation: Operation) -> None:
        """Finish an interrupted erasure. If this fails too, the marker stays for the next write."""
        with suppress(*FAILURES), self._as_only_eraser(0):
            self._finish(operation)

    def _finish(self, operation: Operation) -> None:
        if not self._root.erasure_marker.exists():
            return
        left, project = Operation("forget", Caller("recovery"), self._root.clock), None
        only = None
        with suppress(ValidationError):  # the traces can be removed without it
            marker = _Marker.model_validate_json(self._root.erasure_marker.read_bytes())
            left.erased_texts, left.erased_ids, project = marker.texts, marker.ids, marker.project
            left.erased_hashes = marker.hashes
            if marker.is_confined:
                only = self._layers.locator.registry.roots / project if project else self._root.path
        self._forget([*left.erased_texts, *left.erased_ids])
        for tiers in self._reached(project):
            if only in (None, tiers.root.path):
                self._erase_copies(tiers, left, project)
                erasure.erase_traces(tiers, left)
        operation.problems += left.problems
        self._remove_marker()

    def _erase_copies(self, tiers: Tiers, operation: Operation, project: str | None) -> None:
        """Erase the copies in one root.

        In other projects only retired copies go, since a Pack can give records of two projects one
        id.
        """
        key = tiers.root.path.name
        if tiers.root.path == self._root.path or key == project:
            erasure.erase_copies(tiers, operation)
            return
        listed = self._layers.locator.registry.read().by_key.get(key)
        name, first = listed.name if listed else key, len(operation.problems)
        operation.spares_current = True
        try:
            erasure.erase_copies(tiers, operation)
        finally:
            operation.spares_current = False
        operation.problems[first:] = [
            each.model_copy(
                update={"project": name, "message": f"In the project {name}: {each.message}"}
            )
            for each in operation.problems[first:]
        ]

    def _sessions_holding(self, texts: Sequence[str]) -> Iterator[Problem]:
        """A problem for each session that still holds an erased text.

        A session holds much else, so a person decides whether to erase it. Every project is
        searched, since a personal memory may have been dictated in any.
        """
        registry = self._layers.locator.registry
        places = {self._root.path: "", self._layers.first.tiers.root.path: ""}
        for project in registry.read().projects if self._layers.locator.is_layered else ():
            places.setdefault(registry.path_of(project), f" in the project {project.name}")
        for path, place in places.items():
            with suppress(*FAILURES):
                for id in sessions_holding(Root(path), texts):
                    message = (
                        f"The session {id}{place} still holds this text. "
                        "`mnemon-server sessions erase` with that id erases it."
                    )
                    yield Problem(kind="stillInSession", message=message, id=id)

    def _reached(self, project: str | None) -> Iterator[Tiers]:
        """The eraser's layers, and the roots in which a move may have left a retired copy."""
        layers, registry = self._layers, self._layers.locator.registry
        yield layers.base.tiers
        for key in sorted({*filter(None, [project]), *Spans(registry).moved_among()}):
            if not (path := registry.roots / key).is_dir() or path == self._root.path:
                continue
            if key == self._project:
                yield layers.first.tiers
            else:
                with closing(layers.tiers_at(Root(path))) as tiers:
                    yield tiers

    @contextmanager
    def _as_only_eraser(self, patience: float) -> Iterator[None]:
        make_folder(folder := self._root.state / "locks")
        try:
            held = FileLock(folder / "eraser", mode=0o600).acquire(patience)
        except Timeout:
            message = "Another erasure is still running. Nothing was changed; try again."
            raise Busy(message) from None
        with held:
            yield

    def _mark(self, operation: Operation, project: str | None, is_confined: bool = False) -> None:
        texts, ids = operation.erased_texts, operation.erased_ids
        marker = _Marker(
            texts=texts,
            ids=ids,
            hashes=operation.erased_hashes,
            project=project,
            is_confined=is_confined,
        )
        replace_atomically(self._root.erasure_marker, marker.model_dump_json().encode())

    def _remove_marker(self) -> None:
        # A kill may have left a temporary file of the marker too.
        for path in self._root.state.glob(f"*{self._root.erasure_marker.name}*"):
            path.unlink()
