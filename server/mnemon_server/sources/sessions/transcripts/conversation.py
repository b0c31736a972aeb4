"""Gathers what a host's lines say into exchanges."""

from dataclasses import dataclass, field

from mnemon_protocol.base import Model
from mnemon_server.sources.sessions.privacy import printable
from mnemon_server.sources.sessions.tables import digest
from mnemon_server.storage.clock import seconds_of
from mnemon_server.view.host_text import typed_by_user

_SHORTEST_UNIQUE_ID = 20


class NotUnderstood(ValueError):
    """Raised for a line of a kind that should say something, in a shape that is not known."""


class ParserState(Model):
    """What reading must remember to go on in the middle of a transcript."""

    session_id: str
    folder: str | None = None
    """Where the session began."""
    branch: str | None = None
    mark: str | None = None
    """The mark of the exchange that is under way."""
    prompts: int = 0


@dataclass
class RawExchange:
    mark: str
    at: int
    prompt: str | None
    """None if an earlier reading had the prompt."""
    branch: str | None
    folder: str | None
    answers: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)


class Conversation:
    def __init__(self, state: ParserState, at: int) -> None:
        """`at` dates the lines that have no time."""
        self.session_id, self.folder, self.branch = state.session_id, state.folder, state.branch
        self.is_subagent = False
        self._mark, self._prompts, self._at = state.mark, state.prompts, at
        self._exchanges: list[RawExchange] = []
        self._draft, self._may_be_last = "", False
        self.characters = 0
        """How many characters have been gathered since the last `take`."""

    def prompt(self, text: str, time: object, id: object = None, folder: object = None) -> None:
        if not typed_by_user(text):  # what the agent says next still answers the last real one
            return
        self._settle_draft()
        if isinstance(time, str | int):
            self._at = seconds_of(time) if isinstance(time, str) else time
        self._prompts += 1
        # A host's own id also tells an exchange that a resumed or forked session has copied.
        is_unique = isinstance(id, str) and len(id) >= _SHORTEST_UNIQUE_ID
        self._mark = digest(id if is_unique else (self.session_id, self._prompts), time, text)
        here = folder if isinstance(folder, str) else self.folder
        self._exchanges.append(RawExchange(self._mark, self._at, text, self.branch, here))
        self.characters += len(text)

    def answer(self, text: str) -> None:
        self._draft = ""
        if text.strip() and (exchange := self._open()) and text not in exchange.answers:
            exchange.answers.append(text)
            self.characters += len(text)

    def draft(self, text: str, *, may_be_last: bool = True) -> None:
        """Text that is the answer unless more follows. An empty one withdraws it.

        Without `may_be_last`, only the next prompt shows that the agent had finished.
        """
        self._draft, self._may_be_last = text, may_be_last

    def edited(self, path: object) -> None:
        if isinstance(path, str) and (exchange := self._open()):
            exchange.files.append(path)

    def take(self, *, is_end: bool) -> tuple[list[RawExchange], ParserState]:
        if is_end and self._may_be_last:
            self._settle_draft()
        taken, self._exchanges, self.characters = self._exchanges, [], 0
        return taken, ParserState(
            session_id=self.session_id,
            folder=self.folder,
            branch=self.branch,
            mark=self._mark,
            prompts=self._prompts,
        )

    def _settle_draft(self) -> None:
        self.answer(self._draft)

    def _open(self) -> RawExchange | None:
        if self._mark and not self._exchanges:
            self._exchanges.append(RawExchange(self._mark, self._at, None, None, self.folder))
        return self._exchanges[-1] if self._exchanges else None


def text_in(content: object) -> str:
    """The text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise NotUnderstood
    return "\n\n".join(
        block["text"]
        for block in content
        if str(block.get("type", "text")).lower() in ("text", "input_text", "output_text")
        and "text" in block
        and not (block.get("thought") or block.get("synthetic") or block.get("ignored"))
    )


def string(value: object) -> str | None:
    return printable(value) if isinstance(value, str) and value else None
