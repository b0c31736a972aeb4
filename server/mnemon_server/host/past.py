"""A project's sessions and commits, and reading into them what is new on disk."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from mnemon_protocol.errors import Unavailable
from mnemon_protocol.settings import TranscriptHost
from mnemon_server.contracts.operations import Caller, Operations
from mnemon_server.host.layers import Layers
from mnemon_server.search.fulltext.tables import FEW_WAITING, MOST_VECTORS, waiting
from mnemon_server.sources.sessions.store import SessionStore
from mnemon_server.sources.sessions.tables import note_progress, progress_of
from mnemon_server.storage.files import make_folder
from mnemon_server.storage.lazy import Owner, lazy
from mnemon_server.storage.workspace import Workspace

if TYPE_CHECKING:
    from mnemon_server.sources.commits.store import CommitStore

Report = Callable[[int, int, str], None]
"""Takes the work done, the whole of it and the step. It may wait, or raise to stop the work."""

_LEARNED, _SCANNED, _BEGUN = "learned", "scanned", "begun"
_LOCK_SECONDS = 0.2


@dataclass
class LearnCounts:
    commits: int = 0
    exchanges: int = 0
    notes: int = 0
    skipped_lines: int = 0
    embedded: int = 0


class Past(Owner):
    def __init__(self, layers: Layers, operations: Operations) -> None:
        super().__init__()
        self._layers, self._operations = layers, operations
        self.environment = layers.first.tiers.environment
        self.sessions = self.owned(SessionStore(self.environment))

    @property
    def commits(self) -> "CommitStore | None":
        """The commit store, or None outside a repository."""
        workspace = self.environment.workspace
        return self._commits if workspace and workspace.project_checkout() else None

    @lazy
    def _commits(self) -> "CommitStore":
        from mnemon_server.sources.commits.store import CommitStore

        top = self.environment.workspace and self.environment.workspace.project_checkout()
        assert top
        return self.owned(CommitStore(self.environment, Workspace.at(top)))

    @property
    def writes_unasked(self) -> bool:
        """Whether background work may write.

        It never creates `.mnemon` in a repository that someone only opened.
        """
        environment = self.environment
        is_inside = environment.settings.storage_scope == "workspace"
        is_allowed = environment.writable and not self._layers.locator.location.excluded
        return is_allowed and (not is_inside or environment.root.path.is_dir())

    def register(self) -> None:
        """Register the project. Call before a write."""
        self._layers.locator.register(project=self._layers.project is not None, is_asked=False)

    def hosts(self) -> list[str]:
        """The hosts whose transcripts the user has agreed to have read."""
        if not (self.sessions.captures and self.environment.workspace):
            return []
        return [*(get_args(TranscriptHost) if self._has(_LEARNED) else self.sessions.rules.hosts)]

    def allow_every_host(self) -> None:
        if self.sessions.captures and self.environment.workspace:
            self._note(_LEARNED)

    def is_behind(self, *, rescan: bool) -> bool:
        """Whether more is left than the next search would do by itself. It reads no transcript."""
        if (rescan or not self._has(_SCANNED)) and self.hosts():
            return True
        if rescan and self.environment.settings.task_agent_model.endpoint:
            return self.sessions.has_sessions()  # which idle review may want
        commits = self._followed_commits()
        if self.sessions.expired() or (commits and commits.is_behind()):
            return True
        return any(self._waiting(store, FEW_WAITING + 1) > FEW_WAITING for store in self._stores())

    def read_commits(self, counts: LearnCounts, report: Report) -> None:
        if (commits := self._followed_commits()) and commits.is_behind():
            self.register()
            with commits.rebuilt_if_damaged():
                counts.commits += commits.follow(on_progress=_step(report, "Reading commits"))

    def read_transcripts(self, counts: LearnCounts, report: Report, caller: Caller) -> None:
        from mnemon_server.host.claude_notes import import_notes
        from mnemon_server.sources.sessions.transcripts.reading import TranscriptReader

        if not (hosts := self.hosts()):
            return
        self.register()
        locator = self._layers.locator
        excluded = [Path(each.path) for each in locator.registry.read().excluded]
        checkout = self.environment.checkout
        # A subfolder is excluded in every checkout.
        subfolders = {*map(checkout.path_within, excluded)} - {"."}
        excluded += [top / each for each in subfolders if each for top in checkout.tops()]
        reader = TranscriptReader(self.sessions, excluded, locator.owns, self._earliest())
        reader.read(hosts, _step(report, "Reading sessions"))
        counts.exchanges += reader.counts.exchanges
        counts.skipped_lines += reader.counts.skipped_lines
        has_spaces = self.environment.settings.memory_topology.allows("memory-spaces", "write")
        if "claude-code" in hosts and has_spaces:
            tops = [*filter(reader.is_ours, reader.tops)]
            counts.notes += import_notes(self.sessions, tops, self._operations, caller)
        self._note(_SCANNED)

    def embed(self, counts: LearnCounts, report: Report, *, batch: int, threads: int) -> None:
        """Embed what is waiting, sessions first and newest first.

        Processes take turns, so that none repeats another's work.
        """
        from filelock import FileLock, Timeout

        stores = [store for store in self._stores() if self._waiting(store, 1)]
        if not (stores and self.environment.embedding.encoder()):
            return
        whole = sum(self._waiting(store, MOST_VECTORS) for store in stores)
        make_folder(self.environment.root.index)
        lock = FileLock(self.environment.root.index / "past.lock", mode=0o600)
        for store in stores:
            while self._waiting(store, 1):
                report(min(counts.embedded, whole), whole, "Embedding")
                with suppress(Timeout), lock.acquire(_LOCK_SECONDS):
                    counts.embedded += store.index.embed_next(batch, threads)
                    if self.environment.embedding.state != "ready":
                        return
                time.sleep(0.001)
        report(whole, whole, "Embedding")

    def pending_vectors(self) -> int:
        """How many vectors this process would still go on to make."""
        stores = self._stores() if self.writes_unasked else []
        return sum(self._waiting(store, MOST_VECTORS) for store in stores)

    def required_commits(self) -> "CommitStore":
        if (commits := self.commits) is None:
            raise Unavailable("This folder is in no git repository. Open a project's folder first.")
        return commits

    def _earliest(self) -> int:
        """The time before which transcripts belong to an earlier project at this path, or 0.

        A transcript names only a path, so only its time tells the two projects apart.
        """
        if not self._layers.locator.has_predecessor:
            return 0
        self._note(_BEGUN)
        with self.sessions.database.reading() as db:
            return int(progress_of(db, _BEGUN) or 0)

    def _followed_commits(self) -> "CommitStore | None":
        settings = self.environment.settings
        entry = settings.memory_view.entries.get("commits")
        is_on = settings.memory_topology.participant("commits", "recall") != "off"
        return self.commits if is_on and (entry is None or entry.enabled) else None

    def _stores(self) -> "list[SessionStore | CommitStore]":
        stores = self.sessions, self._followed_commits()
        return [store for store in stores if store and store.database.exists()]

    def _waiting(self, store: "SessionStore | CommitStore", most: int) -> int:
        embedding = self.environment.embedding
        if embedding.state in ("off", "unavailable"):
            return 0
        with store.database.reading() as db:
            return len(waiting(db, embedding.identity, most))

    def _has(self, name: str) -> bool:
        if not self.sessions.database.exists():
            return False
        with self.sessions.database.reading() as db:
            return progress_of(db, name) is not None

    def _note(self, name: str) -> None:
        if not self._has(name):
            self.register()
            with self.sessions.database.writing() as db:
                note_progress(db, name, int(time.time()))


def _step(report: Report, name: str) -> Callable[[int, int], None]:
    return lambda done, whole: report(done, whole, name)
