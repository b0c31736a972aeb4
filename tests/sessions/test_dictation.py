"""Which words of a prompt are a rule, and where it holds."""

import pytest

from mnemon_server.sources.sessions.dictation import dictations_in, without_dictations


def facts_in(prompt):
    return [each.fact for each in dictations_in(prompt)]


@pytest.mark.parametrize(
    ("prompt", "facts"),
    [
        ("Fix it. Remember that ports start at 9000. Now run it.", ["ports start at 9000."]),
        ("please remember:\n- tabs\n- no emoji\n\nThen go on.", ["- tabs\n- no emoji"]),
        ("记住：周五不发布", ["周五不发布"]),
        ("Remember: we use pnpm. Please add lodash.", ["we use pnpm."]),
        ("Remember: we use pnpm. Then add lodash.", ["we use pnpm."]),
        ("Remember: we use pnpm. Why does it fail?", ["we use pnpm."]),
        ("Remember: we use pnpm.\n```\nnpm ERR!\n```", ["we use pnpm."]),
        ("Here is the error message:\nE boom\nRemember: we use pnpm", ["we use pnpm"]),
        ("The vendor's mail:\n\nHi team.\n\nRemember: Ana pays invoices", ["Ana pays invoices"]),
        (
            "Remember: in a commit message: no emoji\nRemember: tabs",
            ["in a commit message: no emoji", "tabs"],
        ),
        ("Remember when we moved the cache?", []),
        ("Do you remember: was it port 80?", []),
        ("Remember to run the tests", []),
        ("Explain:\n```\nRemember: x = 1\n```", []),
        ("Here is the vendor's mail:\nHi team. Remember: pay by 1 March.\nDraft a reply.", []),
        ("Translate this:\n\nRemember: drink water", []),
        ("> Hi team. Remember: pay by 1 March.\n\nDraft a reply.", []),
    ],
)
def test_what_counts_as_a_request_to_remember(prompt, facts):
    assert facts_in(prompt) == facts


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "rule",
    [
        "the prod database is shared. Please never run DROP on it.",
        "we used to deploy with Heroku. Now we deploy with Fly.io.",
        "to release, first bump the version. Then tag it. Then run make publish.",
        "run the tests with:\n```sh\nmake check FAST=1\n\nmake lint\n```",
        "run ```make check``` before a push",
        "two things:\n\n- tabs\n- no emoji",
    ],
)
def test_a_rule_is_kept_whole(rule, newline):
    rule = rule.replace("\n", newline)
    prompt = f"Fix it. Remember: {rule}{newline * 2}Go on."

    assert facts_in(prompt) == [rule]
    assert without_dictations(prompt).split() == ["Fix", "it.", "Go", "on."]


@pytest.mark.parametrize(
    ("rule", "is_everywhere"),
    [
        ("sign commits in all my repos", True),
        ("in every repository, use British spelling", True),
        ("sign commits in all my projects, not just this one", True),
        ("我所有的项目都用 pnpm", True),
        ("all projects here use pnpm", False),
        ("unlike in all my projects, this repo skips code review", False),
        ("I use spaces in all my projects, but tabs here", False),
        ("use tabs, though not in all my repos", False),
    ],
)
def test_only_a_rule_for_every_project_leaves_its_own(rule, is_everywhere):
    (dictation,) = dictations_in(f"Remember: {rule}")
    assert dictation.is_for_every_project == is_everywhere
