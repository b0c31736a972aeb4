"""What is read from the hosts' transcripts, and when."""

import json
import subprocess

import pytest
import zstandard

from tests.harness import COMMAND, eventually, files_holding
from tests.sessions.conftest import record, said_in, wake
from tests.sessions.transcripts import NOISE, START, WRITERS, Turn, claude_code, codex, replay, slug

TURNS = [
    Turn("Why is the export slow?", "It sorts twice.", "src/export.py"),
    Turn("yes", "Done."),
    Turn("yes", "Also done, 好."),
]
SAID = [turn[:2] for turn in TURNS]


def test_every_hosts_exchanges_are_read_once_and_nothing_else(serve, home, project, tmp_path):
    server = serve()
    for host, write in WRITERS.items():
        write(home, project, host, TURNS[:2])
    assert server.call("learn")["exchanges"] == 2 * len(WRITERS)
    for host, write in WRITERS.items():
        write(home, project, host, TURNS)

    assert server.call("learn")["exchanges"] == len(WRITERS)
    again = server.call("learn")

    assert (again["exchanges"], again["skippedLines"]) == (0, 0)
    for host in WRITERS:
        session = server.call("sessions.get", id=host)
        assert (session["host"], said_in(server, host)) == (host, SAID)
        assert session["exchanges"][0]["files"] == ["src/export.py"]
        assert host == "cursor" or session["startedAt"] == "2026-03-02T09:00:00Z"
    assert not files_holding(tmp_path / "global-root", NOISE)


def test_a_transcript_may_be_cut_anywhere_and_hold_strange_lines(serve, home, project):
    server, path = serve(), claude_code(home, project, "s", TURNS)
    strange = b'not json\n[1]\n{"type": "user", "message": 7}\n{"type": "new-kind"}\n'
    whole, skipped = strange + path.read_bytes(), 0

    for size in [*range(97, len(whole), 397), len(whole)]:
        path.write_bytes(whole[:size])
        skipped += server.call("learn")["skippedLines"]

    assert (said_in(server, "s"), skipped) == (SAID, 3)


def test_a_compressed_transcript_is_read_once_even_if_it_was_cut_short(serve, home, project):
    server, path = serve(), codex(home, project, "s", TURNS[:1])
    assert server.call("learn")["exchanges"] == 1
    lines = codex(home, project, "s", TURNS).read_bytes().splitlines(keepends=True)
    whole = b"".join(map(zstandard.compress, lines))
    path.unlink()
    path.with_name("rollout-damaged.jsonl.zst").write_bytes(b"no Zstandard")
    tallies = []

    for size in (len(whole) * 2 // 3, len(whole), len(whole)):
        path.with_suffix(".jsonl.zst").write_bytes(whole[:size])
        learned = server.call("learn")
        tallies.append((learned["exchanges"], learned["skippedLines"]))

    assert (said_in(server, "s"), tallies) == (SAID, [(1, 1), (1, 0), (0, 0)])


def test_an_exchange_from_a_hook_and_a_transcript_is_one(serve, home, project):
    server = serve()
    for minute in (1, 2):
        record(server, "s", SAID[minute], at=f"2026-03-02T09:0{minute}:01Z")
    forked = claude_code(home, project, "s", TURNS).read_text()
    (home / ".claude/projects" / slug(project) / "fork.jsonl").write_text(forked)

    server.call("learn")
    record(server, "s", SAID[2])

    assert sum(each["exchangeCount"] for each in server.call("sessions.list")["items"]) == 3


def test_only_this_projects_transcripts_are_read(serve, home, project, tmp_path):
    nested = replay(project / "vendor", [("Other", START, "a")])
    (project / "src").mkdir()
    folders = {"sub": project / "src", "nested": nested, "alike": tmp_path / "workspace-2"}
    for name, folder in folders.items():
        claude_code(home, folder, name, TURNS)
    server = serve()

    server.call("learn")

    assert [each["id"] for each in server.call("sessions.list")["items"]] == ["sub"]
    assert not files_holding(tmp_path / "global-root", "workspace-2")


@pytest.mark.parametrize("declined", [False, True])
def test_transcripts_are_read_only_after_a_setup_that_said_so(declined, serve, home, project):
    claude_code(home, project, "s", TURNS)
    before = serve()
    wake(before)
    eventually(lambda: list((home.parent / "global-root").rglob("commits/*.db")))
    before.stop()
    assert serve().call("sessions.list")["total"] == 0

    command = [*COMMAND, "setup", "claude-code", *["--no-sessions"] * declined]
    told = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    server = serve()
    wake(server)

    if declined:
        record(server, "new", SAID[0])
        server.call("learn")
        assert server.call("sessions.list")["total"] == 0
    else:
        assert "365 days" in told
        assert "--no-sessions" in told
        eventually(lambda: server.call("sessions.list")["total"])


def test_what_was_erased_is_gone_and_is_not_read_again(serve, home, project, tmp_path):
    server = serve()
    claude_code(home, project, "a", [("The vault is in Trondheim", "Noted."), *SAID])
    claude_code(home, project, "b", [("The spare is in Bergen", "Noted."), *SAID])
    server.call("learn")

    assert server.call("sessions.erase", ids=["a", "b#1"])["exchanges"] == 5
    for path in home.rglob("*.jsonl"):
        path.rename(path.with_name(f"copy-{path.name}") if path.stem == "a" else path)
    server.call("learn")

    assert [each["id"] for each in server.call("sessions.list")["items"]] == ["b"]
    assert said_in(server, "b") == SAID
    for word in ("Trondheim", "Bergen"):
        assert not files_holding(tmp_path / "global-root", word)
        assert server.call("sessions.search", query=word)["results"] == []


def test_claude_codes_notes_become_memories_and_follow_their_files(serve, home, project):
    folder = home / ".claude" / "projects" / slug(project) / "memory"
    folder.mkdir(parents=True)
    (folder / "MEMORY.md").write_text("- [Ports](ports.md) - which\n- Use pnpm, not npm.\n")
    (folder / "ports.md").write_text("---\nname: ports\n---\nStaging listens on 8443.\n")
    server = serve()

    def memories():
        return {each["content"]: each["id"] for each in server.call("memories.list")["items"]}

    assert server.call("learn")["notes"] == 2
    server.call("forget", id=memories()["Use pnpm, not npm."])
    (folder / "ports.md").write_text("Staging listens on 9443.\n")
    server.call("learn")

    assert list(memories()) == ["Staging listens on 9443."]


def test_the_commands(home, project):
    claude_code(home, project, "s", TURNS)

    def run(*arguments):
        done = subprocess.run([*COMMAND, *arguments], cwd=project, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert json.loads(run("learn", "--json"))["exchanges"] == 3
    assert "Why is the export slow?" in run("sessions", "list")
    assert "It sorts twice." in run("sessions", "search", "slow export")
    assert "src/export.py" in run("sessions", "show", "s")
    assert "Stored" in run("sessions", "keep", "s#1")
    assert "3" in run("sessions", "erase", "--all")
