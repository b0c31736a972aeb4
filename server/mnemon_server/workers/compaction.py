"""Compacts a full user profile: a model merges overlapping entries, and may omit none."""

from pydantic import Field

from mnemon_protocol.base import Model
from mnemon_protocol.errors import Unavailable
from mnemon_protocol.views import Item
from mnemon_server.sources.runtime.entries import DELIMITER, MAX_ENTRY_BYTES, size_of, stored_form
from mnemon_server.sources.runtime.merging import EntryMerge, Plan
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.view.quoting import paragraphs
from mnemon_server.workers.loop import MAINTENANCE_LIMIT, Role, Worker, data
from mnemon_server.workers.replies import InvalidResult, require_each_once

_PROMPT = (
    "A user's profile is full. Merge the entries that truly overlap and word them tightly, in "
    "their own language. Lose no fact and invent none. Each entry's number must appear in the "
    "sourceIndexes of exactly one result, so repeat an entry that stays as it is. If that cannot "
    "be done safely, give no results."
)


class _Compacted(Model):
    content: str
    source_indexes: list[int] = Field(min_length=1)


class _Proposal(Model):
    compacted_entries: list[_Compacted]


def merges_for(worker: Worker, plan: Plan, max_tokens: int) -> list[EntryMerge]:
    numbered = dict(enumerate(plan.entries, 1))

    def merges_of(proposal: _Proposal) -> list[EntryMerge]:
        results = proposal.compacted_entries
        if not results:
            raise Unavailable("The model found no safe way to merge entries.")
        require_each_once((n for each in results for n in each.source_indexes), len(numbered))
        merges = [
            EntryMerge(one_line(each.content), [numbered[number] for number in each.source_indexes])
            for each in results
        ]
        _check_texts(merges, plan)
        return merges

    briefing = paragraphs(
        data("profile", (Item(id=str(number), text=e.content) for number, e in numbered.items())),
        f"Together the results may take {plan.budget} bytes of UTF-8.",
    )
    role = Role("compaction", _PROMPT, _Proposal, max_tokens, MAINTENANCE_LIMIT)
    return merges_of(worker.work(role, briefing, check=merges_of))


def _check_texts(merges: list[EntryMerge], plan: Plan) -> None:
    texts = [merge.content for merge in merges]
    for content, sources in merges:
        is_anothers = content in plan.taken and all(each.content != content for each in sources)
        if not 0 < size_of(content) <= MAX_ENTRY_BYTES or is_anothers or texts.count(content) > 1:
            raise InvalidResult("A result is empty, too long, or repeats another text.")
    if (size := len(DELIMITER.join(map(stored_form, texts)).encode())) > plan.budget:
        raise InvalidResult(f"The results take {size} bytes, and {plan.budget} are allowed.")
