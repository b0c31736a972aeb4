import subprocess

import pytest

from tests.harness import COMMAND
from tests.search.asking import found, settle, store

OLD = "Transactional email goes out over SMTP with Flask-Mail: build a Message and send it."
NEW = (
    "Email to customers is sent with send_email(), whose messages go out through the Postmark API."
)
OTHERS = [
    "Invoice numbers must be gapless for each year.",
    "The test suite needs a real PostgreSQL.",
    "Feature branches are squashed when they land.",
]


def dated(content, day, **fields):
    return {"content": content, "createdAt": f"2026-{day}T10:00:00Z", **fields}


def results(server, query, **params):
    return server.call("recall", query=query, **params)["results"]


@pytest.mark.parametrize("place", ["one space", "two spaces", "two roots"])
def test_the_newer_fact_comes_first_though_the_query_is_in_the_older_ones_words(
    start, model, place
):
    hybrid = start(embedding={}, dataDir=None)  # a project, over the personal layer
    is_personal = place == "two roots"
    store(hybrid, *(dated(text, "03-01", everywhere=is_personal) for text in (OLD, *OTHERS)))
    where = {}
    if place == "two spaces":
        where = {"spaceId": hybrid.call("spaces.create", name="b", description="b")["id"]}
    new = hybrid.call("remember", **dated(NEW, "08-01"), **where)
    settle(hybrid)

    query = "how do we send transactional email?"
    first, second, *_ = results(hybrid, query, explain=True)
    assert (first["content"], second["content"]) == (NEW, OLD)
    assert (first.get("olderThan"), second["olderThan"]) == (None, new["id"])
    assert first["score"] >= second["score"] and "vector" not in first
    assert sum(first["explain"].values()) == pytest.approx(first["score"], abs=1e-4)
    assert found(hybrid, query, limit=1) == [NEW]
    assert found(hybrid, "how did we originally send transactional email?")[0] == OLD
    wake = hybrid.call("view.compile", sessionId="s", turnId="1", prompt=query)["wake"]["text"]
    assert 0 < wake.find(NEW) < wake.find(f"older] {OLD}")


def test_with_no_model_the_last_of_several_values_wins(server, root):
    ports = [f"The dashboard listens on port {port}." for port in (8080, 9090, 7070)]
    *_, latest = store(server, *ports[:1]) + store(server, *ports[1:2]) + store(server, ports[2])
    first, *rest = results(server, "dashboard port")
    assert first["id"] == latest and [each["olderThan"] for each in rest] == [latest, latest]
    for command in ("recall", "search"):
        shown = subprocess.check_output([*COMMAND, command, "dashboard port", "--data-dir", root])
        assert shown.count(b"[older]") == 2 and shown.index(b"7070") < shown.index(b"[older]")


def test_a_newer_fact_about_another_thing_does_not_take_the_place(hybrid):
    asked = "The billing importer listens on port 8080."
    store(hybrid, dated(asked, "03-01"), dated("The search importer listens on port 81.", "08-01"))
    settle(hybrid)
    first = results(hybrid, "Which port does the billing importer use?")[0]
    assert (first["content"], first.get("olderThan")) == (asked, None)


def test_a_later_note_of_the_same_week_adds_to_a_fact_and_does_not_displace_it(hybrid):
    asked = "Response schemas make the serializer drop any property that is not declared."
    later = "With anyOf in a response schema, the serializer is about five times slower."
    store(hybrid, *OTHERS, dated(asked, "08-16"), dated(later, "08-18"))
    settle(hybrid)
    first = results(hybrid, "why does the serializer drop it from the response?")[0]
    assert (first["content"], first.get("olderThan")) == (asked, None)


def test_importance_decides_between_near_equals_and_no_more(server):
    minor, major = "Kiln builds run on Mondays.", "Builds of Kiln need the signing key."
    aside = {"content": "Lunch is ordered when the builds are slow.", "importance": 5}
    store(server, {"content": minor, "importance": 1}, {"content": major, "importance": 5}, aside)
    assert found(server, "Kiln builds")[:2] == [major, minor]
    assert found(server, "Kiln builds on Mondays")[0] == minor


def test_finished_work_is_set_against_its_unfinished_note_with_no_model(server):
    note = "Unfinished: retry logic for uploads, on the branch fix/retries"
    store(server, note, "Unfinished: the dark theme")
    done = server.call("remember", content="The upload retry logic is merged")
    assert [each["content"] for each in done["conflicts"]] == [note]
    assert results(server, "unfinished upload retries")[0]["id"] == done["id"]
    [finding] = server.call("memories.review")["items"]
    assert [each["id"] for each in finding["memories"]] == [done["id"], done["conflicts"][0]["id"]]


def test_remember_and_review_find_an_older_version_in_other_words(hybrid):
    store(hybrid, *(dated(text, "03-01") for text in (OLD, *OTHERS)))
    settle(hybrid)
    assert hybrid.call("remember", content="Logs are kept for ninety days.")["conflicts"] == []
    assert [each["content"] for each in hybrid.call("remember", content=NEW)["conflicts"]] == [OLD]
    settle(hybrid)
    [finding] = hybrid.call("memories.review")["items"]
    assert [each["content"] for each in finding["memories"]] == [NEW, OLD]
