"""An idle session is reviewed within narrow limits, and its text never reaches the disk."""

import itertools
from datetime import datetime

import pytest

from mnemon_server.workers.review.activity import declines
from tests.harness import eventually, files_holding
from tests.workers.models import SKIPPED, STORED, Stall, call, calls, contents, entries

AT_ONCE = {"idleReviewMs": 0, "idleReview": {"minIntervalMs": 0}}
BUSY = {"read": 5, "edit": 3, "test": 1, "grep": 1}
LIKES_TEA = {"action": "add", "target": "user", "content": "Likes tea"}

_turns = itertools.count()


@pytest.fixture(autouse=True)
def existing_root(root):
    root.mkdir()


def talk(server, text="Quince is our codename", tools=BUSY, session="s", **compile):
    turn = {"sessionId": session, "turnId": str(next(_turns))}
    server.call("view.compile", **turn, **compile)
    server.call("turn.end", **turn, userText=text, assistantText="Noted.", toolCounts=tools)
    return turn


def review_of(server):
    (review,) = server.call("agent.status")["reviews"]
    return review


def reviewed(server, count=1):
    eventually(lambda: len(server.heard("agent.reviewed")) >= count)
    return server.heard("agent.reviewed")[count - 1]


def test_a_review_writes_reports_and_keeps_no_text_of_the_conversation(lend, model, root):
    server = lend(**AT_ONCE)
    model.script(call("mnemon_runtime_memory", **LIKES_TEA), {"content": "Quince, they said."})

    turn = talk(server)
    result = reviewed(server)

    assert (result["sessionId"], result["action"], entries(server)) == (
        "s",
        "stored",
        ["Likes tea"],
    )
    assert "Quince is our codename" in model.read()
    (state,) = server.call("status")["supervision"]["reviews"]
    assert (state["state"], state["watermark"], state["score"]) == ("idle", turn["turnId"], 0)
    assert files_holding(root, "Quince") == []
    server.call("history.undo", runId=result["runId"])
    assert entries(server) == []


def test_a_reviewer_gets_one_change_of_each_kind_and_one_project_layer(lend, model):
    server = lend(**AT_ONCE)
    server.call("runtime.add", target="memory", content="Keep me")
    old = server.call("documents.create", title="Old", content="Keep me")["id"]
    model.script(
        calls(
            ("mnemon_runtime_memory", {"action": "remove", "target": "memory", "old_text": "Keep"}),
            ("mnemon_document_manage", {"action": "update", "id": old, "content": "Gone"}),
            ("mnemon_remember", {"content": "Direct"}),
            ("mnemon_document_create", {"title": "First", "content": "One"}),
            ("mnemon_document_create", {"title": "Second", "content": "Two"}),
            ("mnemon_runtime_memory", {"action": "add", "target": "memory", "content": "Layer"}),
            ("mnemon_runtime_memory", LIKES_TEA),
            ("mnemon_runtime_memory", LIKES_TEA | {"content": "Likes coffee"}),
        ),
        STORED,
    )

    talk(server)

    assert [receipt["action"] for receipt in reviewed(server)["receipts"]] == ["created", "added"]
    documents = server.call("documents.list")["items"]
    assert sorted((d["title"], d["revision"]) for d in documents) == [("First", 1), ("Old", 1)]
    assert (sorted(entries(server)), contents(server)) == (["Keep me", "Likes tea"], [])


def test_only_admitted_activity_is_scheduled_and_a_new_turn_cancels_it(lend):
    server = lend()

    def state_after(session, *turns):
        for text, tools in turns:
            talk(server, text, tools, session)
        return {r["sessionId"]: r["state"] for r in server.call("agent.status")["reviews"]}[session]

    assert state_after("small talk", *[("ok", {})] * 6) == "idle"
    assert state_after("our tools", *[("ok", {"mnemon_recall": 1})] * 5) == "idle"
    assert state_after("asked", ("请记住我喜欢茶", {})) == "idle"
    assert state_after("asked", *[("ok", {})] * 4) == "scheduled"
    assert state_after("long", *[("word " * 40, {})] * 2) == "scheduled"
    assert state_after("busy", ("go", BUSY)) == "scheduled"
    server.call("view.compile", sessionId="busy", turnId="next")
    assert state_after("busy") == "idle"


def test_a_new_turn_stops_a_running_review_and_its_activity_is_kept(lend, model):
    server, stall = lend(**AT_ONCE), Stall(call("mnemon_runtime_memory", **LIKES_TEA))
    model.script(stall)
    talk(server)
    stall.reached()

    server.call("view.compile", sessionId="s", turnId="next")
    stall.release()

    assert "cancelled" in reviewed(server)["failure"]
    state = review_of(server)
    assert (state["attempts"], state["failures"], state["unreviewedTurns"]) == (1, 0, 1)
    assert entries(server) == []


def test_what_is_declined_secret_or_erased_never_reaches_the_reviewer(lend, model):
    server = lend()
    memory = server.call("remember", content="Medlar ripens late")
    model.script(SKIPPED)
    talk(server, "I like tea")
    talk(server, "My salary is huge")
    talk(server, "Oh, don't remember that. I am on holiday.")
    assert review_of(server)["state"] == "idle"
    talk(server, "Use AKIA" + "A1B2C3D4E5F6G7H8")
    talk(server, "You said: Medlar ripens late")
    server.call("forget", id=memory["id"], erase=True)

    assert server.call("agent.review", sessionId="s")["action"] == "skipped"

    assert "I like tea" in model.read()
    assert not [word for word in ("salary", "holiday", "AKIA", "Medlar") if word in model.read()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't remember this.", True),
        ("please do not save any of this", True),
        ("Dont write this to memory", True),
        ("Do not update your memory for this task", True),
        ("This is off the record", True),
        ("Keep this between us", True),
        ("I'd rather you didn't save it", True),
        ("Leave that out of your notes", True),
        ("This shouldn't be stored", True),
        ("忘掉刚才的话", True),
        ("别忘了这周发版", False),
        ("Keep this method private", False),
        ("这个不要记住", True),
        ("别写入记忆", True),
        ("Remember that I use Vim", False),
        ("I don't remember where the config is", False),
        ("Don't forget that we ship on Tuesdays", False),
        ("Don't save the file yet", False),
        ("Do not ignore the memory leak", False),
    ],
)
def test_a_wish_not_to_be_remembered_is_recognised(text, expected):
    assert declines(text) is expected


def test_failures_trip_a_breaker_that_survives_a_restart_until_a_person_retries(lend, model, root):
    def crash(request):
        raise RuntimeError(f"Cannot serve: {request['messages'][1]['content']}")

    server = lend(**AT_ONCE)
    model.script(crash)
    talk(server)
    reviewed(server, 3)
    assert (review_of(server)["state"], len(model.requests)) == ("tripped", 3)
    assert [p["kind"] for p in server.call("status")["problems"]] == ["reviewFailed"]
    server.stop()
    assert files_holding(root, "Quince") == []

    again = lend(**AT_ONCE)
    state = review_of(again)
    assert (state["state"], state["unreviewedTurns"], state["canRetry"]) == ("tripped", 1, True)
    turn = talk(again)
    assert review_of(again)["state"] == "tripped"
    model.script(SKIPPED)
    assert again.call("agent.review", sessionId="s")["action"] == "skipped"
    state = review_of(again)
    assert (state["state"], state["watermark"], state["attempts"]) == ("idle", turn["turnId"], 4)


def test_a_person_in_another_process_can_lift_the_breaker(lend, model, start):
    server, person = lend(**AT_ONCE), start()
    talk(server, "I like tea")
    reviewed(server, 3)
    model.script(SKIPPED)

    assert person.call("agent.review", sessionId="s")["action"] == "skipped"
    assert person.refusal("agent.review", sessionId="s").kind == "notFound"
    talk(server)

    assert reviewed(server, 4)["action"] == "skipped"
    assert "I like tea" in model.requests[-1]["messages"][1]["content"]


def test_a_failure_waits_twice_the_interval_and_attempts_are_capped(lend, model):
    server = lend(idleReviewMs=0, idleReview={"maxPerSession": 2})
    talk(server)
    assert reviewed(server)["action"] == "failed"
    state = review_of(server)
    due, last = (datetime.fromisoformat(state[key]) for key in ("dueAt", "lastAttemptAt"))
    assert 598 < (due - last).total_seconds() < 602

    model.script(SKIPPED)
    server.call("agent.review", sessionId="s")
    talk(server)
    assert review_of(server)["state"] == "capped"


def test_a_review_reaches_no_further_than_the_turn_and_children_get_none(lend, model):
    server = lend(**AT_ONCE)
    model.script(call("mnemon_runtime_memory", **LIKES_TEA), SKIPPED)
    server.call("view.compile", sessionId="parent", turnId="1")
    server.call("view.delegate", sessionId="parent", turnId="1", childSessionId="child")
    talk(server, session="child")
    talk(server, session="reader", tools=BUSY, budget={"maxActions": 0})
    assert server.call("agent.status")["reviews"] == []

    turn = {"sessionId": "s", "turnId": "1"}
    server.call("view.compile", **turn, tools=["mnemon_document_create"])
    server.call("turn.end", **turn, userText="I like tea", toolCounts=BUSY)
    assert (reviewed(server)["receipts"], entries(server)) == ([], [])
