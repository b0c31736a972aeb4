"""What stays out of a project's sessions, and what is gone once it is erased."""

import shutil

import pytest

from tests.harness import eventually, files_holding
from tests.sessions.conftest import record, wake
from tests.sessions.transcripts import START, WRITERS, claude_code, git, replay, slug

VAULT = "Where is the backup vault kept?", "The backup vault is in Trondheim."
KEY = "AKIA" + "Q7WZ3XK2M5NB4RTD"


def listed(server):
    return sorted(each["id"] for each in server.call("sessions.list")["items"])


def test_no_route_writes_a_secret_or_private_text(serve, hook, home, project, tmp_path):
    server, said = serve(), f"Deploy the vault with {KEY} <private>from Zanzibar</private>"
    for host, write in WRITERS.items():
        write(home, project, host, [(said, said), ("<private>All of it</private>", "Zanzibar")])
    (notes := home / ".claude" / "projects" / slug(project) / "memory").mkdir()
    (notes / "deploy.md").write_text(said)
    for message in (said, "<private>Zanzibar"):
        git(project, "commit", "-q", "--allow-empty", "-m", message)

    server.call("learn")
    hook("UserPromptSubmit", "hooked", prompt=f"Remember: {said}")
    hook("Stop", "hooked", last_assistant_message=said)

    assert listed(server) == sorted([*WRITERS, "hooked"])
    (hit,) = server.call("commits.search", query="deploy the vault")["results"]
    assert hit["message"] == "Deploy the vault with [redacted]"
    for text in (KEY, "Zanzibar", "zanzibar"):
        assert not files_holding(tmp_path / "global-root", text)


def test_an_excluded_folder_keeps_nothing(serve, hook, home, project, tmp_path):
    server = serve()
    claude_code(home, project, "s", [VAULT])
    server.call("projects.exclude")

    hook("UserPromptSubmit", "a", prompt="Remember: the vault is in Trondheim")

    assert server.refusal("learn").kind == "notPermitted"
    assert not files_holding(tmp_path / "global-root", "Trondheim")


def test_nothing_is_kept_while_an_agent_is_in_an_excluded_subfolder(
    serve, hook, home, project, tmp_path, monkeypatch
):
    git(project, "worktree", "add", "-q", trial := tmp_path / "trial")
    for top in project, trial:
        (top / "client").mkdir()
    serve(project / "client").call("projects.exclude")
    moved = claude_code(home, trial / "client", "moved", [VAULT], START.replace(hour=23))
    with claude_code(home, trial, "s", [("Port the parser", "Done.")]).open("a") as transcript:
        transcript.write(moved.read_text().replace('"moved"', '"s"'))
    moved.unlink()
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))

    hook("UserPromptSubmit", "a", prompt=f"Remember: {VAULT[1]}", cwd=str(project / "client"))

    assert serve().call("learn")["exchanges"] == 1
    assert not files_holding(tmp_path / "global-root", "Trondheim")


@pytest.mark.parametrize("holds_a_repository", [False, True])
def test_a_folder_that_an_agent_ran_in_does_not_take_over_its_subfolders(
    holds_a_repository, serve, hook, home
):
    code = home / "code"
    for name in ("blog", "shop"):
        (code / name).mkdir(parents=True)
        claude_code(home, code / name, name, [VAULT])
    hook("UserPromptSubmit", "parent", prompt="Which of these are large?", cwd=str(code))
    parent = serve(code)
    if holds_a_repository:  # then not even a memory makes one project of it all
        replay(code / "app", [("Start", START, "a")])
        parent.call("remember", content="Clones go here.")

    serve(code / "blog").call("remember", content="Posts are written in Norwegian.")
    parent.call("learn")

    assert serve(code / "shop").call("memories.list")["items"] == []
    assert listed(parent) == ["parent"]


def test_a_plain_project_has_its_subfolders_sessions_unless_they_are_projects(serve, home):
    for name in ("chapter", "tool"):
        (home / "thesis" / name).mkdir(parents=True)
        claude_code(home, home / "thesis" / name, name, [VAULT])
    server = serve(home / "thesis")
    record(server, "top", VAULT)
    server.call("remember", content="Cite in the Chicago style.")
    replay(home / "thesis" / "tool", [("Start", START, "a")])

    server.call("learn")

    assert listed(serve(home / "thesis" / "chapter")) == ["chapter", "top"]


def test_two_projects_that_had_one_path_get_none_of_each_others_sessions(serve, home, project):
    claude_code(home, project, "old", [VAULT])
    (first := serve()).call("learn")
    first.stop()
    moved = shutil.move(project, project.with_name("moved"))
    serve(moved).call("status")
    replay(project, [("Another", START, "b")])
    claude_code(home, project, "new", [VAULT], START.replace(year=2100))
    (notes := home / ".claude" / "projects" / slug(project) / "memory").mkdir()
    (notes / "ports.md").write_text("Staging listens on 8443.")
    old, new = serve(moved), serve(project)

    assert (old.call("learn")["notes"], new.call("learn")["notes"]) == (0, 1)
    assert (listed(old), listed(new)) == (["old"], ["new"])


def test_a_deleted_projects_sessions_are_not_read_in_again(serve, home, project):
    claude_code(home, project, "s", [VAULT])
    (server := serve()).call("learn")

    server.call("projects.delete", project=project.name, erase=True)

    assert server.call("learn")["exchanges"] == 0


def test_a_fork_does_not_bring_back_what_only_a_hook_had_seen(serve, home, project):
    server = serve()
    record(server, "s", VAULT, at="2026-03-02T09:00:01Z")
    server.call("sessions.erase", ids=["s"])
    claude_code(home, project, "fork", [VAULT])

    assert server.call("learn")["exchanges"] == 0


def test_erasing_a_session_takes_it_out_of_open_turns_and_nothing_else(serve):
    server = serve()
    record(server, "a", VAULT, ("yes", "Done."))
    server.call("runtime.add", target="memory", content="Say yes to a review.")
    turn = {"sessionId": "now", "turnId": "1", "prompt": VAULT[0]}
    assert "Trondheim" in server.call("view.compile", **turn)["wake"]["text"]

    server.call("sessions.erase", ids=["a"])

    text = server.call("view.compile", **turn)["wake"]["text"]
    assert "Trondheim" not in text + wake(server, VAULT[0])
    assert "Say yes to a review." in text


def test_an_erasure_reaches_the_open_turns_of_another_process(serve):
    server, other = serve(), serve()
    record(server, "a", VAULT, ("yes", "Done."))
    record(server, "b", ("Who pays for the backup vault?", "Accounts pays for the vault."))
    first, second, third = ({"sessionId": id, "turnId": "1"} for id in "123")
    reading = {**second, "tool": "mnemon_session_read", "input": {"id": "a"}}
    for turn in (first, second, third):
        assert "Trondheim" in str(server.call("view.compile", **turn, prompt="backup vault"))
    assert "Trondheim" in str(server.call("view.call", **reading))
    assert VAULT[0] in str(server.call("turn.end", **third))

    other.call("sessions.erase", ids=["a#1"])

    assert "Trondheim" not in str(server.call("view.call", **reading))
    text = server.call("view.compile", **first, prompt="backup vault")["wake"]["text"]
    assert ("Trondheim" in text, "Accounts pays" in text) == (False, True)
    assert VAULT[0] not in str(server.call("turn.end", **first))


def test_an_erased_session_is_not_reviewed(serve):
    server = serve(capabilities={"experimental": {"mnemon": {"modelComplete": True}}})
    record(server, "s", *[(f"{VAULT[0]} {n}", VAULT[1] * 20) for n in range(6)])
    eventually(lambda: [r for r in server.call("agent.status")["reviews"] if r.get("dueAt")])

    server.call("sessions.erase", ids=["s"])

    assert server.call("agent.status")["reviews"] == []
