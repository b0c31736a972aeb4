"""The settings of supervised work: which model, its limits, and what it is asked to do."""

from typing import Annotated, Literal

from pydantic import Field

from mnemon_protocol.base import Id, Params, optional
from mnemon_protocol.endpoints import Endpoint
from mnemon_protocol.spaces import NATIVE, Scalar


class TaskModel(Params):
    mode: Literal["inherit", "fixed"] = Field(
        default="inherit", description="`inherit` prefers the client's model to the endpoint."
    )
    endpoint: Endpoint | None = optional("OpenAI-compatible: `http://localhost:8080/v1`.")
    model: Id | None = optional("The endpoint's name for the model.")
    # Any other character would come back in the HTTP library's error about the header.
    api_key: Annotated[str, Field(pattern=r"^[!-~]*$")] | None = optional(repr=False)


class Supervision(Params):
    route_remember: bool = Field(
        default=False, description="A turn's `mnemon_remember` goes through `agent.remember`."
    )
    require_approval: bool = Field(
        default=False, description="Hold every write that a model makes until a person approves."
    )
    maintenance: bool = Field(
        default=True, description="Ask the model when Runtime is full or a document is archived."
    )
    max_steps: int = Field(default=8, ge=1, le=100, description="Model calls in one run.")
    max_run_tokens: int = Field(
        default=200_000, ge=100, description="Sent and received in one run, estimated high."
    )
    timeout_ms: int = Field(default=120_000, ge=100, le=3_600_000, description="Of one run.")


class IdleReview(Params):
    enabled: bool = Field(default=True, description="Needs a model, and a session's text.")
    runtime_memory: bool = Field(default=True, description="False limits it to Documents.")
    min_interval_ms: int = Field(
        default=300_000, ge=0, le=86_400_000, description="Doubles with each failure in a row."
    )
    max_per_session: int = Field(default=20, ge=0, le=200, description="Attempts, of any outcome.")
    max_context_chars: int = Field(default=24_000, ge=1_000, le=1_000_000)
    max_tokens: int = Field(default=4_096, ge=128, le=131_072, description="Of one reply.")


class PlacementRules(Params):
    allowed_provider_ids: list[Id] = Field(default=[NATIVE], min_length=1, max_length=64)
    data_boundary: Literal["allow-remote", "local-only"] = "allow-remote"
    required_capabilities: list[
        Literal["graph", "entities", "related", "exact-write", "link", "forget"]
    ] = Field(default_factory=list)
    preference: Literal["balanced", "local-first", "shared-first"] = "balanced"


class PersistenceStrategy(Params):
    mode: Literal["manual", "automatic"] = Field(
        default="manual", description="How the Provider of a model's new space is chosen."
    )
    provider_id: Id = Field(default=NATIVE, description="For `manual`.")
    prompt: str = Field(default="", max_length=4_000, description="Advice for `automatic`.")
    provider_connections: dict[Id, dict[str, Scalar]] = Field(
        default_factory=dict, description="By Provider, the `connection` of a new space."
    )
    rules: PlacementRules = Field(default_factory=PlacementRules)


class SupervisionSettings(Params):
    task_agent_model: TaskModel = Field(default_factory=TaskModel)
    supervision: Supervision = Field(default_factory=Supervision)
    idle_review_ms: int = Field(
        default=30_000, ge=0, le=600_000, description="How long a session idles before a review."
    )
    idle_review: IdleReview = Field(default_factory=IdleReview)
    persistence_strategy: PersistenceStrategy = Field(default_factory=PersistenceStrategy)
