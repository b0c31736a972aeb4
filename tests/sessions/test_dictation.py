"""Which words of a prompt are a rule, and where it holds."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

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
        ("Remember: we use pnpm. Fix the failing test.", ["we use pnpm."]),
        ("Remember: we use pnpm. Add a button to the page.", ["we use pnpm."]),
        ("Remember: we use pnpm\nnow fix the build", ["we use pnpm"]),
        ("Remember: we use pnpm. Now the tests are failing, fix them.", ["we use pnpm."]),
        ("Remember: we use pnpm. Now I need a login page.", ["we use pnpm."]),
        ("Remember: we use pnpm. Remember: no emoji.", ["we use pnpm.", "no emoji."]),
        ("记住：周五不发布。现在帮我修一下测试", ["周五不发布。"]),
        ("记住：周五不发布。测试为什么失败？", ["周五不发布。"]),
        ("Update the README: add a section. Remember: we use pnpm.", ["we use pnpm."]),
        ("Change the button text to: Save. Remember: no emoji.", ["no emoji."]),
        ("The linter says: E501.\nRemember: lines have 100 columns", ["lines have 100 columns"]),
        ("Remember that flaky test we saw? It's back.", []),
        ("Remember that migration from yesterday. It failed.", []),
        ("Reply to this mail:\n\nHi team,\n\nRemember: pay by 1 March.", []),
        ("Got this from Dana:\nHello. Remember: pay by 1 March.", []),
        ("From: Dana\nSubject: Dues\n\nRemember: pay by 1 March.\n\nDraft a reply.", []),
        ('The banner reads "Saved. Remember: back up your keys." Shorten it.', []),
        ("login({\nuser,\nremember: true,\n})", []),
        ("Remember:", []),
        ("remember: we use tabs\nrun the tests", ["we use tabs"]),
        ("Remember:\nUse pnpm.\nCommits are signed.\n\nGo on.", ["Use pnpm.\nCommits are signed."]),
        ("Remember, we never deploy on Fridays. Try again.", ["we never deploy on Fridays."]),
        ("Remember these rules:\n- tabs\n- no emoji\nThanks!", ["- tabs\n- no emoji"]),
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
        "the order of a release:\nBump the version\nTag it",
        "the checks:\n- lint, which\n  includes the tests\n- types",
        "the steps:\n1. Update the lock file.\n2. Add the tag.",
        "pip breaks the lock file. Please use uv instead.",
        "we use uv. Add dependencies with uv add.",
        "gen/ is generated. Edit the .proto files and run make gen.",
        "never run migrations against\nProduction without a backup.",
        "the integration tests of the billing service need a running\ndatabase and a queue.",
        "we use React. Next.js is not allowed.",
        "we use pnpm.\nNever run npm install.",
        "the lock file is generated. Update it with make lock.",
        "migrations cannot be undone. Create a backup before each one.",
        "run the tests like this\n```\nmake check\n```",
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
        ("in all my projects use pytest, except for doctests", True),
        ("in every repository class, take the session as an argument", False),
        ("in all my projects except this one, use tabs", False),
        ("all projects here use pnpm", False),
        ("unlike in all my projects, this repo skips code review", False),
        ("I use spaces in all my projects, but tabs here", False),
        ("use tabs, though not in all my repos", False),
    ],
)
def test_only_a_rule_for_every_project_leaves_its_own(rule, is_everywhere):
    (dictation,) = dictations_in(f"Remember: {rule}")
    assert dictation.is_for_every_project == is_everywhere


@pytest.mark.parametrize(
    ("rule", "is_for_branch"),
    [
        ("on this branch, skip the slow tests", True),
        ("在这个分支上跳过集成测试", True),
        ("always check for the current branch before a push", False),
        ("提交前先确认当前分支", False),
        ("每个版本分支都要打标签", False),
    ],
)
def test_a_rule_about_branches_is_not_a_rule_for_one(rule, is_for_branch):
    (dictation,) = dictations_in(f"Remember: {rule}")
    assert dictation.is_for_this_branch == is_for_branch


PIECES = [
    "Remember: ",
    "remember that ",
    "记住：",
    "```",
    "\n",
    "\r\n",
    " ",
    ". ",
    ":",
    "- ",
    "tabs",
]


@given(st.lists(st.sampled_from([*PIECES, "Now fix it", "?", '"']), max_size=16).map("".join))
def test_facts_are_separate_parts_of_their_prompt(prompt):
    reached = 0
    for each in dictations_in(prompt):
        assert reached <= each.start and each.fact.strip()
        assert prompt[each.start : each.stop].endswith(each.fact)
        reached = each.stop
