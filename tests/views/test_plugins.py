import json

import pytest

from mnemon_server.sdk.testing import check_provider, check_source, sandbox
from tests.harness import prompt_hook, save_settings
from tests.views.turn import Turn, add, with_parts
from tests.views.unruly import ENTRY_POINTS


@pytest.fixture
def decide(workspace):
    folder = workspace / "docs" / "adr"
    folder.mkdir(parents=True)
    return lambda text: (folder / f"{len(list(folder.iterdir()))}.md").write_text(text)


def search_decisions(turn, query):
    called = turn.server.call(
        "view.call", **turn.key, tool="decision_search", input={"query": query}
    )
    return [item["text"] for item in called["evidence"]["items"]]


def test_an_installed_plugin_runs_only_once_the_settings_name_it(example, start, decide):
    decide("Add the queue")

    assert "decision_search" not in Turn(start(**with_parts("general"))).tools
    named = start(plugins=["mnemon-decisions"], **with_parts("general"))
    assert "decision_search" in Turn(named).tools


def test_decisions_are_resident_searchable_and_pinned(example, start, decide):
    parts = with_parts(with_decisions={}, decisions={"recent": 1})
    server = start(plugins=["mnemon-decisions"], **parts)
    assert "decision_search" not in Turn(server).tools
    decide("Replace Heron with Plover\n\nHeron lost messages.")
    decide("Log as JSON")
    turn = Turn(server)
    decide("Tune Plover")

    assert "Log as JSON" in turn.text and "Heron" not in turn.text
    assert search_decisions(turn, "why --plover?") == [
        "Replace Heron with Plover\n\nHeron lost messages."
    ]
    assert search_decisions(Turn(server), "plover")[0] == "Tune Plover"


def test_a_turn_uses_a_space_of_a_plugins_provider(example, start):
    server = start(plugins=["mnemon-decisions"])
    server.call("spaces.create", name="Notes", providerId="text-files")
    turn = Turn(server)
    turn.call("remember", content="Plover needs TLS")

    assert "mnemon_link" not in turn.tools
    (item,) = turn.call("recall", query="plover")["evidence"]["items"]
    turn.call("forget", id=item["id"])
    assert server.call("recall", query="plover")["results"] == []
    with sandbox("mnemon-decisions") as client:
        check_provider(client, "text-files")


@pytest.fixture
def unruly(start, install):
    install("unruly", ENTRY_POINTS)
    return lambda settings, **more: start(plugins=["unruly"], **settings, **more)


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("hang", "sourceFactsTimeout"),
        ("raise", "sourceFactsFailed"),
        ("junk", "sourceFactsFailed"),
        ("twins", "sourceProjectionFailed"),
    ],
)
def test_a_turn_goes_on_without_a_failing_source(unruly, fault, kind):
    server = unruly(with_parts("general", unruly={"fault": fault}), timeoutMs=2_000)
    add(server, "Deploys go out on Tuesdays")
    turn = Turn(server)

    assert [problem["kind"] for problem in turn.view["problems"]] == [kind]
    assert "Tuesdays" in turn.text and "unruly memory is unavailable" in turn.text
    assert "hunter2" not in json.dumps(turn.compiled)


def test_a_hook_goes_on_in_time_without_a_source_that_hangs(unruly, server, root, workspace):
    server.call("remember", content="Otters swim at dawn")
    save_settings(plugins=["unruly"], **with_parts("general", unruly={"fault": "hang"}))
    assert "Otters swim at dawn" in prompt_hook(root, workspace, "When do otters swim?")


@pytest.mark.parametrize(
    ("source", "strategy", "cause"),
    [("twins", "", "needs unruly"), ("", "random", "differently"), ("", "grasp", "does not offer")],
)
def test_a_proposal_that_cannot_be_kept_fails_the_turn(unruly, source, strategy, cause):
    server = unruly(with_parts("wayward", wayward={"fault": strategy}, unruly={"fault": source}))
    assert cause in server.refusal("view.compile", sessionId="s", turnId="t").message


def test_a_plugins_tools_are_bounded_screened_and_cannot_take_a_built_in_name(unruly):
    turn = Turn(unruly(with_parts("general")))
    flood = turn.call("view_route", routeId="unruly/flood", input={})["evidence"]
    crash = turn.refusal("view_route", routeId="unruly/flood", input={"fault": "yes"})
    receipt = turn.call("view_action", offerId="unruly/queue", input={})["receipt"]
    secret = {"fault": "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA" + "x1Y" * 20}

    assert turn.texts("recall", query="x") == []
    assert len(flood["items"]) == 3 and flood["truncated"]
    assert crash.kind == "unavailable" and "hunter2" not in crash.message
    assert turn.refusal("view_action", offerId="unruly/wipe", input={}).kind == "notInView"
    assert (
        turn.refusal("view_action", offerId="unruly/queue", input=secret).kind == "secretDetected"
    )
    assert "committedAt" not in receipt and turn.end()["writebacks"] == []


def test_the_kit_catches_a_revision_that_drifts(unruly):
    settings = with_parts("general", unruly={"fault": "drift"})
    with sandbox("unruly", settings) as client, pytest.raises(AssertionError, match="revision"):
        check_source(client, "unruly")
