"""Every setting, with its default and range."""

from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from mnemon_protocol.base import Id, Method, Model, Params, Problem, optional
from mnemon_protocol.composition import ViewSettings
from mnemon_protocol.embedding import EmbeddingSettings
from mnemon_protocol.supervision import SupervisionSettings

StorageScope = Literal["projects", "global", "workspace", "workspaces", "custom"]
RecallPolicy = Literal["strict-v1", "balanced-v1", "exhaustive-v1"]
TranscriptHost = Literal["claude-code", "codex", "gemini", "copilot", "opencode", "cursor"]

_MAX_RUNTIME_BYTES = 1_048_576


class RuntimeSettings(Params):
    memory_limit_bytes: int = Field(default=10_240, ge=1, le=_MAX_RUNTIME_BYTES)
    user_limit_bytes: int = Field(default=4_096, ge=1, le=_MAX_RUNTIME_BYTES)
    maintenance_max_tokens: int = Field(
        default=8_192, ge=1, le=1_000_000, description="Of a model's reply when making room."
    )


class RecallQuality(Params):
    policy: RecallPolicy = "strict-v1"
    low_score_threshold: float = Field(default=0.25, ge=0, le=1)
    high_score_threshold: float = Field(default=0.6, ge=0, le=1)
    candidate_multiplier: int = Field(default=3, ge=1, le=5)
    max_medium_results: int = Field(default=6, ge=0, le=50)
    max_unknown_results: int = Field(default=2, ge=0, le=50)

    @model_validator(mode="after")
    def _thresholds_rise(self) -> Self:
        if self.low_score_threshold >= self.high_score_threshold:
            raise ValueError("lowScoreThreshold must be below highScoreThreshold")
        return self

    def relevance_of(self, score: float) -> Literal["high", "medium", "low"]:
        if score >= self.high_score_threshold:
            return "high"
        return "medium" if score >= self.low_score_threshold else "low"


class SessionSettings(Params):
    capture: bool = Field(default=True, description="False keeps nothing new of any conversation.")
    hosts: list[TranscriptHost] = Field(
        default_factory=list, description="Whose transcripts are read. `setup` adds to it."
    )
    retention_days: int = Field(
        default=365, ge=1, le=36_500, description="From when a session was last added to."
    )


class Settings(SupervisionSettings, ViewSettings):
    storage_scope: StorageScope = Field(
        default="projects", description="Which roots serve. `dataDir` alone implies `custom`."
    )
    data_dir: str | None = optional(
        "The root for `custom`; the central root for `projects` and `workspaces`."
    )
    runtime_user_scope: Literal["storage", "global"] = Field(
        default="storage", description="`global` shares the `user` entries between roots."
    )
    store: str | None = optional("The space for writes that name none, when several are active.")
    write_enabled: bool = Field(default=True, description="False changes nothing in the root.")
    screen_secrets: bool = Field(default=True, description="Refuse new text with a credential.")
    remote_access: Literal["read-only", "trusted-host"] = Field(
        default="read-only", description="`trusted-host` lets pages behind a proxy manage memory."
    )
    timeout_ms: int = Field(
        default=10_000, ge=100, le=120_000, description="The deadline of a Source or Provider."
    )
    default_recall_limit: int = Field(default=10, ge=1, le=50)
    plugins: list[str] = Field(
        default_factory=list, description="The installed distributions whose plugins may run."
    )
    runtime_memory: RuntimeSettings = Field(default_factory=RuntimeSettings)
    sessions: SessionSettings = Field(default_factory=SessionSettings)
    recall_quality: RecallQuality = Field(default_factory=RecallQuality)
    embedding: EmbeddingSettings = Field(default_factory=EmbeddingSettings)


class PartInfo(Model):
    id: str
    kind: Literal["source", "strategy", "enhancement"]
    description: str
    config_schema: dict[str, JsonValue] = Field(description="Of `memoryView.entries.<id>.config`.")


class SettingsState(Model):
    revision: str
    settings: dict[str, JsonValue] = Field(description="Those in force, without any secret.")
    secrets: list[str] = Field(description="The keys that are set but not shown, as `a.b`.")
    path: str = Field(description="The user's config file.")
    parts: list[PartInfo] = Field(description="All that may run, switched on or not.")
    problems: list[Problem] = Field(description="Why the file's latest contents are not in force.")


GET = Method("settings.get", Params, SettingsState, "The settings in force.")


class UpdateSettingsParams(Params):
    revision: Id = Field(description="The revision that the caller read.")
    settings: dict[str, JsonValue] = Field(
        description="A JSON merge patch: objects merge, and `null` restores a default."
    )


UPDATE = Method(
    "settings.update",
    UpdateSettingsParams,
    SettingsState,
    "Apply settings and save them. Running turns keep the old ones.",
)
