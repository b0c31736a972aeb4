import pytest


@pytest.fixture(autouse=True)
def apart(scratch_home):
    """Generated requests include `learn`, which reads the agents' transcripts."""
