"""Recall's filters and policies, links, entities and the graph."""

import pytest

from mnemon_server.sources.spaces.records.entities import names_in
from tests.harness import eventually
from tests.spaces.asking import listed, recalled, remember, undo

FOUND_BY = {
    "Pass dry-run or --force to src/main.py since v2.4": [
        "dry-run",
        "--force",
        "src/main.py",
        "v2.4",
    ],
    "Wrap io::Error in getUserById": ["io::Error", "user by id"],
    "The IT desk isn't open": ["isn't", "isn’t", "IT"],
    "周五晚上冻结发布": ["冻结"],
    "ビルドは毎晩動く": ["毎晩"],
    "배포는 금요일": ["배포"],
    "先跑lintAll再提交": ["lintAll"],
    "Größe im Café": ["GRÖSSE", "cafe"],
}


def test_a_query_is_text_in_any_script(server):
    server.call("memories.import", items=[{"content": text} for text in FOUND_BY])
    for text, queries in FOUND_BY.items():
        for query in queries:
            assert recalled(server, query)[:1] == [text], query
    for query in ('"half', "NOT (", "*", "title:x", "%", "_", "", "violin varnish"):
        assert recalled(server, query) == recalled(server, query, mode="basic") == [], query


def test_filters_apply_before_the_limit_in_recall_and_in_lists(server):
    noise = [{"content": f"Gull gull {number}"} for number in range(60)]
    labels = {"category": "decision", "tags": ["a", "b"], "entities": ["Pier"], "source": "agent"}
    wanted = {"content": "A gull was seen near the ferry", "createdAt": "2021-06-01", **labels}
    server.call("memories.import", items=[wanted, *noise])

    for narrowing in (
        {"category": "decision"},
        {"tags": ["b", "a"]},
        {"entity": "Pier"},
        {"source": "agent"},
        {"since": "2021-06-01", "until": "2021-06-02"},
    ):
        found = recalled(server, "gull", limit=1, policy="exhaustive-v1", **narrowing)
        assert found == listed(server, limit=1, **narrowing) == [wanted["content"]]
        assert server.call("memories.list", **narrowing)["total"] == 1
    assert listed(server, tags=["a", "c"]) == listed(server, until="2021-06-01") == []


def test_new_memories_are_linked_by_time_entity_and_cause(server):
    first = remember(server, "Bookings moved to PostgreSQL")
    between = remember(server, "Lunch is at noon")
    last = remember(server, "Bookings need PostgreSQL because two clerks write at once")

    def related(edge, depth=1):
        return [m["id"] for m in server.call("related", id=last, edge=edge, depth=depth)["results"]]

    assert related("entity") == related("causal") == [first]
    assert related("temporal", depth=2) == [between, first]
    assert server.call("memories.entities")["items"][0] == {"entity": "PostgreSQL", "count": 2}


def test_memories_that_mean_the_same_are_linked_once_they_have_vectors(start):
    server = start(embedding={"enabled": True})
    first = remember(server, "The ferry leaves the harbour at nine in the morning")
    remember(server, "Invoices are rendered as PDF")
    last = remember(server, "The ferry departs from the harbour at 9 each morning")

    def embedding():
        status = server.call("status")["embedding"]
        return status["state"] != "loading" and status

    if eventually(embedding)["state"] != "ready":
        pytest.skip("the default embedding model cannot be downloaded")
    linked = eventually(lambda: server.call("related", id=last, edge="semantic")["results"])
    assert [each["id"] for each in linked] == [first]


def test_a_link_shows_in_the_graph_and_outlasts_a_forget_that_is_undone(server):
    one, two = remember(server, "Otters swim"), remember(server, "Moles dig")
    link = server.call("link", sourceId=one, targetId=two, weight=0.7, reason="both busy")

    def links():
        edges = server.call("memories.graph", edge="semantic")["edges"]
        return [(e["sourceId"], e["targetId"], e["weight"], e["reason"]) for e in edges]

    assert links() == [(one, two, 0.7, "both busy")]
    assert [m["id"] for m in server.call("related", id=two, edge="semantic")["results"]] == [one]
    forgetting = server.call("forget", id=two)
    assert links() == []
    assert server.refusal("link", sourceId=one, targetId=two).kind == "notFound"
    undo(server, forgetting)
    assert links() == [(one, two, 0.7, "both busy")]
    undo(server, link)
    assert links() == []


def test_a_name_that_begins_a_sentence_is_an_entity_once_it_is_known(server):
    one = remember(server, "Redis caches the seats")
    two = remember(server, "We restart Redis on Sundays")
    assert [m["id"] for m in server.call("related", id=two, edge="entity")["results"]] == [one]
    three = remember(server, "Harborlight sells tickets", entities=["Harborlight"])
    four = remember(server, "Harborlight closes at night")
    assert [m["id"] for m in server.call("related", id=four, edge="entity")["results"]] == [three]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Ask @mira about src/app.py, e.g. the TLS part.", ["mira", "src/app.py", "TLS"]),
        (
            "See https://example.test/a?b=1. Then call getUser",
            ["https://example.test/a?b=1", "getUser"],
        ),
        ("读完《青简词库》再用PostgreSQL存", ["青简词库", "PostgreSQL"]),
        (
            "The Grand Canyon is far from Ed Sheeran PostgreSQL",
            ["Grand Canyon", "Ed Sheeran", "PostgreSQL"],
        ),
        ("Today Ingrid's team, not I, paid 3.50", ["Ingrid"]),
        ("Ask José García in Zürich about the GRÖSSE", ["José García", "Zürich"]),
        ("Die Gro\u0308ße von E\u0301mile", ["Größe", "Émile"]),
    ],
)
def test_names_are_found_by_their_shape(text, names):
    assert names_in(text)[0] == names
