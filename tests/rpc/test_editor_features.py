"""Standard LSP, as an editor with no plugin uses it."""

import re
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types

from mnemon_server.rpc.buffer import Buffer

EDITORS_PAGE = Path(__file__).parents[2] / "docs" / "reference" / "editors.md"


def span(*numbers):
    start, end = ({"line": line, "character": at} for line, at in (numbers[:2], numbers[2:]))
    return {"start": start, "end": end}


def open_file(server, path, text):
    path.write_text(text, encoding="utf-8", newline="")
    item = {"uri": path.as_uri(), "languageId": "python", "version": 1, "text": text}
    server.notify("textDocument/didOpen", textDocument=item)
    return {"uri": path.as_uri()}


def hover(server, file, line, character):
    position = {"line": line, "character": character}
    return server.call("textDocument/hover", textDocument=file, position=position)


def actions(server, file, range):
    context = {"diagnostics": []}
    return server.call("textDocument/codeAction", textDocument=file, range=range, context=context)


def lenses(server, file):
    return [lens["command"] for lens in server.call("textDocument/codeLens", textDocument=file)]


def execute(server, command):
    fields = {key: command[key] for key in ("command", "arguments")}
    return server.call("workspace/executeCommand", **fields)


def test_hover_shows_what_names_the_identifier_and_is_silent_otherwise(server, workspace):
    server.call("remember", content="getUserById must return None for a deleted user.")
    server.call("remember", content="Get the user by id before billing.")
    server.call("runtime.add", target="memory", content="先跑getUserById再提交")
    text = "# \f \u2028\r\n'🦀🦀'; return getUserById(getUser, id)"
    file = open_file(server, workspace / "users.py", text)
    found = hover(server, file, 1, 15)
    assert found["range"] == span(1, 15, 1, 26)
    shown = found["contents"]["value"]
    assert "deleted user" in shown and "先跑" in shown and "billing" not in shown
    for line, character in [(1, 2), (1, 10), (1, 29), (1, 37), (1, 999), (99, 0)]:
        assert hover(server, file, line, character) is None
    assert hover(server, {"uri": "file:///never/opened"}, 0, 0) is None

    edit = {"range": span(1, 3, 1, 15), "text": "\n"}
    server.notify(
        "textDocument/didChange", textDocument=file | {"version": 2}, contentChanges=[edit]
    )
    assert hover(server, file, 2, 0)["range"] == span(2, 0, 2, 11)


def test_stored_text_becomes_no_link_or_image(server, workspace):
    file = open_file(server, workspace / "a.py", "kiln")
    content = "kiln [go](command:evil) ![x](https://example.invalid/x.png) table[i](x)"
    (workspace / "a.py").touch()
    server.call("remember", content=content, sourcePaths=["a.py"])
    contents = hover(server, file, 0, 0)["contents"]
    (lens,) = lenses(server, file)
    execute(server, lens)
    assert contents["kind"] == "plaintext" and "table[i](x)" in contents["value"]
    for shown in (
        contents["value"],
        lens["title"],
        server.heard("window/showMessage")[0]["message"],
    ):
        assert "evil" in shown and "](command" not in shown and "](https" not in shown


def test_a_selection_is_remembered_and_its_lens_turns_stale(start, server, workspace, tmp_path):
    (path := workspace / "café #1.py").touch()
    file = open_file(server, path, "🦀 Holds last\r\nten minutes. 🦀")
    assert actions(server, file, span(0, 3, 0, 3)) == []
    assert actions(start(writeEnabled=False), file, span(0, 3, 1, 12)) == []
    (action,) = actions(server, file, span(0, 3, 1, 12))
    memory = server.call("memories.get", id=execute(server, action)["id"])
    assert (memory["content"], memory["sourcePaths"]) == ("Holds last\nten minutes.", [path.name])
    server.call("documents.create", title="Holds", content="Why.", sourcePaths=[path.name])
    titles = ["Memory: Holds last ten minutes.", "Document: Holds"]
    assert [lens["title"] for lens in lenses(server, file)] == titles
    path.write_text("changed")
    assert [lens["title"] for lens in lenses(server, file)] == [f"[stale] {t}" for t in titles]

    (tmp_path / "other").mkdir()
    assert (
        lenses(start(tmp_path / "other"), {"uri": (tmp_path / "other" / path.name).as_uri()}) == []
    )


def test_a_long_selection_becomes_a_document_and_a_secret_is_refused(server, workspace):
    (workspace / "a.txt").touch()
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA" * 8
    file = open_file(server, workspace / "a.txt", "A long line. " * 1_000 + f"\n{key}")
    (action,) = actions(server, file, span(0, 0, 1, 0))
    assert execute(server, action)["sourcePaths"] == ["a.txt"]
    command = actions(server, file, span(1, 0, 9, 0))[0]
    del command["title"]
    assert server.refusal("workspace/executeCommand", **command).kind == "secretDetected"


LITERALS = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["", "a.new.kind"]}}}


def test_replies_have_only_the_forms_that_the_client_offers(start, workspace):
    offers = {"hover": {"contentFormat": ["markdown"]}, "codeAction": LITERALS}
    general = {"positionEncodings": ["utf-8", "utf-16"]}
    helix = start(capabilities={"textDocument": offers, "general": general})
    helix.call("remember", content="The kiln ``` is **hot**.")
    file = open_file(helix, workspace / "a.py", "🦀 kiln")
    found = hover(helix, file, 0, 3)
    assert (found["contents"]["kind"], found["range"]) == ("markdown", span(0, 3, 0, 7))
    fence, text, _, end = found["contents"]["value"].splitlines()
    assert (fence, text, end) == ("````text", "The kiln ``` is **hot**.", "````")
    assert actions(helix, file, span(0, 3, 0, 7))[0]["command"]["command"] == "mnemon.remember"

    newer = start(capabilities={"textDocument": {"hover": {"contentFormat": ["html"]}}})
    open_file(newer, workspace / "a.py", "🦀 kiln")
    assert hover(newer, file, 0, 3)["contents"]["kind"] == "plaintext"
    assert actions(newer, file, span(0, 3, 0, 7))[0]["command"] == "mnemon.remember"


def test_the_settings_of_other_extensions_are_ignored(server):
    def configure(settings):
        server.notify("workspace/didChangeConfiguration", settings=settings)
        return server.call("status")["writeEnabled"]

    others = {"python": {"analysis": {}}, "editor.tabSize": 2, "enable": True}
    assert not configure(others | {"writeEnabled": False})
    assert not configure(others)
    assert configure(others | {"mnemon": {"writeEnabled": True}})
    assert not server.heard("window/showMessage")
    assert configure(others | {"writeEnable": False})
    assert "writeEnabled" in server.heard("window/showMessage")[0]["message"]


def test_any_write_refreshes_the_lenses_that_were_asked_for(spawn, workspace):
    offers = {"workspace": {"codeLens": {"refreshSupport": True}}}
    pipe = spawn().initialize(capabilities=offers, rootPath=str(workspace))
    (workspace / "a.py").touch()
    pipe.ask("remember", content="The kiln is gas.", sourcePaths=["a.py"])
    file = {"uri": (workspace / "a.py").as_uri()}
    (lens,) = pipe.ask("textDocument/codeLens", textDocument=file)["result"]
    pipe.send(1, "forget", **lens["command"]["arguments"][0])
    assert pipe.read()["method"] == "workspace/codeLens/refresh"


def test_symbols_find_documents_by_part_of_a_title_or_by_their_text(server, root):
    runbook = server.call("documents.create", title="Release runbook", content="Drain the queue.")
    server.call("documents.create", title="Pricing", content="Whole cents.")
    for query in ("runb", "queue"):
        (symbol,) = server.call("workspace/symbol", query=query)
        assert symbol["location"]["uri"] == (root / runbook["path"]).as_uri()
    assert len(server.call("workspace/symbol", query="")) == 2


def test_odd_files_and_queries_get_nothing_rather_than_an_error(server, workspace):
    inside = workspace.as_uri()
    for uri in ("untitled:1", "file://[x/a", "file:///%00", f"{inside}/%ff", f"{inside}/../a"):
        assert not server.call("textDocument/codeLens", textDocument={"uri": uri})
    assert not server.call("workspace/symbol", query="\ud800")


def test_the_early_capabilities_are_those_that_pygls_serves(probe):
    announced = probe.initialize_result["capabilities"]
    served = probe.ask("probe.capabilities")["result"]["value"]
    # Commands are methods of our own table, so they do not pass through pygls.
    assert served.pop("executeCommandProvider") == {"commands": []}
    commands = announced.pop("executeCommandProvider")["commands"]
    assert served == announced
    for_every_editor = EDITORS_PAGE.read_text().partition("\n## VS Code")[0]
    listed = re.findall(r"^\| `(mnemon\.\w+)`", for_every_editor, re.MULTILINE)
    assert sorted(commands) == sorted(listed)


TEXT = st.text("a雪🦀\n\f\u2028", max_size=12)


@given(TEXT, st.lists(st.tuples(st.integers(0, 20), st.integers(0, 5), TEXT), max_size=6))
def test_a_buffer_follows_any_edits(text, edits):
    def position(index):
        *above, line = text[:index].split("\n")
        return types.Position(len(above), len(line.encode("utf-16-le")) // 2)

    buffer = Buffer(text)
    for start, length, new in edits:
        range = types.Range(position(start), position(start + length))
        assert buffer.text_in(range) == text[start : start + length]
        buffer.replace(range, new)
        text = text[:start] + new + text[start + length :]
    assert buffer.text_in(types.Range(position(0), types.Position(99, 0))) == text
