"""Compares one root with its folder on one remote: what to receive, and what to send."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Conflict, Damaged, SecretDetected
from mnemon_protocol.sync import CHANGES_SHOWN, SyncChange
from mnemon_server.merge.records import PortableRecord, RecordVersion, from_line, is_live, merge
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.sync.clone import Blob
from mnemon_server.sync.layout import LISTING, MAX_FILE_BYTES, BranchLayout
from mnemon_server.sync.remotes import Remote
from mnemon_server.sync.replica import Replica
from mnemon_server.sync.state import shard_of
from mnemon_server.sync.team_rules import USER_ENTRIES, is_personal, needs_approval
from mnemon_server.sync.values import TEXT_KINDS, checked, kind_of, text_of

_USUAL_DELETIONS, _USUAL_SHARE = 10, 1 / 3


def is_unusual_deletion(deleted: int, total: int) -> bool:
    return deleted >= _USUAL_DELETIONS and deleted > _USUAL_SHARE * total


@dataclass
class SyncReport:
    """What one exchange with one remote did."""

    counts: dict[str, int] = field(default_factory=lambda: {"received": 0, "sent": 0, "held": 0})
    changes: list[SyncChange] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    authors: set[str] = field(default_factory=set)

    def forget_sent(self) -> None:
        self.counts["sent"] = 0
        self.changes = [each for each in self.changes if each.direction != "sent"]


class RootSync:
    def __init__(
        self,
        replica: Replica,
        remote: Remote,
        folder: str,
        layout: BranchLayout,
        report: SyncReport,
    ) -> None:
        self.replica, self.folder = replica, folder
        self._state, self._layout, self._report = replica.state, layout, report
        self._is_team, self.name = remote.project is not None, f"{remote.id}/{folder}"
        self._project = replica.project and replica.project.name
        self.unfinished: set[str] = set()
        """The shards to read again at the next sync."""
        self.has_erasures = False
        """There are erasures that the remote lacks, so its history may still hold their text."""
        self.has_removals = False
        self._remote_hashes: dict[str, int] = {}
        # Hashes of texts. A text that only changes its id, as when duplicates merge, is not
        # deleted.
        self._leaving_texts: list[int] = []
        self._arriving_texts: set[int] = set()

    def stage(self, *, allow_deletions: bool) -> None:
        """Raises `Conflict` if what arrives would delete too much."""
        state = self._state
        if self._is_team and not self.replica.is_observed:
            raise Damaged("Part of this project cannot be read, so nothing was published.")
        with state.writing():
            state.unstage()
            for shard, ours in self._changed_shards(self._layout):
                lines = self._lines(shard, reporting=True)
                self._remote_hashes[shard] = hash(frozenset(lines))
                self._stage(ours, self._read(shard, ours, lines, reporting=True))
            deleted = sum(text not in self._arriving_texts for text in self._leaving_texts)
            may_stop = deleted >= _USUAL_DELETIONS and not allow_deletions  # counting is slow
            if may_stop and is_unusual_deletion(deleted, total := state.count_live()):
                raise Conflict(
                    f"The remote would delete {deleted} of the {total} records of "
                    f"{self._project or 'the personal layer'}, so nothing was exchanged for it. "
                    "`mnemon-server sync --dry-run` lists them, and `--allow-deletions` goes on."
                )

    def outgoing(self) -> Iterator[tuple[str, bytes]]:
        """Yields the files that change. Remote records that were not taken in stay in them."""
        for shard, ours in self._changed_shards(self._layout):
            if hash(frozenset(map(str.encode, ours.values()))) == self._remote_hashes.get(shard):
                continue  # as after a first sync, where reading each file again would be slow
            before, lines = self._lines(shard), {}
            theirs = self._read(shard, ours, before, reporting=False)
            for key, line in ours.items():
                if line.encode() in before:
                    lines[key] = line
                elif key not in theirs and self._can_send_unparsed(line):
                    lines[key] = line
                    self._report.counts["sent"] += 1
                if key in theirs or key not in lines:
                    there = theirs.get(key) or PortableRecord(key)
                    lines |= self._published(from_line(line), there)
            lines = {k: each.line() for k, each in theirs.items() if k not in lines} | lines
            data = "".join(f"{lines[key]}\n" for key in sorted(lines)).encode()
            if len(data) > MAX_FILE_BYTES:
                self.unfinished.add(shard)
                self._report_file(shard, "is not written, since it would be over 64 MiB")
            elif set(data.splitlines()) != before:
                yield self._layout.path(self.folder, shard), self._layout.encode(data)

    def mark_synced(self, layout: BranchLayout, tip: str | None) -> None:
        """Records the remote's state after the push."""
        blobs = self._blobs(layout)
        finished = set(self._state.changed_shards(self.name, blobs)) - self.unfinished
        with self._state.writing():
            self._state.mark_synced(self.name, {shard: blobs.get(shard) for shard in finished})
            mark = None if self.unfinished else [tip, self._state.count_changes()]
            self._state.set_meta(self.name, mark)

    def is_up_to_date(self, tip: str | None) -> bool:
        return bool(self._state.meta(self.name) == [tip, self._state.count_changes()])

    def _blobs(self, layout: BranchLayout) -> dict[str, str]:
        files = layout.folders.get(self.folder, {})
        return {name: blob.id for name, blob in files.items() if name != LISTING}

    def _changed_shards(self, layout: BranchLayout) -> Iterator[tuple[str, dict[str, str]]]:
        for shard in self._state.changed_shards(self.name, self._blobs(layout)):
            yield shard, self._state.lines_in(shard)

    def _lines(self, shard: str, *, reporting: bool = False) -> set[bytes]:
        blob: Blob | None = self._layout.folders.get(self.folder, {}).get(shard)
        try:
            return set(self._layout.read(blob).splitlines()) if blob else set()
        except ValueError as fault:
            if reporting:
                self._report_file(shard, f"was skipped, because {fault}")
            return {b""}  # differs from any content, so the file is written again

    def _read(
        self,
        shard: str,
        ours: Mapping[str, str],
        lines: set[bytes],
        *,
        reporting: bool,
    ) -> dict[str, PortableRecord]:
        """Parses and validates the remote's lines that differ from ours."""
        records: dict[str, PortableRecord] = {}
        faults = []
        for line in filter(bytes.strip, lines.difference(map(str.encode, ours.values()))):
            try:
                if shard_of((record := checked(line)).key) != shard:
                    raise ValueError("it belongs in another file")
                if self._is_team and record.key.startswith(USER_ENTRIES):
                    raise ValueError("a team cannot share a `user` entry")
            except ValueError as fault:
                faults.append(fault)
                continue
            if other := records.get(record.key):
                merged = merge(record, other)
                record = merged if merged.heads or merged.erased else record
            records[record.key] = record
        if faults and reporting:
            self._report_file(
                shard, f"has {len(faults)} line(s) that were skipped, one because {faults[0]}"
            )
        return records

    def _stage(self, ours: Mapping[str, str], theirs: Mapping[str, PortableRecord]) -> None:
        for key, record in theirs.items():
            own = from_line(ours[key]) if key in ours else PortableRecord(key)
            new_versions = [*record.versions_new_to(own).values()]
            if own.erased or not (new_versions or record.erased):
                continue
            if self._is_team and any(
                self._has_secret(key, each, "received") for each in new_versions
            ):
                continue
            if self._is_team:
                if needs_approval(own, record):
                    self._state.hold(record)
                    self._count("received", record, own, is_held=True)
                    continue
                self._state.release(key)
            self._state.stage(record)
            self._count("received", record, own)
            self._report.authors.update(each.by for each in new_versions)
            self.has_removals = self.has_removals or not record.is_live
            if kind_of(key) not in TEXT_KINDS:
                continue
            self._arriving_texts.update(
                _hash_of(each) for each in new_versions if is_live(each.value)
            )
            if own.is_live and own.head and self._is_deletion(record, new_versions):
                self._leaving_texts.append(_hash_of(own.head))

    def _is_deletion(self, record: PortableRecord, new_versions: list[RecordVersion]) -> bool:
        """On a personal remote, erasures, corrections and moves are deliberate and not counted."""
        if self._is_team:
            return not record.is_live
        return any(each.value.get("gone") in ("deleted", "forgotten") for each in new_versions)

    def _can_send_unparsed(self, line: str) -> bool:
        """Whether a new line can be sent without parsing it: for no team, report or tombstone."""
        is_listed = self._report.counts["sent"] < CHANGES_SHOWN
        return not (self._is_team or is_listed or '"gone":' in line or '"erased":' in line)

    def _published(self, record: PortableRecord, there: PortableRecord) -> dict[str, str]:
        key, new_versions = record.key, record.versions_new_to(there)
        if self._is_team and is_personal(record):
            return {}
        if self._is_team and any(
            self._has_secret(key, each, "sent") for each in new_versions.values()
        ):
            return {}
        if is_erasure := record.erased and not there.erased:
            self.has_erasures = True
        if new_versions or is_erasure:
            self._count("sent", record, there)
        merged = merge(record, there)
        return {key: (merged if merged.heads or merged.erased else record).line()}

    def _has_secret(self, key: str, version: RecordVersion, outcome: str) -> bool:
        try:
            self.replica.tiers.screen.refuse(version.value)
        except SecretDetected as found:
            message = (
                f"The {kind_of(key)} {key.rpartition('/')[2]} by {version.by} was not {outcome}: "
                f"it holds a secret ({found.facts['secret_kind']})."
            )
            self._report.problems.append(Problem(kind=found.kind, message=message))
            return True
        return False

    def _count(
        self, direction: str, new: PortableRecord, old: PortableRecord, *, is_held: bool = False
    ) -> None:
        versions = [*new.versions_new_to(old).values()]
        if not (old.heads or new.erased) and all("gone" in each.value for each in versions):
            return  # a tombstone for what that side never had
        counts, counted = self._report.counts, "held" if is_held else direction
        counts[counted] += 1
        if counts[counted] > CHANGES_SHOWN:
            return
        action = "added" if not old.is_live else "changed"
        action = "erased" if new.erased else action if new.is_live or not old.heads else "removed"
        texts = (text_of(each.value) for each in (*versions, *old.heads.values()))
        fields: dict[str, Any] = {
            "direction": direction,
            "kind": kind_of(new.key),
            "id": new.key.split("/", 2)[-1],
            "action": "held" if is_held else action,
            "summary": "" if new.erased else one_line(next(filter(None, texts), "")[:160]),
            "author": versions[0].by if versions else None,
        }
        self._report.changes.append(SyncChange(**fields, project=self._project))

    def _report_file(self, shard: str, what: str) -> None:
        message = f"The remote's file {self._layout.path(self.folder, shard)} {what}."
        self._report.problems.append(Problem(kind=Damaged.kind, message=message))


def _hash_of(version: RecordVersion) -> int:
    return hash((text_of(version.value), version.value.get("body")))
