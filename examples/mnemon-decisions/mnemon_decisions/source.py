"""A project's architecture decision records, the Markdown files in `docs/adr`, as a Source."""

import re
from collections.abc import Sequence
from hashlib import sha256

from pydantic import Field

from mnemon_server.sdk import Access, Caller, Facts, Found, Item, Params, Projection, Route, Source

_MOST_RECORDS = 500
_RECORD_CHARACTERS = 4_000

Records = Sequence[Item]
"""The grant. A turn reads the records as they were when it began."""


class Query(Params):
    query: str = Field(max_length=500)
    limit: int = Field(default=5, ge=1, le=20)


def _search(access: Access[Records], input: Query) -> Found:
    words = set(re.findall(r"\w+", input.query.lower()))

    def matched(record: Item) -> int:
        return len(words.intersection(re.findall(r"\w+", record.text.lower())))

    newest_first = filter(matched, reversed(access.grant))
    return Found(sorted(newest_first, key=matched, reverse=True)[: input.limit])


class Decisions(Source[Records]):
    """The titles of the latest decisions in the Wake, and a tool that searches all of them."""

    class Config(Params):
        recent: int = Field(default=5, ge=1, le=50, description="How many go in the Wake.")

    role = "decisions"
    tools = (
        Route(
            id="search",
            name="decision_search",
            description="Search the project's architecture decision records.",
            input=Query,
            capability="search",
            run=_search,
        ),
    )

    def facts(self, caller: Caller) -> Facts[Records]:
        records = self._read()
        revision = sha256(repr(records).encode()).hexdigest()[:16]
        return Facts(revision, records, unavailable=None if records else "docs/adr has no records.")

    def project(self, grant: Records) -> Projection:
        recent = grant[-self.context.config.recent :]
        return Projection([Item(id=r.id, text=r.text.partition("\n")[0]) for r in recent])

    def _read(self) -> Records:
        if (workspace := self.context.workspace) is None:
            return []
        records = []
        for path in sorted(workspace.glob("docs/adr/*.md"))[-_MOST_RECORDS:]:
            # A workspace is untrusted, and a link in it could lead to any of the user's files.
            if path.is_file() and path.resolve().is_relative_to(workspace.resolve()):
                with path.open(encoding="utf-8-sig", errors="replace") as file:
                    records.append(Item(id=path.stem, text=file.read(_RECORD_CHARACTERS).strip()))
        return records
