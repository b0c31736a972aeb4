"""Saying which layer a result's records are in, and translating the ids of spaces.

It goes by field names, so a new method's records are labelled with no further code.
"""

from collections.abc import Callable, Container
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

from mnemon_protocol.base import LayerName, Model
from mnemon_protocol.spaces import DeleteSpaceResult, Space

M = TypeVar("M", bound=Model)

_LABEL_FIELDS = ("layer", "project", "project_id")
_SPACE_FIELDS = ("space_id", "space_ids", "target_space_id", "source_space_ids")
# An entry's layer decides where its overflow goes, and not the other way round.
_OVERFLOW_FIELDS = ("archive_space_ids", "archived_to")


class Labels(NamedTuple):
    layer: LayerName
    rename: Callable[[str], str] | None = None
    """Gives a space's id as the caller knows it."""
    project: str | None = None
    """The project's name, in results that come from several projects."""
    project_id: str | None = None


class _Shape(NamedTuple):
    labels: tuple[str, ...]
    spaces: tuple[str, ...]
    nested: tuple[str, ...]


@cache
def _shape_of(model: type[Model]) -> _Shape:
    fields = model.model_fields
    own_id = ("id",) if issubclass(model, Space | DeleteSpaceResult) else ()
    return _Shape(
        tuple(name for name in _LABEL_FIELDS if name in fields and "layer" in fields),
        (*own_id, *(name for name in _SPACE_FIELDS + _OVERFLOW_FIELDS if name in fields)),
        tuple(name for name, field in fields.items() if _holds_models(field.annotation)),
    )


def _holds_models(annotation: Any) -> bool:
    """Whether the type is a model or a list of them. A mapping holds settings, never records."""
    if arguments := get_args(annotation):
        return get_origin(annotation) is not dict and any(map(_holds_models, arguments))
    return isinstance(annotation, type) and issubclass(annotation, Model)


def labelled(result: M, labels: Labels) -> M:
    return _rewritten(result, labels, labels.rename)


def with_space_ids(params: M, rename: Callable[[str], str]) -> M:
    is_changed = any(rename(id) != id for id in space_ids_in(params, ignoring=()))
    return _rewritten(params, None, rename) if is_changed else params


def space_ids_in(params: Model, ignoring: Container[str] = _OVERFLOW_FIELDS) -> list[str]:
    shape = _shape_of(type(params))
    names = (name for name in shape.spaces if name not in ignoring)
    found = [each for name in names for each in _listed(getattr(params, name))]
    for name in shape.nested:
        found += (id for each in _listed(getattr(params, name)) for id in space_ids_in(each))
    return list(dict.fromkeys(found))


def _rewritten(model: M, labels: Labels | None, rename: Callable[[str], str] | None) -> M:
    shape = _shape_of(type(model))
    changes = {name: getattr(labels, name) for name in shape.labels} if labels else {}
    for name in shape.spaces if rename else ():
        if rename and (value := getattr(model, name)):
            changes[name] = rename(value) if isinstance(value, str) else list(map(rename, value))
    for name in shape.nested:
        if isinstance(value := getattr(model, name), Model):
            changes[name] = _rewritten(value, labels, rename)
        elif value and isinstance(value, list):
            changes[name] = [_rewritten(each, labels, rename) for each in value]
    return model.model_copy(update=changes) if changes else model


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
