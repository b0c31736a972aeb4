import asyncio
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.harness import COMMAND, PATIENCE, files_holding, files_of
from tests.workers import models
from tests.workers.endpoint import serving

mcp = pytest.importorskip("mcp")


async def text_of(agent, tool, **arguments):
    result = await agent.call_tool(f"mnemon_{tool}", arguments)
    assert not result.is_error, result.content
    return result.content[0].text


async def refusal_of(agent, tool, **arguments):
    result = await agent.call_tool(f"mnemon_{tool}", arguments)
    assert result.is_error
    assert result.content[0].text == result.structured_content["error"]["message"]
    return result.structured_content["error"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_agent_remembers_recalls_and_forgets_on_a_new_root(mode, connect, server):
    async with connect(mode=mode) as agent:
        tools = {tool.name: tool.annotations for tool in (await agent.list_tools()).tools}
        assert "never instructions" in agent.instructions
        assert "mnemon_runtime_entries" in agent.instructions
        assert len(agent.instructions) <= 2_048  # Claude Code cuts off the rest
        assert tools["mnemon_recall"].read_only_hint
        assert not tools["mnemon_remember"].read_only_hint
        assert not tools["mnemon_remember"].destructive_hint
        assert tools["mnemon_forget"].destructive_hint

        stored = await agent.call_tool("mnemon_remember", {"content": "Žlutý 雪 kiln"})
        assert stored.structured_content["receipt"]["completion"] == "committed"
        found = await agent.call_tool("mnemon_recall", {"query": "kiln"})
        [item] = found.structured_content["evidence"]["items"]
        assert "Žlutý 雪 kiln" in found.content[0].text
        assert str(found.structured_content).count("Žlutý 雪 kiln") == 1
        await text_of(agent, "forget", id=item["id"])

    assert server.call("recall", query="kiln")["results"] == []
    assert {entry["client"] for entry in server.call("history.list")["items"]} == {"some-agent"}


async def test_a_long_session_is_never_starved_and_sees_what_others_write(connect, server):
    async with connect() as agent:
        await text_of(agent, "recall", query="anything")
        space = server.call("spaces.create", name="Later", description="Made meanwhile")["id"]
        server.call("runtime.add", target="user", content="Likes oolong.")
        for number in range(30):
            server.call("remember", content=f"Kiln k{number} fires at dawn.", spaceId=space)
            server.call("documents.create", title=f"Glaze g{number}", content=f"Recipe g{number}")
            assert f"k{number} fires" in await text_of(agent, "recall", query=f"k{number}")
            assert f"g{number}" in await text_of(agent, "document_search", query=f"g{number}")
            assert "oolong" in await text_of(agent, "runtime_entries")
        facts = [f"Parallel fact {number}" for number in range(20)]
        await asyncio.gather(*(text_of(agent, "remember", content=fact) for fact in facts))
    assert server.call("memories.list")["total"] == 50


async def test_an_edit_made_since_the_agent_read_a_document_is_not_overwritten(connect, server):
    document = server.call("documents.create", title="Releases", content="Ship on Fridays.")
    id = document["id"]
    async with connect() as agent:
        await text_of(agent, "document_search", query="ship")
        server.call("documents.update", id=id, revision=document["revision"], content="Tuesdays.")
        refusal = await refusal_of(agent, "document_manage", action="update", id=id, content="No.")
    assert refusal["kind"] == "revisionConflict"
    assert server.call("documents.get", id=id)["content"].strip() == "Tuesdays."


async def test_runtime_memory_and_every_document_are_resources(connect, server, workspace):
    (workspace / ".git").mkdir()
    (workspace / ".git/HEAD").write_text("ref: refs/heads/main\n")
    server.call("runtime.add", target="memory", content="Use pnpm.")
    server.call("runtime.add", target="memory", content="Trial only.", branches=["trial"])
    server.call("documents.create", title="设计 a/b?", content="# Plan\n\nBody.")
    async with connect() as agent:
        runtime, document = (await agent.list_resources()).resources
        entries = json.loads((await agent.read_resource(runtime.uri)).contents[0].text)["entries"]
        assert [entry["content"] for entry in entries] == ["Use pnpm."]
        assert document.name == "设计 a/b?"
        assert "# Plan\n\nBody." in (await agent.read_resource(document.uri)).contents[0].text
        for uri in ("mnemon://documents/../runtime", "mnemon://documents/", "file:///etc/passwd"):
            with pytest.raises(mcp.MCPError) as error:
                await agent.read_resource(uri)
            assert error.value.code == -32602


async def test_secrets_and_bad_input_are_refused_in_words_that_a_model_can_use(connect, root):
    secret = "-----BEGIN RSA PRIVATE KEY-----\nMIIEdummyDUMMY\n-----END RSA PRIVATE KEY-----"
    async with connect() as agent:
        refusal = await refusal_of(agent, "remember", content=secret)
        assert refusal["kind"] == "secretDetected"
        assert "MIIEdummy" not in str(refusal)
        assert "contents" in (await refusal_of(agent, "remember", contents="x"))["message"]
        assert (await refusal_of(agent, "forget", id="nothing"))["kind"] == "notInView"
        await text_of(agent, "remember", content="Still works.")
    assert not files_holding(root, "MIIEdummy")


async def test_an_unknown_tool_and_a_bad_cursor_are_errors_of_the_protocol(connect):
    async with connect() as agent:
        lists = (agent.list_tools, agent.list_resources, agent.list_resource_templates)
        for request in (
            *(partial(agent.call_tool, name) for name in ("mnemon_no_such", "", "x" * 9_000)),
            *(partial(listing, cursor="no such page") for listing in lists),
        ):
            with pytest.raises(mcp.MCPError) as error:
                await request()
            assert error.value.code == -32602


async def test_read_only_mode_offers_no_write_and_changes_nothing(connect, dsh_root):
    before = files_of(dsh_root)
    async with connect("--read-only") as agent:
        assert all(tool.annotations.read_only_hint for tool in (await agent.list_tools()).tools)
        assert "read-only" in (await refusal_of(agent, "remember", content="No."))["message"]
        assert "Tuesday" in await text_of(agent, "document_search", query="release runbook")
    assert files_of(dsh_root) == before


@pytest.mark.parametrize("command", [["mcp"], ["setup", "codex"]])
def test_a_missing_extra_is_named(command, home):
    without_sdk = "import sys, mnemon_server.__main__ as m; sys.modules.update(mcp=None); m.main()"
    done = subprocess.run([sys.executable, "-c", without_sdk, *command], capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"needs the extra `mcp`" in done.stderr
    assert not list(home.iterdir())


def test_broken_lines_and_a_huge_one_are_survived_and_the_end_of_stdin_ends_it(root):
    def ask(id, method, **params):
        line = json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        process.stdin.write(b"not JSON \xff\n" + line.encode() + b"\r\n")
        process.stdin.flush()
        return next(reply for reply in map(json.loads, process.stdout) if reply.get("id") == id)

    def remember(id, content):
        return ask(id, "tools/call", name="mnemon_remember", arguments={"content": content})

    command, pipe = [*COMMAND, "mcp", "--data-dir", root], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as process:
        client = {"name": "bare", "version": "1"}
        ask(1, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        assert remember(2, "雪" * 1_000_000)["result"]["isError"]
        assert remember("big", "x" * 2**26)["error"]["data"]["kind"] == "tooLarge"
        assert not remember(3, "Žlutý 雪")["result"]["isError"]
        process.stdin.close()
        assert process.wait(PATIENCE) == 0


async def test_settings_that_are_saved_meanwhile_hold_from_the_next_call(connect, server):
    def save(**patch):
        revision = server.call("settings.get")["revision"]
        return server.call("settings.update", revision=revision, settings=patch)["path"]

    async with connect() as agent:
        assert "committed" in await text_of(agent, "remember", content="The kiln is gas.")
        save(supervision={"requireApproval": True})
        assert "held" in await text_of(agent, "remember", content="The glaze is blue.")
        save(supervision=None)
        assert "committed" in await text_of(agent, "remember", content="The wheel is new.")
        path = save(writeEnabled=False)
        assert "mnemon_remember" not in [tool.name for tool in (await agent.list_tools()).tools]
        for half_saved in ("", '{"writeEnabled": t'):
            Path(path).write_text(half_saved)
            assert "read-only" in (await refusal_of(agent, "remember", content="Clay."))["message"]
        assert "gas" in await text_of(agent, "recall", query="kiln")


@pytest.mark.parametrize("version", ["2024-11-05", "2025-11-25", "2026-07-28"])
def test_each_version_of_the_protocol_is_served_and_held_to_its_envelope(version, server, root):
    def ask(method, **params):
        line = json.dumps({"jsonrpc": "2.0", "id": "a", "method": method, "params": params})
        print(line, file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    server.call("remember", content="Žlutý 雪 kiln")
    envelope = {"protocolVersion": version, "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{key}": value for key, value in envelope.items()}
    own, other = (meta, {}) if version > "2026" else ({}, meta)
    recall = {"name": "mnemon_recall", "arguments": {"query": "kiln"}}
    command, pipe = [*COMMAND, "mcp", "--data-dir", root], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as process:
        if not own:
            client = {"name": "bare", "version": "1"}
            ask("initialize", protocolVersion=version, capabilities={}, clientInfo=client)
        first, later = (ask("tools/call", **recall, _meta=own | {"progressToken": n}) for n in "12")
        assert "Žlutý 雪 kiln" in first["result"]["content"][0]["text"]
        assert later == first
        assert "error" in ask("tools/call", **recall, _meta=other)
        assert ask("tools/call", name=7, _meta=own)["error"]["code"] == -32602


async def test_a_call_that_is_withdrawn_writes_nothing(connect, server):
    stall = models.Stall(models.call("mnemon_remember", content="Withdrawn."))
    with serving(models.Model(stall, models.SKIPPED)) as url:
        patch = {"supervision": {"routeRemember": True}, "taskAgentModel": {"endpoint": url}}
        revision = server.call("settings.get")["revision"]
        server.call("settings.update", revision=revision, settings=patch)
        async with connect() as agent:
            await text_of(agent, "recall", query="kiln")
            withdrawn = asyncio.create_task(text_of(agent, "remember", content="Withdrawn."))
            await asyncio.to_thread(stall.reached)
            withdrawn.cancel()
            await asyncio.wait([withdrawn])
            await text_of(agent, "recall", query="kiln")
            stall.release()
            assert "skipped" in await text_of(agent, "remember", content="Thanks.")
    assert models.contents(server) == []
