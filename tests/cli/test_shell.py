"""What every command promises to a terminal, a pipe and a shell."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import click
import pytest

from mnemon_server.cli.registry import program

HOSTILE = "Kiln \x1b]0;pwned\x07 \x9b31m \u202e [bold red]loud[/] [/oops] :fire: 雪"


def commands(group=program):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from ((f"{name} {inner}", leaf) for inner, leaf in commands(command))
        else:
            yield name, command


def test_stored_text_is_neither_an_escape_nor_markup(cli, server):
    server.call("remember", content=HOSTILE)
    document = server.call("documents.create", title="Kiln", content=HOSTILE)["id"]
    for arguments in (["recall", "kiln"], ["documents", "show", document], ["history"]):
        for shown in (cli(*arguments), cli.at_a_terminal(*arguments, COLUMNS="300")):
            assert not re.search("\x1b]|[\x07\x9b\u202e]", shown)
            assert "[bold red]loud[/] [/oops] :fire: 雪" in shown
    printed = cli("recall", "kiln", "--json")
    assert "\x9b" not in printed and json.loads(printed)["results"][0]["content"] == HOSTILE


def test_a_legacy_locale_loses_no_text(cli):
    legacy = {"PYTHONIOENCODING": "cp1252"}
    cli("remember", "-", input="Žlutý 雪".encode(), **legacy)
    assert cli.json("memories", "list", **legacy)["items"][0]["content"] == "Žlutý 雪"
    assert "Žlutý 雪".encode() in cli.run("memories", "list", **legacy).stdout


def test_the_c_locale_takes_any_argument_and_root(cli, start, tmp_path):
    c_locale, root = {"LC_ALL": "C", "PYTHONUTF8": "0"}, str(tmp_path / "雪")
    cli("remember", "Žlutý 雪", "--data-dir", root, **c_locale)
    (memory,) = start(dataDir=root, env=c_locale).call("memories.list")["items"]
    assert memory["content"] == "Žlutý 雪"


def test_a_refusal_names_its_cause_on_stderr_and_sets_the_exit_code(cli):
    missing = cli.run("forget", "nothing", "--json")
    assert (missing.returncode, missing.stdout) == (1, b"")
    assert json.loads(missing.stderr)["error"]["kind"] == "notFound"
    for arguments, input, cause in [
        (["remember", " "], b"", b"blank"),
        (["remember", "-"], b"\xff", b"not UTF-8"),
        (["remember", "x", "--expires-at", "soon"], b"", b"RFC 3339"),
        (["call", "recall", "{"], b"", b"not JSON"),
        (["recal"], b"", b"recall"),
    ]:
        done = cli.run(*arguments, input=input)
        assert done.returncode == 2 and cause in done.stderr and b"Traceback" not in done.stderr


def test_without_the_model_a_person_is_told_and_keywords_serve(cli, config, server, tmp_path):
    server.call("remember", content="Ferries leave at noon.")
    config.write_text("{}")
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "no-models")}
    shown = cli.at_a_terminal("recall", "ferries", **offline)
    assert "keywords only" in shown and "at noon" in shown
    assert b"keywords only" in cli.run("recall", "boats", **offline).stderr
    assert b"keywords only" in cli.run("recall", "boats", "--json", **offline).stderr
    failed = cli.run("model", "download", **offline)
    assert failed.returncode == 1 and b"HF_HUB_OFFLINE" in failed.stderr


class WrongHub(BaseHTTPRequestHandler):
    """Serves the same few bytes as every file of every model."""

    def do_HEAD(self):
        self.send_response(200)
        for header in [("ETag", "a" * 40), ("X-Repo-Commit", "b" * 40), ("Content-Length", "4")]:
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"junk")


def test_a_terminal_watches_the_download_and_hears_how_it_ended(cli, config, tmp_path):
    config.write_text("{}")
    with ThreadingHTTPServer(("127.0.0.1", 0), WrongHub) as hub:
        threading.Thread(target=hub.serve_forever).start()
        env = {"HF_HUB_OFFLINE": "", "HF_HUB_CACHE": str(tmp_path / "models")}
        shown = cli.at_a_terminal(
            "status", HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}", **env
        )
        hub.shutdown()
    assert "Downloading model.safetensors" in shown and "pinned checksums" in shown


def test_a_piped_recall_loads_no_other_front(cli):
    imports = cli.run("recall", "anything", PYTHONPROFILEIMPORTTIME="1").stderr.decode().split()
    assert "click" in imports and not {"rich", "pygls", "httpx", "mnemon_client"} & set(imports)


def test_every_command_is_documented_with_examples_that_use_real_options():
    page = (Path(__file__).parents[2] / "docs" / "reference" / "cli.md").read_text(encoding="utf-8")
    for name, command in commands():
        assert f"`{name.split()[0]}" in page, f"docs/reference/cli.md lacks {name}"
        examples = re.findall(rf"mnemon-server {name}\b(.*)", command.help)
        assert examples, f"{name} has no example"
        known = {"--"} | {flag for p in command.params for flag in p.opts + p.secondary_opts}
        for example in examples:
            assert {word for word in example.split() if re.fullmatch("--[a-z-]*", word)} <= known


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_commands_and_methods():
    script = f"""PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH
        eval "$(mnemon-server completion bash)"
        complete_line() {{
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=()
            _mnemon_server_completion mnemon-server; echo "${{COMPREPLY[@]}}"
        }}
        complete_line mnemon-server reca; complete_line mnemon-server call runtime.ad"""
    done = subprocess.run(["bash", "-c", script], input="", capture_output=True, text=True)
    assert done.stdout.split() == ["recall", "runtime.add"], done.stderr
