import json
import stat
import sys

import pytest

from tests.harness import files_of

RUNBOOK = (
    "Intro.\n\n# Deploy\n\nRun it.\n\n```sh\n# not a heading\n```\n\n"
    "## Check\n\nLook.\n\n# Undo\n\nGo back."
)


def test_a_document_reads_back_exactly_after_a_restart(start):
    body = "---\nown: key\n---\n\nŽlutý 雪 {{ who }} %s\r\n\n```py\n  x = 1  \n```"
    first = start()
    made = first.call("documents.create", title=" Two\n lines ", content=body, description="d")
    first.stop()

    read = start().call("documents.get", id=made["id"])

    assert (read["content"], read["title"], read["revision"]) == (body, "Two lines", 1)


def test_a_bodys_own_front_matter_does_not_pile_up(server, create, root):
    made = create("---\ntags: [a]\n---\n\nText.")
    for revision in (1, 2, 3):
        body = server.call("documents.get", id=made["id"])["content"]
        fields = {"content": body, "description": f"Save {revision}"}
        server.call("documents.update", id=made["id"], revision=revision, **fields)

    assert (root / made["path"]).read_text().count("---\n") == 4
    assert server.call("documents.get", id=made["id"])["content"] == "---\ntags: [a]\n---\n\nText."


def test_any_title_gets_a_portable_file_of_its_own(server, create, root):
    titles = ["NUL", "a/b?", "../up", "设计", "Plan", "plan", "Plan"]
    made = [create(f"Body {number}", title) for number, title in enumerate(titles)]

    names = {path.name.casefold() for path in (root / "documents" / "active").iterdir()}
    assert len(names) == len(titles)
    assert all(name.replace("-", "").removesuffix(".md").isalnum() for name in names)
    bodies = [server.call("documents.get", id=each["id"])["content"] for each in made]
    assert bodies == [f"Body {number}" for number in range(len(titles))]


def test_a_stale_edit_is_refused_and_the_newer_text_survives(start):
    editor, agent = start(), start()
    made = editor.call("documents.create", title="Releases", content="Fridays.")
    editor.call("documents.update", id=made["id"], revision=1, content="Tuesdays.")

    refusal = agent.refusal("documents.update", id=made["id"], revision=1, content="Daily.")

    assert (refusal.kind, refusal.data["current"]) == ("revisionConflict", 2)
    assert agent.call("documents.get", id=made["id"])["content"] == "Tuesdays."


def test_a_passage_edit_changes_that_passage_alone(server, create):
    made = create(RUNBOOK)
    server.call("documents.update", id=made["id"], revision=1, oldText="Look.", newText=r"See \1.")

    body = server.call("documents.get", id=made["id"])["content"]
    assert body == RUNBOOK.replace("Look.", r"See \1.")


@pytest.mark.parametrize(("passage", "kind"), [("absent", "notFound"), ("aa", "ambiguous")])
def test_a_passage_must_occur_exactly_once(server, create, passage, kind):
    made = create("aaa")
    edit = {"id": made["id"], "revision": 1, "oldText": passage, "newText": "x"}

    assert server.refusal("documents.update", **edit).kind == kind
    assert server.call("documents.get", id=made["id"])["revision"] == 1


def test_a_section_or_a_range_can_be_read_alone(server, create):
    document = {"id": create(RUNBOOK)["id"]}

    section = server.call("documents.get", **document, section="deploy")["content"]
    part = server.call("documents.get", **document, offset=2, length=3)
    refusal = server.refusal("documents.get", **document, section="not a heading")

    assert section == RUNBOOK[RUNBOOK.index("# Deploy") : RUNBOOK.index("\n\n# Undo")]
    assert (part["content"], part["nextOffset"]) == ("tro", 5)
    assert refusal.data["headings"] == ["Deploy", "Check", "Undo"]


def test_pages_cover_every_document_once_while_some_are_deleted(server, create):
    ids = {create(f"Body {number}")["id"] for number in range(5)}
    first = server.call("documents.list", limit=3)
    server.call("documents.delete", id=first["items"][-1]["id"])
    second = server.call("documents.list", limit=3, cursor=first["nextCursor"])

    assert sorted(each["id"] for each in first["items"] + second["items"]) == sorted(ids)
    assert (first["total"], second["nextCursor"]) == (5, None)


def test_a_body_past_the_limit_is_refused(server):
    assert server.refusal("documents.create", title="T", content="雪" * 700_000).kind == "tooLarge"


def test_writes_from_several_processes_are_all_kept(start, root):
    servers = [start() for _ in range(3)]
    replies = [
        each.send("documents.create", title="Same", content=f"Body {number}")
        for number in range(10)
        for each in servers
    ]
    ids = {reply.result()["id"] for reply in replies}

    index = json.loads((root / "documents" / "index.json").read_text())
    assert {record["id"] for record in index["documents"]} == ids
    assert len(ids) == 30


def test_a_secret_is_refused_even_when_a_passage_edit_completes_it(server, create):
    made = create("The key is AKIAIOSFODNN7 HALF")
    edit = {"id": made["id"], "revision": 1, "oldText": " HALF", "newText": "QWZRTPL"}

    refusal = server.refusal("documents.update", **edit)

    assert refusal.kind == "secretDetected"
    assert "AKIA" not in refusal.message


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")
def test_files_are_private(create, root):
    create()

    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in root.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


def test_read_only_mode_serves_everything_and_changes_nothing(start, root):
    writer = start()
    made = writer.call("documents.create", title="Releases", content="Ship on Fridays.")
    writer.stop()
    file = root / made["path"]
    file.write_text(file.read_text().replace("Fridays", "Mondays"))
    before, reader = files_of(root), start(writeEnabled=False)

    hits = reader.call("documents.search", query="Mondays")["results"]
    refusal = reader.refusal("documents.delete", id=made["id"])
    reader.call("documents.history", id=made["id"])
    reader.stop()

    assert [(hit["excerpt"], hit["revision"]) for hit in hits] == [("Ship on Mondays.", 2)]
    assert refusal.kind == "readOnly"
    assert files_of(root) == before


def test_an_import_keeps_dates_and_knows_a_document_again_after_an_edit(server):
    item = {"title": "Old", "content": "Text.", "createdAt": "2024-05-06T09:00:00.25+02:00"}
    first, again = server.call("documents.import", items=[item, item])["results"]
    assert (first["action"], again) == ("stored", first | {"action": "skipped"})
    assert server.call("documents.get", id=first["id"])["createdAt"] == "2024-05-06T07:00:00.250Z"

    server.call("documents.update", id=first["id"], revision=1, content="Corrected.")

    assert server.call("documents.import", items=[item])["results"] == [again]
