"""The plugin inside the real DeepSeek Harness."""

import json
from pathlib import Path

import pytest

from tests.hosts.model import Call
from tests.hosts.test_context import ENTRY, FACT, OTHER_FACT, QUESTION, TASK, mnemon
from tests.hosts.test_context import project as project

pytestmark = pytest.mark.timeout(600)


def then_typing(dsh, *lines):
    user = Path(__file__).with_name("dsh_user.mjs").as_uri()
    dsh.patches.append({"insert": [{"id": "user", "name": user, "config": {"lines": lines}}]})
    return dsh


def exchanges(project):
    [session] = json.loads(mnemon("sessions", "list", "--json", cwd=project))["items"]
    assert session["host"] == "dsh"
    return json.loads(mnemon("sessions", "show", session["id"], "--json", cwd=project))["exchanges"]


def test_a_session_is_captured_and_has_the_wake_once_until_it_is_compacted(agent, project):
    mnemon("runtime", "add", "Templates use {{ braces.", cwd=project)
    dsh = then_typing(agent("dsh"), QUESTION, "/compact", "/mnemon summary", "Which tea?")
    write = Call("write", file_path="new.txt", content="x")
    answer = "I wrote it. " * 200  # so that a summary is shorter
    steps = write, answer, "Heron.", "A summary.", "Oolong."

    *_, second, _, third = dsh.ask("Add a file.", *steps, cwd=project)

    assert second.text.count(ENTRY) == second.text.count(FACT) == 1
    assert "Templates use {{ braces." in second.text
    assert f"Recalled: {FACT}" in dsh.output
    assert "success: Compacted" in dsh.output and answer not in third.text
    assert third.text.count(ENTRY) == 1
    assert [(each["prompt"], each["answer"], each["files"]) for each in exchanges(project)] == [
        ("Add a file.", answer.strip(), ["new.txt"]),
        (QUESTION, "Heron.", []),
        ("Which tea?", "Oolong.", []),
    ]


def test_a_file_brings_the_memories_that_cite_it_once(agent, project):
    rule = "Keep this list sorted, since the loader bisects it."
    for name in ("cited.txt", "plain.txt"):
        (project / name).write_text("x")
    mnemon("remember", rule, "--cite", "cited.txt", cwd=project)
    paths = "plain.txt", "cited.txt", str(project / "cited.txt")
    steps = *(Call("read", file_path=path) for path in paths), Call("mnemon_recall", query=QUESTION)

    requests = agent("dsh").ask("hello", *steps, "Done.", cwd=project)

    assert [request.text.count(rule) for request in requests] == [0, 0, 1, 1, 1]
    assert requests[-1].text.count(ENTRY) == 1 and FACT in requests[-1].text


def test_a_subagent_has_its_parents_view_and_is_not_captured(agent, project):
    later = Call("mnemon_runtime_memory", action="add", target="user", content="Likes jazz.")
    spawn = Call("subagent", description="d", prompt=TASK, run_in_background=False)
    steps = later, spawn, Call("mnemon_recall", query="staging database"), "Half to even.", "Done."

    _, _, child, recalled, _ = agent("dsh").ask("hello there", *steps, cwd=project)

    assert "hello there" not in child.text
    assert child.text.count(ENTRY) == 1 and OTHER_FACT in child.text
    assert "jazz" not in child.text  # the parent's View was pinned before that write
    assert FACT in recalled.text
    assert [(each["prompt"], each["answer"]) for each in exchanges(project)] == [
        ("hello there", "Done.")
    ]


def test_a_slash_command_borrows_the_sessions_model(agent, project):
    lines = "/mnemon recall staging", "/mnemon dance", "/mnemon remember uh, we ship tuesdays"
    dsh = then_typing(agent("dsh"), *lines)
    save = Call("mnemon_remember", content="Releases ship on Tuesdays.")

    first, judging, saved, *_ = dsh.ask("hello", "Hello.", save, cwd=project)

    assert FACT in dsh.output and "error: " in dsh.output
    assert "uh, we ship tuesdays" in judging.text and "bash" not in judging.tools
    assert judging.body["model"] == first.body["model"]
    assert [each["role"] for each in saved.body["messages"][-2:]] == ["assistant", "tool"]
    assert b"Releases ship on Tuesdays." in mnemon("recall", "Tuesdays", cwd=project)


def test_read_only_mode_gives_memory_and_keeps_nothing(agent, project):
    dsh = then_typing(agent("dsh", "--read-only"), QUESTION)

    _, second = dsh.ask("Remember: the kiln is blue.", "Noted.", "Heron.", cwd=project)

    assert second.text.count(ENTRY) == second.text.count(FACT) == 1
    assert "mnemon_recall" in second.tools and "mnemon_remember" not in second.tools
    assert json.loads(mnemon("sessions", "list", "--json", cwd=project))["items"] == []
    assert b"kiln is blue" not in mnemon("recall", "kiln", cwd=project)


@pytest.mark.parametrize("gone", ["dsh.mjs", '"-P"'])
def test_dsh_still_works_when_the_plugin_or_the_server_is_gone(gone, agent, project):
    dsh = agent("dsh")
    patch = dsh.home / ".dsh/cordis.patch.yml"
    patch.write_text(patch.read_text().replace(gone, "gone"))

    [request] = dsh.ask("hello", "Hello.", cwd=project)

    assert ENTRY not in request.text and "Hello." in dsh.output
