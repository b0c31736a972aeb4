"""Opt-in: the real agents, against a stand-in model. They are installed into the folder named.

MNEMON_TEST_AGENTS=~/.cache/mnemon-test-agents uv run pytest -n0 tests/hosts
"""

import pytest

from tests.harness import save_settings
from tests.hosts.model import Model
from tests.hosts.programs import AGENTS, CACHE, Dsh


@pytest.fixture
def model():
    model = Model()
    yield model
    model.close()


@pytest.fixture
def agent(model, tmp_path):
    """`agent("codex")`: that host after `setup`. All share a home and the global root.

    Embeddings are off until a test saves other settings.
    """
    if not CACHE:
        pytest.skip("MNEMON_TEST_AGENTS names no folder to install the agents in")
    save_settings()
    (tmp_path / "home").mkdir()
    hosts = AGENTS | {"dsh": Dsh}
    return lambda name, *options: hosts[name](tmp_path / "home", model).setup(*options)
