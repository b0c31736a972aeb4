"""Whole sessions driven by pytest-lsp, which checks replies against the editor's capabilities."""

import asyncio

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import default_converter
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities
from pytest_lsp.client import register_lsp_features

from tests.harness import COMMAND, PATIENCE


def converter():
    """lsprotocol takes any code action that has a command for a bare command."""
    made = default_converter()
    made.register_structure_hook(
        types.Command | types.CodeAction, lambda value, _: made.structure(value, types.CodeAction)
    )
    return made


class Editor:
    def __init__(self):
        self.lsp = LanguageClient(converter_factory=converter)
        register_lsp_features(self.lsp)
        self.summaries, self.refreshes = asyncio.Queue(), asyncio.Queue()
        self.lsp.feature("turn.summary")(lambda params: self.summaries.put_nowait(params))
        self.lsp.feature(types.WORKSPACE_CODE_LENS_REFRESH)(
            lambda params: self.refreshes.put_nowait(params)
        )

    async def call(self, method, **params):
        return await self.lsp.protocol.send_request_async(method, params)

    async def run(self, command):
        params = types.ExecuteCommandParams(command.command, command.arguments)
        return await self.lsp.workspace_execute_command_async(params)

    async def next_summary(self):
        return await asyncio.wait_for(self.summaries.get(), PATIENCE)


@pytest.fixture
async def connect(workspace):
    editors = []

    async def start_editor(root, name="visual-studio-code"):
        editors.append(editor := Editor())
        await ClientServerConfig(COMMAND, client_factory=lambda: editor.lsp).start()
        editor.capabilities = client_capabilities(name)
        options = {"dataDir": str(root), "embedding": {"enabled": False}}
        result = await editor.lsp.initialize_session(
            types.InitializeParams(
                editor.capabilities, root_uri=workspace.as_uri(), initialization_options=options
            )
        )
        assert result.capabilities.position_encoding == "utf-16"
        return editor

    yield start_editor
    for editor in editors:
        await editor.lsp.shutdown_session()
        await editor.lsp.stop()


async def test_a_turn_streams_what_it_recalled_and_wrote(connect, root):
    editor, turn = await connect(root), {"sessionId": "chat", "turnId": "1"}
    await editor.call("runtime.add", target="user", content="Prefers short answers")
    await editor.call("remember", content="The Plover queue needs TLS")
    await editor.call("remember", content="Refunds take five days")

    view = await editor.call("view.compile", prompt="Does the Plover queue need TLS?", **turn)
    assert "short answers" in view.wake.text and "needs TLS" in view.wake.text
    assert "Refunds" not in view.wake.text

    found = await editor.call("view.call", tool="mnemon_recall", input={"query": "refunds"}, **turn)
    assert "five days" in found.text
    while not (summary := await editor.next_summary()).recalls:
        pass
    assert (summary.writes, summary.final) == (0, False)

    fact = {"content": "Staging runs on Fridays"}
    await editor.call("view.call", tool="mnemon_remember", input=fact, **turn)
    summary = await editor.next_summary()
    assert (summary.writes, summary.final) == (1, False)

    await editor.call("turn.end", **turn)
    summary = await editor.next_summary()
    assert (summary.turnId, summary.writes, summary.final) == ("1", 1, True)
    (stored,) = (await editor.call("recall", query="staging")).results
    assert stored.content == fact["content"]


async def test_a_document_is_revised_and_reaches_another_root_in_a_pack(connect, root, tmp_path):
    editor, other = await connect(root), await connect(tmp_path / "other")
    draft = await editor.call("documents.create", title="Releases", content="Ship on Fridays.")
    edit = {"id": draft.id, "revision": draft.revision}
    await editor.call("documents.update", content="Ship on Tuesdays.", **edit)
    with pytest.raises(JsonRpcException) as refusal:
        await editor.call("documents.update", content="Ship daily.", **edit)
    assert refusal.value.data["kind"] == "revisionConflict"
    await editor.call("remember", content="The kiln is gas.")

    pack = await editor.call("pack.export", path=str(tmp_path))
    await other.call("pack.import", path=pack.path)
    (found,) = (await other.call("documents.search", query="tuesdays")).results
    assert (await other.call("documents.get", id=found.id)).content == "Ship on Tuesdays."
    first = await other.call("documents.get", id=found.id, revision=draft.revision)
    assert first.content == "Ship on Fridays."
    assert (await other.call("recall", query="kiln")).results[0].content == "The kiln is gas."


@pytest.mark.parametrize("name", ["neovim", "visual-studio-code"])
async def test_an_editor_gets_every_feature(connect, name, root, workspace):
    editor = await connect(root, name)
    lsp, path, text = editor.lsp, workspace / "holds.py", "# HOLD_MINUTES is agreed\nx = 10\n"
    path.write_text(text)
    file = types.TextDocumentIdentifier(path.as_uri())
    item = types.TextDocumentItem(file.uri, "python", 1, text)
    lsp.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def span(line, start, end):
        return types.Range(types.Position(line, start), types.Position(line, end))

    async def lenses():
        found = await lsp.text_document_code_lens_async(types.CodeLensParams(file))
        return [lens.command for lens in found]

    async def hover():
        return await lsp.text_document_hover_async(types.HoverParams(file, types.Position(1, 0)))

    assert await lenses() == []
    selection = types.CodeActionParams(file, span(0, 2, 24), types.CodeActionContext([]))
    (action,) = await lsp.text_document_code_action_async(selection)
    await editor.run(action.command)
    assert lsp.messages[-1].message.startswith("Remembered")
    if editor.capabilities.workspace.code_lens:
        await asyncio.wait_for(editor.refreshes.get(), PATIENCE)

    assert await hover() is None
    rename = types.TextDocumentContentChangePartial(span(1, 0, 1), "HOLD_MINUTES")
    version = types.VersionedTextDocumentIdentifier(2, file.uri)
    lsp.text_document_did_change(types.DidChangeTextDocumentParams(version, [rename]))
    assert "HOLD_MINUTES is agreed" in (await hover()).contents.value

    document = await editor.call(
        "documents.create", title="Holds", content="Why.", sourcePaths=[path.name]
    )
    path.write_text("HOLD_MINUTES = 10")
    lsp.text_document_did_save(types.DidSaveTextDocumentParams(file))
    memory, runbook = await lenses()
    assert memory.title == "[stale] Memory: HOLD_MINUTES is agreed"
    await editor.run(runbook)
    (symbol,) = await lsp.workspace_symbol_async(types.WorkspaceSymbolParams("hol"))
    assert symbol.location.uri == lsp.shown_documents[-1].uri == (root / document.path).as_uri()

    read_only = types.DidChangeConfigurationParams({"mnemon": {"writeEnabled": False}})
    lsp.workspace_did_change_configuration(read_only)
    assert not (await editor.call("status")).writeEnabled
    assert not await lsp.text_document_code_action_async(selection)
    lsp.text_document_did_close(types.DidCloseTextDocumentParams(file))
    assert await hover() is None
