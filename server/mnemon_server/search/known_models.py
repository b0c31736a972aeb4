"""The models that the ranking has weights for, pinned to their publishers' files."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

ModelKind = Literal["english", "fast", "multilingual", "other"]

TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
QUANTISED_GRAPH = "onnx/model_quantized.onnx"


class KnownModel(NamedTuple):
    kind: ModelKind
    """The kind of model, which the settings also accept as its name."""
    repository: str
    revision: str
    pooling: str
    checksums: Mapping[str, str]
    """SHA-256, by file."""

    @property
    def is_built_here(self) -> bool:
        return WEIGHTS in self.checksums


ENGLISH = KnownModel(
    "english",
    "ibm-granite/granite-embedding-small-english-r2",
    "2ab6fa8ea2d674564defd37171ae19079b864b33",
    "cls",
    {
        CONFIG: "154518e6452854eb11123ce433d165f2773437aa0f36935d2204249b2c327198",
        TOKENIZER: "6c8aaa9a542084f2457eab775d4eeb51f92a70c0fd9de28d5edb0ddec3c08d30",
        WEIGHTS: "dcbfaf2ee50d358763cbc0c08e5b045ecbf6aeb02dc0e86ffb910029bf9ebb5f",
    },
)
MULTILINGUAL = KnownModel(
    "multilingual",
    "ibm-granite/granite-embedding-97m-multilingual-r2",
    "d0638e6c9b1f30388df3fd3187951b547c422883",
    "cls",
    {
        CONFIG: "de948b0bdc6f356afad7a84b276d8dd7e7fe10fb9add1bb5e610621c28e41ebc",
        TOKENIZER: "4f2842d568e2724370aec203652a42ac783c7937f8347a1a2cc7506d71f1582f",
        WEIGHTS: "f3ea88b230492811046145513710e76b4cc8c2ad49e8708da0e7247e548903be",
    },
)
FAST = KnownModel(
    "fast",
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    "mean",
    {
        QUANTISED_GRAPH: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
)
DEFAULT = ENGLISH

_BY_NAME = {
    name: model
    for model in (ENGLISH, MULTILINGUAL, FAST)
    for name in (model.kind, model.repository)
}


def known_model(name: str | None) -> KnownModel | None:
    return _BY_NAME.get(name) if name else DEFAULT
