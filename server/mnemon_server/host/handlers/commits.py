from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from mnemon_protocol import commits
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.past import Past
from mnemon_server.sources.commits.git_log import MOST_COMMITS
from mnemon_server.sources.commits.store import CommitStore
from mnemon_server.storage.failures import FAILURES

if TYPE_CHECKING:
    from mnemon_server.sources.commits.finder import CommitFinder

_READ_FOR_A_PROMPT = 200
"""How many new commits a prompt waits for. The rest are read in the background."""


class CommitHandlers:
    def __init__(self, past: Past) -> None:
        self._past = past

    @handles(commits.SEARCH)
    def search(self, params: commits.SearchCommitsParams, op: Operation) -> commits.CommitHits:
        with self._current(MOST_COMMITS, op):
            return commits.CommitHits(results=self._finder.search(params.query, params.limit))

    @handles(commits.EVIDENCE)
    def evidence(self, params: commits.CommitEvidenceParams, op: Operation) -> commits.CommitHits:
        with self._current(_READ_FOR_A_PROMPT, op) as store:
            found = self._finder.relevant(params.prompt) if store.database.exists() else []
        return commits.CommitHits(results=found)

    @handles(commits.GET)
    def get(self, params: commits.GetCommitParams, op: Operation) -> commits.Commit:
        with self._current(MOST_COMMITS, op) as store:
            return store.get(params.id)

    @cached_property
    def _finder(self) -> "CommitFinder":
        from mnemon_server.sources.commits.finder import CommitFinder

        return CommitFinder(self._past.required_commits())

    @contextmanager
    def _current(self, most: int, operation: Operation) -> Iterator[CommitStore]:
        store, is_prompt = self._past.required_commits(), most == _READ_FOR_A_PROMPT
        with store.rebuilt_if_damaged():
            is_behind = store.has_moved() if is_prompt else store.is_behind()
            if is_behind and self._past.writes_unasked:
                with suppress(*(FAILURES if is_prompt else ())):  # what is indexed still serves
                    self._past.register()
                    store.follow(most, lambda *_: operation.control.check())
            yield store
