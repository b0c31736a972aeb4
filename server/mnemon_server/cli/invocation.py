"""One run of a command: its common options, its host, and how a refusal ends it."""

import shlex
from collections.abc import Callable
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

import click
from pydantic.alias_generators import to_camel

from mnemon_protocol.base import Method, Model, P, Problem, R
from mnemon_protocol.errors import DomainError, InvalidParams, UnknownMethod
from mnemon_protocol.validation import parse
from mnemon_server.cli import output
from mnemon_server.cli.wording import for_shell
from mnemon_server.contracts.operations import Control
from mnemon_server.search.typed_times import moment, time_range

if TYPE_CHECKING:
    from mnemon_server.host.host import Host
    from mnemon_server.search.embedding import Embedding

CLIENT = "cli"
REFUSED_EXIT, USAGE_EXIT = 1, 2
DATA_DIR_HELP = "Use this one root, with no projects."


class Invocation:
    def __init__(self, data_dir: Path | None, workspace: Path | None, as_json: bool) -> None:
        self.options = {"dataDir": str(data_dir.expanduser().absolute())} if data_dir else {}
        self.workspace = workspace or Path.cwd()
        self.as_json = as_json
        self._searches = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """A refusal is printed, and ends the process."""
        if self._searches and "host" in vars(self):
            from mnemon_server.host.catch_up import close_and_catch_up

            close_and_catch_up(self.host)
        elif "host" in vars(self):
            self.host.close()
        if isinstance(error, DomainError):
            _end(error.data | {"message": error.message}, REFUSED_EXIT, self.as_json)
        if isinstance(error, InvalidParams | UnknownMethod):
            _end({"kind": "invalidParams", "message": str(error)}, USAGE_EXIT, self.as_json)

    @cached_property
    def host(self) -> "Host":
        from mnemon_server.host.host import Host

        return Host(CLIENT, options=self.options, workspace=self.workspace)

    @property
    def embedding(self) -> "Embedding":
        return self.host.embedding

    def call(self, method: Method[P, R], /, **fields: object) -> R:
        """An option that was not given (None or `()`) is left to the method's default."""
        given = {to_camel(key): value for key, value in fields.items() if value not in (None, ())}
        params = parse(method.params, given | _times_in(given))
        with output.progress() as report:
            return self.host.call(method, params, Control(report))

    def show(self, result: R, render: Callable[[R], object]) -> None:
        """Print the result as JSON, or else through `render`, with its problems on stderr."""
        if self.as_json:
            output.as_json(result.model_dump(mode="json"))
            self.note_a_missing_model()
            return
        render(result)
        self.note_a_missing_model()
        for problem in getattr(result, "problems", None) or ():
            note_problem(problem)
        if cursor := getattr(result, "next_cursor", None):
            output.note(f"There is more. Go on with --cursor {shlex.quote(cursor)}")

    def tell(self, result: Model, sentence: str) -> None:
        self.show(result, lambda _: output.say(sentence))

    def download_model(self) -> None:
        with output.progress() as report:
            self.embedding.download(
                lambda name, done, total: report(done, total or 0, f"Downloading {name}")
            )

    def finish_download(self) -> None:
        """Download the model now if a person is watching. A command ends too soon to defer it."""
        if output.is_watched() and self.embedding.needs_download:
            self.download_model()

    def prepare_model(self) -> None:
        """Start loading the model for a search, so that it loads while the stores are imported."""
        self._searches = True
        self.finish_download()
        self.embedding.start()

    def note_a_missing_model(self) -> None:
        """Say so if a search ran without the model, since "no match" then means less."""
        if self._searches and self.embedding.reason:
            output.note(f"This search used keywords only. {self.embedding.reason}")
            if self.embedding.needs_download:
                output.note("`mnemon-server model download` fetches the model.")


def invoked(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the common options, and passes an `Invocation` first. Put it right above the `def`."""
    folder = click.Path(file_okay=False, path_type=Path)
    existing = click.Path(exists=True, file_okay=False, path_type=Path)

    @click.option("--data-dir", type=folder, help=DATA_DIR_HELP)
    @click.option("--workspace", type=existing, help="The project's folder.  [default: .]")
    @click.option("--json", "as_json", is_flag=True, help="Print the method's result as JSON.")
    @wraps(command)
    def run(data_dir: Path | None, workspace: Path | None, as_json: bool, **options: Any) -> None:
        with Invocation(data_dir, workspace, as_json) as invocation:
            command(invocation, **options)

    return run


def note_problem(problem: Problem) -> None:
    output.note(f"{problem.kind}: {for_shell(problem.message)}")


def _times_in(given: dict[str, Any]) -> dict[str, str]:
    """Convert the times that people type, in their own time zone or in words."""
    times = time_range(given.get("since"), given.get("until"))
    for key in given.keys() & {"createdAt", "expiresAt"}:
        times[key] = moment(given[key], ahead=key == "expiresAt")
    return times


def _end(error: dict[str, Any], code: int, as_json: bool) -> NoReturn:
    from mnemon_server.screening.screen import masked

    error = masked(error)
    if as_json:
        output.as_json({"error": error}, err=True)
    else:
        output.note(f"Error: {for_shell(error['message'])}")
    raise SystemExit(code)
