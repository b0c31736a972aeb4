"""The workbench in Chromium, on 100,000 memories and 200 projects, beside an empty root.

    python -m tests.bench.workbench DATA WORK [--size 100000] [--projects 200]

The large root stays in WORK, a scratch folder. Its personal layer is a copy of the root that
`tests.bench.speed` fills, still unsorted, as after an upgrade.
"""

import argparse
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlencode

from huggingface_hub.constants import HF_HOME

from mnemon_server.host.host import Host
from tests.bench import corpus
from tests.bench.speed import fill
from tests.projects.conftest import repository
from tests.sessions.transcripts import variables_for
from tests.workbench.site import Site, chromium

LAUNCHES, QUERIES, MEMORIES_PER_PROJECT = 7, 8, 20

# A route, and what shows that it has been drawn from the server's answers.
PAGES = {
    "/spaces": ".row",
    "/spaces/graph": ".node",
    "/spaces/entities": ".entities",
    "/review": ".finding, .empty",
    "/history": ".timeline .row",
    "/projects": "section[aria-label='Your projects'] .row",
    "/sessions": "a.row, .empty",
    "/sync": ".command",
}
ANSWERED = "section[aria-label=Results][aria-busy=false] :is(.row, .empty)"

# Times end when the frame that shows the change has been drawn.
CLOCK = """
window.shown = (selector) => new Promise((resolve) => {
    const check = () => {
        if (!document.querySelector(selector)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    };
    const observer = new MutationObserver(check);
    observer.observe(document, { subtree: true, childList: true, attributes: true });
});
window.firstPage = shown(".tiers");
addEventListener("input", ({ timeStamp }) => {
    window.keystroke = shown(window.answered).then((at) => at - timeStamp);
}, true);
"""
OPEN = """async ([route, selector]) => {
    const [began, drawn] = [performance.now(), shown(selector)];
    location.hash = route;
    return (await drawn) - began;
}"""


def add_projects(place, texts, count):
    """Each is a repository with a few memories."""
    os.environ["MNEMON_DATA_DIR"] = str(place / "root")
    for number in range(count):
        folder = repository(place / f"project-{number}")
        own = texts[number * MEMORIES_PER_PROJECT :][:MEMORIES_PER_PROJECT]
        options = {"embedding": {"enabled": False}}
        with closing(Host("bench", options=options, workspace=folder)) as host:
            host.call_json("memories.import", {"items": [{"content": text} for text in own]})


def first_visit(browser, place, then=None):
    """Milliseconds from opening the link of a server that has just printed it."""
    site = Site("--workspace", place / "project-0", env={"MNEMON_DATA_DIR": str(place / "root")})
    context = browser.new_context()
    try:
        page = context.new_page()
        page.add_init_script(CLOCK)
        page.goto(site.link)
        elapsed = page.evaluate("firstPage")
        if then:
            then(page)
        return elapsed
    finally:
        context.close()
        site.stop()


def open_each_page(page):
    received = []
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.on(
        "Network.webSocketFrameReceived",
        lambda frame: received.append(len(frame["response"]["payloadData"])),
    )
    for route, selector in PAGES.items():
        times = []
        for _ in range(5):
            page.evaluate(OPEN, ["/runtime", ".meter"])
            received.clear()
            times.append(page.evaluate(OPEN, [route, selector]))
        print(f"{route}: {median(times):.0f} ms, {sum(received) / 1024:.0f} KiB received")
    session.detach()


def type_queries(page, queries, route, answered):
    page.evaluate(OPEN, [route, "input[type=search]"])
    page.evaluate("selector => { window.answered = selector }", answered)
    page.get_by_role("searchbox").focus()
    times = []
    for query in queries:
        page.keyboard.press("Control+a")
        for character in query:
            page.keyboard.type(character)
            if not character.isspace():  # a space asks nothing new
                times.append(page.evaluate("keystroke"))
    slow = quantiles(times, n=20)[-1]
    print(f"keystroke in {route}: median {median(times):.0f} ms, p95 {slow:.0f} ms of {len(times)}")


def cross_projects(page, query):
    search = "/search?" + urlencode({"in": "all", "q": query})
    print(f"search of every project: {page.evaluate(OPEN, [search, ANSWERED]):.0f} ms")
    page.evaluate(OPEN, ["/status", ".tiers"])
    page.get_by_role("button", name="Project: project-0").click()
    switch = page.get_by_role("button", name="Switch", exact=True).first
    switch.wait_for()
    with page.expect_navigation():
        switch.click()
    print(f"switch of project: {page.evaluate('firstPage'):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--projects", type=int, default=200)
    options = parser.parse_args()
    work = options.work.absolute()
    filled, large = work / str(options.size), work / f"{options.size}-in-{options.projects}"
    texts = corpus.texts(options.data, options.size, trivia=False)
    queries = corpus.queries(options.data, QUERIES)

    def use(page):
        page.get_by_text("Ready", exact=True).wait_for()
        type_queries(page, queries, "/spaces", "section[aria-busy=false] .caption")
        open_each_page(page)
        type_queries(page, queries, "/search", ANSWERED)
        page.evaluate(OPEN, ["/runtime", ".meter"])
        cross_projects(page, queries[0])

    with chromium() as browser, tempfile.TemporaryDirectory() as scratch:
        os.environ |= variables_for(Path(scratch, "home")) | {"HF_HOME": HF_HOME}
        os.environ["MNEMON_SERVER_CONFIG"] = str(Path(scratch, "settings.json"))
        if not filled.is_dir():
            fill(filled, texts, with_vectors=True)
        if not (large / f"project-{options.projects - 1}").is_dir():
            shutil.rmtree(large, ignore_errors=True)
            shutil.copytree(filled, large / "root")
            add_projects(large, texts, options.projects)
        places = (repository(Path(scratch, "empty", "project-0")).parent, large)
        rounds = [[first_visit(browser, each) for each in places] for _ in range(LAUNCHES)]
        empty, full = map(median, zip(*rounds, strict=True))
        print(f"first page: {empty:.0f} ms empty, {full:.0f} ms large, ratio {full / empty:.2f}")
        first_visit(browser, large, then=use)
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
