"""One exchange with one remote: fetch, merge, push, and again if someone else pushed first."""

import json
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import (
    Damaged,
    DomainError,
    InvalidParams,
    NotPermitted,
    Rejected,
    StorageFailed,
)
from mnemon_protocol.memories import REQUESTED_TAG
from mnemon_protocol.sync import RemoteExchange, RunSyncParams, Transfer
from mnemon_server.contracts.operations import Operation
from mnemon_server.projects.registry import Project
from mnemon_server.projects.spans import Spans
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.failures import FAILURES, storage_refusal
from mnemon_server.sync.clone import PrivateClone, discard
from mnemon_server.sync.layout import MANIFEST, PERSONAL, TEAM, BranchLayout, read_key
from mnemon_server.sync.project_folders import ProjectFolders
from mnemon_server.sync.project_removal import ProjectRemoval
from mnemon_server.sync.remotes import Remote
from mnemon_server.sync.replica import Erasing, Replica
from mnemon_server.sync.root_sync import RootSync, SyncReport
from mnemon_server.sync.roots import SyncedRoots
from mnemon_server.sync.state import shard_of

_ATTEMPTS = 6
_PROBLEMS_KEPT = 20


class IncomingWriter:
    """Writes what arrives, in any root, as one operation."""

    def __init__(self, roots: SyncedRoots, operation: Operation, erasing: Erasing) -> None:
        self._spans, self.operation, self._erasing = Spans(roots.registry), operation, erasing
        self._rules_received = roots.registry.central.rules_received
        self._keys: set[str] = set()
        self._has_removed = False

    def restore(self, replica: Replica) -> None:
        """Puts back records that the root has lost, and erases again those that have reappeared."""
        if replica.state.has_lost():
            with replica.state.writing():
                replica.state.unstage()
                for record in replica.state.lost():
                    replica.state.stage(record)
            self.take(replica, set())

    def take(self, replica: Replica, authors: set[str], *, removes: bool = False) -> set[str]:
        operation = self.operation
        if not replica.state.has_staged():
            return set()
        operation.control.begin_commit()
        if authors and not operation.journalled:
            client = f"sync from {', '.join(sorted(authors))}"[:200]
            operation.caller = replace(operation.caller, client=client)
        if replica.project:
            # A removed record may have been moved, so a later erasure must search these roots too.
            self._keys.add(replica.project.key)
            self._has_removed = self._has_removed or removes
            self._spans.record(operation.origin.id, self._keys, is_move=self._has_removed)
        has_rules = replica.state.has_staged_text(f'"{REQUESTED_TAG}"')
        failed = replica.take(operation, self._erasing)
        if has_rules:  # open sessions get them with their next prompt
            self._rules_received.touch(0o600)
        return failed


class GitExchange:
    def __init__(
        self, roots: SyncedRoots, remote: Remote, incoming: IncomingWriter, allow_deletions: bool
    ) -> None:
        self._roots, self.remote, self._incoming = roots, remote, incoming
        self._allow_deletions = allow_deletions or roots.dry_run
        self._folder = roots.remotes.checkout_of(remote)
        self._checkout = PrivateClone(
            self._folder, remote.url, TEAM if remote.project else PERSONAL
        )
        self._erasure_marker = self._folder.with_suffix(".erasing")
        self.report = SyncReport()
        self.error: DomainError | None = None
        """Why the exchange failed, as a whole or for one root."""

    def run(self) -> None:
        self.error = None
        with self._catching_failure():
            try:
                with closing(self._checkout):
                    self._exchange()
                if self._erasure_marker.exists() and not self._roots.dry_run:
                    self._checkout.prune_remote()
                    discard(self._folder)
                    self._erasure_marker.unlink()
            finally:
                if self._erasure_marker.exists():
                    discard(self._folder)
        problems = [*{p.message: p for p in self.report.problems}.values()][:_PROBLEMS_KEPT]
        succeeded = not (self.error or self._roots.dry_run)
        self.remote = self.remote.model_copy(
            update={
                "failure": self.error and Problem.of(self.error),
                "problems": problems,
                "last_transfer": self._transfer() or self.remote.last_transfer,
                "last_success": timestamp() if succeeded else self.remote.last_success,
            }
        )

    def result(self) -> RemoteExchange:
        status = dict(self._roots.remotes.describe(self.remote))
        return RemoteExchange(**status, **self.report.counts, changes=self.report.changes)

    def _transfer(self) -> Transfer | None:
        received, sent = self.report.counts["received"], self.report.counts["sent"]
        is_done = (received or sent) and not (self.error or self._roots.dry_run)
        return Transfer(at=timestamp(), received=received, sent=sent) if is_done else None

    @contextmanager
    def _catching_failure(self) -> Iterator[None]:
        try:
            yield
        except InvalidParams as error:  # its key file has gone
            self.error = NotPermitted(str(error))
        except FAILURES as error:
            refusal = error if isinstance(error, DomainError) else storage_refusal(error)
            self.error = refusal or StorageFailed(f"A database could not be used ({error}).")

    def _exchange(self) -> None:
        key = self.remote.key_file and read_key(Path(self.remote.key_file))
        refusal, refused_on = None, None
        for attempt in range(_ATTEMPTS):
            self._incoming.operation.control.check()
            self._checkout.fetch()
            if refusal and self._checkout.tip == refused_on and attempt > 1:
                break
            if self._checkout.other_branches() & {PERSONAL, TEAM}:
                raise NotPermitted("One remote cannot hold both personal memory and a team's.")
            try:
                return self._attempt(key or None)
            except Rejected as error:
                refusal, refused_on = error, self._checkout.tip
                self.report.forget_sent()
                time.sleep(random.uniform(0, 0.1 * 2**attempt))
        assert refusal
        raise refusal

    def _attempt(self, key: object) -> None:
        checkout, layout = self._checkout, BranchLayout(self._checkout, key)
        projects = None if self.remote.project else self._project_folders(layout)
        root_syncs = []
        for folder, project in self._folders(projects).items():
            with self._catching_failure():
                root_sync = RootSync(
                    self._roots.replica(project), self.remote, folder, layout, self.report
                )
                if not self._roots.dry_run:
                    self._incoming.restore(root_sync.replica)
                if not root_sync.is_up_to_date(checkout.tip):
                    self._receive(root_sync)
                    root_syncs.append(root_sync)
        if not (
            root_syncs or checkout.tip != self.remote.tip or (projects and projects.has_changed())
        ):
            return
        foreign_files = layout.foreign_files()
        if foreign_files:
            example = ascii(foreign_files[0][:200])
            message = f"{len(foreign_files)} file(s) on the remote are not ours, such as {example}."
            self.report.problems.append(Problem(kind=Damaged.kind, message=message))
        commit = checkout.import_script(self._files(root_syncs, projects, layout))
        erased = projects.erased_files() if projects else []
        if has_erasures := bool(erased) or any(root_sync.has_erasures for root_sync in root_syncs):
            self._erasure_marker.touch(0o600)
        if self._roots.dry_run:
            return
        if commit:
            self._incoming.operation.control.begin_commit()
            # A foreign file might quote the erased text, so an erasure removes them all.
            removed = foreign_files + erased if has_erasures else ()
            checkout.push(commit, self._roots.identity, removed, replaces_history=has_erasures)
            layout = BranchLayout(checkout, key)
        for root_sync in root_syncs:
            root_sync.mark_synced(layout, checkout.tip)
        if projects:
            projects.save()
        # With no tip, the next sync reads the listings again, and finds the folders it skipped.
        tip = None if projects and projects.pending() else checkout.tip
        self.remote = self.remote.model_copy(update={"tip": tip})

    def _project_folders(self, layout: BranchLayout) -> ProjectFolders:
        removal = ProjectRemoval(
            self._roots,
            lambda replica: self._incoming.take(replica, set()),
            lambda: self._erasure_marker.touch(0o600),  # the checkout's history has the text
            allow_deletions=self._allow_deletions,
        )
        return ProjectFolders(self._roots, layout, self.report, removal, self._catching_failure)

    def _receive(self, root_sync: RootSync) -> None:
        self.report.authors.clear()
        root_sync.stage(allow_deletions=self._allow_deletions)
        if not self._roots.dry_run:
            failed = self._incoming.take(
                root_sync.replica, self.report.authors, removes=root_sync.has_removals
            )
            root_sync.unfinished.update(map(shard_of, failed))

    def _files(
        self, root_syncs: Sequence[RootSync], projects: ProjectFolders | None, layout: BranchLayout
    ) -> Iterator[tuple[str, bytes]]:
        for root_sync in root_syncs:
            yield from root_sync.outgoing()
        yield from projects.outgoing() if projects else ()
        if not layout.has_manifest():
            yield MANIFEST, f"{json.dumps(layout.manifest)}\n".encode()

    def _folders(self, projects: ProjectFolders | None) -> dict[str, Project | None]:
        """Each folder of the remote, with its project here."""
        known = self._roots.registry.read()
        if known.damage:
            raise Damaged(known.damage)
        if projects:
            folders = projects.match(remote_changed=self._checkout.tip != self.remote.tip)
            return {PERSONAL: None, **folders}
        project = known.by_key.get(self.remote.project or "")
        return {TEAM: project} if project and self._roots.is_synced(project) else {}


def exchange_all(
    roots: SyncedRoots, remotes: Sequence[Remote], incoming: IncomingWriter, params: RunSyncParams
) -> list[RemoteExchange]:
    """If one remote fails, the others are still synced."""
    exchanges = [GitExchange(roots, remote, incoming, params.allow_deletions) for remote in remotes]
    for exchange in exchanges:
        exchange.run()
    if not roots.dry_run and any(
        e.remote.project and e.report.counts["received"] for e in exchanges
    ):
        for personal in (each for each in exchanges if not (each.remote.project or each.error)):
            personal.run()  # passes the team's changes on to the user's other machines at once
    for exchange in () if roots.dry_run else exchanges:
        roots.remotes.save(exchange.remote)
    return [exchange.result() for exchange in exchanges]
