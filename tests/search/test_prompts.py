"""What a prompt brings. No weight was fitted to the project that these tests ask about."""

import random
import uuid
from statistics import fmean

import pytest

from mnemon_server.view.queries import queries_in
from tests.bench import corpus, prompts
from tests.search import labelled_stores
from tests.search.asking import found, settle, store

PROJECT = labelled_stores.android()
TEXTS = {each["key"]: each["content"] for each in PROJECT["memories"]}
RUNBOOK = """# Release runbook

## Before

Check that develop is green, and that the changelog lists every merged ticket. Raise versionName.

## Shipping

Start the ship pipeline with the commit to release. It signs the bundle, uploads it to the Play
Console and begins a staged rollout. Watch the crash-free rate for a day before widening it.

## Rolling back

Halt the rollout in the console, then ship the previous tag with a higher versionCode.
"""
NOTICE = "The Room migration for the outbox table failed in the release pipeline"


@pytest.fixture
def project(hybrid):
    store(hybrid, *map(corpus.as_item, PROJECT["memories"]))
    settle(hybrid)
    return hybrid


def wake_of(server, prompt, session=None):
    turn = {"sessionId": session or uuid.uuid4().hex, "turnId": uuid.uuid4().hex}
    return server.call("view.compile", **turn, prompt=prompt)["wake"]["text"]


def brought(server, prompt):
    wake = wake_of(server, prompt)
    return {key for key, text in TEXTS.items() if text[: prompts.OPENING] in wake}


def test_an_unseen_project_gets_what_its_prompts_need_and_little_else(project):
    delivered, wanted, quiet, fresh = prompts.measures(prompts.arrivals(project, PROJECT))
    assert delivered >= 0.62 and wanted >= 0.4 and quiet >= 0.65 and fresh >= 0.8

    def recall(count, **params):
        keys = {text: key for key, text in TEXTS.items()}
        return fmean(
            corpus.recall_of(
                [keys[text] for text in found(project, each["query"], **params)[:count]], each
            )
            for each in corpus.answerable(PROJECT)["questions"]
        )

    assert recall(10, policy="exhaustive-v1") >= 0.9
    assert recall(5) >= recall(5, policy="exhaustive-v1") - 0.05


def test_a_recall_in_a_developers_words_is_answered_and_a_prompt_is_not(project):
    for request in ("turn this loop into a map call", "write a regex that matches a postcode"):
        assert found(project, request) and not brought(project, request)
    assert found(project, "Who painted the Sistine Chapel?") == []


def test_what_is_asked_is_found_anywhere_in_a_prompt(project):
    chance = random.Random(1)
    places, things = "hall garden attic cellar porch".split(), "lamp rug vase chair".split()  # noqa: SIM905
    story = [f"My aunt keeps a {thing} in her {place}." for place in places for thing in things]
    log = [f"12:00:{n % 60:02} INFO worker-{n} heartbeat {chance.random()}" for n in range(900)]
    error = "12:01:00 ERROR android.os.TransactionTooLargeException: data parcel size 1200244 bytes"
    question = "Why don't we use Google Maps?"
    assert "maps" in brought(project, " ".join([*story[:10], question, *story[10:]]))
    assert "maps" in brought(project, "\n".join([*log[:400], question, *log[400:]]))
    assert "nav" in brought(project, "\n".join(["look", *log[:400], error, *log[400:]]))
    requests = (
        "- show the terms in a WebView\n- fix the typo in the title\n- update a library version"
    )
    assert {"webview", "catalog"} <= brought(project, requests)
    assert brought(project, f"<task-notification>{TEXTS['room']}</task-notification>") == set()


def test_a_document_earns_its_place_as_a_memory_does(hybrid):
    hybrid.call("documents.create", title="Release runbook", content=RUNBOOK)
    settle(hybrid)
    others = [each["query"] for each in PROJECT["questions"] if not each["evidence"]]
    assert sum("Release runbook" in wake_of(hybrid, prompt) for prompt in others) <= 1
    assert "Halt the rollout" in wake_of(hybrid, "the release is crashing, how do I roll back?")


DICTATED = {
    "we never deploy on Fridays, because support is off": "Ship this to production.",
    "use pnpm here, never npm": "Add lodash as a dependency.",
    "migrations must be reversible": "Add a nickname column to the users table.",
    "all amounts are stored in whole cents": "Add a discount to the order's price.",
    "never log email addresses": "Print the user object when sign-in fails.",
    "commit messages start with the ticket number": "Commit what you have.",
}


def test_a_rule_that_the_user_dictated_comes_with_a_prompt_on_its_subject(hybrid):
    def later_wake(prompt):
        turn = {"sessionId": prompt, "turnId": "1", "handoff": False}
        return hybrid.call("view.compile", prompt=prompt, **turn)["wake"]["text"]

    for rule in DICTATED:
        hybrid.call("sessions.record", sessionId="earlier", prompt=f"Remember: {rule}")
    settle(hybrid)
    arrived = [rule for rule, prompt in DICTATED.items() if rule in later_wake(prompt)]
    others = [each["query"] for each in PROJECT["questions"] if each["kind"] == "on-topic"]
    wakes = [*map(later_wake, others)]
    assert len(arrived) >= 5
    assert sum(rule in wake for wake in wakes for rule in DICTATED) <= 1.2 * len(others)
    assert not any(rule in later_wake("What is a good recipe for soup?") for rule in DICTATED)


def test_a_session_begins_with_the_rules_that_were_dictated(server):
    server.call("remember", content="The kiln is gas.")
    for rule in DICTATED:
        server.call("sessions.record", sessionId="earlier", prompt=f"Remember: {rule}")
    turn = {"sessionId": "new", "turnId": "1", "handoff": True}
    first = server.call("view.compile", **turn)["wake"]["text"]
    assert all(rule in first for rule in DICTATED) and "kiln" not in first
    turn |= {"turnId": "2", "handoff": False, "wake": "changes", "prompt": "pnpm or npm?"}
    assert "pnpm" not in server.call("view.compile", **turn)["wake"]["text"]


def test_a_store_of_three_is_neither_mute_nor_noisy(hybrid):
    liked = [
        "Prefers small commits with a short imperative subject.",
        "Never force-push to a shared branch; open a pull request instead.",
        "Wants explanations in British English, without emoji.",
    ]
    store(hybrid, *liked)
    settle(hybrid)
    assert liked[1] in wake_of(hybrid, "force push this to main")
    assert liked[0] in wake_of(hybrid, "write a commit message for these changes")
    others = [each["query"] for each in PROJECT["questions"] if each["kind"] == "on-topic"]
    assert (
        sum(text in wake_of(hybrid, each) for each in others for text in liked) <= len(others) // 5
    )


@pytest.mark.parametrize(
    "prompt",
    [
        f"<system-reminder>\n{NOTICE}\n</system-reminder>\nfix the login",
        f"<ide_opened_file>{NOTICE}</ide_opened_file> fix the login",
        f"fix the login <environment_context><cwd>{NOTICE}</cwd></environment_context>",
        f"<user_info>{NOTICE}</user_info>\n{NOTICE}<user_query>\nfix the login\n</user_query>",
        f"# Context from my IDE setup:\n\n{NOTICE}\n\n## My request for Codex:\nfix the login",
        "<command-name>/plan</command-name>\n<command-args>fix the login</command-args>",
        "[Request interrupted by user for tool use]\n[Image #1] fix the login",
        "[Image: source: /tmp/Screenshot of the release.png] fix the login",
        f"fix the login\n<environment_details>\n{NOTICE}\n</environment_details>",
        f"fix the login\n--- Content from referenced files ---\nContent from @a.md:\n{NOTICE}",
    ],
)
def test_what_the_host_wrote_is_not_searched(prompt):
    assert queries_in(prompt) == ("fix the login", [])


@pytest.mark.parametrize(
    "prompt",
    [
        f"<task-notification>\n<summary>{NOTICE}</summary>\n</task-notification>",
        "<task-notification>Done</task-notification>\nFull transcript available at: /tmp/a.output",
        f'<teammate-message teammate_id="tester">{NOTICE}</teammate-message>',
        f"<skill>\n<name>release</name>\n{NOTICE}\n</skill>",
        f"Base directory for this skill: /skills/release\n\n{NOTICE}",
        f"<local-command-stdout>{NOTICE}</local-command-stdout>",
        f"This session is being continued from a previous conversation. {NOTICE}",
    ],
)
def test_a_message_of_the_host_asks_nothing(prompt):
    assert queries_in(prompt) == ("", [])


def test_markup_that_the_user_asks_about_stays():
    prompts = ["why is <system-reminder> in my log", "centre <div>the logo</div>"]
    for prompt in [*prompts, "why does <request-context>admin</request-context> not parse"]:
        assert queries_in(prompt).whole == prompt


def test_a_traceback_is_searched_by_its_error_and_its_own_frames():
    whole, parts = queries_in(
        "Traceback (most recent call last):\n"
        '  File "/venv/lib/site-packages/werkzeug/serving.py", line 9, in run_wsgi\n'
        "    execute(self.server.app)\n"
        '  File "shop/billing.py", line 40, in charge_card\n'
        "    return rates[currency]\n"
        "KeyError: no rate for CHF\n"
    )
    assert parts == ["KeyError: no rate for CHF"]
    assert "shop/billing.py charge_card" in whole and "werkzeug" not in whole
    assert "execute" not in whole


@pytest.mark.parametrize(
    ("trace", "own", "of_a_library"),
    [
        (
            'File "/usr/src/app/billing.py", line 4, in charge\n'
            '  File "/home/me/.pyenv/lib/python3.12/json/decoder.py", line 3, in raw_decode',
            "billing.py charge",
            "decode",
        ),
        (
            "\tat org.springframework.web.Filter.doFilter(Filter.java:3)\n" * 3
            + "\tat com.shop.InvoiceJob.run(InvoiceJob.java:51)",
            "com.shop.InvoiceJob.run",
            "Filter",
        ),
        (
            "goroutine 1 [running]:\ngithub.com/gin-gonic/gin.(*Context).Next(...)\n"
            "\t/go/pkg/mod/github.com/gin-gonic/gin@v1.9.1/context.go:174 +0x2b\n"
            "main.(*Ledger).Post(0x0)\n\t/shop/ledger.go:42 +0x1d",
            "Ledger Post shop/ledger.go",
            "gin",
        ),
        (
            "stack backtrace:\n   1: core::panicking::panic_fmt\n"
            "      at /rustc/abc/library/core/src/panicking.rs:72:14\n"
            "   2: wal::append\n      at ./src/wal.rs:88:14",
            "wal append src/wal.rs",
            "panic",
        ),
    ],
    ids=["Python", "Java", "Go", "Rust"],
)
def test_a_librarys_frames_are_left_out(trace, own, of_a_library):
    whole, parts = queries_in(f"Error: the pool is closed\n{trace}")
    assert parts == ["Error: the pool is closed"]
    assert own in whole and of_a_library not in whole


def test_a_failure_counts_before_warnings_and_what_every_run_prints():
    failures = ["tests/test_tax.py::test_vat FAILED", "E assert 19.99 == 20.0"]
    log = ["tests/test_pages.py::test_error_page PASSED", "UserWarning: no locale", *failures]
    log += ["DeprecationWarning: utcnow is deprecated", "=== 1 failed, 1 passed in 0.3s ==="]
    assert queries_in("\n".join(log)).parts == failures


@pytest.mark.parametrize("form", ["{}, {} and {}", "Do:\n  {}\n  {}\n  {}", "{}; {}. {}"])
def test_each_of_several_requests_is_searched(form):
    requests = ["add retries to the uploader", "rename the old billing table"]
    requests += ["deploy the worker to staging"]
    assert [part.strip(".") for part in queries_in(form.format(*requests)).parts] == requests


def test_any_prompt_makes_a_few_short_queries():
    chance = random.Random(1)
    pieces = ["<system-reminder>", "</system-reminder>", "```", "\n", "    at ", "Error: ", "? "]
    pieces += ['File "', "a" * 500, "-" * 90, "a.b/", "。", "word ", "12:00:00 ", ". ", "\x1b["]
    for count in [*range(60), 30_000]:
        whole, parts = queries_in("".join(chance.choices(pieces, k=count)))
        assert len(parts) <= 11 and all(len(each) <= 800 for each in (whole, *parts))
