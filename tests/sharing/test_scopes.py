"""Which root a server uses."""

import hashlib
import json
import subprocess
from pathlib import Path

import pytest

from tests.harness import save_settings
from tests.spaces.asking import listed


def root_of(server):
    return Path(server.call("status")["storageRoot"])


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def repository(workspace):
    git(workspace, "init", "-b", "main")
    git(workspace, "commit", "--allow-empty", "-m", "Start")
    (workspace / "web").mkdir()
    return workspace


def test_each_scope_selects_the_root_that_dsh_mnemon_would(start, tmp_path, root, workspace):
    digest = hashlib.sha256(str(workspace.resolve()).encode()).hexdigest()

    assert root_of(start()) == root
    assert root_of(start(storageScope="global")) == tmp_path / "global-root"
    assert root_of(start(storageScope="workspace")) == workspace / ".mnemon"
    assert root_of(start(storageScope="workspaces")) == root / "workspaces" / digest
    assert root_of(start(workspace=Path("/srv/lumen"), storageScope="workspaces")).name == (
        "fb3ae3ccf29e3ee4894fa428c6f6229a8fb4a8b417b98ff2055b2b99a01b104c"
    )
    assert [path.name for path in tmp_path.rglob("*")] == ["workspace"]


def test_workspaces_of_one_name_keep_separate_memory_and_a_new_scope_moves_nothing(start, tmp_path):
    one = start(workspace=tmp_path / "one/web", storageScope="workspaces")
    two = start(workspace=tmp_path / "two/web", storageScope="workspaces")

    one.call("remember", content="The queue is Heron.")

    assert listed(two) == []
    assert listed(start(workspace=tmp_path / "one/web")) == []
    assert listed(one) == ["The queue is Heron."]


@pytest.mark.parametrize("scope", ["workspace", "workspaces"])
def test_subfolders_and_worktrees_share_the_repository_root(start, repository, tmp_path, scope):
    git(repository, "worktree", "add", tmp_path / "trial")
    start(workspace=repository / "web", storageScope=scope).call("remember", content="Shared.")

    assert listed(start(workspace=repository, storageScope=scope)) == ["Shared."]
    assert listed(start(workspace=tmp_path / "trial", storageScope=scope)) == ["Shared."]


def test_a_root_that_dsh_mnemon_made_in_a_subfolder_stays_in_use(start, repository):
    (repository / ".mnemon").mkdir()
    (repository / "web/.mnemon").mkdir()

    server = start(workspace=repository / "web", storageScope="workspace")

    assert root_of(server) == repository / "web/.mnemon"


def test_a_git_file_cannot_borrow_the_root_of_another_repository(start, repository, tmp_path):
    git(repository, "worktree", "add", tmp_path / "trial")
    (stranger := tmp_path / "stranger").mkdir()
    (stranger / ".git").write_bytes((tmp_path / "trial/.git").read_bytes())

    assert root_of(start(workspace=stranger, storageScope="workspace")) == stranger / ".mnemon"


def test_a_session_leaves_nothing_in_the_project(server, repository):
    before = sorted(repository.rglob("*"))

    server.call("remember", content="Deploys freeze on Fridays.")
    server.call("runtime.add", target="memory", content="Uses pnpm.", branches=["main"])

    assert server.call("runtime.list")["branch"] == "main"
    assert sorted(repository.rglob("*")) == before


@pytest.mark.parametrize("name", ["a b", "50% #1?mode=ro", "记忆", "it's [x]"])
def test_any_legal_folder_name_can_be_a_root(start, tmp_path, name):
    server = start(dataDir=str(tmp_path / name))

    server.call("remember", content="Deploys freeze on Fridays.")

    assert len(server.call("recall", query="deploys freeze")["results"]) == 1
    assert (tmp_path / name / "data/default/mnemon.db").is_file()


def test_saved_settings_with_a_bom_and_crlf_apply_below_the_environment(start, tmp_path):
    saved = {"dataDir": str(tmp_path / "saved"), "writeEnabled": False}
    save_settings().write_bytes(
        ("\ufeff" + json.dumps(saved, indent=2).replace("\n", "\r\n")).encode()
    )

    from_file = start(dataDir=None, env={"MNEMON_DATA_DIR": " "}).call("status")

    assert (from_file["storageRoot"], from_file["writeEnabled"]) == (saved["dataDir"], False)
    assert root_of(start(dataDir=None)).parents[1] == tmp_path / "global-root"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dataDir": "relative/root"}, "absolute"),
        ({"datadir": "/elsewhere"}, "dataDir"),
        ({"storageScope": "workspace", "workspace": None}, "needs a workspace"),
    ],
)
def test_a_root_is_never_guessed_from_bad_settings(start, tmp_path, options, cause):
    refusal = start(**options).refusal("remember", content="Deploys freeze on Fridays.")

    assert refusal.kind == "invalidSettings"
    assert cause in refusal.message
    assert not list(tmp_path.rglob("*.db"))


def test_a_synced_folder_is_pointed_out(start, tmp_path):
    problems = start(dataDir=str(tmp_path / "Dropbox/memory")).call("status")["problems"]

    assert [problem["kind"] for problem in problems] == ["unsafeLocation"]
