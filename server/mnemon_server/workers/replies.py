"""Finding the result in a model's reply, and telling the model why one cannot be used."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pydantic import ValidationError

from mnemon_protocol.base import Model

T = TypeVar("T", bound=Model)

_BRACES_TRIED = 32


class InvalidResult(ValueError):
    """A result breaks a rule. The message goes to the model, and holds no text of the model's."""


def result_of(
    text: str, result: type[T], from_prose: Callable[[str, bool], T | None], *, is_last_chance: bool
) -> T:
    """Parse the last JSON object in `text` that is a valid `result`.

    Models think aloud first, put their object in a code fence, and quote other objects.
    """
    text = text.rpartition("</think>")[2].strip()
    fault = "It holds no JSON object."
    for found in reversed(list(_objects_in(text))):
        try:
            return result.model_validate_json(found)
        except ValidationError as failure:
            errors = failure.errors()[:3]
            fault = " ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in errors)
    is_prose = not text.removeprefix("```").removeprefix("json").lstrip().startswith("{")
    if is_prose and (rebuilt := from_prose(text, is_last_chance)):
        return rebuilt
    raise InvalidResult(fault)


def require_each_once(numbers: Iterable[int], count: int) -> None:
    """Require each number from 1 to `count` exactly once, so that no given item is lost."""
    if sorted(numbers) != list(range(1, count + 1)):
        raise InvalidResult(f"Each number from 1 to {count} must appear exactly once.")


def _objects_in(text: str) -> Iterator[str]:
    end = 0
    for _ in range(_BRACES_TRIED):
        if (start := text.find("{", end)) < 0:
            return
        try:
            end = json.JSONDecoder().raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield text[start:end]
