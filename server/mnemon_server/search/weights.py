"""The fitted numbers, which `tests.bench.fit` and `tests.bench.fit_scores` write.

Each table is by the kind of model that read the query, where "none" is for keywords alone.
"""

import json
from pathlib import Path

PATH = Path(__file__).with_suffix(".json")
_FITTED = json.loads(PATH.read_bytes())

RANKING: dict[str, dict[str, list[float]]] = _FITTED["ranking"]
"""Each signal's weight among notes, and in a conversation."""
KNOWN: dict[str, dict[str, float]] = _FITTED["known"]
"""Weights for whether a store knows a query's field. If they sum below 0, recall is silent."""
NEEDED: dict[str, dict[str, float]] = _FITTED["needed"]
"""Weights for whether a prompt needs a record. If they sum to 0 or more, it is given."""
DIRECTIONS: dict[str, dict[str, list[int]]] = _FITTED["directions"]
"""Unit vectors, in thousandths, for the models that we know.

`software` leads from questions on other fields to developers' prompts. `specific` leads from
prompts that any programmer could answer to those that needed a memory of the project.
"""
