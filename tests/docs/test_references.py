"""What a page links to or names exists."""

import re
from collections import Counter

import click
import pytest

from mnemon_server.cli.registry import program
from tests.docs.pages import DOCS, EVERY_PAGE, PAGES, REPOSITORY, name_of, prose


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    slugs = Counter(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)
    return {*slugs, *(f"{slug}-{n}" for slug, count in slugs.items() for n in range(1, count))}


def links_of(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


def quoted(page):
    return re.findall(r"`([^`]+)`", prose(page))


def options_of(command):
    yield from (flag for each in command.params for flag in each.opts + each.secondary_opts)
    for each in command.commands.values() if isinstance(command, click.Group) else ():
        yield from options_of(each)


@pytest.mark.parametrize("page", EVERY_PAGE, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in links_of(page):
        assert path.exists()
        assert not anchor or anchor in anchors_of(path), f"{path.name}#{anchor}"


def test_every_page_is_linked_from_another():
    linked = {path for page in PAGES for path, _ in links_of(page) if path != page}
    assert set(DOCS.rglob("*.md")) <= linked


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_files_and_modules_exist(page):
    text = page.read_text("utf-8")
    paths = re.findall(r"(?<![\w/-])(?:tests|clients|server|protocol|examples)/[\w./-]*\w", text)
    modules = re.findall(r"-m (tests\.[\w.]+)", text)
    for path in [*paths, *(f"{module.replace('.', '/')}.py" for module in modules)]:
        assert (REPOSITORY / path).exists() or path.endswith("web/static"), path


def test_the_architecture_names_files_that_exist():
    server = REPOSITORY / "server" / "mnemon_server"
    named = [name for name in quoted(DOCS / "architecture.md") if re.fullmatch(r"[\w/]+\.py", name)]
    assert len(named) > 20
    assert [
        name for name in named if not [*server.rglob(name), *REPOSITORY.glob(f"tests/{name}")]
    ] == []


def test_methods_and_settings_exist():
    reference = "".join(each.read_text("utf-8") for each in EVERY_PAGE if each not in PAGES)
    listed = set(re.findall(r"(?m)^(?:### |\| `)(\w+\.[\w.]+)", reference))
    families = {name.partition(".")[0] for name in listed} - {"model"}  # model.onnx is a file
    names = {name for page in PAGES for name in quoted(page) if re.fullmatch(r"\w+\.\w+", name)}
    ours = {name for name in names if name.partition(".")[0] in families}
    others = {"view.problems", "embedding.pending", "turn.call", "documents.db", "memory.jsonl"}
    assert (
        ours
        - listed
        - others
        - {"settings.json", "memories.json", "projects.json", "excluded.json", "runtime.md"}
        == set()
    )


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_and_options_exist(page):
    for words in (text.split() for text in quoted(page)):
        if words[0] == "mnemon-server":
            command = program
            for word in words[1:]:
                if isinstance(command, click.Group) and re.fullmatch("[a-z]+", word):
                    command = command.commands[word]
            assert {word for word in words if word.startswith("--")} <= {
                "--help",
                *options_of(command),
            }
