"""One turn of an agent, played against a real server on a scratch root."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from mnemon_client import Client
from mnemon_server.cli import demo_project, output
from mnemon_server.cli.invocation import Invocation
from mnemon_server.storage.root import CONFIG_VARIABLE

_PROMPT = "Why were seats sold twice in March?"
_TOOL_CALLS = [
    ("mnemon_recall", {"query": "how long does a seat hold last"}),
    ("mnemon_document_search", {"query": "roll back a release"}),
    ("mnemon_remember", {"content": "Seat holds last 15 minutes since the payment fix."}),
]


@click.command()
def demo() -> None:
    """Play one turn of an agent on an invented project.

    It uses a scratch root, and touches none of your memory.

    \b
    Example:
      mnemon-server demo
    """
    with TemporaryDirectory(prefix="mnemon-demo-", ignore_cleanup_errors=True) as scratch:
        root, workspace = Path(scratch, "root"), Path(scratch, "tidewater")
        with Invocation(root, workspace, as_json=False) as run:
            run.prepare_model()
            run.note_a_missing_model()
            embedding = run.host.settings.embedding
        # The user's other settings could share entries with their real root.
        with Client(
            name="demo",
            data_dir=root,
            workspace=workspace,
            settings={"embedding": embedding.model_dump()},
            env={CONFIG_VARIABLE: str(Path(scratch, "settings.json"))},
        ) as client:
            demo_project.fill(client.call, workspace)
            _play(client)


def _play(client: Client) -> None:
    output.heading("The user asks")
    output.say(_PROMPT)
    with client.turn("demo", _PROMPT) as turn:
        output.heading("view.compile pins the View")
        sources = [source.id for source in turn.view.sources]
        tools = [tool.name for tool in turn.tools]
        output.fields({"Strategy": turn.view.strategy, "Sources": sources, "Tools": tools})
        output.heading(f"The model wakes up to this (about {turn.wake.tokens} tokens)")
        output.say(turn.wake.text)
        for tool, input in _TOOL_CALLS:
            output.heading(f"The model calls {tool} {json.dumps(input)}")
            output.say(turn.call(tool, input).text)
    output.heading("turn.end gives the summary")
    output.fields(
        {
            "Recalls": turn.summary.recalls,
            "Document searches": turn.summary.document_searches,
            "Records retrieved": len(turn.summary.prefetched + turn.summary.retrieved),
            "Writes": turn.summary.writes,
            "Failures": turn.summary.failures,
        }
    )
