"""The promises that every Provider keeps, checked through a real server."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from mnemon_client import Client
from mnemon_protocol.errors import DomainError, NotFound, Unsupported
from mnemon_protocol.memories import Memory
from mnemon_protocol.spaces import Scalar, Space

_SAMPLES = (
    "The kiln is fired on Tuesdays",
    "窑 在 周二 点火",
    "Greeting is {{ who }} \"quoted\" %s & 'more' ../up?x=1#y",
    "--help opens this line\nand a second line follows 🙂",
)
_UNKNOWN_ID = "0b0e7c3a-9c1f-4c55-8d53-3e5c1d1f7a10"
_PATIENCE_SECONDS = 60


def check_provider(
    client: Client, provider_id: str, connections: Sequence[Mapping[str, Scalar]] = ({}, {})
) -> None:
    """Check that a Provider does what its capabilities say, and refuses the rest by name.

    Configure it first. `connections` are those of two new, empty spaces. For a Provider that has
    room for only one space give none, and the one that it discovered is used.
    """
    spaces: Sequence[Space] = [
        client.spaces_create(name=f"Check {n}", provider_id=provider_id, connection=dict(each))
        for n, each in enumerate(connections)
    ] or [each for each in client.spaces_list().items if each.provider_id == provider_id]
    space = spaces[0]
    (info,) = (each for each in client.providers_list().items if each.id == provider_id)
    assert info.capabilities in ([], space.capabilities), "It and its space list other abilities."
    assert not _recalled(client, space, "kiln"), "An empty space finds memories."

    kept = [_check_writing(client, space, text) for text in _SAMPLES]
    for other in spaces[1:]:
        assert not _recalled(client, other, _SAMPLES[0]), "One space sees another's memories."
        with _refused("Forgetting through another space", NotFound, Unsupported):
            client.forget(id=kept[0].id, space_id=other.id)
    unrelated = client.recall(query="violin varnish", space_ids=[space.id]).results
    assert all(m.relevance == "unknown" for m in unrelated), "An unrelated query scores well."
    _check_browsing(client, space, kept)
    _check_links(client, space, kept)
    _check_forgetting(client, space, kept)

    health = client.providers_test(id=provider_id)
    problems = health.problems + [each for each in client.status().problems if each.space_id]
    assert not problems, f"The spaces are not healthy: {problems}"


def _check_writing(client: Client, space: Space, text: str) -> Memory:
    stored = client.remember(content=text, space_id=space.id)

    def holders() -> list[Memory]:
        return [each for each in _recalled(client, space, text) if text in each.content]

    if stored.action == "queued":
        assert "exact-write" not in space.capabilities, "An exact write was only queued."
        _await(holders, f"{text!r} is never recalled.")
        return holders()[0]
    found = [each for each in holders() if (each.id, each.content) == (stored.id, text)]
    assert found, f"{text!r} was acknowledged, but is not recalled as it was given."
    return found[0]


def _check_browsing(client: Client, space: Space, kept: Sequence[Memory]) -> None:
    if "browse" not in space.capabilities:
        with _refused("Listing", Unsupported):
            client.memories_list(space_id=space.id)
        return
    page = client.memories_list(space_id=space.id, limit=3)
    items = list(page.items)
    while page.next_cursor:
        page = client.memories_list(space_id=space.id, limit=3, cursor=page.next_cursor)
        items += page.items
    ids, dates = [each.id for each in items], [each.created_at for each in items]
    assert len(set(ids)) == len(ids) == page.total, "Its pages skip or repeat a memory."
    assert {each.id for each in kept} <= set(ids), "A recalled memory is not listed."
    assert dates == sorted(dates, reverse=True), "Its list is not newest first."
    assert not client.memories_list(space_id=space.id, tags=["absent"]).items, "A filter fails."


def _check_links(client: Client, space: Space, kept: Sequence[Memory]) -> None:
    first, second = kept[0].id, kept[-1].id
    requests: dict[str, Callable[[], object]] = {
        "link": lambda: client.link(source_id=first, target_id=second, space_id=space.id),
        "related": lambda: client.related(id=first, space_id=space.id),
        "entities": lambda: client.memories_entities(space_id=space.id),
    }
    for capability, request in requests.items():
        if capability in space.capabilities:
            request()
        else:
            with _refused(capability, Unsupported):
                request()
    if "link" in space.capabilities:
        related = client.related(id=first, space_id=space.id, depth=1).results
        assert second in [each.id for each in related], "A link is not followed."
    if "graph" in space.capabilities:
        graph = client.memories_graph(space_id=space.id)
        ends = {end for edge in graph.edges for end in (edge.source_id, edge.target_id)}
        assert not graph.problems, f"Its graph fails: {graph.problems}"
        assert ends | {first} <= {node.id for node in graph.nodes}, "Its graph lacks a memory."


def _check_forgetting(client: Client, space: Space, kept: Sequence[Memory]) -> None:
    gone, *others = kept
    if "forget" not in space.capabilities:
        with _refused("Forgetting", Unsupported):
            client.forget(id=gone.id, space_id=space.id)
        return
    client.forget(id=gone.id, space_id=space.id)
    _await(lambda: not _finds(client, space, gone), "A forgotten memory remains.")
    for memory_id in (_UNKNOWN_ID, "..", "a/../b?c#d"):
        with _refused(f"Forgetting the unknown id {memory_id!r}", NotFound):
            client.forget(id=memory_id, space_id=space.id)
    assert all(_finds(client, space, each) for each in others), "Forgetting took another memory."


def _finds(client: Client, space: Space, memory: Memory) -> bool:
    return memory.id in [each.id for each in _recalled(client, space, memory.content)]


def _recalled(client: Client, space: Space, query: str) -> Sequence[Memory]:
    reply = client.recall(query=query, space_ids=[space.id], policy="exhaustive-v1")
    assert not reply.problems, f"Recall fails: {reply.problems}"
    return reply.results


def _await(holds: Callable[[], object], broken: str) -> None:
    """Poll until `holds`, since a service may index after it has answered."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, broken
        time.sleep(0.2)


@contextmanager
def _refused(action: str, *kinds: type[DomainError]) -> Iterator[None]:
    try:
        yield
    except kinds:
        return
    raise AssertionError(f"{action} was not refused as {kinds[0].kind}.")
