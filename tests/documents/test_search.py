import pytest

FILLER = "Routine notes about nothing in particular. " * 20 + "\n\n"


def found(server, query, **params):
    return [
        hit["title"] for hit in server.call("documents.search", query=query, **params)["results"]
    ]


def test_a_match_deep_in_a_long_document_gives_its_heading_and_a_short_excerpt(server, create):
    needle = "The kiln cools for nine hours."
    before = FILLER * (200_000 // len(FILLER))
    body = f"# Start\n\n{before}## Cooling\n\n{FILLER}{needle}\n\n{FILLER * 30}".strip()
    create(body)

    (hit,) = server.call("documents.search", query="kiln cooled")["results"]

    assert hit["heading"] == "Cooling"
    assert needle in hit["excerpt"]
    assert len(hit["excerpt"]) <= 400
    assert body[hit["offset"] :].startswith(hit["excerpt"].strip("…"))


def test_a_query_is_text_in_any_language(server, create):
    bodies = {
        "dry-run": "Pass dry-run first.",
        "io::Error": "It returns io::Error here.",
        "src/main.py": "Open src/main.py now.",
        "冻结": "周五晚上冻结发布",
        "毎晩": "ビルドは毎晩動く",
        "배포": "배포는 금요일",
        "lintAll": "先跑lintAll再提交",
        "GRÖSSE cafe": "Größe im Café",
    }
    titles = {
        query: create(body, f"No {n}")["title"] for n, (query, body) in enumerate(bodies.items())
    }

    assert {query: found(server, query)[0] for query in bodies} == titles
    for query in ['"half', "a OR", "NOT (", "*", "title:x", "%", "violin varnish"]:
        assert found(server, query) == []


def test_an_excerpt_finds_the_match_in_any_of_its_spellings(server, create):
    words = {
        "use": "Using",
        "tried": "try",
        "user": "getUserName",
        "cafe": "Café",
        "冻结": "周五冻结",
    }
    for query, word in words.items():
        create(f"{FILLER.strip()} {word} ends it.", f"No {len(word)}")

        hits = server.call("documents.search", query=query, excerptCharacters=60)["results"]

        assert word in hits[0]["excerpt"]


def test_titles_and_descriptions_are_searched(server, create):
    create("Body.", "Glazes", description="Celadon recipes")
    create("Other.", "Clay")

    assert found(server, "glaze") == found(server, "celadon") == ["Glazes"]


def test_a_search_sees_what_another_process_has_just_written(start):
    writer, reader = start(), start()
    made = writer.call("documents.create", title="Queue", content="We use Heron.")
    assert found(reader, "Heron") == ["Queue"]

    writer.call("documents.update", id=made["id"], revision=1, content="We use Plover.")

    assert (found(reader, "Heron"), found(reader, "Plover")) == ([], ["Queue"])


def test_on_a_shared_root_this_workspaces_documents_come_first(start, tmp_path):
    servers = {}
    for name in ("one", "two"):
        (tmp_path / name / "web").mkdir(parents=True)
        servers[name] = start(tmp_path / name / "web")
        servers[name].call("documents.create", title=name, content="Deploy with the blue script.")

    assert found(servers["one"], "deploy script") == ["one", "two"]
    assert found(servers["two"], "deploy script", limit=1) == ["two"]


def test_a_document_is_stale_from_a_change_of_its_source_until_confirmed(server, create, workspace):
    (workspace / "app.py").write_text("one")
    made = create("The app prints one.", sourcePaths=["app.py"])
    assert "stale" not in server.call("documents.get", id=made["id"])

    (workspace / "app.py").write_text("two!")
    server.call("documents.update", id=made["id"], revision=1, title="Only retitled")

    assert server.call("documents.get", id=made["id"])["stale"]
    assert server.call("documents.list")["items"][0]["stale"]
    assert server.call("documents.search", query="app")["results"][0]["stale"]
    server.call("documents.confirm", id=made["id"], revision=2)
    assert "stale" not in server.call("documents.get", id=made["id"])


def test_a_document_is_stale_only_in_the_workspace_that_wrote_it(start, workspace, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "app.py").write_text("unrelated")
    (workspace / "app.py").write_text("one")
    made = start().call("documents.create", title="App", content="One.", sourcePaths=["app.py"])

    other = start(tmp_path / "other")
    assert "stale" not in other.call("documents.get", id=made["id"])

    (workspace / "app.py").write_text("two!")
    assert other.refusal("documents.confirm", id=made["id"], revision=1).kind == "notPermitted"
    assert "stale" not in other.call("documents.get", id=made["id"])
    assert start().call("documents.get", id=made["id"])["stale"]


@pytest.mark.parametrize("path", ["../outside.txt", "link/outside.txt"])
def test_source_paths_cannot_leave_the_workspace(server, workspace, tmp_path, path):
    (tmp_path / "outside.txt").write_text("private")
    (workspace / "link").symlink_to(tmp_path)

    refusal = server.refusal("documents.create", title="T", content="B", sourcePaths=[path])

    assert "workspace" in refusal.message
    assert server.call("documents.list")["total"] == 0


def test_documents_can_be_listed_by_a_file_of_this_workspace(start, workspace, tmp_path):
    (tmp_path / "other").mkdir()
    for folder in (workspace, tmp_path / "other"):
        (folder / "README.md").touch()
    here, there = start(), start(tmp_path / "other")
    here.call("documents.create", title="Ours", content="A.", sourcePaths=["README.md"])
    here.call("documents.create", title="Uncited", content="B.")
    there.call("documents.create", title="Theirs", content="C.", sourcePaths=["README.md"])

    listed = here.call("documents.list", sourcePath="README.md")

    assert [each["title"] for each in listed["items"]] == ["Ours"]
