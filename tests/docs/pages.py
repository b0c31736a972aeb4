"""The pages that people write, as opposed to those generated from the protocol."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
DOCS = REPOSITORY / "docs"
EVERY_PAGE = [*sorted(REPOSITORY.glob("README*.md")), *sorted(DOCS.rglob("*.md"))]
PAGES = [page for page in EVERY_PAGE if not page.read_text("utf-8").startswith("<!-- Generated")]

_BLOCK = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def blocks(page, language):
    """`page` is a path, or the name of one page."""
    (path,) = (each for each in EVERY_PAGE if page in (each, each.name))
    found = _BLOCK.findall(path.read_text("utf-8"))
    return [code for its_language, code in found if its_language == language]


def prose(page):
    return _BLOCK.sub("", page.read_text("utf-8"))


def showing(language):
    return [page for page in PAGES if blocks(page, language)]


def name_of(page):
    return page.name
