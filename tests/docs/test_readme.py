"""The exchange that each README opens with is what really happens."""

import re

import pytest

from tests.docs.pages import REPOSITORY, blocks, name_of
from tests.search.asking import settle


def without_id_and_date(text):
    return re.sub(r"\[[0-9a-f-]{36}, [0-9-]{10}\]", "[]", text)


@pytest.mark.parametrize("page", sorted(REPOSITORY.glob("README*.md")), ids=name_of)
def test_what_one_agent_was_told_reaches_another(page, hybrid):
    told, asked, given = (block.strip() for block in blocks(page, "text"))
    hybrid.call("sessions.record", sessionId="first", host="claude-code", prompt=told)
    settle(hybrid)
    view = hybrid.call("view.compile", sessionId="second", turnId="1", prompt=asked, handoff=True)
    assert without_id_and_date(given) in without_id_and_date(view["wake"]["text"])
