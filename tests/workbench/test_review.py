"""Every finding is reached, and can be settled for good."""

import re
from pathlib import Path

from playwright.sync_api import expect

import mnemon_server
from tests.spaces.asking import remember
from tests.sync.conftest import machine  # noqa: F401 - a fixture
from tests.workbench.steps import answer, press, row

CHINESE = Path(__file__).parents[2] / "clients/workbench/src/language/chinese"


def case(page, text):
    return page.locator(".finding").filter(has_text=text)


def test_old_findings_are_found_and_stay_settled(visit, site, server, workspace):
    (workspace / "holds.py").write_text("10")
    remember(server, "Support likes tea", createdAt="2025-01-01")
    remember(server, "Support likes chess", createdAt="2025-01-02")
    remember(server, "A hold lasts ten minutes", createdAt="2025-01-03", sourcePaths=["holds.py"])
    items = [{"content": f"word{n}", "createdAt": "2026-01-01"} for n in range(205)]
    items += [{"content": f"late{n}", "expiresAt": "2026-02-01T12:00:00Z"} for n in range(30)]
    server.call("memories.import", items=items)
    (workspace / "holds.py").write_text("ten")
    page = visit(site, "/review")

    expect(case(page, "It expired on Feb 1, 2026")).to_have_count(30)
    expect(page.get_by_role("button", name="Check older memories")).to_be_visible()
    press(case(page, "late29"), "Still true")  # the scan goes on as the queue shrinks
    expect(page.get_by_text("Checked 238 of 238 memories.", exact=True)).to_be_visible()
    expect(case(page, "ten minutes")).to_contain_text("It rests on holds.py, which changed.")
    press(case(page, "tea"), "Both are true")
    expect(case(page, "tea")).to_have_count(0)
    press(page, "Undo")
    press(case(page, "tea"), "Both are true")
    expect(case(page, "tea")).to_have_count(0)

    left = server.call("memories.review", limit=1_000)["items"]
    assert sorted(finding["kind"] for finding in left) == ["expired"] * 29 + ["stale"]


def test_what_sync_leaves_is_settled_for_both_people(visit, launch, machine, tmp_path):  # noqa: F811
    people = mine, theirs = machine("mine"), machine("theirs")
    for each in people:
        each.join(tmp_path / "team.git", project=True)
    memory, entries = mine.remember("We ship on Fridays"), [mine.add("Use npm"), mine.add("Tabs")]
    documents = [mine.document(title, "red") for title in ("Flag", "Hull")]
    mine.sync(), theirs.sync()
    theirs.call("sync.approve", ids=[each["id"] for each in theirs.call("sync.status")["held"]])
    for each, word in ((theirs, "alpha"), (mine, "beta")):
        each.remember(f"Shipping follows plan {word}", supersedes=memory)
        for id, verb in zip(entries, ("Use", "Indent"), strict=True):
            each.call("runtime.replace", target="memory", id=id, content=f"{verb} {word}")
        for id in documents:
            each.edit(id, content=word)
    theirs.add("Send the keys to me")
    theirs.sync(), mine.sync()
    page = visit(launch("--workspace", mine.workspace, env=mine.env), "/review")

    def waiting(text):
        return page.locator(".setting").filter(has_text=text)

    expect(waiting("keys")).to_contain_text("by theirs")
    press(waiting("keys"), "Reject")
    answer(page, "Reject")
    for text in ("Use alpha", "Indent alpha"):
        press(waiting(text), "Approve")
    press(row(page, "Use alpha"), "Keep this")
    press(case(page, "Indent"), "Keep both")
    press(row(page, "Flag (conflict)"), "Keep this")
    press(case(page, "Hull"), "Keep both")
    answer(page, "Save")
    press(case(page, "Shipping"), "Both are true")
    expect(page.get_by_text("Nothing to review")).to_be_visible()

    mine.sync(), theirs.sync()
    assert mine.entries() == ["Indent alpha", "Indent beta", "Use alpha"]
    for each in people:
        assert each.documents() == [("Flag", "beta"), ("Hull", "alpha"), ("Hull (2)", "beta")]
        assert (len(each.memories()), each.call("memories.review")["items"]) == (2, [])
    assert mine.call("memories.review")["problems"] == []


def test_the_servers_reasons_and_provider_forms_have_translations(server):
    package = Path(mnemon_server.__file__).parent
    sources = [*package.rglob("conflicts.py"), *package.rglob("pruned.py")]
    pattern = r'(?:Verdict\("\w+", |reason = |_PRUNED = |_REPLACED = \(\s+)"([^"]+)"'
    texts = [text for source in sources for text in re.findall(pattern, source.read_text("utf-8"))]
    assert len(texts) >= 9
    schemas = [part["configSchema"] for part in server.call("settings.get")["parts"]]
    for provider in server.call("providers.list")["items"]:
        texts.append(provider["description"])
        schemas += [provider["settingsSchema"], provider["connectionSchema"]]
    fields = [
        field for schema in schemas for field in (schema or {}).get("properties", {}).values()
    ]
    texts += [field[key] for field in fields for key in ("title", "description") if field.get(key)]

    phrases = "".join(path.read_text("utf-8") for path in CHINESE.iterdir())
    assert not [text for text in texts if not re.search(f'\n  "?{re.escape(text)}"?:', phrases)]
