"""A test kit for plugin authors. It drives a real server, so install the plugin first.

Each check raises `AssertionError`, and names the promise that was broken.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mnemon_client import Client
from mnemon_protocol.views import Budget, Explanation
from mnemon_server.sdk.conformance import check_provider

__all__ = ["check_composition", "check_provider", "check_source", "sandbox"]

_TIGHT_BUDGETS = (
    Budget(max_projection_characters=0, max_routes=0, max_actions=0),
    Budget(max_projection_characters=300, max_routes=1, max_actions=1),
    Budget(max_projection_tokens=500, max_routes=3, max_actions=0),
)


@contextmanager
def sandbox(
    distribution: str, settings: Mapping[str, object] | None = None, workspace: Path | None = None
) -> Iterator[Client]:
    """A server that runs the plugin on an empty root, away from the user's memory and settings."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        env = {
            "MNEMON_DATA_DIR": f"{scratch}/root",
            "MNEMON_SERVER_CONFIG": f"{scratch}/settings.json",
        }
        options = {"plugins": [distribution], "embedding": {"enabled": False}, **(settings or {})}
        with Client(workspace=workspace or scratch, settings=options, env=env) as client:
            yield client


def check_composition(client: Client) -> None:
    """Check that the Strategy and its enhancements give a valid View under any budget."""
    for budget in (Budget(), *_TIGHT_BUDGETS):
        problems = client.view_explain(budget=budget).view.problems
        assert not problems, f"A Source failed: {problems}"


def check_source(client: Client, source_id: str) -> None:
    """Check that a Source takes part, offers something, and is stable while its data is."""
    check_composition(client)
    first = client.view_explain()
    reasons = [d.reason for d in first.decisions if d.kind == "source" and d.id == source_id]
    assert source_id in [s.id for s in first.view.sources], f"It is not in the View: {reasons}"
    assert _offered(first, source_id), "It offers no entry and no tool."
    # A View is reused while revisions are unchanged, so a new budget forces a new projection.
    again = client.view_explain(budget=Budget(max_evidence_results=15))
    assert again.view.sources == first.view.sources, "Its revision changed, but its data did not."
    assert _offered(again, source_id) == _offered(first, source_id), "Its entries are not stable."


def _offered(explanation: Explanation, source_id: str) -> list[tuple[str, str | None]]:
    return [(d.id, d.title) for d in explanation.decisions if d.source == source_id and d.included]
