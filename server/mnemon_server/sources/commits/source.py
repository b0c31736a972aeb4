"""The git history as a turn sees it."""

from collections.abc import Sequence

from pydantic import Field

from mnemon_protocol import commits
from mnemon_protocol.base import Params
from mnemon_protocol.turns import Activity
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Caller
from mnemon_server.contracts.source import CODE_HISTORY, Access, Cue, Facts, Found, Route, Source
from mnemon_server.storage.clock import local_day
from mnemon_server.storage.workspace import Workspace
from mnemon_server.view.cost import cut_in_the_middle, rooms_for
from mnemon_server.view.decisions import condensed
from mnemon_server.view.routine import worth_giving
from mnemon_server.view.subjects import has_subject

_SHORT_HASH = 12
_FOUND_CHARACTERS, _SUBJECT_CHARACTERS, _READ_CHARACTERS = 1_000, 100, 10_000
_USEFUL_CHARACTERS, _SPARE_CHARACTERS = 400, 1_200
_PATHS_SHOWN, _PATHS_FROM_SCORE = 4, 0.3


class CommitSearchInput(Params):
    query: str = Field(max_length=2_000)


def _search(access: Access[None], input: CommitSearchInput) -> Found:
    hits = access.call(commits.SEARCH, commits.SearchCommitsParams(query=input.query)).results
    return Found(
        [_item(hit, _excerpt(hit, _FOUND_CHARACTERS, input.query), _PATHS_SHOWN) for hit in hits]
    )


def _read(access: Access[None], input: commits.GetCommitParams) -> Found:
    commit = access.call(commits.GET, input)
    return Found([_item(commit, commit.message, len(commit.paths))])


def _excerpt(commit: commits.Commit, size: int, query: str) -> str:
    """The subject, and the part of the body that bears most on the query."""
    if len(commit.message) <= size:
        return commit.message
    subject = commit.message.partition("\n")[0]
    if len(subject) > _SUBJECT_CHARACTERS:  # it runs on into the body
        subject = subject[:_SUBJECT_CHARACTERS].rsplit(" ", 1)[0]
    body = cut_in_the_middle(commit.message[len(subject) :], _READ_CHARACTERS)
    return f"{subject}\n{condensed(body, size - len(subject) - 1, f'{subject} {query}').strip()}"


def _item(commit: commits.Commit, text: str, paths: int, *labels: str) -> Item:
    if commit.paths and paths:
        text += f"\nFiles: {', '.join(commit.paths[:paths])}{', …' * (len(commit.paths) > paths)}"
    return Item(
        id=commit.id[:_SHORT_HASH],
        text=text,
        labels=["commit", local_day(commit.at), *labels],
        provenance={"title": commit.message.partition("\n")[0], "hash": commit.id, "at": commit.at},
    )


class CommitsSource(Source[None]):
    """The commit messages of the open branch."""

    role = CODE_HISTORY
    tools = (
        Route(
            id="search",
            name="mnemon_commit_search",
            description="Search commit messages, to learn when and why something changed.",
            input=CommitSearchInput,
            capability="search",
            run=_search,
        ),
        Route(
            id="read",
            name="mnemon_commit_read",
            description="Read a commit's whole message and its paths.",
            input=commits.GetCommitParams,
            capability="read",
            run=_read,
        ),
    )

    def facts(self, caller: Caller) -> Facts[None]:
        folder = self.context.workspace
        has_history = folder and Workspace.at(folder).project_checkout()
        return Facts("", None, unavailable=None if has_history else "It is in no git repository.")

    def evidence(self, access: Access[None], cue: Cue) -> Sequence[Item]:
        if not has_subject(cue.prompt):
            return []
        hits = access.call(
            commits.EVIDENCE, commits.CommitEvidenceParams(prompt=cue.prompt)
        ).results
        rooms = rooms_for([hit.score for hit in hits], _USEFUL_CHARACTERS, _SPARE_CHARACTERS)
        items = [
            _item(
                hit,
                _excerpt(hit, room, cue.prompt),
                _PATHS_SHOWN * (hit.score >= _PATHS_FROM_SCORE),
                *([f"later than {hit.follows[:_SHORT_HASH]}"] if hit.follows else []),
            ).model_copy(update={"score": hit.score})
            for hit, room in zip(hits, rooms, strict=True)
        ]
        return worth_giving(cue.prompt, items)

    def text_of(self, activity: Activity, caller: Caller) -> str | None:
        params = commits.GetCommitParams(id=activity.id)
        return self.context.operations.call(commits.GET, params, caller).message
