import json

from tests.harness import eventually, files_holding, files_of
from tests.views.turn import Turn, add


def test_a_turn_keeps_its_view_and_the_next_one_sees_the_write(server):
    add(server, "Deploys go out on Tuesdays")
    turn = Turn(server)
    called = turn.call("runtime_memory", action="add", target="user", content="Prefers tabs")

    assert called["receipt"]["completion"] == "committed"
    assert "Tuesdays" in turn.text
    assert server.call("view.compile", **turn.key) == turn.compiled
    assert "Prefers tabs" in Turn(server).text


def test_summaries_stream_and_the_last_one_is_final(server):
    turn = Turn(server)
    turn.call("document_create", title="Releases", content="Tag, then publish the wheel.")
    assert turn.texts("document_search", query="publish") == ["Tag, then publish the wheel."]
    turn.refusal("document_read", id="nothing")
    summary = turn.end()

    heard = server.heard("turn.summary")
    assert [each["final"] for each in heard] == [False, False, False, True]
    assert heard[-1] == summary == turn.end()
    assert (summary["writes"], summary["documentSearches"], summary["failures"]) == (1, 1, 1)
    assert [each["title"] for each in summary["writebacks"]] == ["Releases"]


def test_an_ended_turn_can_do_nothing(server):
    turn = Turn(server)
    turn.end()
    refusal = turn.refusal("runtime_memory", action="add", target="user", content="Late")

    assert refusal.kind == "notInView"
    assert server.call("runtime.list")["entries"] == []
    assert server.refusal("turn.end", sessionId="s", turnId="never").kind == "notFound"


def test_a_turn_left_open_expires(start):
    server = start(turnTimeoutMs=100)
    turn = Turn(server)
    eventually(lambda: Turn(server, "other") and server.heard("turn.summary"))

    assert server.heard("turn.summary")[0]["turnId"] == turn.key["turnId"]
    assert turn.refusal("runtime_entries").kind == "notInView"


def test_the_default_tools_are_cheap(server):
    tools = Turn(server).compiled["tools"]

    assert len(tools) == 16
    assert len(json.dumps(tools)) < 8_000


def test_input_is_checked_against_the_whole_schema(server):
    turn = Turn(server)

    assert turn.refusal("recall", query="x", limit=0).code == -32602
    assert turn.refusal("recall", query="x", spaceIds=[1]).code == -32602
    assert "spaceIds" in turn.refusal("recall", query="x", spaceId="a").message
    assert "old_text" in turn.refusal("runtime_memory", action="remove", target="user").message


def test_a_turns_writes_are_journalled_under_it_and_its_run(server):
    turn = Turn(server, runId="run-1", tools=["mnemon_runtime_memory"])
    turn.call("runtime_memory", action="add", target="user", content="Prefers tabs")

    assert turn.tools == {"mnemon_runtime_memory"}
    (item,) = server.call("history.list", runId="run-1")["items"]
    assert turn.key["turnId"] in json.dumps(item)


def test_another_process_hears_of_a_turn_and_reads_it_without_its_text(start, root):
    agent, panel = start(name="agent"), start()
    add(agent, "Deploys go out on Tuesdays")
    panel.call("memory.subscribe")
    turn = Turn(agent, prompt="what about the zanzibar launch")
    turn.call("document_search", query="quixotic")
    turn.end()

    (record,) = eventually(lambda: [r for r in panel.call("turns.list")["items"] if r["final"]])
    assert (record["client"], record["documentSearches"]) == ("agent", 1)
    assert record["view"] == turn.view
    assert panel.call("turns.get", **turn.key) == record
    assert eventually(lambda: panel.heard("turns.changed"))
    assert files_holding(root, "zanzibar") == files_holding(root, "quixotic") == []


def test_only_the_latest_turns_are_kept(start):
    server = start()
    add(server, "The root exists")
    turns = [Turn(server).key["turnId"] for _ in range(1_010)]
    assert len(server.heard("turn.summary")) >= 9  # the oldest open ones gave way
    server.stop()

    reader = start()
    first = reader.call("turns.list", limit=300)
    second = reader.call("turns.list", limit=300, cursor=first["nextCursor"])
    assert [r["turnId"] for r in first["items"] + second["items"]] == turns[::-1][:500]
    assert second["nextCursor"] is None


def test_a_read_only_turn_changes_no_file(start, root):
    writer = start()
    add(writer, "Deploys go out on Tuesdays")
    writer.stop()
    before, server = files_of(root), start(writeEnabled=False)
    turn = Turn(server, prompt="deploys", persistSession=True)
    refusal = turn.refusal("runtime_memory", action="add", target="user", content="No")
    turn.end()

    assert "writeEnabled" in refusal.message
    assert len(server.call("turns.list")["items"]) == 1
    server.stop()
    assert files_of(root) == before


def test_erased_text_leaves_open_turns_and_their_records(server, root):
    turn = Turn(server)
    turn.call("runtime_memory", action="add", target="user", content="Lives in Ulaanbaatar")
    later = Turn(server)
    server.call("runtime.remove", target="user", oldText="Lives in Ulaanbaatar", erase=True)

    replies = [server.call("view.compile", **later.key), later.call("runtime_entries"), turn.end()]
    assert "Ulaanbaatar" in later.text
    assert "Ulaanbaatar" not in json.dumps([*replies, server.call("turns.list")])
    server.stop()
    assert files_holding(root, "Ulaanbaatar") == []


def test_a_stored_turn_names_only_the_records_that_still_exist(server):
    turn = Turn(server)
    turn.call("runtime_memory", action="add", target="user", content="Prefers tabs")
    turn.call("document_create", title="Releases", content="Ship on Fridays.")
    turn.call("remember", content="Plover needs TLS")
    erased = turn.call("remember", content="Lives in Ulaanbaatar")["receipt"]["details"]["id"]
    turn.end()
    server.call("forget", id=erased, erase=True)

    titles = [each.get("title") for each in server.call("turns.get", **turn.key)["writebacks"]]
    assert titles == ["Prefers tabs", "Releases", "Plover needs TLS", None]
