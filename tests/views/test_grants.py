import pytest

from tests.harness import eventually
from tests.views.turn import Turn, add, update


def space(server, name, content, **fields):
    id = server.call("spaces.create", name=name, description=name, **fields)["id"]
    return id, server.call("remember", content=content, spaceId=id)["id"]


def test_the_first_memory_can_be_recalled_corrected_and_forgotten_in_one_turn(server):
    turn = Turn(server)
    assert turn.texts("recall", query="queue") == []
    first = turn.call("remember", content="Queue is Heron")["receipt"]["details"]["id"]
    assert turn.texts("recall", query="queue") == ["Queue is Heron"]
    receipt = turn.call("remember", content="Queue is Plover", supersedes=first)["receipt"]
    assert turn.texts("recall", query="queue") == ["Queue is Plover"]

    again = turn.call("remember", content="Queue is Plover")["receipt"]
    assert again["completion"] == "unknown" and "committedAt" not in again
    turn.call("forget", id=receipt["details"]["id"])
    assert turn.texts("recall", query="queue") == []


def test_no_tool_reaches_a_space_that_the_view_did_not_pin(server):
    mine, own = space(server, "Mine", "Kiln logs to disk")
    idle, asleep = space(server, "Idle", "Loom logs to syslog", active=False)
    turn = Turn(server)
    late, unseen = space(server, "Late", "Forge logs to the cloud")

    assert turn.texts("recall", query="logs") == ["Kiln logs to disk"]
    assert late not in turn.call("spaces")["text"]
    assert turn.call("remember", content="Kiln is small")["receipt"]["details"]["spaceId"] == mine
    refusals = [
        turn.refusal("recall", query="logs", spaceIds=[idle]),
        turn.refusal(
            "view_route", routeId="memory-spaces/recall", input={"query": "x", "spaceIds": [late]}
        ),
        turn.refusal("view_route", routeId="memory-spaces/forget", input={"id": own}),
        turn.refusal("view_action", offerId="memory-spaces/forget", input={"id": unseen}),
        turn.refusal("forget", id=asleep, spaceId=idle),
        turn.refusal("remember", content="x", spaceId=late),
        turn.refusal("remember", content="x", supersedes=asleep),
        turn.refusal("link", sourceId=unseen, targetId=own),
        turn.refusal("space_update", spaceId=late, active=False),
        turn.refusal("space_merge", targetSpaceId=mine, sourceSpaceIds=[idle]),
    ]
    assert {refusal.kind for refusal in refusals} == {"notInView"}


def test_a_turn_goes_on_when_one_of_its_spaces_is_deleted(server):
    space(server, "Mine", "Kiln logs to disk")
    doomed, _ = space(server, "Doomed", "Loom logs to syslog")
    turn = Turn(server)
    server.call("spaces.delete", spaceId=doomed)

    assert turn.texts("recall", query="logs") == ["Kiln logs to disk"]


def test_a_model_can_make_fill_link_and_merge_spaces(server):
    mine, _ = space(server, "Mine", "Kiln logs to disk")
    turn = Turn(server)
    new = turn.call("space_create", name="Ops", description="Ops")["receipt"]["details"]["spaceId"]
    first, second = (
        turn.call("remember", content=text, spaceId=new)["receipt"]["details"]["id"]
        for text in ("The disk filled up", "Rotation was added")
    )
    turn.call("link", sourceId=first, targetId=second, type="causal")

    assert turn.texts("related", id=first, edge="causal") == ["Rotation was added"]
    merged = turn.call("space_merge", targetSpaceId=mine, sourceSpaceIds=[new])
    assert merged["receipt"]["details"]["stored"] == 2
    assert "Problems: none" in turn.call("status")["text"]


def test_documents_are_pinned_and_an_edit_since_the_read_survives(server):
    pinned = server.call("documents.create", title="Releases", content="Ship on Fridays.")
    turn = Turn(server)
    late = server.call("documents.create", title="Later", content="Ship on Mondays.")

    assert turn.texts("document_search", query="ship") == ["Ship on Fridays."]
    assert turn.refusal("document_read", id=late["id"]).kind == "notInView"
    server.call("documents.update", id=pinned["id"], revision=1, content="Ship on Tuesdays.")
    edit = {"action": "update", "id": pinned["id"]}
    assert turn.refusal("document_manage", **edit, content="Daily.").kind == "revisionConflict"
    assert turn.texts("document_read", id=pinned["id"]) == ["Ship on Tuesdays."]
    turn.call("document_manage", **edit, oldText="Tuesdays", newText="Thursdays")
    assert server.call("documents.get", id=pinned["id"])["content"] == "Ship on Thursdays."
    turn.call("document_manage", action="archive", id=pinned["id"])
    assert server.call("documents.get", id=pinned["id"])["status"] == "archived"


def test_a_long_document_is_read_in_pages_within_the_budget(server):
    body = "🙂 word " * 100 + "end"
    id = server.call("documents.create", title="Long", content=body)["id"]
    turn = Turn(server, budget={"maxEvidenceCharacters": 400})

    pages = [turn.texts("document_read", id=id, offset=at)[0] for at in (0, 200, 400, 600)]
    assert "".join(pages) == body
    assert "offset 200" in turn.call("document_read", id=id)["text"]
    assert turn.texts("document_search", query="violin") == ["Long"]  # a suggestion


def test_a_secret_is_refused_by_every_tool_that_writes(server):
    secret = "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA" + "x1Y" * 20
    turn = Turn(server)
    refusals = [
        turn.refusal("remember", content=secret),
        turn.refusal("runtime_memory", action="add", target="user", content=secret),
        turn.refusal("document_create", title="Keys", content=secret),
        turn.refusal("document_manage", action="create", title="Keys", content=secret),
    ]
    assert {refusal.kind for refusal in refusals} == {"secretDetected"}


@pytest.mark.parametrize(("participant", "people_may"), [("manual", True), ("off", False)])
def test_a_channel_that_is_not_automatic_is_closed_to_the_model(server, participant, people_may):
    server.call("remember", content="Plover needs TLS")
    layers = {"memory-spaces": {"participation": {"recall": participant}}}
    update(server, memoryTopology={"layers": layers})
    turn = Turn(server, prompt="Does Plover need TLS?")

    assert "Plover" not in turn.text and "mnemon_recall" not in turn.text
    assert "mnemon_remember" in turn.tools
    assert turn.refusal("recall", query="Plover").kind == "notInView"
    assert (server.send("recall", query="Plover").exception() is None) == people_may


def test_a_client_without_turns_follows_the_current_view_without_limits(server):
    turn = Turn(server, metered=False, follow=True)
    for number in range(6):
        server.call("remember", content=f"Service{number} exists")
        assert turn.texts("recall", query=f"Service{number}")[0] == f"Service{number} exists"


def delegate(parent, child="child", **params):
    return parent.server.call("view.delegate", **parent.key, childSessionId=child, **params)


def test_a_child_keeps_the_view_after_its_parent_ends_and_settings_change(server):
    add(server, "Deploys go out on Tuesdays")
    server.call("remember", content="Plover needs TLS")
    parent = Turn(server)
    parent.call("recall", query="one")
    parent.call("recall", query="two")
    delegate(parent)
    parent.end()
    add(server, "Prefers tabs", "user")
    update(server, memoryTopology={"layers": {"memory-spaces": {"enabled": False}}})

    child = Turn(server, "child")
    assert "Tuesdays" in child.text and "tabs" not in child.text
    assert child.texts("recall", query="Plover") == ["Plover needs TLS"]
    server.call("view.release", sessionId="child")
    assert child.refusal("recall", query="Plover").kind == "notInView"
    assert "tabs" in Turn(server, "child").text


def test_a_child_whose_view_expired_does_not_get_a_wider_one(start):
    server = start(turnTimeoutMs=1_500)
    parent = Turn(server)
    delegate(parent, readOnly=True)
    eventually(lambda: Turn(server, "other") and server.heard("turn.summary")[3:])

    assert server.refusal("view.compile", sessionId="child", turnId="t").kind == "notInView"


def test_a_child_can_only_narrow(server):
    id = server.call("documents.create", title="Releases", content="Ship on Fridays.")["id"]
    parent = Turn(server, budget={"maxProjectionCharacters": 500})
    delegate(parent, readOnly=True, sources=["documents", "runtime"])
    wide = {"budget": {"maxProjectionCharacters": 9_999}, "tools": sorted(parent.tools)}
    child = Turn(server, "child", **wide, follow=True)
    delegate(child, "grandchild", **wide)

    reads = {"mnemon_document_search", "mnemon_document_read", "mnemon_runtime_entries"}
    assert child.tools == Turn(server, "grandchild").tools == reads
    assert len(child.text) <= 500
    assert child.refusal("remember", content="x").kind == "notInView"
    assert server.refusal("view.delegate", **parent.key, childSessionId="child").kind == "conflict"
    delegate(parent, "writer")
    assert (
        Turn(server, "writer").refusal("document_manage", action="archive", id=id).kind
        == "notInView"
    )


def test_a_models_correction_keeps_the_limits_that_it_does_not_name(server, workspace):
    for name in "glaze.py", "kiln.py":
        (workspace / name).write_text("BLUE")
    kept = {"branches": ["main"], "sourcePaths": ["glaze.py", "kiln.py"], "importance": 5}
    memory = server.call("remember", content="The kiln is blue", **kept)

    def corrected(content, **input):
        Turn(server, content).call("remember", content=content, supersedes=memory["id"], **input)
        return server.call("memories.list")["items"][0]

    (workspace / "kiln.py").write_text("RED")
    memory = corrected("The kiln is red")
    assert kept.items() <= memory.items() and not memory.get("stale")
    (workspace / "kiln.py").unlink()
    memory = corrected("The kiln is gone from every branch", branches=[])
    assert (memory.get("branches"), memory["sourcePaths"]) == (None, ["glaze.py"])


def test_a_model_that_only_changes_a_tag_leaves_the_source_as_it_was(server):
    turn = {"sessionId": "labels", "turnId": "1"}
    old = server.call("remember", content="The kiln is blue")
    server.call("view.compile", **turn)

    def corrected(**input):
        server.call("view.call", tool="mnemon_remember", input=input, **turn)
        (memory,) = server.call("memories.list")["items"]
        return memory

    tagged = corrected(content="The kiln is blue", supersedes=old["id"], tags=["studio"])
    reworded = corrected(content="The kiln is red", supersedes=tagged["id"])

    assert (tagged["tags"], tagged["source"], reworded["source"]) == (["studio"], "user", "agent")
