"""What every wire type is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from mnemon_protocol.errors import DomainError

MAX_PAGE = 1_000


class Model(BaseModel):
    """snake_case in Python, camelCase on the wire. Validators are built on first use."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
        allow_inf_nan=False,
        frozen=True,
        defer_build=True,
    )


class Params(Model):
    """An unknown key is refused: a misspelt `spaceId` must not send a write elsewhere."""

    model_config = ConfigDict(extra="forbid")


def _is_none(value: object) -> bool:
    return value is None


def optional(description: str | None = None, **constraints: Any) -> Any:
    """A field that defaults to None and is then left off the wire."""
    return Field(default=None, exclude_if=_is_none, description=description, **constraints)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _in_utc(text: str, precision: str = "seconds") -> str:
    try:
        moment = datetime.fromisoformat(text.upper())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise ValueError("must be an RFC 3339 time, such as 2026-03-01T09:30:00Z") from None
    return moment.replace(tzinfo=None).isoformat(timespec=precision) + "Z"


def at_most(ceiling: int) -> AfterValidator:
    """Lower a count to `ceiling`: asking for too much gets a bounded reply, not an error."""
    return AfterValidator(lambda count: min(count, ceiling))


NotBlank = AfterValidator(_not_blank)
Id = Annotated[str, Field(min_length=1, max_length=2_000)]
Query = Annotated[str, Field(max_length=8_192, description="Plain text, never search syntax.")]
Time = Annotated[
    str,
    Field(max_length=64, description="RFC 3339. A bare date, or a time with no zone, is UTC."),
    AfterValidator(_in_utc),
]
PreciseTime = Annotated[
    str,
    Field(max_length=64, description="RFC 3339, kept to the millisecond. With no zone it is UTC."),
    AfterValidator(lambda text: _in_utc(text, "milliseconds")),
]
SourcePaths = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=4_096)]],
    Field(max_length=50, description="Workspace files this rests on; a change marks it stale."),
]
Tier = Literal["runtime", "documents", "spaces"]
LayerName = Literal["project", "personal"]

PERSONAL_PREFIX = "personal/"
"""Names a space of the personal layer, where a project may have one of the same id."""


def layer_field() -> Any:
    return optional("In the scope `projects`, the layer that it is in.")


def layer_filter() -> Any:
    return optional("Only that layer. Both by default.")


def everywhere_field() -> Any:
    return optional("Save it to the personal layer, which every project sees.")


def holds_on(branch: str | None, scope: Sequence[str] | None) -> bool:
    """Outside a git branch, no branch scope hides anything."""
    return not (branch and scope) or branch in scope


class PageParams(Params):
    limit: Annotated[int, Field(ge=1), at_most(MAX_PAGE)] = 200
    cursor: Id | None = optional("The `nextCursor` of the page before.")


class Problem(Model):
    """Something is wrong, but the request went on without it."""

    kind: str
    message: str
    tier: Tier | None = optional()
    space_id: str | None = optional()
    id: str | None = optional("The record concerned.")
    layer: LayerName | None = layer_field()
    project: str | None = optional("Where all projects were read, the one concerned.")

    @classmethod
    def of(cls, refusal: DomainError, outcome: str = "", **place: Any) -> Self:
        """`outcome` says what became of the request, and opens the message."""
        return cls(kind=refusal.kind, message=f"{outcome} {refusal.message}".lstrip(), **place)


class Written(Model):
    """The part of a write's result that dispatch fills in."""

    operation_id: str | None = optional("What `history.undo` takes.")
    problems: list[Problem] | None = optional()


class Empty(Model):
    pass


P = TypeVar("P", bound=Params)
R = TypeVar("R", bound=Model)


@dataclass(frozen=True, eq=False)
class Method(Generic[P, R]):
    """One row of the method table."""

    name: str
    params: type[P]
    result: type[R]
    summary: str
    writes: bool = False
    """It changes the root: refused in read-only mode, screened for secrets, journalled."""
    slow: bool = False
    """It may take seconds, so it must not hold up other requests."""
    erases: Callable[[P], bool] | None = None
    """Whether a request erases, after which the copies of its text are removed everywhere."""
    unscreened: frozenset[str] = frozenset()
    """Parameters that are never stored as memory, such as text to match or a passphrase."""


@dataclass(frozen=True, eq=False)
class ServerMessage(Generic[R]):
    """What the server sends by itself: a notification or, if it has a `result`, a request."""

    name: str
    params: type[R]
    summary: str
    result: type[Model] | None = None

    @property
    def capability(self) -> str:
        """The key of `capabilities.experimental.mnemon` by which a client offers to answer it."""
        return to_camel(self.name.replace(".", "_"))
