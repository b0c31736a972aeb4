from tests.cli.conftest import cli, config
from tests.postgres.conftest import cluster, database
from tests.providers.conftest import serve
from tests.search.conftest import hybrid, model
from tests.views.conftest import example, example_site, install

__all__ = [
    "cli",
    "cluster",
    "config",
    "database",
    "example",
    "example_site",
    "hybrid",
    "install",
    "model",
    "serve",
]
