"""Writes that a model words, or that wait for a person, stay in the layer that they were for."""

import pytest

from tests.projects.conftest import everything
from tests.workers.models import STORED, Model, call

TURN = {"sessionId": "s", "turnId": "t"}
FACT = "The test database is safe to drop"


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def lent(open_in, shop, model):
    offer = {"experimental": {"mnemon": {"modelComplete": True}}}
    return open_in(shop, answers={"model.complete": model}, capabilities=offer)


def hold(server, content):
    server.call("view.compile", **TURN)
    server.call("view.call", **TURN, tool="mnemon_remember", input={"content": content})


def held(server):
    return {each["params"]["content"]: each["id"] for each in server.call("agent.held")["items"]}


def test_a_held_write_waits_and_lands_in_its_own_layer(open_in, shop, blog):
    approval = {"supervision": {"requireApproval": True}}
    hold(open_in(shop, storageScope="global", **approval), "From before projects")
    here, there = open_in(shop, **approval), open_in(blog)
    hold(here, FACT)

    assert list(held(there)) == ["From before projects"]
    assert there.call("status")["supervision"]["held"] == 1
    for id in held(here).values():
        here.call("agent.approve", id=id)

    assert everything(here) == {"From before projects": "personal", FACT: "project"}
    assert held(there) == {}


@pytest.mark.parametrize("choice", [{"spaceId": "personal/default"}, {"everywhere": True}])
def test_a_writer_cannot_send_a_projects_fact_to_every_project(lent, model, choice):
    lent.call("remember", content="I sign commits", everywhere=True)
    model.script(call("mnemon_remember", content=FACT, **choice), STORED)

    lent.call("agent.remember", content=FACT)

    assert everything(lent) == {"I sign commits": "personal", FACT: "project"}


def test_a_writer_cannot_replace_a_personal_rule_with_a_projects_exception(lent, model):
    rule = "The test database is never safe to drop"
    old = lent.call("remember", content=rule, everywhere=True)["id"]
    save = {"content": FACT}
    model.script(
        call("mnemon_remember", **save, supersedes=old), call("mnemon_remember", **save), STORED
    )

    lent.call("agent.remember", content=FACT)

    assert everything(lent) == {rule: "personal", FACT: "project"}


def test_slash_and_editor_commands_address_and_name_the_layer(open_in, shell, shop):
    server = open_in(shop)

    server.call("command.run", line="/mnemon remember --everywhere I sign commits")
    server.call("command.run", line=f"/mnemon remember {FACT}")
    arguments = [{"title": "Habits", "content": "Rebase.", "everywhere": True}]
    server.call("workspace/executeCommand", command="mnemon.createDocument", arguments=arguments)

    assert everything(server) == {
        "I sign commits": "personal",
        FACT: "project",
        "Habits": "personal",
    }
    shell(shop)("agent", "remember", "I like tea", "--everywhere")
    assert "personal default (2)" in server.call("command.run", line="status")["text"]
    assert server.heard("window/showMessage")[-1]["message"].endswith("for all your projects.")
