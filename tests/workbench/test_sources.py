"""The pages that are generated for plugins' Sources."""

import json
import os

from playwright.sync_api import expect

from tests.harness import save_settings
from tests.spaces.asking import listed
from tests.views.conftest import EXAMPLE, REPOSITORY
from tests.workbench.steps import fill, go, planted, press, row
from tests.workbench.visitor import Visitor

ENTRY_POINTS = """[mnemon_server.sources]
decisions = mnemon_decisions.source:Decisions
glossary = tests.workbench.glossary:Glossary
"""


def test_a_plugins_source_is_read_written_and_configured(
    launch, visit, server, root, workspace, settings_file, tmp_path
):
    (info := tmp_path / "site" / "words-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: words\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (records := workspace / "docs" / "adr").mkdir(parents=True)
    (records / "1.md").write_text("# Use queues\nBecause ferries are late.")
    (records / "2.md").write_text(planted("# Use Postgres"))
    save_settings(plugins=["words"])
    path = os.pathsep.join(map(str, (info.parent, EXAMPLE, REPOSITORY)))
    site = launch("--data-dir", root, env={"PYTHONPATH": path})
    page = visit(site)

    go(page, "Search")
    page.get_by_label("Search everything").fill("ferries")
    expect(page.get_by_role("article")).to_contain_text(["ferries are late"])
    expect(page.get_by_text("Nothing matches")).to_have_count(0)
    page.get_by_role("article").get_by_role("link").click()
    expect(page.get_by_text("Agents are not given this Source")).to_be_visible()
    offered = page.get_by_role("region", name="What it offers").get_by_role("article")
    expect(offered).to_have_count(2)
    fill(page, {"Query": "ferries"})
    press(page, "Run")
    expect(row(page, "ferries are late")).to_be_visible()
    fill(page, {"Recent": "1"})
    press(page, "Save")
    expect(offered).to_have_count(1)
    entries = json.loads(settings_file.read_text())["memoryView"]["entries"]
    assert entries["decisions"]["config"] == {"recent": 1}

    go(page, "glossary")
    expect(page.get_by_label("Program")).to_be_disabled()
    fill(page, {"Term": "kiln", "Translations": '{"de": "Ofen"}'})
    press(page, "Run")
    expect(page.locator("pre")).to_contain_text('"id"')
    assert listed(server) == ["kiln: Ofen"]
    press(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("Undone")
    assert listed(server) == []

    visitor, tool = Visitor(site), {"id": "glossary", "tool": "glossary/define"}
    config = {"memoryView": {"entries": {"glossary": {"config": {"program": "other"}}}}}
    assert visitor.change(config) == "notPermitted"
    assert visitor.call("sources.read", **tool, input={"term": "vat"}) == "notPermitted"
    assert visitor.call("sources.write", **tool, input={"term": "ghp_" + "a1B2c3" * 6}) == (
        "secretDetected"
    )
    assert visitor.call("sources.read", id="runtime", tool="mnemon_runtime_memory") == "notFound"
    page.get_by_role("switch", name="Switched on").click()
    expect(page.get_by_role("button", name="Run", exact=True)).to_have_count(0)
    assert visitor.call("sources.write", **tool, input={"term": "vat"}) == "unavailable"
    assert listed(server) == []
