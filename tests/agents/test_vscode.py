"""The packaged extension, in code-server, in Chromium. Opt in with CODE_SERVER=/path/to/it."""

import json
import os
import re
import signal
import subprocess
import sysconfig
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.harness import PATIENCE, eventually
from tests.projects.conftest import everything, repository
from tests.workbench.site import chromium
from tests.workbench.steps import go, press, row

CODE_SERVER = os.environ.get("CODE_SERVER")
CLIENTS = Path(__file__).parents[2] / "clients"
PROGRAM = str(Path(sysconfig.get_path("scripts")) / "mnemon-server")
QUIET = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
}

pytestmark = [
    pytest.mark.skipif(not CODE_SERVER, reason="opt in with CODE_SERVER=/path/to/code-server"),
    pytest.mark.timeout(600),
]


class Editor:
    def __init__(self, page):
        self.page = page
        self.panel = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        self.status = page.locator('[id="mnemon-server.mnemon.mnemon"]')
        self.side_bar = page.locator(".part.sidebar")

    def choose(self, typed, shown):
        self.page.locator(".quick-input-box input").fill(typed)
        self.page.locator(".quick-input-list").get_by_text(shown).first.click()

    def command(self, title):
        self.page.keyboard.press("F1")
        self.choose(f">{title}", title)


@pytest.fixture(scope="module")
def vsix(tmp_path_factory):
    path = tmp_path_factory.mktemp("extension") / "mnemon.vsix"
    subprocess.run(["npm", "run", "package", "--", "-o", path], cwd=CLIENTS / "vscode", check=True)
    return path


@pytest.fixture
def open_editor(vsix, tmp_path, root, workspace):
    user = tmp_path / "editor"
    command = [CODE_SERVER, "--user-data-dir", user, "--extensions-dir", user / "extensions"]
    # conda-forge's launcher takes its Node from the PATH.
    path = os.pathsep.join([str(Path(CODE_SERVER).parent), os.environ["PATH"]])
    env = os.environ | {"EXTENSIONS_GALLERY": "{}", "PATH": path}

    def open_with(*options, program=PROGRAM, data_dir=root):
        (user / "User").mkdir(parents=True)
        (user / "Machine").mkdir()
        (user / "User/settings.json").write_text(json.dumps(QUIET))
        machine = {"mnemon.serverPath": str(program), "mnemon.dataDir": str(data_dir)}
        (user / "Machine/settings.json").write_text(json.dumps(machine))
        subprocess.run([*command, "--install-extension", vsix], env=env, check=True)
        local = ["--bind-addr", "127.0.0.1:0", "--auth", "none"]
        offline = ["--disable-telemetry", "--disable-update-check"]
        serving = [*command, *local, *offline, *options, workspace]
        with (log := tmp_path / "editor.log").open("w") as output:
            process = subprocess.Popen(serving, env=env, stdout=output, start_new_session=True)
        running.enter_context(process)
        running.callback(os.killpg, process.pid, signal.SIGKILL)
        url = eventually(lambda: re.search(r"listening on (http\S+)", log.read_text()))[1]
        page = running.enter_context(chromium()).new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(1_000 * PATIENCE)
        expect.set_options(timeout=1_000 * PATIENCE)
        running.callback(page.screenshot, path=tmp_path / "last.png")
        page.goto(url)
        editor = Editor(page)
        expect(editor.status).to_be_visible()
        return editor

    with ExitStack() as running:
        yield open_with


def test_the_panel_opens_a_selection_is_saved_and_recall_finds_it(
    open_editor, server, workspace, home
):
    (workspace / "kiln.txt").write_text("The kiln fires at dawn 🦊.")
    markup = "<img src=x onerror=alert(1)> $(zap) glaze"
    server.call("remember", content=markup)
    server.call("documents.create", title="Runbook", content="Drain it.", sourcePaths=["kiln.txt"])
    editor = open_editor("--disable-workspace-trust")
    page, panel = editor.page, editor.panel
    expect(editor.status).to_have_text("1")

    page.get_by_role("treeitem", name="kiln.txt").dblclick()
    page.locator(".codelens-decoration").get_by_text("Runbook").click()
    expect(panel.get_by_text("Drain it.")).to_be_visible()

    page.locator(".view-line").first.click()
    page.keyboard.press("Control+A")
    editor.command("Mnemon: Save Selection to Memory")
    expect(editor.status).to_have_text("2")
    [saved] = server.call("recall", query="kiln")["results"]
    assert (saved["content"], saved["sourcePaths"]) == ("The kiln fires at dawn 🦊.", ["kiln.txt"])

    for query, content in (("kiln", saved["content"]), ("glaze", markup)):
        editor.command("Mnemon: Recall")
        expect(page.get_by_placeholder("What do you want to recall?")).to_be_visible()
        editor.choose(query, content)
        expect(panel.get_by_text(content, exact=True)).to_be_visible()

    editor.command("Mnemon: Restart Server")
    server.call("remember", content=f"{markup} from another process")
    expect(panel.get_by_text("from another process")).to_be_visible()

    editor.command("Mnemon: Open Document")
    expect(page.get_by_placeholder("Search the documents")).to_be_visible()
    editor.choose("runb", "Runbook")
    expect(panel.get_by_text("Drain it.")).to_be_visible()

    panel.get_by_role("link", name="Settings").click()
    panel.get_by_role("link", name="Packs").click()
    panel.get_by_role("button", name="Export a Pack").click()
    panel.get_by_role("dialog").get_by_role("button", name="Export").click()
    page.get_by_role("button", name="OK", exact=True).click()
    pack = eventually(lambda: next(home.glob("mnemon-*"), None))
    assert server.call("pack.preview", path=str(pack))

    editor.command("MCP: List Servers")
    editor.choose("mnemon", "mnemon-server")
    editor.choose("Start", "Start Server")
    expect(page.get_by_text(re.compile(r"Discovered\s\d+\stools"))).to_be_visible()


def test_the_panel_keeps_an_exchange_moves_it_and_opens_another_project(
    open_editor, start, workspace, tmp_path
):
    shop = start(repository(workspace), dataDir=None)
    blog = start(repository(tmp_path / "blog"), dataDir=None)
    blog.call("remember", content="Posts are in Markdown")
    shop.call("sessions.record", sessionId="s", prompt="When does the kiln fire?")
    editor = open_editor("--disable-workspace-trust", data_dir="")
    panel = editor.panel
    editor.command("Mnemon: Show Memory")
    expect(panel.locator(".command").first).to_contain_text(f"setup --workspace {workspace}")

    go(panel, "Sessions")
    panel.get_by_role("link", name="When does the kiln fire?").click()
    press(panel, "Keep as a memory")
    press(panel.get_by_role("dialog"), "Save")
    expect(panel.get_by_role("dialog")).to_have_count(0)
    go(panel, "Projects")
    press(row(panel, "Open now"), "Move records")
    press(panel.get_by_role("dialog"), "Move 1 record")
    expect(panel.get_by_role("dialog")).to_have_count(0)
    assert everything(blog)["When does the kiln fire?"] == "project"

    with editor.page.context.expect_page() as opened:
        press(row(panel, "blog"), "Switch")
    expect(opened.value).to_have_url(re.compile("folder=.*blog"))


def test_a_draft_in_the_panel_survives_a_restart_and_a_change_underneath(open_editor, server):
    server.call("runtime.add", target="memory", content="Use npm")
    editor = open_editor("--disable-workspace-trust")
    page, panel = editor.page, editor.panel
    page.get_by_role("tab", name="Mnemon").click()
    panel.get_by_role("link", name="Runtime", exact=True).click()
    panel.get_by_role("button", name="Edit", exact=True).click()
    panel.get_by_label("Text", exact=True).fill("Use pnpm")
    editor.command("Developer: Reload Window")
    expect(panel.get_by_role("dialog")).to_have_count(0)
    panel.get_by_role("link", name="Runtime", exact=True).click()
    panel.get_by_role("button", name="Edit", exact=True).click()
    expect(panel.get_by_label("Text", exact=True)).to_have_value("Use pnpm")

    editor.command("Mnemon: Restart Server")
    server.call("runtime.replace", target="memory", oldText="Use npm", content="Use yarn")
    expect(panel.get_by_role("figure", name="Stored now")).to_contain_text("Use yarn")
    panel.get_by_role("button", name="Keep mine").click()
    panel.get_by_role("button", name="Save", exact=True).click()
    expect(panel.get_by_role("status")).to_contain_text("Saved")
    assert [entry["content"] for entry in server.call("runtime.list")["entries"]] == ["Use pnpm"]


def test_nothing_starts_before_trust_and_a_missing_server_is_explained(
    open_editor, workspace, tmp_path
):
    (workspace / ".vscode").mkdir()
    (workspace / ".vscode/settings.json").write_text(json.dumps({"mnemon.serverPath": PROGRAM}))
    editor = open_editor(program=tmp_path / "later")

    editor.command("Mnemon: Recall")
    editor.side_bar.get_by_role("button", name="Manage Workspace Trust").click()
    editor.page.get_by_role("button", name="Trust", exact=True).click()
    expect(editor.side_bar).to_contain_text("mnemon-server was not found")

    (tmp_path / "later").symlink_to(PROGRAM)
    editor.command("Mnemon: Restart Server")
    expect(editor.status).to_have_text("0")
    expect(editor.panel.get_by_role("heading", name="Status")).to_be_visible()
