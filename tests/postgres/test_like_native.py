"""The promises of a native space, on a root whose only space is in PostgreSQL."""

import pytest

from mnemon_server.sdk.testing import check_provider, sandbox
from tests.spaces import test_corrections, test_finding, test_history, test_remembering

PROMISES = {
    test_remembering: "only_identical forgotten_text a_large_import an_import_that an_old_fact",
    test_corrections: "a_superseded labels_are a_conflict_is expiry saying a_memory_is review"
    " a_restored correcting a_new_tag changing_only",
    test_finding: "a_query filters new_memories memories_that a_link a_name",
    test_history: "an_undo_is restoring servers_that an_overflow erasing_takes",
}
for module, beginnings in PROMISES.items():
    for beginning in beginnings.split():
        (name,) = (name for name in vars(module) if name.startswith(f"test_{beginning}_"))
        globals()[name] = vars(module)[name]


@pytest.fixture
def server(founder):
    return founder


@pytest.fixture(autouse=True)
def team_space(request):
    """Servers that a test starts by itself find the space in the root."""
    if request.function.__module__ != __name__:
        request.getfixturevalue("founder")


def test_it_passes_the_conformance_suite(cluster, database):
    with sandbox("mnemon-server") as client:
        client.providers_configure(id="postgres", settings=cluster.settings(database))
        check_provider(client, "postgres")
