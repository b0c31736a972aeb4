"""Writes that span roots, or change the list of projects, killed at a step."""

import shutil

import pytest

from tests.dying import kill_points
from tests.faults.victim import victims
from tests.projects.conftest import everything

WRITES = {
    "projects.move": {"to": "blog", "origin": "shop", "all": True},
    "projects.link": {"project": "blog"},
    "projects.exclude": {"path": "../blog"},
    "projects.include": {"path": "../closed"},
    "projects.delete": {"project": "blog"},
    "projects.keep": {},
}


@pytest.fixture
def saved(open_in, shop, blog, central, tmp_path):
    (tmp_path / "closed").mkdir()
    open_in(None, storageScope="global").call("runtime.add", target="memory", content="Old")
    here, there = open_in(shop), open_in(blog)
    here.call("remember", content="A memory")
    here.call("runtime.add", target="memory", content="An entry")
    here.call("documents.create", title="A document", content="Text.")
    here.call("projects.exclude", path="../closed")
    there.call("remember", content="The blog's")
    for server in (here, there):
        server.stop()
    return shutil.copytree(central, tmp_path / "saved")


@pytest.mark.slow
def test_a_killed_move_leaves_each_record_somewhere_and_a_retry_finishes(
    saved, open_in, shop, blog, central
):
    moved = {"A memory", "An entry", "A document"}
    request = ["projects.move", WRITES["projects.move"]]
    with victims() as dies:
        for step in kill_points(5):
            shutil.rmtree(central)
            shutil.copytree(saved, central)
            died = dies(step, None, str(shop), [request])
            here, there = open_in(shop), open_in(blog)
            assert moved <= everything(here).keys() | everything(there).keys()
            here.call(request[0], **request[1])
            assert everything(here).keys() == {"Old"}
            assert everything(there).keys() == {"Old", "The blog's", *moved}
            assert here.call("doctor")["problems"] == []
            for server in (here, there):
                server.stop()
            if not died:
                break


def test_a_killed_change_to_the_list_holds_whole_or_not_at_all(saved, open_in, shop, central):
    server, listing = open_in(None), "state/mnemon-server/projects.json"

    def state():
        return server.call("projects.list"), "unsorted" in server.call("status")

    before = state()
    with victims() as dies:
        for request in list(WRITES.items())[1:]:
            states = []
            while not states or states[-1][0]:
                shutil.copy(saved / listing, central / listing)
                states.append((dies(len(states) + 1, None, str(shop), [request]), state()))
            after = states[-1][1]
            assert after != before and all(found in (before, after) for _, found in states)
