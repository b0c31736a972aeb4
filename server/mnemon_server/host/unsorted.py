"""What the global root held before there were projects, and where it may belong."""

from collections import Counter
from pathlib import Path

from mnemon_protocol.memories import ListMemoriesParams
from mnemon_protocol.projects import Suggestion, Unsorted
from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_protocol.spaces import NATIVE
from mnemon_server.host.layers import Layers
from mnemon_server.projects.identity import OpenFolder
from mnemon_server.storage.failures import reporting_failure
from mnemon_server.storage.workspace import Workspace
from mnemon_server.tiers.tiers import Tiers

_ADVICE = (
    "were saved before there were projects, so every project sees them. In a project, "
    "`mnemon-server move --suggested` takes those that cite its files, and "
    "`mnemon-server move --containing TEXT` or `move ID` others. "
    "`mnemon-server projects keep` leaves the rest where it is."
)


def unsorted_in(layers: Layers) -> Unsorted | None:
    registry, tiers = layers.locator.registry, layers.base.tiers
    before = registry.read().unsorted_before if registry.path.exists() else "9999-01-01T00:00:00Z"
    if not (layers.locator.is_layered and before):
        return None
    entries = documents = memories = 0
    with reporting_failure([], "runtime"):  # `status` names what cannot be read
        listed = tiers.runtime.list_entries().entries
        entries = sum(e.target == "memory" and e.created_at < before for e in listed)
    with reporting_failure([], "documents"):
        documents = tiers.documents.count_before(before)
    with reporting_failure([], "spaces"):
        own = [
            s.id for s in tiers.spaces.list_spaces().items if s.active and s.provider_id == NATIVE
        ]
        for space_id in (*own, LOCAL_ARCHIVE):
            older = ListMemoriesParams(space_id=space_id, until=before, limit=1)
            memories += tiers.spaces.list_memories(older).total
    if not (total := entries + documents + memories):
        return None
    message = f"In the personal layer, {total:,} of the records {_ADVICE}"
    return Unsorted(entries=entries, documents=documents, memories=memories, message=message)


def suggestions_in(tiers: Tiers) -> list[Suggestion]:
    documents = _by_project(Counter(tiers.documents.cited_folders()))
    memories = _by_project(Counter(tiers.spaces.cited_folders()))
    return [
        Suggestion(folder=folder, documents=documents[folder], memories=memories[folder])
        for folder, _ in (documents + memories).most_common()
    ]


def _by_project(cited: Counter[str]) -> Counter[str]:
    """Subfolders and worktrees count as their repository."""
    tops: Counter[str] = Counter()
    for folder, count in cited.items():
        is_here = not folder.startswith(("//", "\\\\")) and Path(folder).is_dir()
        tops[str(OpenFolder(Workspace.at(folder)).path) if is_here else folder] += count
    return tops
