"""An instruction file means the same as entries, in the same order, and follows its edits."""

import json
import random

import pytest

from tests.harness import files_holding

SECRET = "q7Zr2LmX9vKd4TbN"
CUTS = {
    "Skip review only if ALL of these hold:\n\n- It is docs\n- CI is green": [
        "Skip review only if ALL of these hold: - It is docs - CI is green"
    ],
    "Deploy when the following are true.\n* It is Monday\n* Ops agrees": [
        "Deploy when the following are true. - It is Monday - Ops agrees"
    ],
    "## Merge only when\n\n- CI is green\n- Dana agrees": [
        "Merge only when: - CI is green - Dana agrees"
    ],
    "## Release\n\n1. Tag it\n2. Push the tag": ["Release: 1. Tag it 2. Push the tag"],
    "## Rules\n\n1. Be brief\n2. Use tabs": ["Rules: 1. Be brief", "Rules: 2. Use tabs"],
    "- Force-push if:\n- the branch is yours\n- nobody pulled it": [
        "- Force-push if: - the branch is yours - nobody pulled it"
    ],
    "##\xa0Tools\n\n-\xa0Use uv": ["Tools: Use uv"],
    "- Ask first, or\n- open an issue": ["- Ask first, or - open an issue"],
    "Use the cache.\n\nUnless it is a release build.\n\nBe brief.": [
        "Use the cache. Unless it is a release build.",
        "Be brief.",
    ],
    "Do not:\n\n- Edit dist\n- Bump versions": ["Do not: Edit dist", "Do not: Bump versions"],
    "The old way, which is wrong now:\n\nCall the API directly.": [
        "The old way, which is wrong now: Call the API directly."
    ],
    "只有同时满足以下条件才能发布：\n- 测试通过\n- 已审核": [
        "只有同时满足以下条件才能发布： - 测试通过 - 已审核"
    ],
    "## Use pnpm here\n\n## Tests\n\n<!-- - Use Jest -->\n\n- Use Vitest": [
        "Use pnpm here",
        "Tests: Use Vitest",
    ],
    "Before a commit:\n\n```sh\nmake lint # fast\nmake test\n```": [
        "Before a commit: `make lint # fast`; `make test`"
    ],
    "- Avoid this:\n  ```py\n  if a:\n      b()\n  ```\n- Be brief": [
        "Avoid this: [code in CLAUDE.md]",
        "Be brief",
    ],
}


def entries(server):
    return [entry["content"] for entry in server.call("runtime.list")["entries"]]


def bodies(server):
    listed = server.call("documents.list")["items"]
    return [server.call("documents.get", id=each["id"])["content"] for each in listed]


def bullets(rules):
    return "".join(f"- {rule}\n" for rule in rules)


def wake(server):
    """With the budget of the session hook."""
    budget = {"maxProjectionCharacters": 10_000}
    return server.call("view.compile", sessionId="s", turnId="t", budget=budget)["wake"]["text"]


def test_no_item_is_parted_from_words_that_change_its_meaning(server, load):
    for text, expected in CUTS.items():
        load("CLAUDE.md", text)

        assert entries(server) == expected


@pytest.mark.parametrize("padding", [8, 20], ids=["over the Wake", "over Runtime memory"])
def test_the_first_and_the_critical_rules_reach_the_wake_in_the_files_order(server, load, padding):
    rules = [f"Rule {number:02} is{' about it' * padding}." for number in range(91)]
    rules[60] = "Rule 60: NEVER drop a table."
    rules[90] = "Never push Rule 90 to main."
    load("CLAUDE.md", bullets(rules))
    server.call("runtime.add", target="memory", content="Learned later. " * 40)

    text = wake(server)

    shown = [number for number, rule in enumerate(rules) if rule in text]
    assert 20 < len(shown) < 91 and "Learned later." in text
    others = [number for number in range(90) if number != 60]
    assert set(shown) == {60, 90, *others[: len(shown) - 2]}
    assert sorted(shown, key=lambda number: text.index(rules[number])) == shown


def test_a_long_list_of_rules_is_cut_however_it_is_introduced(server, load):
    rules = [f"Rule {number:02} is{' about it' * 12}." for number in range(12)]
    numbered = "".join(f"{number}. {rule}\n" for number, rule in enumerate(rules, 1))
    nested = "".join(f"  - {rule}\n" for rule in rules)
    for text, last in {
        f"Obey all of these rules:\n\n{bullets(rules)}": f"Obey all of these rules: {rules[-1]}",
        f"{numbered}\n```py\na\n b\n```": f"12. {rules[-1]}",
        f"- Backend\n{nested}": f"Backend: {rules[-1]}",
        bullets([*rules, "Except on Fridays."]): f"{rules[-1]} - Except on Fridays.",
    }.items():
        load("CLAUDE.md", text)

        assert (len(entries(server)), entries(server)[-1]) == (12, last)


def test_the_opening_rules_stay_when_most_others_are_critical(server, load):
    rules = ["Use pnpm.", *(f"You MUST keep rule {n}{' in mind' * 14}." for n in range(90))]
    load("CLAUDE.md", bullets(rules))

    assert "Use pnpm." in wake(server)


def test_importing_again_retires_only_the_rules_that_left_that_file(server, load):
    server.call("runtime.add", target="memory", content="Mine too.")
    load("CLAUDE.md", bullets(["Use npm.", "Mine too.", "Shared.", "Reworded.", "Be brief."]))
    load("AGENTS.md", bullets(["Shared.", "Theirs."]))
    server.call("runtime.replace", target="memory", oldText="Reworded.", content="My words.")
    before = entries(server)

    edited = bullets(["Use pnpm.", "Be brief."])
    preview = load("CLAUDE.md", edited, "transfer.preview")
    report = load("CLAUDE.md", edited)

    assert (preview["retired"], report["retired"], report["added"]["entries"]) == (1, 1, 1)
    assert entries(server) == [
        "Mine too.",
        "Shared.",
        "My words.",
        "Theirs.",
        "Use pnpm.",
        "Be brief.",
    ]
    server.call("history.undo", operationId=report["operationId"])
    assert entries(server) == before
    load("CLAUDE.md", "")
    load("AGENTS.md", "")
    assert entries(server) == ["Mine too.", "My words."]


def test_after_any_edits_the_entries_are_the_files_rules_in_its_order(server, load):
    chance = random.Random(1)
    for _ in range(8):
        rules = chance.sample([f"Rule {letter}." for letter in "ABCDEFG"], chance.randint(0, 6))
        load("CLAUDE.md", bullets(rules))

        assert entries(server) == rules
        assert "operationId" not in load("CLAUDE.md", bullets(rules))


def test_a_rule_that_overflowed_and_a_document_of_the_file_follow_an_edit_too(start, tmp_path):
    server = start(runtimeMemory={"memoryLimitBytes": 60})
    server.call("remember", content="A space exists.")
    (file := tmp_path / "CLAUDE.md").write_text("- Be brief.\n- Use npm.\n\n| a |\n|-|\n| npm |")
    server.call("transfer.import", path=str(file))
    added = server.call("runtime.add", target="memory", content="x" * 40)
    assert added["archived"] == ["Use npm."]

    file.write_text("- Be brief.")
    server.call("transfer.import", path=str(file))

    assert "npm" not in json.dumps(server.call("recall", query="Use npm")["results"])
    assert bodies(server) == ["- Be brief."]


def test_includes_are_followed_within_the_project(server, tmp_path, root):
    project = tmp_path / "shop"
    for name, text in {
        ".git/HEAD": "",
        ".env": "Private.",
        "../outside.md": "Private.",
        "app/CLAUDE.md": "First. See @../README.md too, not `@notes.md`.\n\n## Style\n\n"
        "@../docs/style.md\n\nOnly for a release:\n@../docs/release.md\n\n"
        "- @../../outside.md\n- @link.md\n- @../.env\n- @gone.md\n- Last.",
        "app/notes.md": "Private.",
        "README.md": "A shop.",
        "docs/style.md": "- Use tabs.\n\n@../app/CLAUDE.md",
        "docs/release.md": "- Skip the cache.",
    }.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    (project / "app/link.md").symlink_to(tmp_path / "outside.md")

    report = server.call("transfer.import", path=str(project / "app/CLAUDE.md"))

    assert entries(server) == [
        "First. See @../README.md too, not `@notes.md`.",
        "Style: Use tabs.",
        "Style > Only for a release: Skip the cache.",
        "Style: Last.",
        "../README.md: A shop.",
    ]
    assert ["not followed" in each["message"] for each in report["skipped"]] == [True] * 4
    assert files_holding(root, "Private.") == []
    (project / "docs/style.md").write_text("- Use spaces.")
    server.call("transfer.import", path=str(project / "app/CLAUDE.md"))
    assert entries(server)[1:3] == [
        "Style: Use spaces.",
        "Style > Only for a release: Skip the cache.",
    ]
    assert len(entries(server)) == 5


def test_a_secret_costs_a_file_only_its_value(server, load, root):
    text = f"Be brief.\n\n```yaml\ndb:\n  password: {SECRET}\n```\n\n```sh\nmake\n```"

    report = load("AGENTS.md", text)

    assert bodies(server) == [text.replace(SECRET, "[redacted]")]
    assert (report["skipped"], entries(server)) == ([], ["Be brief.", "`make`"])
    assert "redacted" in [problem["kind"] for problem in report["problems"]]
    assert files_holding(root, SECRET) == []


def test_the_rules_of_cursor_and_copilot_keep_their_scope(server, load, tmp_path):
    lines = [f"Prefer the plain way number {number} of doing things" for number in range(12)]
    load(".cursorrules", "".join(f"    {line}\r\n" for line in lines))
    load("copilot-instructions.md", "# Copilot Instructions\n\nBe brief.")
    load("py.instructions.md", '---\napplyTo: "**/*.py"\n---\nUse ruff.')
    (rules := tmp_path / ".cursor" / "rules").mkdir(parents=True)
    (rules / "a.mdc").write_text("---\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\n- No any.")
    (rules / "b.mdc").write_text("---\nglobs: *.md\nalwaysApply: true\n---\n- Be kind.")
    server.call("transfer.import", path=str(rules))

    assert entries(server) == [
        *lines,
        "Be brief.",
        "For files matching **/*.py: Use ruff.",
        "For files matching *.ts,*.tsx: No any.",
        "Be kind.",
    ]
