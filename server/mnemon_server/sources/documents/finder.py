"""Search: documents cut into passages, which `search` ranks as it ranks memories."""

import threading
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from mnemon_protocol.base import Problem
from mnemon_protocol.documents import (
    DocumentHit,
    DocumentHits,
    DocumentStatus,
    SearchDocumentsParams,
)
from mnemon_protocol.errors import DomainError
from mnemon_server.contracts.store import Environment
from mnemon_server.search.collection import Collection, Passage
from mnemon_server.sources.documents.excerpts import Excerpts
from mnemon_server.sources.documents.folder import DocumentFolder
from mnemon_server.sources.documents.reader import DocumentReader
from mnemon_server.sources.documents.revisions import Revision
from mnemon_server.storage.checkout import Checkout

_OTHER_WORKSPACE_WEIGHT = 0.75


class _Found(NamedTuple):
    score: float
    revision: Revision
    passage: int


class _Searchable:
    """The documents of one status, as the `PassageSupplier` of a collection.

    Archived ones have an index of their own, so that a growing archive slows no ordinary search.
    """

    def __init__(
        self,
        status: DocumentStatus,
        environment: Environment,
        folder: DocumentFolder,
        reader: DocumentReader,
    ) -> None:
        self._status, self._folder, self._reader = status, folder, reader
        self.revisions: dict[str, Revision] = {}
        self.problems: list[Problem] = []
        self.by_workspace: dict[str | None, set[str]] = {}
        self._versions: dict[str, Hashable] = {}
        self.collection = Collection(
            environment.root.index / f"documents-{status}",
            self,
            environment.embedding,
            read_only=not environment.writable,
        )

    def versions(self) -> Mapping[str, Hashable]:
        # Requests report a damaged index. Calling it empty here would throw away every vector.
        with suppress(DomainError):
            records = self._folder.index().by_status[self._status]
            revisions, self.problems = self._reader.many(records)
            if revisions != self.revisions:
                self._set_revisions(revisions)
        return self._versions

    def passages(self, name: str) -> Sequence[Passage]:
        """The title and description come first, as a passage of their own."""
        if (revision := self.revisions.get(name)) is None:
            return []
        record, body, outline = revision.record, revision.body, revision.outline
        return [Passage(f"{record.title}\n{record.description}".strip())] + [
            Passage(body[start:end], labels=(record.title, outline.heading_above(start)))
            for start, end in outline.passages
        ]

    def _set_revisions(self, revisions: dict[str, Revision]) -> None:
        by_workspace: dict[str | None, set[str]] = {}
        for name, revision in revisions.items():
            by_workspace.setdefault(revision.notes.workspace, set()).add(name)
        self.revisions, self.by_workspace = revisions, by_workspace
        self._versions = {name: revision.state for name, revision in revisions.items()}


class DocumentFinder:
    def __init__(
        self, environment: Environment, folder: DocumentFolder, reader: DocumentReader
    ) -> None:
        self._environment, self._folder, self._reader = environment, folder, reader
        self._lock = threading.Lock()
        self._collections: dict[DocumentStatus, _Searchable] = {}

    def search(self, params: SearchDocumentsParams) -> DocumentHits:
        index = self._folder.index()
        statuses: list[DocumentStatus] = ["active", "archived"]
        collections = [
            self._searchable(status)
            for status in (
                [params.status] if params.status else statuses[: 1 + params.include_archived]
            )
            if index.by_status[status]
        ]
        found = [each for searchable in collections for each in self._search(searchable, params)]
        found.sort(key=lambda each: (each.score, each.revision.record.updated_at), reverse=True)
        excerpts = Excerpts(params.query, params.excerpt_characters)
        return DocumentHits(
            results=[
                _hit(each, excerpts, self._environment.checkout) for each in found[: params.limit]
            ],
            problems=index.problems
            + [problem for searchable in collections for problem in searchable.problems],
        )

    def pending(self) -> int:
        """How many documents still need vectors.

        The index counts passages, so this may be too high, but it is 0 exactly when all is done.
        """
        passages = self._searchable("active").collection.index.pending
        return min(passages, len(self._folder.index().by_status["active"]))

    def refresh(self) -> None:
        self._searchable("active").collection.index.refresh()

    def erase(self) -> None:
        for status in ("active", "archived"):
            self._searchable(status).collection.index.erase()

    def close(self) -> None:
        for searchable in list(self._collections.values()):
            searchable.collection.index.close()

    def _searchable(self, status: DocumentStatus) -> _Searchable:
        with self._lock:
            if status not in self._collections:
                self._collections[status] = _Searchable(
                    status, self._environment, self._folder, self._reader
                )
            return self._collections[status]

    def _search(self, searchable: _Searchable, params: SearchDocumentsParams) -> list[_Found]:
        """Rank this workspace's documents apart from the others, which could crowd them out."""
        everyone = self._folder.index().records.keys()
        hidden = set() if params.ids is None else everyone - set(params.ids)
        found = self._rank(searchable, params, hidden)
        checkout = self._environment.checkout
        foreign = {
            name
            for workspace, names in searchable.by_workspace.items()
            if workspace and checkout.top and not checkout.is_ours(workspace)
            for name in names
        }
        others = [each for each in found if each.revision.record.id in foreign]
        if not others:
            return found
        if len(found) >= params.limit:
            found = self._rank(searchable, params, hidden | foreign)
        own = [each for each in found if each.revision.record.id not in foreign]
        return own + [each._replace(score=each.score * _OTHER_WORKSPACE_WEIGHT) for each in others]

    def _rank(
        self, searchable: _Searchable, params: SearchDocumentsParams, hidden: set[str]
    ) -> list[_Found]:
        if not params.query.strip():
            searchable.versions()
            return [
                _Found(1, each, 0)
                for name, each in searchable.revisions.items()
                if name not in hidden
            ]
        floor = self._environment.settings.recall_quality.low_score_threshold
        hits = searchable.collection.search(params.query, params.limit, hidden=hidden)
        revisions = searchable.revisions
        return [
            _Found(hit.score, revisions[hit.name], hit.number)
            for hit in hits
            if hit.score >= floor and hit.name in revisions
        ]


def _hit(found: _Found, excerpts: Excerpts, checkout: Checkout) -> DocumentHit:
    outline = found.revision.outline
    # A hit on the title shows the first passage. A writer may also have just shortened the body.
    passage = outline.passages[min(max(found.passage, 1), len(outline.passages)) - 1]
    excerpt = excerpts.of(found.revision.body, passage)
    return DocumentHit(
        **vars(found.revision.describe(checkout)),
        heading=outline.heading_above(excerpt.match_offset),
        excerpt=excerpt.text,
        offset=excerpt.offset,
        score=round(found.score, 4),
    )
