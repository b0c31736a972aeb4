from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mnemon_protocol import sync
from mnemon_protocol.base import Params, Written
from mnemon_protocol.errors import NotFound, Unsupported
from mnemon_server.contracts.operations import Control, Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.erasure import Eraser
from mnemon_server.host.layers import Layers
from mnemon_server.host.syncing import syncing
from mnemon_server.host.unsorted import unsorted_in
from mnemon_server.projects.registry import Project
from mnemon_server.sync.clone import discard
from mnemon_server.sync.conflicts import conflicts_in
from mnemon_server.sync.exchange import GitExchange, IncomingWriter, exchange_all
from mnemon_server.sync.held import HeldChange, held_changes, held_in
from mnemon_server.sync.remote_setup import planned
from mnemon_server.sync.remotes import Remote, Remotes
from mnemon_server.sync.replica import Replica
from mnemon_server.sync.roots import SyncedRoots


class SyncHandlers:
    def __init__(self, layers: Layers, eraser: Eraser) -> None:
        self._layers, self._eraser = layers, eraser
        self._remotes = Remotes(layers.locator.registry)

    @handles(sync.INIT)
    def init(self, params: sync.InitSyncParams, operation: Operation) -> sync.RemoteExchange:
        layers, key = self._layers, self._project().key if params.project else None
        if layers.base.tiers.root.path != layers.locator.registry.central.path:
            raise Unsupported("Sync needs the storageScope projects, global or custom.")
        workspace = layers.first.tiers.environment.workspace
        with syncing(layers, operation.control, dry_run=True) as roots:
            before = self._remote_of(key)
            remote = planned(roots, params, key, workspace.path if workspace else Path.cwd())
            layers.locator.register(project=params.project)
            exchange = GitExchange(roots, remote, self._incoming_writer(roots, operation), True)
            exchange.run()
            if exchange.error:
                if remote.key_file and remote.key_file != (before and before.key_file):
                    Path(remote.key_file).unlink()
                discard(self._remotes.checkout_of(remote))
                raise exchange.error
            if layers.locator.is_layered and not (key or unsorted_in(layers)):
                roots.projects.keep_unsorted()  # else arriving records would count as unsorted
            self._remotes.save(remote)
            if before and before.id != remote.id:
                discard(self._remotes.checkout_of(before))
            return exchange.result()

    @handles(sync.REMOVE)
    def remove(self, params: sync.RemoteParams, operation: Operation) -> sync.SyncStatus:
        with syncing(self._layers, operation.control):
            if not (remote := self._remote_of(self._project().key if params.project else None)):
                raise NotFound("There is no such remote. `mnemon-server sync status` lists them.")
            discard(self._remotes.checkout_of(remote))
            self._remotes.remove(remote)
        return self.status(params, operation)

    @handles(sync.RUN)
    def run(self, params: sync.RunSyncParams, operation: Operation) -> sync.Synced:
        if not self._remotes.read():
            raise NotFound("There is no remote. Name one with `mnemon-server sync init URL`.")
        with syncing(self._layers, operation.control, dry_run=params.dry_run) as roots:
            remotes = [r for r in self._remotes.read() if r.runs_by_itself or not params.background]
            done = exchange_all(roots, remotes, self._incoming_writer(roots, operation), params)
            operation.problems += {each.message: each for each in roots.problems}.values()
        return sync.Synced(remotes=done)

    @handles(sync.STATUS)
    def status(self, params: Params, operation: Operation) -> sync.SyncStatus:
        project = self._layers.project
        return sync.SyncStatus(
            remotes=[self._remotes.describe(remote) for remote in self._remotes.read()],
            held=held_in(project.tiers.root) if project else [],
        )

    @handles(sync.CONFLICTS)
    def conflicts(self, params: Params, operation: Operation) -> sync.SyncConflicts:
        found = self._layers.each(lambda tiers, _: conflicts_in(tiers), params)
        return sync.SyncConflicts(
            entries=[conflict for each in found for conflict in each.entries],
            documents=[conflict for each in found for conflict in each.documents],
        )

    @handles(sync.APPROVE)
    def approve(self, params: sync.HeldEntriesParams, operation: Operation) -> Written:
        with self._held(params, operation.control) as (roots, replica, changes):
            with replica.state.writing():
                replica.state.unstage()
                for record in (record for change in changes for record in change.records):
                    replica.state.stage(record)
            authors = {change.entry.author for change in changes}
            self._incoming_writer(roots, operation).take(replica, authors)
            operation.problems += roots.problems
        return Written()

    @handles(sync.REJECT)
    def reject(self, params: sync.HeldEntriesParams, operation: Operation) -> Written:
        with self._held(params, operation.control) as (_, replica, changes):
            for record in (record for change in changes for record in change.records):
                replica.state.reject(record.key)
        return Written()

    @contextmanager
    def _held(
        self, params: sync.HeldEntriesParams, control: Control
    ) -> Iterator[tuple[SyncedRoots, Replica, list[HeldChange]]]:
        with syncing(self._layers, control) as roots:
            if not held_in(self._layers.first.tiers.root):
                raise NotFound("No entry waits for approval in this project.")
            replica = roots.replica(self._project())
            held = {change.entry.id: change for change in held_changes(replica.state)}
            if unknown := next((id for id in params.ids if id not in held), None):
                raise NotFound(
                    f"No entry {unknown[:100]} waits. `sync status` lists those that do."
                )
            yield roots, replica, [held[id] for id in params.ids]

    def _incoming_writer(self, roots: SyncedRoots, operation: Operation) -> IncomingWriter:
        return IncomingWriter(roots, operation, partial(self._eraser.erasing_in, operation))

    def _remote_of(self, key: str | None) -> Remote | None:
        return next((remote for remote in self._remotes.read() if remote.project == key), None)

    def _project(self) -> Project:
        if not (self._layers.project and (project := self._layers.locator.project)):
            raise NotFound("This folder is in no project. Open a project's folder first.")
        return project
