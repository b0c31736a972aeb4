"""The history of the open branch."""

from tests.sessions.conftest import wake
from tests.sessions.transcripts import START, git, replay

BODY = (
    "Back off when the mirror answers 429\n\nThe mirror bans addresses that retry downloads too "
    "soon. Wait for Retry-After plus four seconds, and give up after the third attempt."
)


def found(server, query):
    return [each["message"] for each in server.call("commits.search", query=query)["results"]]


def commit(folder, message, *options):
    git(folder, "commit", "-q", "--allow-empty", "-m", message, *options)


def test_a_prompt_gets_a_commits_body_with_nothing_learnt(serve, project):
    (project / "fetch.py").touch()
    git(project, "add", ".")
    commit(project, f"{BODY}\n\nSigned-off-by: Test <test@example.invalid>")
    server, hash = serve(), git(project, "rev-parse", "HEAD")[:12]

    text = wake(server, "the mirror bans our address when downloads get a 429")

    assert "plus four seconds" in text
    assert f"[{hash}, commit, " in text
    assert [hit["kind"] for hit in server.call("search", query="mirror")["results"]] == ["commit"]
    read = server.call("commits.get", id=hash)
    assert (read["message"], read["paths"]) == (BODY, ["fetch.py"])
    assert 'source="commits"' not in wake(server, "ok, start")


def test_a_long_body_gives_its_subject_and_the_sentences_that_bear_on_the_prompt(serve, project):
    subject, _, rule = BODY.partition("\n\n")
    tidying = [f"Moved helper number {n} to the module that calls it." for n in range(60)]
    commit(project, "\n\n".join([subject, *tidying[:30], rule, *tidying[30:]]))

    text = wake(serve(), "the mirror bans our address when downloads get a 429")

    assert f"] {subject}\n" in text
    assert rule in text
    assert sum(line in text for line in tidying) < 35


def test_it_follows_rewrites_branches_and_worktrees(serve, project, tmp_path):
    server = serve()
    commit(project, "Add the walrus")
    assert found(server, "walrus") == ["Add the walrus"]
    commit(project, "Add the walrus properly", "--amend")
    assert found(server, "walrus") == ["Add the walrus properly"]

    git(project, "worktree", "add", "-q", "-b", "side", tmp_path / "side", "HEAD~1")
    commit(tmp_path / "side", "Add the narwhal")

    assert found(serve(tmp_path / "side"), "walrus narwhal") == ["Add the narwhal"]
    assert found(server, "walrus narwhal") == ["Add the walrus properly"]


def test_a_shallow_clone_is_deepened_and_a_damaged_index_rebuilt(serve, tmp_path):
    origin = replay(tmp_path / "origin", [("Add the walrus", START, "a"), ("Tidy", START, "b")])
    git(tmp_path, "clone", "-q", "--depth=1", origin.as_uri(), "clone")
    server = serve(tmp_path / "clone")
    assert found(server, "walrus") == []
    git(tmp_path / "clone", "fetch", "-q", "--unshallow")
    assert found(server, "walrus") == ["Add the walrus"]

    server.stop()
    (index,) = (tmp_path / "global-root").rglob("commits/*.db")
    index.write_bytes(b"damaged" * 1_000)
    server = serve(tmp_path / "clone")

    assert server.refusal("commits.search", query="walrus").kind == "damaged"
    assert found(server, "walrus") == ["Add the walrus"]


def test_bare_subjects_do_not_crowd_out_a_commit_that_says_why(serve, tmp_path):
    bare = [(f"Mirror bans downloads {n}", START, "a") for n in range(70)]
    others = [(f"Rename helper {n}", START, "a") for n in range(300)]
    server = serve(replay(tmp_path / "busy", [(BODY, START, "a"), *bare, *others]))
    server.call("learn")

    assert "plus four seconds" in wake(server, "the mirror bans our downloads")
