"""Dates are typed and shown in the user's own time zone. The wire stays in UTC."""

import os
import subprocess
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest

from mnemon_protocol.errors import InvalidParams
from mnemon_server.search import dates
from mnemon_server.search.typed_times import moment, time_range
from tests.harness import COMMAND
from tests.views.turn import Turn

ZONE = "PST8PDT,M3.2.0,M11.1.0"
# Wednesday evening there, three days after the clocks went forward, and Thursday in UTC.
NOW = datetime.fromisoformat("2024-03-14T03:00:00Z").timestamp()

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be set")


def run_in_zone(root, *arguments, cwd=None):
    command, env = [*COMMAND, *arguments, "--data-dir", root], os.environ | {"TZ": ZONE}
    return subprocess.check_output(command, env=env, text=True, cwd=cwd)


@pytest.fixture
def in_california():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", ZONE)
        patch.setattr(time, "time", lambda: NOW)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("meant", "spellings"),
    {
        "2024-03-13T07:00:00Z": "2024-03-13; today; Wednesday; 13 March; March 13, 2024; 13.3.2024",
        "2024-03-12T07:00:00Z": "Yesterday; 1 day ago; gestern; last Tuesday; since Tuesday",
        "2024-03-06T08:00:00Z": "last 7 days; in the last 7 days; 7d; 1w; the past week; 最近7天",
        "2024-03-04T08:00:00Z": "last week; a week ago",
        "2024-03-01T08:00:00Z": "2024-03; March; this month; march 2024",
        "2023-06-01T07:00:00Z": "June; in June; 1 June",
        "2023-09-13T07:00:00Z": "last 6 months; 6 months; 6mo",
        "2024-03-14T02:00:00Z": "an hour ago; last hour; in the past hour",
        "2024-03-14T01:00:00Z": "last two hours; a couple of hours ago; 2 hours ago; 2h; "
        "last 120 minutes; 2024-03-13 18:00; 2024-03-14T01:00:00Z; 2024-03-14T02:00+01:00",
    }.items(),
)
def test_a_typed_time_is_read_in_the_users_zone(in_california, meant, spellings):
    for spelling in spellings.split("; "):
        assert time_range(spelling, None) == {"since": meant}, spelling


def test_an_expiry_lies_ahead(in_california):
    assert moment("Friday", ahead=True) == "2024-03-15T07:00:00Z"
    assert moment("1 February", ahead=True) == "2025-02-01T08:00:00Z"
    assert moment("3d", ahead=True) == moment("in 3 days") == "2024-03-17T03:00:00Z"


def test_sessions_are_filtered_and_shown_by_the_users_day(start, root, tmp_path):
    (project := tmp_path / "shop").mkdir()
    server = start(env={"TZ": ZONE}, workspace=project)
    for name, at in (("evening", "2026-03-14T03:00:00Z"), ("morning", "2026-03-14T17:00:00Z")):
        server.call("sessions.record", sessionId=name, prompt=f"Deploy in the {name}", at=at)

    def found(**input):
        items = Turn(server).call("session_search", **input)["evidence"]["items"]
        return [each["id"] for each in items]

    assert found(until="2026-03-14") == ["evening"]
    assert found(query="deploy", since="14 March 2026") == ["morning"]
    assert found(since="yesterday") == []
    for command in (["list"], ["search", "evening"], ["show", "evening"]):
        assert "2026-03-13" in run_in_zone(root, "sessions", *command, cwd=project)


def test_until_excludes_its_day_unless_since_names_it_too(in_california):
    assert time_range(None, "2024-03-10") == {"until": "2024-03-10T08:00:00Z"}
    whole_day = {"since": "2024-03-10T08:00:00Z", "until": "2024-03-11T07:00:00Z"}
    assert time_range("2024-03-10", "10 March") == whole_day


@pytest.mark.parametrize(
    "text",
    ["soon", "2024-02-31", "2024-13-01", "yesterday at 5pm", "3/4/2024", "9" * 99, "0001-01"],
)
def test_what_is_not_wholly_understood_is_refused(text):
    with pytest.raises(InvalidParams, match="Write it"):
        moment(text)


def test_since_in_a_query_reaches_to_today(in_california):
    for phrase, first in {"Monday": "2024-03-11", "June": "2023-06-01"}.items():
        [(period, _)] = dates.mentions(f"what broke since {phrase}?", dates.today())
        assert [str(dates.to_date(day)) for day in period[:2]] == [first, "2024-03-13"]


def test_the_recall_tool_filters_and_labels_by_the_users_day(start):
    server = start(env={"TZ": ZONE})
    evening, morning = "Deployed the billing service.", "Deployed the search service."
    server.call("remember", content=evening, createdAt="2024-03-14T03:00:00Z")
    server.call("remember", content=morning, createdAt="2024-03-14T17:00:00Z")
    server.call("remember", content="Deployed the mail service.")

    def recalled(**dates):
        return Turn(server).texts("recall", query="deployed service", **dates)

    assert recalled(until="2024-03-14") == [evening]
    assert recalled(since="14 March 2024", until="2024-03-14") == [morning]
    assert recalled(since="last 7 days") == ["Deployed the mail service."]
    [item] = Turn(server).call("recall", query="billing")["evidence"]["items"]
    assert "2024-03-13" in item["labels"]
    assert "2026-03-25" in Turn(server).refusal("recall", query="billing", since="soon").message
    on_the_wire = server.call("recall", query="deployed service", since="2024-03-14")["results"]
    assert len(on_the_wire) == 3


def test_an_imported_day_is_the_users_day_and_an_imported_time_is_utc(start, tmp_path):
    server = start(env={"TZ": ZONE})
    (path := tmp_path / "facts.csv").write_text(
        "content,createdAt\nA day,2024-03-14\nA time,2024-03-14 00:00\n"
    )
    server.call("transfer.import", path=str(path))
    stored = {each["content"]: each["createdAt"] for each in server.call("memories.list")["items"]}
    assert stored == {"A day": "2024-03-14T07:00:00Z", "A time": "2024-03-14T00:00:00Z"}


def test_the_command_line_reads_and_shows_the_users_day(server, root):
    run_in_zone(root, "remember", "Deployed billing.", "--created-at", "2024-03-13 20:00")
    server.call("remember", content="Deployed search.", createdAt="2024-03-14T17:00:00Z")
    assert (
        server.call("recall", query="billing")["results"][0]["createdAt"] == "2024-03-14T03:00:00Z"
    )
    listed = run_in_zone(root, "memories", "list", "--until", "14 March 2024")
    assert "billing" in listed and "2024-03-13" in listed and "search" not in listed


def test_yesterday_in_a_query_is_the_users_yesterday(start):
    hours = 14 if datetime.now(UTC).hour >= 11 else -12  # so that today is another day in UTC
    server = start(env={"TZ": f"ZONE{-hours:+}"})
    now = datetime.now(timezone(timedelta(hours=hours)))
    for name, days, hour in (("billing", 2, 23), ("search", 1, 0), ("mail", 0, 0)):
        when = (now - timedelta(days)).replace(hour=hour, minute=0, second=0)
        server.call("remember", content=f"Deployed {name}.", createdAt=when.isoformat())
    found = server.call("recall", query="what was deployed yesterday?", explain=True)["results"]
    assert max(found, key=lambda each: each["explain"]["date"])["content"] == "Deployed search."
    assert found[0]["content"] == "Deployed search."
