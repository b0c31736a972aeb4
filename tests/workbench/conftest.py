import pytest
from playwright.sync_api import expect

from mnemon_server.web.app import STATIC
from tests.harness import PATIENCE, save_settings
from tests.workbench.site import CHROMIUM, Site, chromium

expect.set_options(timeout=PATIENCE * 500)


@pytest.fixture(autouse=True)
def settings_file(scratch_user, scratch_home):
    return save_settings()


@pytest.fixture
def launch(workspace):
    """Starts `mnemon-server ui` with these arguments."""
    if not STATIC.is_dir():
        pytest.skip("it needs `npm run build -w workbench` in clients/")
    sites = []

    def launch_site(*arguments, env=()):
        sites.append(Site("--workspace", workspace, *arguments, env=env))
        return sites[-1]

    yield launch_site
    for site in sites:
        site.stop()


@pytest.fixture
def site(launch, root):
    return launch("--data-dir", root)


@pytest.fixture(scope="package")  # no wider: Playwright holds the event loop while it is open
def browser():
    if not CHROMIUM:
        pytest.skip("it needs Chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a site. Any error, breach of the CSP or request to another origin fails the test."""
    contexts, faults = [], []

    def open_site(site, route="", **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE * 500)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: site.authority in sent.url or faults.append(sent.url))
        page.goto(f"{site.link}#{route}")
        return page

    yield open_site
    planted = [page.locator("[data-planted]").count() for c in contexts for page in c.pages]
    for context in contexts:
        context.close()
    assert not faults
    assert not any(planted), "stored text became markup"


@pytest.fixture
def page(visit, site):
    return visit(site)
