"""The samples were written by the real tools: see samples/README.md."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.conftest import FIXTURES
from tests.harness import eventually, files_holding, files_of

SAMPLES = Path(__file__).parent / "samples"
DRAFT = FIXTURES / "mnemon-import-draft.json"
SECRET = "ghp_" + "a1B2" * 9
INSTRUCTIONS = """# CLAUDE.md

Kiln fires pottery
on a schedule.

## Rules

Never do these:

- Push to main
- Skip the tests
  - even on Fridays

### Release

1. Tag it
"""


def reasons(server, memory):
    edges = server.call("memories.graph")["edges"]
    return [e["reason"] for e in edges if e["sourceId"] == memory["id"] and "reason" in e]


def entries(server):
    return [entry["content"] for entry in server.call("runtime.list")["entries"]]


def documents(server, status="all"):
    listed = server.call("documents.list", status=status)["items"]
    return {each["title"]: server.call("documents.get", id=each["id"]) for each in listed}


@pytest.mark.parametrize(
    "path",
    [DRAFT, SAMPLES / "mcp-memory.jsonl", SAMPLES / "mem0.json", SAMPLES / "basic-memory"],
    ids=lambda path: path.name,
)
def test_a_dry_run_foretells_an_import_that_happens_once_and_one_undo_reverts(server, root, path):
    before = files_of(root)
    preview = server.call("transfer.preview", path=str(path))
    assert files_of(root) == before

    first, second = (server.call("transfer.import", path=str(path)) for _ in range(2))

    assert preview["added"] == first["added"] == second["existing"]
    assert (any(first["added"].values()), any(second["added"].values())) == (True, False)
    assert [item["id"] for item in server.call("history.list")["items"]] == [first["operationId"]]
    server.call("history.undo", operationId=first["operationId"])
    assert (server.call("memories.list")["total"], documents(server)) == (0, {})
    assert server.call("transfer.import", path=str(path))["added"] == first["added"]


def test_mnemons_draft_keeps_dates_labels_and_links(server, memories):
    report = server.call("transfer.import", path=str(DRAFT))

    stored = memories()
    rule = stored["港务局要求所有乘客名单保留一百八十天。"]
    cause = next(memory for text, memory in stored.items() if text.startswith("The prototype"))
    assert (report["added"]["memories"], report["added"]["links"], report["skipped"]) == (6, 2, [])
    assert (rule["createdAt"], rule["tags"], rule["importance"]) == (
        "2025-03-03T08:00:00Z",
        ["合规"],
        4,
    )
    assert (rule["source"], cause["source"]) == ("external", "meeting-notes")
    assert reasons(server, cause) == ["the data loss forced the move"]


def test_the_mcp_servers_observations_name_their_entity_and_relations_become_links(
    server, memories
):
    report = server.call("transfer.import", path=str(SAMPLES / "mcp-memory.jsonl"))

    stored = memories()
    assert (report["skipped"], len(stored)) == ([], 8)
    assert {"Kiln: Writes its logs to disk", "Loom: Writes its logs to disk"} < stored.keys()
    assert stored["Kiln depends on Loom"]["entities"][:2] == ["Kiln", "Loom"]
    assert reasons(server, stored["Loom (service)"]) == ["reports to"]


def test_mem0s_export_keeps_owners_metadata_and_expiry(server, memories):
    report = server.call("transfer.import", path=str(SAMPLES / "mem0.json"))

    stored = memories()
    seat = stored["Prefers the window seat on the night ferry"]
    assert (seat["category"], seat["createdAt"]) == ("preference", "2027-01-04T04:15:20Z")
    assert seat["tags"] == ["travel", "ferry", "trip:north", "user:ida", "agent:planner"]
    assert {"user:ida", "user:noor"} < set(stored["Is allergic to walnuts"]["tags"])
    assert stored["Holds a season ticket"]["expiresAt"] == "2099-05-01T00:00:00Z"
    assert [each["kind"] for each in report["skipped"]] == ["duplicate"]
    assert "problems" not in report


def test_the_observations_of_engram_and_claude_mem_become_memories(load, memories):
    engram = {"id": 1, "type": "decision", "title": "Queue", "content": "We use Heron."}
    engram |= {"project": "kiln", "created_at": "2026-02-03 10:00:00", "revision_count": 1}
    gone = engram | {"content": "We use Plover.", "deleted_at": "2026-02-04 10:00:00"}
    seen = {"type": "bugfix", "title": "Retry", "text": None, "narrative": "It looped."}
    seen |= {"facts": '["Three tries"]', "concepts": '["gotcha"]', "created_at_epoch": 1.7e12}

    first = load("engram.json", json.dumps({"sessions": [], "observations": [engram, gone]}))
    load("mem.json", json.dumps({"observations": [seen], "summaries": [{"learned": "Back off."}]}))

    queue, retry = memories()["Queue: We use Heron."], memories()["Retry: It looped.\nThree tries"]
    assert (queue["category"], queue["tags"]) == ("decision", ["project:kiln"])
    assert (queue["createdAt"][:10], retry["createdAt"][:10]) == ("2026-02-03", "2023-11-14")
    assert retry["tags"] == ["gotcha", "bugfix"]
    assert ([each["kind"] for each in first["skipped"]], len(memories())) == (["retired"], 3)
    assert "Learned: Back off." in memories()


def test_a_cell_that_says_there_is_no_value_gets_the_default_and_a_note(load, memories):
    report = load("facts.csv", "text,importance,expires,tags\nOne.,n/a,never,-\nTwo.,?,N/A,ops")

    one, two = memories()["One."], memories()["Two."]
    assert (one["importance"], one["tags"], one.get("expiresAt"), two["tags"]) == (
        3,
        [],
        None,
        ["ops"],
    )
    assert report["skipped"] == []
    assert any("line 2; line 3" in each["message"] for each in report["problems"])


def test_the_files_of_a_repository_that_are_passed_over_are_counted_in_one_line(server, tmp_path):
    (tmp_path / "shop" / "env").mkdir(parents=True)
    for name in ("README.md", "env/pyvenv.cfg", "env/LICENSE.md", *(f"{n}.py" for n in range(60))):
        (tmp_path / "shop" / name).write_text("Text.")

    report = server.call("transfer.import", path=str(tmp_path / "shop"))

    assert ([each["where"] for each in report["skipped"]], report["skippedTotal"]) == (
        ["60 files"],
        60,
    )
    assert list(documents(server)) == ["README"]


def test_a_vault_keeps_each_note_whole_and_reports_the_rest(server, root, tmp_path):
    vault = shutil.copytree(SAMPLES / "basic-memory", tmp_path / "vault")
    (vault / ".obsidian").mkdir()
    for name, data in {
        ".obsidian/hidden.md": b"Settings.",
        "Daily.md": b"\xef\xbb\xbf---\r\ntitle: Plan: two\r\ncreated: {{date}}\r\n---\r\nText.\r\n",
        "Empty.md": b"",
        "Keys.md": SECRET.encode(),
        "Latin.md": "Größe".encode("cp1252"),
        "photo.png": b"",
    }.items():
        (vault / name).write_bytes(data)
    (vault / "Outside.md").symlink_to(DRAFT)
    os.utime(vault / "Daily.md", (1e9, 1e9))

    report = server.call("transfer.import", path=str(vault))

    stored = documents(server)
    assert stored.keys() == {"Kiln Service", "Loom Service", "Plan: two", "Keys"}
    assert stored["Keys"]["content"] == "[redacted]"
    kiln = (vault / "services" / "Kiln Service.md").read_text()
    assert stored["Kiln Service"]["content"] == kiln.strip()
    assert stored["Loom Service"]["createdAt"] == "2025-02-11T00:00:00.000Z"
    assert stored["Plan: two"]["createdAt"] == "2001-09-09T01:46:40.000Z"
    skipped = {each["where"] for each in report["skipped"]}
    assert skipped == {"Empty.md", "Latin.md", "Outside.md", "photo.png"}
    assert files_holding(root, SECRET) == []
    assert server.call("documents.search", query="backend")["results"][0]["title"] == "Kiln Service"


def test_the_tags_and_links_of_notes_work(server, tmp_path):
    (vault := tmp_path / "vault").mkdir()
    (vault / "kiln.md").write_text("---\ntitle: The oven\ntags: [ops/night]\n---\nHot. #重要 #42")
    (vault / "Loom.md").write_text("[[kiln#Heat|it]], [[Gone]] `[[code]] #no`\n```\n#no\n```")
    server.call("transfer.import", path=str(vault))

    oven, loom = (documents(server)[title] for title in ("The oven", "Loom"))
    assert (oven["tags"], loom.get("tags")) == (["ops/night", "重要"], None)
    assert loom["links"] == [{"name": "kiln", "id": oven["id"]}, {"name": "Gone"}]
    assert [each["id"] for each in server.call("documents.list", tag="OPS")["items"]] == [
        oven["id"]
    ]


def test_a_changed_note_revises_its_document_unless_that_was_edited(server, tmp_path):
    def import_with(text, folder="vault"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "Plan.md").write_text(text)
        return server.call("transfer.import", path=str(tmp_path / folder))

    def bodies():
        listed = server.call("documents.list")["items"]
        return sorted(server.call("documents.get", id=each["id"])["content"] for each in listed)

    import_with("One")
    report = import_with("Two")
    assert (report["revised"], report["added"]["documents"], bodies()) == (1, 0, ["Two"])
    server.call("history.undo", operationId=report["operationId"])
    assert bodies() == ["One"]
    assert [import_with("Two")["revised"] for _ in range(2)] == [1, 0]
    plan = documents(server)["Plan"]
    server.call("documents.update", id=plan["id"], revision=plan["revision"], content="Mine")
    for text, kept in ("Two", []), ("Three", ["Three"]), ("Four", ["Four"]):
        import_with(text)
        assert bodies() == sorted(["Mine", *kept])
    import_with("Another plan", "elsewhere")
    assert bodies() == ["Another plan", "Four", "Mine"]


def test_notes_past_capacity_arrive_archived_and_displace_nothing(server, tmp_path):
    server.call("remember", content="A space exists.")
    server.call("documents.create", title="Mine", content="Mine." + "." * 1_000_000)
    (tmp_path / "vault").mkdir()
    for year, title in enumerate("ABCDE", 2020):
        note = f"---\ncreated: {year}-01-01\nupdated: {year}-01-01\n---\n{'.' * 2_000_000}"
        (tmp_path / "vault" / f"{title}.md").write_text(note)

    report = server.call("transfer.import", path=str(tmp_path / "vault"))

    assert [problem["kind"] for problem in report["problems"]] == ["capacity"]
    (oldest,) = server.call("documents.list", status="archived")["items"]
    assert oldest["title"] == "A"
    assert any(oldest["id"] in each["content"] for each in server.call("memories.list")["items"])
    server.call("history.undo", operationId=report["operationId"])
    assert (list(documents(server)), server.call("memories.list")["total"]) == (["Mine"], 1)


def test_an_import_that_was_killed_is_finished_by_importing_again(start, root, tmp_path):
    (vault := tmp_path / "vault").mkdir()
    for number in range(60):
        (vault / f"Note {number}.md").write_text(f"Text {number}.")
    first = start()
    first.send("transfer.import", path=str(vault))
    eventually(lambda: any(root.glob("documents/active/*.md")))
    first.kill()
    server = start()

    server.call("transfer.import", path=str(vault))

    assert server.call("documents.list")["total"] == 60
    assert len(list(root.glob("documents/active/*"))) == 60


def test_instructions_become_entries_that_keep_their_context(server, load):
    first, second = (load("CLAUDE.md", INSTRUCTIONS) for _ in range(2))

    assert entries(server) == [
        "Kiln fires pottery on a schedule.",
        "Rules: Never do these: Push to main",
        "Rules: Never do these: Skip the tests - even on Fridays",
        "Rules > Release: 1. Tag it",
    ]
    assert (documents(server), second["existing"]) == ({}, first["added"])
    server.call("history.undo", operationId=first["operationId"])
    assert entries(server) == []


@pytest.mark.parametrize(
    "more",
    ["\nRun:\n\n```sh\nmake\n```", "".join(f"\n- {n} {'x' * 4000}" for n in "abc")],
    ids=["code", "no room"],
)
def test_instructions_that_runtime_cannot_hold_are_kept_as_a_document(server, load, more):
    server.call("runtime.add", target="memory", content="Mine.", importance="low")

    report = load("AGENTS.md", INSTRUCTIONS + more)

    assert [each["content"] for each in documents(server).values()] == [INSTRUCTIONS + more]
    assert (entries(server)[0], report["skipped"], len(report["problems"])) == ("Mine.", [], 1)
    assert not any(entry.endswith("Run:") for entry in entries(server))


def test_markdown_goes_where_it_is_told(server, load):
    load("CLAUDE.md", INSTRUCTIONS, to="documents")
    load("rules.md", "- Be brief.", to="runtime")

    assert (list(documents(server)), entries(server)) == (["CLAUDE"], ["Be brief."])


def test_bad_items_are_skipped_by_line_and_the_rest_go_on(server, load, memories, root):
    lines = [
        json.dumps({"text": "First."}),
        json.dumps({"text": f"The token is {SECRET}"}),
        '{"text": "cut off',
        json.dumps({"text": "Too important.", "importance": 9}),
        json.dumps({"text": "Tagged.", "tags": [SECRET]}),
        json.dumps({"text": "Half \ud800"}),
        json.dumps({"text": "Last.", "id": 7, "links": [8]}),
    ]

    report = load("facts.jsonl", "\n".join(lines))

    kinds = {each["where"]: each["kind"] for each in report["skipped"]}
    assert kinds == {
        "line 3": "invalidParams",
        "line 6": "invalidParams",
        "line 7": "notFound",
    }
    assert memories().keys() == {
        "First.",
        "The token is [redacted]",
        "Too important.",
        "Tagged.",
        "Last.",
    }
    assert [each["kind"] for each in report["problems"]] == ["redacted", "defaulted"]
    assert SECRET not in json.dumps(report)
    assert files_holding(root, SECRET) == []


def test_an_old_file_does_not_bring_back_a_corrected_fact(server, load, memories):
    load("facts.jsonl", '"Queue is Heron"')
    server.call(
        "remember", content="Queue is Plover", supersedes=memories()["Queue is Heron"]["id"]
    )

    report = load("facts.jsonl", '"Queue is Heron"')

    assert ([*memories()], report["skipped"][0]["kind"]) == (["Queue is Plover"], "retired")


def test_a_row_can_name_the_rows_that_it_links_to(server, load, memories):
    load("facts.jsonl", '{"id": 1.0, "text": "Cause."}\r{"id": 2, "text": "Effect.", "links": [1]}')

    related = server.call("related", id=memories()["Cause."]["id"], edge="semantic")["results"]
    assert [each["content"] for each in related] == ["Effect."]


def test_read_only_mode_previews_but_does_not_import(start):
    server = start(writeEnabled=False)

    assert server.call("transfer.preview", path=str(DRAFT))["added"]["memories"] == 6
    assert server.refusal("transfer.import", path=str(DRAFT)).kind == "readOnly"
