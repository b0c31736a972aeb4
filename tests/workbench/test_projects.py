"""The switcher, sorting the global root, and the search over everything."""

from playwright.sync_api import expect

from tests.projects.conftest import everything, repository, texts
from tests.workbench.steps import answer, fill, go, planted, press, row
from tests.workbench.visitor import Visitor


def test_old_records_are_sorted_and_each_tab_keeps_to_its_project(
    launch, visit, start, workspace, tmp_path
):
    blog = repository(tmp_path / "blog")
    old = start(repository(workspace), dataDir=None, storageScope="global")
    dated = {"createdAt": "2026-01-01"}
    old.call("remember", content="The shop listens on 80", sourcePaths=["app.py"], **dated)
    for text in (planted("Posts are in Markdown"), "Posts need a date", "I sign commits"):
        old.call("remember", content=text, **dated)
    in_shop, in_blog = start(dataDir=None), start(blog, dataDir=None)
    in_blog.call("documents.create", title="Style guide", content="Avoid semicolons in prose.")
    site = launch()
    page = visit(site, "/projects")

    expect(page.get_by_text("4 records are older than projects")).to_be_visible()
    press(row(page, "cites files in"), "Sort them")
    answer(page, "Move 1 record")
    press(row(page, "Every project sees these"), "Move records")
    fill(page, {"Move to": "blog", "Only those that contain": "posts"})
    expect(page.get_by_role("checkbox")).to_have_count(2)
    page.get_by_label("Posts need a date").uncheck()
    answer(page, "Move 1 record")
    press(page, "Keep the rest as personal")
    expect(page.get_by_text("older than projects")).to_have_count(0)
    shared = {"Posts need a date": "personal", "I sign commits": "personal"}
    assert everything(in_shop) == shared | {"The shop listens on 80": "project"}
    assert everything(in_blog).keys() - shared == {planted("Posts are in Markdown"), "Style guide"}

    other = page.context.new_page()
    other.goto(f"{site.origin}/#/spaces")
    press(other, "Project: workspace")
    press(row(other, "blog"), "Switch")
    expect(other.get_by_role("button", name="Project: blog")).to_be_visible()
    for tab, text in ((other, "Drafts are private"), (page, "Carts expire")):
        go(tab, "Spaces")
        press(tab, "Save to memory")
        answer(tab, "Save", {"Text": text})
    in_blog.call("remember", content="Feeds are cached")
    expect(row(other, "Feeds are cached")).to_be_visible()
    expect(row(page, "Drafts are private")).to_have_count(0)
    assert texts(in_shop, layer="project") == ["Carts expire", "The shop listens on 80"]
    assert "Drafts are private" in texts(in_blog, layer="project")

    page.keyboard.press("Control+k")
    page.get_by_label("Search everything").fill("semicolons in prose")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    fill(page, {"Where": "Every project"})
    row(page, "Style guide").get_by_role("button").click()
    expect(page.get_by_role("button", name="Project: blog")).to_be_visible()
    expect(page.get_by_role("heading", name="Style guide")).to_be_visible()

    page.goto(f"{site.origin}/?project={blog}#/spaces")  # a folder is no project's id
    expect(page.get_by_role("button", name="Project: workspace")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text("Projects")
    assert Visitor(site).call("projects.move", to=str(blog), all=True) == "notPermitted"
