"""What "Remember: …" does for sessions other than its own."""

import subprocess

import pytest

from tests.sessions.conftest import record, said_in, wake


def test_a_rule_reaches_a_session_that_is_already_open_once(hook, serve):
    serve().call("remember", content="The queue is Heron")
    hook("SessionStart", "open", source="startup")

    hook("UserPromptSubmit", "other", prompt="Remember: we never deploy on Fridays")

    assert "never deploy" in hook("UserPromptSubmit", "open", prompt="Add a button to the page")
    assert not hook("UserPromptSubmit", "open", prompt="Make it blue")


def dictate(server, rule):
    record(server, "dictating", (f"Remember: {rule}", "Noted."))


def test_a_session_begins_with_an_early_rule_after_many_later_ones(serve):
    server = serve()
    rules = ["we never deploy on Fridays", *(f"service {n} listens on 90{n}" for n in range(14))]
    for rule in rules:
        dictate(server, rule)
    for n in range(3):
        dictate(server, f"report {n} goes " + "on and " * 80)

    begun = wake(server, "Ship the pricing change to production.")

    assert [rule for rule in rules if rule not in begun] == []
    assert "on and on" not in begun


def test_many_long_rules_leave_room_for_the_first_prompt(serve):
    server = serve()
    for n in range(16):
        dictate(server, f"report {n} goes " + "on and " * 60)

    assert wake(server).count("report ") == 4


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_rule_is_saved_in_its_layer_when_several_spaces_are_active(serve, tmp_path, everywhere):
    server = serve()
    (tmp_path / "other").mkdir()
    for layer in (False, True):
        for name in ("Billing", "Search"):
            server.call("spaces.create", name=f"{name} {layer}", description=name, everywhere=layer)

    dictate(server, "sign commits" + " in all my repos" * everywhere)

    (memory,) = server.call("memories.list")["items"]
    assert memory["layer"] == ("personal" if everywhere else "project")
    assert ("sign commits" in wake(serve(tmp_path / "other"))) == everywhere


def test_an_exchange_is_kept_in_the_default_space_when_several_are_active(serve):
    server = serve()
    server.call("remember", content="The queue is Heron")
    server.call("spaces.create", name="Billing", description="Invoices")
    record(server, "a", ("Which port?", "9000"))

    assert server.call("sessions.keep", id="a#1")["spaceId"] == "default"


def test_the_model_is_told_what_was_saved_and_for_where(hook):
    told = hook("UserPromptSubmit", "a", prompt="Remember: we use pnpm. Now add lodash.")

    assert 'for this project: "we use pnpm."' in told


def test_a_forgotten_rule_does_not_return_with_the_task_that_it_stood_beside(serve):
    server = serve()
    prompt = "Fix the flaky staging migration test. Remember: run migrations with --fake."
    record(server, "a", (prompt, "It raced with the clock, and is fixed."))
    (rule,) = server.call("memories.list")["items"]

    server.call("forget", id=rule["id"])

    for given in wake(server), wake(server, "why is the staging migration test flaky?"):
        assert "raced with the clock" in given and "--fake" not in given
    assert said_in(server, "a")[0][0] == prompt


def test_a_rule_that_is_said_again_outranks_the_one_in_between(serve):
    server = serve()
    for session, indent in enumerate(["tabs", "spaces", "tabs", "tabs"]):
        record(server, str(session), (f"Remember: indent the code with {indent}.", "Noted."))

    newer, older = (line for line in wake(server).splitlines() if "indent the code" in line)

    assert "tabs" in newer and "older" not in newer
    assert "spaces" in older and "older" in older
    assert len(server.call("history.list")["items"]) == 3


def test_a_rule_that_a_later_one_reverses_is_marked(serve):
    server = serve()
    changes = {
        "we never deploy on Fridays": "Friday deploys are fine now",
        "we target Python 3.9": "we target Python 3.12",
        "we meet on Tuesdays": "we meet on Thursdays",
        "use Jest for unit tests": "we switched to Vitest for unit tests",
    }
    for rule in *changes, "we use pnpm", *changes.values():
        dictate(server, rule)

    lines = wake(server).splitlines()

    assert {line.partition("] ")[2] for line in lines if ", older]" in line} == {*changes}


def test_rules_that_are_only_alike_are_not_marked(serve):
    server = serve()
    for rule in (
        *(f"always run {tool} before committing" for tool in ("ruff", "mypy")),
        *(f"never commit {kind} files" for kind in (".env", "lock")),
        *(f"we use {tool}" for tool in ("pnpm", "Postgres")),
        "service 1 listens on 901",
        "service 2 listens on 902",
        "run ruff only on changed files",
    ):
        dictate(server, rule)

    assert "changed files" in (begun := wake(server)) and ", older]" not in begun


def test_a_rule_that_is_said_again_is_not_withdrawn(hook, serve):
    server = serve()
    for rule in "logs are JSON", "no emoji":
        dictate(server, rule)
    hook("SessionStart", "open", source="startup")

    record(server, "again", ("Remember: logs are JSON", "Noted."))

    assert "no longer" not in hook("UserPromptSubmit", "open", prompt="Make it blue")


def test_notices_that_were_sent_do_not_keep_a_new_rule_out(serve):
    server = serve()
    for n in range(16):
        dictate(server, f"service {n} listens on 90{n}")
    wake(server, session="open")
    for rule in server.call("memories.list")["items"]:
        server.call("forget", id=rule["id"])
    assert wake(server, "Make it blue", "open", wake="changes").count("no longer holds") == 16

    dictate(server, "logs are JSON")

    assert "logs are JSON" in wake(server, "Make it red", "open", wake="changes")


def test_an_open_session_is_told_once_of_each_change_to_a_rule(hook, serve):
    server = serve()
    dictate(server, "logs are JSON")
    (rule,) = server.call("memories.list")["items"]
    assert "logs are JSON" in hook("SessionStart", "open", source="startup")

    def told():
        first, second = (hook("UserPromptSubmit", "open", prompt="Make it blue") for _ in range(2))
        assert not second
        return first

    forgotten = server.call("forget", id=rule["id"])
    assert f"{rule['id']} no longer holds" in told()
    server.call("history.undo", operationId=forgotten["operationId"])
    assert "logs are JSON" in told()
    corrected = server.call("remember", content="logs are logfmt", supersedes=rule["id"])
    assert f"{rule['id']} no longer holds" in (given := told()) and "logfmt" in given
    server.call("forget", id=corrected["id"], erase=True)
    assert f"{corrected['id']} no longer holds" in (given := told()) and "logfmt" not in given


def test_a_rule_for_this_branch_stays_on_it(serve, project):
    server = serve()
    subprocess.run(["git", "switch", "-qc", "trial"], cwd=project, check=True)
    prompt = "Remember: on this branch, skip the integration tests"
    assert "branch only" in server.call("sessions.record", sessionId="a", prompt=prompt)["receipt"]
    assert "skip the integration" in wake(server)

    subprocess.run(["git", "switch", "-q", "-"], cwd=project, check=True)

    assert "skip the integration" not in wake(server) + wake(server, "run the integration tests")
