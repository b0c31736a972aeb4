"""Reads a project's transcripts into its sessions: newest first, and only what is new."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from mnemon_protocol.base import Model
from mnemon_server.sources.sessions import privacy, tables, writing
from mnemon_server.sources.sessions.store import SessionStore
from mnemon_server.sources.sessions.transcripts.conversation import (
    Conversation,
    ParserState,
    RawExchange,
)
from mnemon_server.sources.sessions.transcripts.locations import HOSTS, SAYS_NOTHING, Transcript
from mnemon_server.storage.workspace import Workspace

_BATCH_CHARACTERS = 300_000
"""The size of one commit, small enough that a hook never waits long for the database."""
_LINES_BETWEEN_CHECKS = 256
_NOT_UNDERSTOOD = (ValueError, KeyError, TypeError, AttributeError, OverflowError)
_LATEST_TIME = 1 << 35


class _Bookmark(Model):
    position: int = 0
    place: ParserState | None = None
    foreign_to: str | None = None
    """For another project's transcript, a digest of the folders that this one had at the time."""


@dataclass
class ReadCounts:
    exchanges: int = 0
    skipped_lines: int = 0


class TranscriptReader:
    def __init__(
        self,
        store: SessionStore,
        excluded: Collection[Path],
        owns: Callable[[Path], bool],
        earliest: int,
    ) -> None:
        """`owns` says whether a folder is this project's now. `earliest` is in seconds."""
        self._store, self._excluded, self._owns, self._earliest = store, excluded, owns, earliest
        checkout = store.environment.checkout
        opened = [checkout.workspace.top() or checkout.workspace.path] if checkout.workspace else []
        self.tops = [*dict.fromkeys([*checkout.tops(), *opened])]
        self._digest = tables.digest(*sorted(self.tops), "", *sorted(excluded))
        self.is_ours = cache(self._belongs)
        self._relative = lru_cache(maxsize=4_096)(self._path_in_project)
        self._parts: list[writing.ExchangePart] = []
        self._marks: dict[str, _Bookmark] = {}
        self.counts = ReadCounts()

    def unread(self, hosts: Collection[str]) -> list[tuple[Transcript, _Bookmark]]:
        """The transcripts with unread lines, newest first."""
        with self._store.database.reading() as db:
            saved = dict(db.execute("SELECT name, value FROM progress"))
        unread = []
        for host in HOSTS.keys() & hosts:
            for transcript in HOSTS[host](self.tops):
                mark = _Bookmark.model_validate_json(saved.get(_name_of(transcript), "{}"))
                if mark.foreign_to == self._digest:
                    continue
                is_partway = transcript.is_compressed and mark.position < transcript.size
                is_rewritten = mark.position > transcript.size
                if mark.foreign_to or is_partway or is_rewritten:
                    mark = _Bookmark()
                if mark.position < transcript.size:
                    unread.append((transcript, mark))
        return sorted(unread, key=lambda each: -each[0].modified)

    def read(self, hosts: Collection[str], on_progress: Callable[[int, int], None]) -> None:
        """`on_progress` takes the work done and the whole of it, and may raise to stop."""
        unread = self.unread(hosts)
        done, whole = 0, sum(each.size - mark.position for each, mark in unread)
        try:
            for transcript, mark in unread:
                with suppress(FileNotFoundError, PermissionError, IsADirectoryError):
                    for position in self._read(transcript, mark):
                        on_progress(min(done + position - mark.position, whole), whole)
                on_progress(done := done + transcript.size - mark.position, whole)
        finally:
            self._commit()

    def _read(self, transcript: Transcript, mark: _Bookmark) -> Iterator[int]:
        """Read one transcript, yielding the position now and then."""
        place = mark.place or ParserState(
            session_id=transcript.session_id, folder=transcript.folder
        )
        said, position = Conversation(place, int(transcript.modified)), mark.position
        for count, (line, position) in enumerate(transcript.lines_from(mark.position), 1):
            try:
                if isinstance(line, dict):
                    transcript.read_line(line, said)
                is_understood = isinstance(line, dict) or line is SAYS_NOTHING
            except _NOT_UNDERSTOOD:
                is_understood = False
            if said.is_subagent or (said.folder and not self.is_ours(said.folder)):
                self._marks[_name_of(transcript)] = _Bookmark(foreign_to=self._digest)
                return
            self.counts.skipped_lines += not is_understood
            if said.characters > _BATCH_CHARACTERS:
                self._save(transcript, position, *said.take(is_end=False))
                yield position
            elif count % _LINES_BETWEEN_CHECKS == 0:
                yield position
        if position > mark.position:
            self._save(transcript, position, *said.take(is_end=True))

    def _save(
        self,
        transcript: Transcript,
        position: int,
        exchanges: Sequence[RawExchange],
        place: ParserState,
    ) -> None:
        self._parts += [
            self._part(transcript.host, place, exchange)
            for exchange in (exchanges if place.folder else ())
            if not 0 <= exchange.at < self._earliest
            if not (self._excluded and self._is_excluded(Path(exchange.folder or "")))
        ]
        self._marks[_name_of(transcript)] = _Bookmark(position=position, place=place)
        if sum(len(p.prompt or "") + len(p.answer) + 200 for p in self._parts) > _BATCH_CHARACTERS:
            self._commit()

    def _commit(self) -> None:
        """Text and bookmarks commit together, so a kill neither loses nor repeats any."""
        parts, marks, self._parts, self._marks = self._parts, self._marks, [], {}
        if not marks:
            return
        with self._store.database.writing() as db:
            added = [writing.add(db, part) for part in parts]
            for name, mark in marks.items():
                tables.note_progress(db, name, mark.model_dump_json(exclude_none=True))
        self.counts.exchanges += sum(each.is_new for each in added if each)

    def _part(self, host: str, place: ParserState, exchange: RawExchange) -> writing.ExchangePart:
        files = [self._relative(path, exchange.folder) for path in dict.fromkeys(exchange.files)]
        return writing.ExchangePart(
            session_id=privacy.printable(place.session_id)[:200],
            host=host,
            at=exchange.at if 0 <= exchange.at < _LATEST_TIME else int(time.time()),
            prompt=exchange.prompt and privacy.kept_of_prompt(exchange.prompt),
            answer="\n\n".join(filter(None, map(privacy.kept_of_answer, exchange.answers))),
            files=[*filter(None, files)],
            branch=exchange.branch and privacy.storable(exchange.branch)[:200],
            mark=exchange.mark,
        )

    def _path_in_project(self, path: str, folder: str | None) -> str:
        return privacy.storable("".join(self._store.relative([path], Path(folder or ""))))

    def _belongs(self, named: str | Path) -> bool:
        """Whether the folder is this project's.

        Another may lie inside ours, or where ours used to be.
        """
        if "\0" in str(named) or not Path(named).is_absolute():
            return False
        folder = Path(os.path.realpath(named))
        top = Workspace.at(folder).top()
        holders = [each for each in self.tops if folder.is_relative_to(each)]
        is_nested = top is not None and not any(each.is_relative_to(top) for each in self.tops)
        if not holders or is_nested or self._is_excluded(folder):
            return False
        return not all(map(os.path.isdir, holders)) or self._owns(folder)

    def _is_excluded(self, folder: Path) -> bool:
        return any(folder.is_relative_to(each) for each in self._excluded)


def _name_of(transcript: Transcript) -> str:
    """A transcript's key: a digest, since another project's path would name that project."""
    return tables.digest(transcript.host, transcript.name)
