"""A service that is slow, dead or wrong, and what each may be trusted with."""

import threading

import pytest

from tests.harness import PATIENCE, files_holding
from tests.providers.fakes import hindsight, openviking, retaindb, supermemory
from tests.providers.stand_in import Reply, StandIn
from tests.spaces.asking import create, recalled, remember


def enable(server, provider_id, fake):
    spaces = server.call("providers.configure", id=provider_id, settings=fake.settings)["spaces"]
    fake.requests.clear()
    return (
        spaces[0]["id"]
        if spaces
        else server.call("spaces.create", name="New", providerId=provider_id)["id"]
    )


def test_a_read_is_tried_again_and_a_write_never(server, honcho):
    enable(server, "honcho", honcho)
    honcho.interfere = lambda request: len(honcho.requests) < 3 and Reply(503)
    assert recalled(server, "kiln") == ["The kiln is blue"]

    for reply, kind in (
        (Reply(503), "outcomeUnknown"),
        (Reply(409), "outcomeUnknown"),
        (Reply(200, b"<html>"), "outcomeUnknown"),
        (Reply(201, [{"id": "1", "content": "Something else"}]), "outcomeUnknown"),
        (Reply(429), "rejected"),
        (Reply(422, {"detail": [{"msg": "Too long"}]}), "rejected"),
    ):
        honcho.requests.clear()
        honcho.interfere = lambda request, reply=reply: reply
        refusal = server.refusal("remember", content="Glaze dries overnight")
        assert (refusal.kind, len(honcho.requests)) == (kind, 1)
    assert "Too long" in refusal.message


def test_a_wrong_answer_is_a_problem_and_never_an_empty_result(server, honcho, serve):
    enable(server, "honcho", honcho)
    elsewhere = serve(StandIn())
    for reply, cause in (
        (Reply(200, {"unexpected": []}), "does not describe"),
        (Reply(200, b"[" * 100_000), "does not describe"),
        (Reply(307, headers=[("Location", elsewhere.endpoint)]), "redirects"),
        (Reply(429, headers=[("Retry-After", "3600")]), "429"),
        (Reply(200, iter(lambda: b" " * 1_000_000, None)), "more than 32 MiB"),
    ):
        honcho.interfere = lambda request: None
        server.call("providers.reconnect", id="honcho")
        honcho.requests.clear()
        honcho.interfere = lambda request, reply=reply: reply
        (problem,) = server.call("recall", query="kiln")["problems"]
        assert (cause in problem["message"], len(honcho.requests)) == (True, 1)
    assert elsewhere.requests == []


def test_odd_rows_cost_only_themselves(server, honcho):
    enable(server, "honcho", honcho)
    rows = [
        {"id": 7, "content": "No id"},
        {"id": "a"},
        {"id": "b", "content": "Half \ud800", "created_at": []},
    ]
    honcho.interfere = lambda request: Reply(200, rows)
    assert recalled(server, "kiln") == ["Half ?"]


def test_a_silent_service_is_waited_for_once_by_all_processes_until_reconnected(start, honcho):
    patient = start()
    space_id = enable(patient, "honcho", honcho)
    remember(patient, "The kiln is hot", spaceId=create(patient, "native"))
    honcho.interfere = lambda request: honcho.stopping.wait() and Reply(500)

    hasty = start(timeoutMs=300)
    for server, excuse in ((hasty, "within 300 ms"), (patient, "was not asked")):
        reply = server.call("recall", query="kiln hot")
        assert [each["content"] for each in reply["results"]] == ["The kiln is hot"]
        assert excuse in reply["problems"][0]["message"]
    assert hasty.refusal("remember", content="Late", spaceId=space_id).kind == "outcomeUnknown"

    honcho.interfere = lambda request: None
    assert hasty.call("providers.reconnect", id="honcho")
    assert recalled(patient, "kiln", spaceIds=[space_id]) == ["The kiln is blue"]


def test_a_service_that_is_down_is_named_by_doctor_and_not_tried_on_every_turn(server, honcho):
    enable(server, "honcho", honcho)
    honcho.interfere = lambda request: Reply(502)
    assert server.call("status")["problems"] == []
    assert "502" in str(server.call("doctor"))
    for excuse in ("502", "was not asked"):
        assert excuse in server.call("recall", query="kiln")["problems"][0]["message"]


def test_services_without_scores_are_asked_at_once_and_take_turns(server, honcho):
    for workspace in ("studio", "shop", "shop"):
        honcho.add(
            workspace, f"A kiln in the {workspace}", observer_id="dsh", observed_id="dsh-user"
        )
    enable(server, "honcho", honcho)
    both = threading.Barrier(2)
    honcho.interfere = lambda request: both.wait(PATIENCE) and None
    assert recalled(server, "kiln") == ["The kiln is blue", "A kiln in the shop"]


def test_an_import_that_fails_says_how_far_it_came(server, honcho):
    enable(server, "honcho", honcho)
    honcho.interfere = lambda request: len(honcho.requests) == 3 and Reply(400)
    refusal = server.refusal("memories.import", items=[{"content": f"Pot {n}"} for n in range(5)])
    assert (refusal.kind, refusal.data["taken"], len(honcho.rows("studio"))) == ("rejected", 2, 3)


def test_a_service_can_be_merged_into_a_native_space_page_by_page(server, honcho):
    for number in range(249):
        honcho.add("studio", f"Pot {number}", observer_id="dsh", observed_id="ann")
    sources = [enable(server, "honcho", honcho)]
    merged = server.call(
        "spaces.merge", targetSpaceId=create(server, "native"), sourceSpaceIds=sources
    )
    assert (merged["stored"], len(honcho.requests)) == (250, 2 * 3)  # again, for late writes


def test_a_space_moves_into_an_exact_service_that_trims_text(server, serve):
    fake = serve(openviking.OpenViking())
    fake.places["ann"] = {}
    source, target = create(server, "native"), enable(server, "openviking", fake)
    remember(server, " The kiln is blue\n", spaceId=source)
    server.call("spaces.move", spaceId=source, targetSpaceId=target)
    assert [row["content"] for row in fake.rows("ann")] == ["The kiln is blue"]


def test_only_a_proven_exact_write_takes_an_archive(start, honcho, serve):
    server = start(runtimeMemory={"memoryLimitBytes": 60})
    extracting = serve(hindsight.Hindsight())
    inexact = enable(server, "hindsight", extracting)
    document = server.call("documents.create", title="Kiln", content="It is blue.")
    assert (
        server.refusal(
            "documents.archive", id=document["id"], revision=document["revision"], spaceId=inexact
        ).kind
        == "unsupported"
    )

    def overflow(number):
        return server.call("runtime.add", target="memory", content=f"Entry {number} " + "x" * 40)

    assert [overflow(n).get("archivedTo") for n in (1, 2)] == [None, None]
    assert extracting.requests == []
    exact = enable(server, "honcho", honcho)
    assert overflow(3)["archivedTo"] == exact
    honcho.interfere = lambda request: request.path.endswith("/conclusions") and Reply(500)
    assert overflow(4)["problems"][0]["kind"] == "outcomeUnknown"
    assert any(text.startswith("Entry 3") for text in recalled(server, "Entry 3"))


@pytest.mark.parametrize(
    ("provider_id", "fake", "text"),
    [
        ("supermemory", supermemory.V5, "https://example.com/kiln"),
        ("retaindb", retaindb.Local, "ok"),
    ],
)
def test_text_that_a_service_would_not_keep_is_refused(provider_id, fake, text, server, serve):
    enable(server, provider_id, serve(fake()))
    assert server.refusal("remember", content=text).kind == "rejected"


def test_hindsight_explains_why_an_observation_cannot_be_forgotten(server, serve):
    fake = serve(hindsight.Hindsight())
    derived = fake.add("studio", "Kilns matter", type="observation", source_memory_ids=["f1"])
    enable(server, "hindsight", fake)
    assert server.call("recall", query="kilns")["results"][0]["score"] == 1
    refusal = server.refusal("forget", id=derived["id"])
    assert (refusal.kind, "f1" in refusal.message) == ("unsupported", True)


@pytest.mark.parametrize("version", [supermemory.V5, supermemory.V4])
def test_forgetting_a_chunk_never_deletes_the_rest_of_its_document(version, server, serve):
    fake = serve(version())

    def add(text, metadata, **more):
        return fake.add("studio", text, metadata=metadata, containerTags=["studio"], **more)["id"]

    ours = {"category": "fact", "importance": 3}
    long = [add("Kiln a. Glaze b.", labels, first_chunk="Kiln a.") for labels in ({}, ours)]
    unseen, short = add("Wheel c. Clay d.", {}), add("Kiln e.", {})
    whole = add("Slip f. Wax g.", ours)
    enable(server, "supermemory", fake)
    assert server.refusal("forget", id=long[1]).kind == "unsupported"  # as if recalled elsewhere
    server.call("forget", id=whole)
    found = server.call("recall", query="kiln", policy="exhaustive-v1")["results"]
    assert {each["id"] for each in found} == {*long, short}
    for id in (*long, unseen):
        assert server.refusal("forget", id=id).kind == "unsupported"
    server.call("forget", id=short)
    assert set(fake.places["studio"]) == {*long, unseen}


def test_a_discovered_space_recalls_its_own_memories_and_those_of_others(server, serve, honcho):
    fake = serve(retaindb.Server())
    fake.add("studio", "The kiln is blue")
    fake.add("studio", "Ann's kiln", user_id="ann")
    honcho.add("studio", "Ann's kiln", observer_id="claude", observed_id="ann")
    for provider_id, service in (("retaindb", fake), ("honcho", honcho)):
        space_id = enable(server, provider_id, service)
        remember(server, "Our kiln", spaceId=space_id)
        found = recalled(server, "kiln", spaceIds=[space_id], policy="exhaustive-v1")
        assert sorted(found) == ["Ann's kiln", "Our kiln", "The kiln is blue"]


def test_labels_that_a_service_cannot_keep_are_kept_in_the_root(start, server, serve, honcho, root):
    viking, other = serve(openviking.OpenViking()), start()
    viking.places["ann"] = {}
    fakes = {"honcho": honcho, "openviking": viking, "retaindb": serve(retaindb.Server())}
    labels = {"category": "insight", "importance": 5, "tags": ["firing"]}
    for provider_id, fake in fakes.items():
        space_id = enable(server, provider_id, fake)
        remember(server, "Glaze dries overnight", spaceId=space_id, entities=["Raku"], **labels)
        (found,) = other.call("recall", query="glaze", spaceIds=[space_id])["results"]
        (listed,) = other.call("memories.list", spaceId=space_id, tags=["firing"])["items"]
        for memory in (found, listed):
            assert memory | labels == memory and "Raku" in memory["entities"]
        other.call("forget", id=found["id"], spaceId=space_id)
        assert not files_holding(root, "firing")


def test_a_program_that_fails_hangs_or_floods_gives_no_memory(start, brv):
    start().call("providers.configure", id="byterover", settings={"cliPath": brv})
    server = start()
    assert server.refusal("remember", content="refuse").kind == "rejected"
    assert server.refusal("remember", content="flood").kind == "outcomeUnknown"
    reply = start(timeoutMs=200).call("recall", query="hang")
    assert (reply["results"], reply["problems"][0]["kind"]) == ([], "unavailable")
