import random
import re

from hypothesis import given
from hypothesis import strategies as st

from mnemon_server.sources.documents.diffs import unified_diff
from tests.harness import files_holding


def text_of(server, document, **params):
    return server.call("documents.get", id=document["id"], **params)["content"]


def test_history_marks_what_is_undone_until_the_undo_is_undone(server):
    def undone():
        return {item["id"] for item in server.call("history.list")["items"] if item.get("undone")}

    created = server.call("documents.create", title="Plan", content="One")["operationId"]
    undo = server.call("history.undo", operationId=created)["operationId"]
    assert undone() == {created}
    server.call("history.undo", operationId=undo)
    assert undone() == {undo}
    server.call("history.undo", operationId=created)
    assert undone() == {created, undo}


def test_every_revision_can_be_read_again(server, create):
    made = create("One.")
    server.call("documents.update", id=made["id"], revision=1, content="Two.")
    server.call("documents.delete", id=made["id"])

    first = server.call("documents.history", id=made["id"], limit=2)
    rest = server.call("documents.history", id=made["id"], cursor=first["nextCursor"])

    actions = [(item["revision"], item["action"]) for item in first["items"] + rest["items"]]
    assert actions == [(3, "deleted"), (2, "updated"), (1, "created")]
    assert text_of(server, made, revision=1) == "One."
    assert server.refusal("documents.get", id=made["id"]).kind == "notFound"
    assert server.call("documents.restore", id=made["id"])["revision"] == 4
    assert text_of(server, made) == "Two."


def test_undo_goes_back_step_by_step_and_refuses_to_skip_one(server, create):
    made = create("One.")
    updated = server.call("documents.update", id=made["id"], revision=1, content="Two.")
    deleted = server.call("documents.delete", id=made["id"])

    assert server.refusal("history.undo", operationId=updated["operationId"]).kind == "conflict"
    server.call("history.undo", operationId=deleted["operationId"])
    assert text_of(server, made) == "Two."
    server.call("history.undo", operationId=updated["operationId"])
    assert text_of(server, made) == "One."
    undo = server.call("history.undo", operationId=made["operationId"])
    assert server.call("documents.list", status="all")["total"] == 0
    server.call("history.undo", operationId=undo["operationId"])
    assert text_of(server, made) == "One."


def test_erasing_leaves_no_byte_of_any_revision(start, root):
    server, bystander = start(), start()
    kept = server.call("documents.create", title="Kept", content="Ordinary text.")
    made = server.call("documents.create", title="Zanzibar", content="The quokka hides.")
    server.call("documents.update", id=made["id"], revision=1, content="The wombat hides.")
    for each in (server, bystander):
        assert each.call("documents.search", query="wombat")["results"]
    file = root / made["path"]
    file.with_suffix(".md~").write_bytes(file.read_bytes())
    server.call("documents.archive", id=made["id"], revision=2)
    assert bystander.call("documents.search", query="wombat", includeArchived=True)["results"]

    server.call("documents.delete", id=made["id"], erase=True)

    assert bystander.call("documents.search", query="wombat", includeArchived=True)["results"] == []
    for word in ("quokka", "wombat", "Zanzibar", "zanzibar"):
        assert files_holding(root, word) == []
    assert server.refusal("documents.restore", id=made["id"]).kind == "notFound"
    assert text_of(server, kept) == "Ordinary text."


def test_a_kill_at_any_moment_loses_no_acknowledged_revision(start, root):
    chance, server = random.Random(1), start()
    made = server.call("documents.create", title="Counter", content="1")
    for _ in range(4):
        revision = server.call("documents.get", id=made["id"])["revision"]
        replies = [
            server.send("documents.update", id=made["id"], revision=number, content=f"{number + 1}")
            for number in range(revision, revision + 20)
        ]
        acknowledged = replies[chance.randrange(10)].result()["revision"]
        server.kill()
        server = start()

        read = server.call("documents.get", id=made["id"])
        assert int(read["content"]) == read["revision"] >= acknowledged
    assert server.call("status")["problems"] == []


def patched(lines, diff):
    result, at = [], 0
    for line in diff:
        if hunk := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(hunk[1]) - (hunk[2] != "0")
            result, at = result + lines[at:start], start
            continue
        if line[0] != "+":
            assert lines[at] == line[1:-1]
            at += 1
        if line[0] != "-":
            result.append(line[1:-1])
    return result + lines[at:]


@given(*[st.lists(st.sampled_from("abcdefg"), max_size=30)] * 2)
def test_a_diff_turns_the_old_text_into_the_new(old, new):
    assert patched(old, unified_diff("\n".join(old), "\n".join(new))) == new
