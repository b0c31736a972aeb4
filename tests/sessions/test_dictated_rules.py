"""What "Remember: …" does for sessions other than its own."""

import pytest

from tests.sessions.conftest import record, wake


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
