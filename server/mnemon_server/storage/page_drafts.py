"""Text that was typed in the workbench and not saved: one private file for each form.

A project's drafts lie in the personal root, so that typing makes no root for the project.
"""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from mnemon_protocol.errors import Capacity
from mnemon_protocol.page import PageDraft, SavedDraft
from mnemon_protocol.projects import PERSONAL
from mnemon_server.storage.files import make_folder, remove, replace_atomically, stamp
from mnemon_server.storage.root import Root

MAX_DRAFTS = 200
MAX_BYTES = 5 * 1024 * 1024
"""Of one project's drafts together."""
_KEPT_SECONDS = 14 * 24 * 60 * 60


class PageDrafts:
    def __init__(self, root: Root, project_key: str | None) -> None:
        self._every_project = root.drafts
        self._folder = root.drafts / (project_key or PERSONAL)

    def read(self) -> list[SavedDraft]:
        """This project's drafts, oldest first. Expired ones of any project are removed."""
        for path in self._every_project.glob("*/*"):
            if (found := stamp(path)) and time.time() - found.modified_ns / 1e9 > _KEPT_SECONDS:
                remove(path)
        drafts = (saved for _, saved in _parsed(self._folder.glob("*.json")) if saved)
        return sorted(drafts, key=lambda saved: saved.at)

    def save(self, key: str, draft: PageDraft) -> None:
        saved = SavedDraft(key=key, draft=draft, at=int(time.time() * 1000))
        path, data = self._path_of(key), saved.model_dump_json().encode()
        others = [found.size for p in self._folder.glob("*") if p != path and (found := stamp(p))]
        if len(others) >= MAX_DRAFTS or sum(others) + len(data) > MAX_BYTES:
            raise Capacity("There is no room for this draft. Save it, or discard others.")
        make_folder(self._folder)
        replace_atomically(path, data)

    def discard(self, key: str) -> None:
        remove(self._path_of(key))

    def erase(self, texts_and_ids: Sequence[str]) -> None:
        """Remove the drafts that began from an erased record. An entry is known by its text."""
        erased = {text.strip() for text in texts_and_ids} - {""}

        def is_erased(draft: PageDraft) -> bool:
            held = [draft.original.id, *draft.initial.values()] if draft.original else []
            return not erased.isdisjoint(text.strip() for text in held)

        self._erase_where(is_erased)

    def erase_exchanges(self, session_ids: set[str], remains: Callable[[str], bool]) -> None:
        """Remove the drafts that began from an exchange which these sessions no longer hold."""

        def is_erased(draft: PageDraft) -> bool:
            id = draft.original.id if draft.original and draft.original.is_exchange else ""
            return id.rpartition("#")[0] in session_ids and not remains(id)

        self._erase_where(is_erased)

    def _erase_where(self, is_erased: Callable[[PageDraft], bool]) -> None:
        """In every project. A file that cannot be parsed goes too, since it may hold the text."""
        for path, saved in _parsed(self._every_project.glob("*/*")):
            if saved is None or is_erased(saved.draft):
                remove(path)

    def _path_of(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()}.json"


def _parsed(paths: Iterable[Path]) -> Iterator[tuple[Path, SavedDraft | None]]:
    for path in paths:
        with suppress(FileNotFoundError):  # another process has just discarded it
            try:
                yield path, SavedDraft.model_validate_json(path.read_bytes())
            except ValidationError:
                yield path, None
