"""The choice of embedder, and its state."""

from typing import Literal

from pydantic import Field

from mnemon_protocol.base import Method, Model, Params, optional
from mnemon_protocol.endpoints import Endpoint

EmbeddingState = Literal["loading", "ready", "unavailable", "off"]
EmbeddingProvider = Literal["onnx", "ollama", "openai", "none"]

_USUAL_ENDPOINTS = {"ollama": "http://localhost:11434", "openai": "https://api.openai.com/v1"}


class EmbeddingSettings(Params):
    enabled: bool = True
    provider: EmbeddingProvider | None = optional(
        "By default `onnx`, in-process, unless there is an `endpoint` or a `protocol`."
    )
    model: str | None = optional(
        "For `onnx`: `english` (the default), `fast`, `multilingual`, a hub name or a folder. "
        "Else the endpoint's name for it."
    )
    endpoint: Endpoint | None = optional()
    api_key: str | None = optional(repr=False)
    protocol: Literal["auto", "ollama", "openai"] = Field(
        default="auto", description="`auto` is `openai` for an endpoint that ends in `/v1`."
    )
    file: str | None = optional("The ONNX file inside the model's repository or folder.")
    pooling: Literal["mean", "cls", "last"] | None = optional(
        "By default what the model's `1_Pooling/config.json` says, or `mean`."
    )
    query_prefix: str = ""
    document_prefix: str = ""

    @property
    def base_url(self) -> str | None:
        """Where a key would be sent."""
        return self.endpoint or _USUAL_ENDPOINTS.get(self.provider or self.protocol)

    @property
    def chosen_provider(self) -> EmbeddingProvider:
        if not self.enabled:
            return "none"
        if self.provider:
            return self.provider
        if self.protocol != "auto":
            return self.protocol
        if self.endpoint:
            return "openai" if self.endpoint.endswith("/v1") else "ollama"
        return "onnx"


class EmbeddingStatus(Model):
    state: EmbeddingState
    model: str | None
    pending: int = Field(description="Texts of every Source still waiting for vectors.")
    reason: str | None = optional("Why recall uses keywords alone for now.")


class TrialParams(Params):
    embedding: EmbeddingSettings | None = optional("A choice to try. The one in force by default.")


class Trial(Model):
    model: str
    dimension: int
    query_ms: float = Field(description="The median time to embed one query.")
    accuracy: float = Field(
        description="The share of 16 English paraphrases that found their sentence."
    )


TEST = Method(
    "embedding.test",
    TrialParams,
    Trial,
    "Try an embedder, downloading it if need be. No setting or index changes.",
    slow=True,
)
