"""Every page, for every reader: axe, a narrow panel, both themes, both languages, no mouse."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from mnemon_server.search.weights import RANKING
from tests.spaces.asking import listed
from tests.workbench.steps import fill

CLIENTS = Path(__file__).parents[2] / "clients"
AXE = CLIENTS / "node_modules" / "axe-core" / "axe.min.js"

# A route, then what to click there.
SCREENS = [
    ("/status",),
    ("/runtime/moved",),
    ("/runtime", "article input >> nth=0", ".primary"),
    ("/documents", "a.row >> nth=1", ".tabs a >> nth=1", ".tabs a >> nth=2"),
    ("/spaces?q=seats+sold+twice", ".opener >> nth=0"),
    ("/spaces?since=2000-01-01", "article input >> nth=0"),
    ("/spaces/graph",),
    ("/spaces/entities",),
    ("/spaces/manage",),
    ("/turns", "a.row >> nth=0"),
    ("/sessions", "a.row >> nth=0"),
    ("/search?q=seats",),
    ("/projects", ".switcher"),
    ("/sync",),
    ("/start",),
    ("/review",),
    ("/history",),
    ("/settings",),
    ("/settings/strategy",),
    ("/settings/supervision",),
    ("/settings/providers", "button:has-text('设置'), button:has-text('Set up') >> nth=0"),
    ("/settings/packs", ".setting .button >> nth=0"),
]
FAULTS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"] });
    const boxes = [...document.querySelectorAll("html, main, dialog, .card")];
    return [
        ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        ...boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.outerHTML),
    ];
}"""


@pytest.mark.skipif(not AXE.is_file(), reason="it needs `npm ci` in clients/")
@pytest.mark.parametrize(
    ("width", "scheme", "locale", "title"),
    [(1280, "light", "en-US", "Status"), (320, "dark", "zh-CN", "状态")],
)
def test_every_page_passes_axe_and_fits(visit, launch, width, scheme, locale, title):
    viewport = {"width": width, "height": 800}
    page = visit(launch("--demo"), viewport=viewport, color_scheme=scheme, locale=locale)
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    page.evaluate(AXE.read_text(encoding="utf-8"))
    faults = []
    for route, *targets in SCREENS:
        page.goto(f"{page.url.partition('#')[0]}#{route}")
        for target in (None, *targets):
            if target:
                page.locator(target).click()
            expect(page.locator(".loading")).to_have_count(0)
            faults += [f"{route} {fault[:200]}" for fault in page.evaluate(FAULTS)]
    assert not faults, "\n".join(faults)


def test_the_chosen_theme_and_language_outlast_a_launch_on_another_port(visit, site, launch, root):
    page = visit(site, "/settings", color_scheme="light")
    fill(page, {"Theme": "Dark", "Language": "中文"})
    page = page.context.new_page()
    page.goto(f"{launch('--data-dir', root).link}#/settings")
    expect(page.get_by_role("heading", level=1)).to_have_text("设置")
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 19, 22)")


def test_a_memory_is_saved_with_the_keyboard_alone(visit, site, server):
    page = visit(site, "/spaces")
    expect(page.get_by_text("No memories yet")).to_be_visible()
    for key in ("Tab", "Enter", "Tab", "Enter"):  # skip to the content, then its first button
        page.keyboard.press(key)
    expect(page.get_by_label("Text")).to_be_focused()
    page.keyboard.type("Ferries leave at noon/ish.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("button", name="Save to memory")).to_be_focused()
    assert listed(server) == ["Ferries leave at noon/ish."]


def test_every_ranking_signal_has_a_label():
    terms = (CLIENTS / "workbench/src/language/terms.ts").read_text(encoding="utf-8")
    assert not [signal for signal in RANKING["english"] if f'["{signal}", ' not in terms]
