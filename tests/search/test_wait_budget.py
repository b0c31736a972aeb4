import math
import time

import pytest

from mnemon_server.search.wait_budget import WaitBudget


@pytest.fixture
def clock(monkeypatch):
    now = [1_000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def wait_out(budget, clock):
    with budget.spending() as deadline:
        waited = max(0, deadline - clock[0])
        clock[0] += waited
    return waited


def test_indexes_searched_in_turn_share_one_wait_and_a_later_request_has_its_own(clock):
    budget = WaitBudget(1, lambda: math.inf)
    assert [wait_out(budget, clock) for _ in range(3)] == [1, 0, 0]
    clock[0] += 60
    assert wait_out(budget, clock) == 1


def test_a_request_that_is_soon_due_does_not_wait(clock):
    assert wait_out(WaitBudget(1, lambda: 1.5), clock) == 0
