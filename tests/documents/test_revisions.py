"""What a revision keeps, and what keeping it costs."""

import json
import random
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemon_server.sources.documents.bodies import chunks_of
from tests.harness import files_holding

HISTORY = "state/mnemon-server/documents.db"


def get(server, document, **params):
    return server.call("documents.get", id=document["id"], **params)


def update(server, document, **params):
    return server.call(
        "documents.update", id=document["id"], revision=document["revision"], **params
    )


def lines(count):
    chance = random.Random(1)
    return [f"Step {n}: run job {chance.getrandbits(128):032x} again" for n in range(count)]


def test_going_back_to_a_revision_brings_all_that_it_said(server, workspace):
    (workspace / "Makefile").write_text("build:")
    first = server.call("documents.create", title="Build", content="    make build\n\nThen ship.")
    later = {"title": "Ship", "description": "Later", "sourcePaths": ["Makefile"]}
    second = update(server, first, content="Ship it.", **later)

    request = {"id": first["id"], "toRevision": 1}
    assert server.refusal("documents.restore", **request, revision=1).kind == "revisionConflict"
    restored = server.call("documents.restore", **request, revision=second["revision"])

    said = ("title", "description", "sourcePaths", "content", "revision")
    now = get(server, first)
    assert [now[key] for key in said] == ["Build", "", [], "    make build\n\nThen ship.", 3]
    server.call("history.undo", operationId=restored["operationId"])
    assert later.items() <= get(server, first).items()
    assert server.refusal("documents.restore", id=first["id"], toRevision=9).kind == "notFound"


@pytest.mark.parametrize("indent", ["    ", "\t", "\u3000\u3000"])
def test_the_first_lines_indent_is_kept_everywhere(server, start, root, tmp_path, indent):
    made = server.call("documents.create", title="Build", content=f"\n \n{indent}make build\n")
    flush = update(server, made, content="make build")
    assert get(server, made)["content"] == "make build"
    server.call("history.undo", operationId=flush["operationId"])

    reader = start()
    texts = [get(reader, made, revision=number)["content"] for number in (1, 2, 3)]
    assert texts == [f"{indent}make build", "make build", f"{indent}make build"]
    assert get(reader, made)["revision"] == 3
    (row,) = json.loads((root / "documents" / "index.json").read_bytes())["documents"]
    assert row["contentHash"] == sha256(b"make build").hexdigest()  # as dsh-mnemon checks it
    other = start(dataDir=str(tmp_path / "other"))
    other.call("pack.import", path=server.call("pack.export", path=str(tmp_path / "p.zip"))["path"])
    assert get(other, made)["content"] == f"{indent}make build"


def test_saving_with_no_change_makes_no_revision(server, workspace):
    (workspace / "Makefile").write_text("build:")
    same = {"title": "Build", "content": "Run make.", "sourcePaths": ["Makefile"]}
    made = server.call("documents.create", **same)

    for reply in (
        update(server, made, **same | {"content": "Run make.\n"}),
        update(server, made, oldText="make", newText="make"),
        server.call("documents.confirm", id=made["id"], revision=1),
        server.call("documents.restore", id=made["id"], toRevision=1),
    ):
        assert (reply["revision"], "operationId" in reply) == (1, False)
    (workspace / "Makefile").write_text("build: test")
    assert update(server, made, **same)["revision"] == 2


def test_erasing_one_of_two_with_the_same_body_names_the_other(server):
    first, twin = (server.call("documents.create", title=t, content="Same text") for t in "AB")

    erased = server.call("documents.delete", id=first["id"], erase=True)

    assert [(each["kind"], each["id"]) for each in erased["problems"]] == [
        ("copyRemains", twin["id"])
    ]
    assert get(server, twin)["content"] == "Same text"


def test_history_grows_by_the_edit_and_every_revision_reads_back(server, root):
    text, chance = lines(3_000), random.Random(2)
    document = server.call("documents.create", title="Long", content="\n".join(text))
    written = ["\n".join(text)]
    for number in range(40):
        text.insert(chance.randrange(len(text)), f"Quokka note {number}")
        written.append("\n".join(text))
        document = update(server, document, content=written[-1])

    with closing(sqlite3.connect(root / HISTORY)) as db:
        (size,) = db.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()
    assert size < 5 * len(written[0])
    assert [get(server, document, revision=n)["content"] for n in range(1, 42)] == written
    server.call("documents.delete", id=document["id"], erase=True)
    assert files_holding(root, "Quokka") == files_holding(root, "run job") == []


def test_erasing_takes_an_old_long_revision_from_another_history_and_spares_the_rest(server, root):
    shared = "\n".join(lines(400))
    first, other = (server.call("documents.create", title=t, content=shared) for t in "AB")
    for document in (first, other):
        document |= update(server, document, content=f"{shared}\nThe quokka hides")
        document |= update(server, document, content=f"{shared}\nOnly in {document['title']}")
    server.call("view.compile", sessionId="s", turnId="t")

    server.call("documents.delete", id=first["id"], erase=True)

    assert files_holding(root, "quokka") == []
    update(server, other, content="Short")
    assert get(server, other, revision=3)["content"] == f"{shared}\nOnly in B"


def test_a_history_from_before_chunks_opens_and_goes_on(start, root):
    server, text = start(), "\n".join(lines(400))
    made = server.call("documents.create", title="Old", content=text)
    server.stop()
    with closing(sqlite3.connect(root / HISTORY)) as db:
        db.executescript("DROP TABLE chunks; PRAGMA user_version = 1")

    assert start(writeEnabled=False).call("documents.history", id=made["id"])["items"]
    server = start()
    update(server, update(server, made, content=f"{text}\nMore"), content="Short")
    assert [get(server, made, revision=n)["content"] for n in (1, 2)] == [text, f"{text}\nMore"]


@given(
    st.lists(st.sampled_from(["\n", ". ", "。", "word", "x" * 3_000, "\r\n", "雪"])).map("".join)
)
def test_chunks_spell_their_text(text):
    assert "".join(chunks_of(text)) == text


@pytest.mark.parametrize("format", ["zstd", "zip"])
def test_unknown_fields_of_the_index_survive_writes_undo_and_packs(
    server, start, root, tmp_path, format
):
    def unknown(root):
        index = json.loads((root / "documents" / "index.json").read_bytes())
        return index["sync"], index["documents"][0]["origin"]

    made = server.call("documents.create", title="Build", content="One")
    edited = update(server, made, content="Two")
    index = json.loads((path := root / "documents" / "index.json").read_bytes())
    index["documents"][0]["origin"] = {"machine": "m1"}
    path.write_text(json.dumps(index | {"sync": [1]}))

    server.call("history.undo", operationId=edited["operationId"])
    server.call("documents.archive", id=made["id"], revision=3)
    deleted = server.call("documents.delete", id=made["id"])
    server.call("history.undo", operationId=deleted["operationId"])
    pack = server.call("pack.export", path=str(tmp_path), format=format)["path"]
    start(dataDir=str(tmp_path / "other")).call("pack.import", path=pack)

    assert unknown(root) == unknown(tmp_path / "other") == ([1], {"machine": "m1"})


def test_an_open_turn_forgets_what_it_read_of_an_old_long_revision(server):
    made = server.call("documents.create", title="Zanzibar", content="\n".join(lines(400)))
    turn = {"sessionId": "s", "turnId": "t"}
    server.call("view.compile", **turn)
    read = server.call("view.call", **turn, tool="mnemon_document_search", input={"query": "job"})
    update(server, made, content="Short")

    server.call("documents.delete", id=made["id"], erase=True)

    assert "Zanzibar" in read["text"]
    assert "Zanzibar" not in json.dumps(server.call("turn.end", **turn))
