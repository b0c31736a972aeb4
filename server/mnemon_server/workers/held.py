"""Writes that wait for approval: one private file each, seen by every process on the root.

The file holds the request that a tool would have sent, after its View checked it. So approval can
do nothing that the turn could not, and a document that changed meanwhile is still a conflict.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mnemon_protocol import documents, memories, runtime, spaces
from mnemon_protocol.agent import Approved, HeldWrite, HeldWrites
from mnemon_protocol.base import Method, P, Params, Problem, R
from mnemon_protocol.errors import Busy, Capacity, Conflict, Damaged, DomainError, NotFound
from mnemon_protocol.table import find_method
from mnemon_protocol.validation import parse
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Caller, Operations
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.runtime.edits import candidates
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.files import make_folder, replace_atomically, sync_folder
from mnemon_server.storage.root import Root, central_root
from mnemon_server.view.quoting import flattened, holds_any, mentions

MAX_HELD = 500

_ID = re.compile("held-[0-9a-f]{16}")
_QUOTING = ("content", "oldText")
"""These fields may quote only part of a stored text."""


class Held(Exception):
    """Raised to end a tool call whose write now waits for approval."""

    def __init__(self, id: str) -> None:
        self.id = id


class HeldWritesStore:
    """Implements `Operations`: reads go through, and a write is kept and raises `Held`."""

    def __init__(
        self, environment: Environment, operations: Operations, screen: Callable[[object], None]
    ) -> None:
        self._folder = environment.root.held
        # A project also lists the personal layer's held writes, which were made outside any project
        # or before projects existed.
        is_project = environment.settings.storage_scope == "projects"
        personal = Root(central_root(environment.settings)).held if is_project else self._folder
        self._folders = list(dict.fromkeys([self._folder, personal]))
        self._workspace = str(environment.workspace.path) if environment.workspace else None
        self._operations = operations
        self._screen = screen

    def call(self, method: Method[P, R], params: P, caller: Caller) -> R:
        if not method.writes:
            return self._operations.call(method, params, caller)
        fields = params.model_dump(mode="json", exclude_defaults=True)
        self._screen(fields)
        workspace = self._workspace if fields.get("sourcePaths") else None
        # The id is a hash of the request, so a person approves exactly what they were shown, and a
        # repeated request is held once.
        digest = sha256(ascii((method.name, fields, workspace)).encode()).hexdigest()
        held = HeldWrite(
            id=f"held-{digest[:16]}",
            at=timestamp(),
            method=method.name,
            params=fields,
            client=caller.client,
            session_id=caller.session_id,
            turn_id=caller.turn_id,
            run_id=caller.run_id,
            workspace=workspace,
        )
        if not (path := self._folder / f"{held.id}.json").exists():
            if self.count() >= MAX_HELD:
                raise Capacity(f"{MAX_HELD} writes wait for approval already.", limit=MAX_HELD)
            caller.control.begin_commit()
            make_folder(self._folder)
            replace_atomically(path, held.model_dump_json().encode())
        raise Held(held.id)

    def count(self) -> int:
        return len(self._paths())

    def listed(self, caller: Caller) -> HeldWrites:
        items, problems = [], []
        for path in self._paths():
            try:
                held = _read(path)
                items.append(held.model_copy(update={"affects": self._affected(held, caller)}))
            except NotFound:
                continue  # another process has just decided it
            except Damaged as error:
                problems.append(Problem.of(error, id=path.stem))
        return HeldWrites(items=sorted(items, key=lambda held: held.at), problems=problems)

    def approve(self, id: str, caller: Caller, as_personal: Callable[[Any], Any]) -> Approved:
        """Run the held write, then remove its file, so that a crash cannot lose it.

        `as_personal` redirects the request to the personal layer, if it was held there.
        """
        with self._claimed(id) as path:
            held = _read(path)
            if held.workspace not in (None, self._workspace):
                raise Conflict(f"It names files of {held.workspace}. Approve it from there.")
            method = find_method(held.method)
            origin = held.model_dump(
                include={"client", "session_id", "turn_id", "run_id"}, by_alias=False
            )
            author = Caller(**origin, control=caller.control, is_worker=True)
            params = parse(method.params, held.params)
            if path.parent != self._folder:
                params = as_personal(params)
            result = self._operations.call(method, params, author)
            self._remove(path)
        return Approved(
            result=result.model_dump(mode="json"),
            operation_id=result.operation_id,
            problems=result.problems,
        )

    def reject(self, id: str) -> None:
        with self._claimed(id) as path:
            self._remove(path)

    def erase(self, texts: Sequence[str]) -> None:
        for leftover in self._paths(".*.tmp"):
            leftover.unlink(missing_ok=True)
        texts = flattened(texts)
        for path in self._paths():
            with suppress(NotFound, Damaged):
                if any(_holds(*field, texts) for field in _read(path).params.items()):
                    self._remove(path)

    def _affected(self, held: HeldWrite, caller: Caller) -> list[str]:
        """The stored texts or titles that the write would change. Never saved, to avoid a copy."""
        fields: dict[str, Any] = held.params
        call = self._operations.call
        with suppress(DomainError):  # approval will name the cause
            if held.method.startswith("documents.") and "id" in fields:
                document = documents.GetDocumentParams(id=fields["id"], length=1)
                return [call(documents.GET, document, caller).title]
            if held.method.startswith("runtime.") and fields.keys() & {"id", "oldText"}:
                entries = call(runtime.LIST, Params(), caller).entries
                own = [entry for entry in entries if entry.target == fields["target"]]
                choice = {key: fields.get(key) for key in ("target", "id", "oldText")}
                return [e.content for e in candidates(own, parse(runtime.EntryParams, choice))]
            if held.method.startswith("spaces."):
                named = {fields.get("spaceId"), *fields.get("sourceSpaceIds", ())}
                return [s.name for s in call(spaces.LIST, Params(), caller).items if s.id in named]
            keys = [key for key in ("supersedes", "id", "sourceId", "targetId") if key in fields]
            wanted = [
                memories.MemoryParams(id=fields[key], space_id=fields.get("spaceId"))
                for key in keys
            ]
            return [call(memories.GET, each, caller).content for each in wanted]
        return []

    @contextmanager
    def _claimed(self, id: str) -> Iterator[Path]:
        """Lock the write's file, so that two people who approve at once do not both run it."""
        if not _ID.fullmatch(id) or not (path := next(iter(self._paths(f"{id}.json")), None)):
            raise _gone()
        lock = path.with_suffix(".lock")
        try:
            with FileLock(lock, timeout=0, mode=0o600):
                yield path
        except Timeout:
            raise Busy("Someone else is deciding on that write.") from None
        if not path.exists():
            lock.unlink(missing_ok=True)

    def _remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        sync_folder(path.parent)

    def _paths(self, pattern: str = "held-*.json") -> list[Path]:
        return [path for folder in self._folders for path in folder.glob(pattern)]


def _read(path: Path) -> HeldWrite:
    try:
        return HeldWrite.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise _gone() from None
    except ValueError:
        raise Damaged(f"{path} cannot be read. Reject {path.stem} to discard it.") from None


def _gone() -> NotFound:
    return NotFound("No such write waits for approval. See agent.held.")


def _holds(field: str, value: object, texts: Sequence[str]) -> bool:
    if isinstance(value, list):
        return any(_holds(field, each, texts) for each in value)
    if not isinstance(value, str) or not value.strip():
        return False
    return (
        holds_any(Item(id="", text=value), texts) if field in _QUOTING else mentions(value, texts)
    )
