"""Which entry a request means."""

import json
import subprocess

import pytest

from tests.harness import COMMAND, files_holding, save_settings
from tests.runtime.entries import add, check_out, contents, entry_of


def as_read(server, content):
    entry = entry_of(server, content)
    return {key: entry[key] for key in ("target", "id", "version")}


@pytest.mark.parametrize("by", ["oldText", "id"])
def test_erasing_twice_spares_an_entry_that_holds_the_text(server, by):
    first = add(server, "Ask ops")
    add(server, "Ask ops before rotating keys")
    request = {"target": "memory", "erase": True, by: "Ask ops" if by == "oldText" else first["id"]}

    server.call("runtime.remove", **request)

    assert server.refusal("runtime.remove", **request).kind == "notFound"
    assert contents(server) == ["Ask ops before rotating keys"]


def test_a_part_erases_nothing_in_the_archive_or_in_history(start, root):
    server = start(runtimeMemory={"memoryLimitBytes": 30})
    for text in ("Heron was removed", "Plover was archived", "Puffin is in use"):
        add(server, text, archiveSpaceIds=[])
        if "removed" in text:
            server.call("runtime.remove", target="memory", oldText=text)

    for part in ("Heron", "Plover", "Puffin"):
        refusal = server.refusal("runtime.remove", target="memory", oldText=part, erase=True)
        assert (refusal.kind, "whole text" in refusal.message) == ("notFound", True)
        assert files_holding(root, part)


@pytest.mark.parametrize(
    "change", [{"content": "Ship on Mondays"}, {"content": "Ship daily", "importance": "low"}]
)
def test_a_change_since_the_entry_was_read_is_a_conflict(server, change):
    add(server, "Ship daily")
    stale = as_read(server, "Ship daily")
    server.call("runtime.replace", **stale, **change)
    after = server.call("runtime.list")

    for method, params in [
        ("runtime.replace", {"content": "Ship weekly"}),
        ("runtime.pin", {}),
        ("runtime.remove", {}),
        ("runtime.remove", {"erase": True}),
    ]:
        assert server.refusal(method, **stale, **params).kind == "revisionConflict"
    assert server.call("runtime.list") == after


def test_an_entry_is_named_in_exactly_one_way(server):
    added = add(server, "Ship daily")

    for params in ({}, {"id": added["id"], "oldText": "Ship"}):
        assert server.refusal("runtime.remove", target="memory", **params).code == -32602
    assert server.refusal("runtime.remove", target="user", id=added["id"]).kind == "notFound"


def test_erasing_reaches_a_wording_that_was_undone(server, root):
    added = add(server, "The vault is behind the heron")
    reworded = server.call("runtime.replace", target="memory", id=added["id"], content="Plover rug")
    server.call("history.undo", operationId=reworded["operationId"])

    server.call("runtime.remove", target="memory", id=added["id"], erase=True)

    assert files_holding(root, "heron") == files_holding(root, "Plover") == []


@pytest.mark.parametrize("given", [{}, {"importance": "low", "branches": ["trial"]}])
def test_taking_another_entrys_text_keeps_the_wider_and_more_important(server, given):
    wide = add(server, "Never force-push", importance="critical", pinned=True)
    narrow = add(server, "Avoid force-pushes", importance="low", branches=["trial"])
    before = server.call("runtime.list")

    reply = server.call(
        "runtime.replace", target="memory", id=narrow["id"], content="Never force-push", **given
    )

    (entry,) = server.call("runtime.list")["entries"]
    assert (entry["id"], entry["importance"], entry["pinned"]) == (wide["id"], "critical", True)
    assert "branches" not in entry
    assert [(each["kind"], each["id"]) for each in reply["problems"]] == [("merged", wide["id"])]
    server.call("history.undo", operationId=reply["operationId"])
    assert server.call("runtime.list") == before


def test_every_name_that_git_allows_is_a_branch(start, workspace):
    names = ["fix/#123", "feature/搜索", "user@host/a+b", "v1.2(rc),x"]
    check_out(workspace, names[0])
    server = start()
    add(server, "Only on the fix", branches=names)

    assert entry_of(server, "Only on the fix")["branches"] == names
    wake = server.call("view.compile", sessionId="s", turnId="t")["wake"]["text"]
    assert "Only on the fix" in wake
    for name in ("a b", "a~1", "a:b", "a@{1}", "-a", "a/", "a\\b", "a[b", "a\nb"):
        refusal = server.refusal("runtime.add", target="memory", content="x", branches=[name])
        assert refusal.code == -32602


def test_the_command_line_takes_an_id_and_a_version(server, root):
    def run(*arguments):
        command = [*COMMAND, "runtime", *arguments, "--data-dir", str(root), "--json"]
        return subprocess.run(command, capture_output=True, check=False)

    save_settings()
    add(server, "Prefers tabs", "user")
    read = as_read(server, "Prefers tabs")

    assert json.loads(run("pin", read["id"]).stdout)["action"] == "pinned"
    assert run("remove", read["id"], "--version", read["version"]).returncode == 1
    assert entry_of(server, "Prefers tabs")["pinned"]
