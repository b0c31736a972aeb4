"""Sources, Strategies and Providers are found through entry points, the built-in ones too.

An installed plugin runs only once the setting `plugins` names its distribution.
"""

import sys
from collections.abc import Sequence
from configparser import ConfigParser
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from mnemon_protocol import __version__
from mnemon_protocol.errors import InvalidSettings, Unsupported


def available(group: str, allowed_distributions: Sequence[str]) -> dict[str, str]:
    """Map each name to its `module:attribute`. Nothing is imported, and built-in names win."""
    found = dict(_built_in(group))
    for distribution in allowed_distributions:
        for name, target in _of_plugin(group, distribution).items():
            found.setdefault(name, target)
    return found


def load(group: str, name: str, allowed_distributions: Sequence[str]) -> object:
    target = _built_in(group).get(name) or available(group, allowed_distributions).get(name)
    if target is None:
        raise Unsupported(
            f"Nothing named {name!r} is available in {group}. If a plugin offers it, install the "
            "plugin and name its distribution in the setting `plugins`.",
            name=name,
        )
    try:
        return resolve_name(target)
    except Exception as error:  # importing runs the plugin's own code
        raise InvalidSettings(f"{name!r} ({target}) cannot be loaded: {error}") from error


@cache
def _built_in(group: str) -> dict[str, str]:
    """Our own entry points, read directly: importing `importlib.metadata` takes 50 ms."""
    listing = f"mnemon_server-{__version__}.dist-info/entry_points.txt"
    parser = ConfigParser(delimiters="=", interpolation=None)
    parser.read((Path(folder, listing) for folder in reversed(sys.path)), encoding="utf-8")
    return dict(parser[group]) if group in parser else {}


@cache
def _of_plugin(group: str, distribution: str) -> dict[str, str]:
    from importlib import metadata

    try:
        entry_points = metadata.distribution(distribution).entry_points
    except (metadata.PackageNotFoundError, ValueError):
        raise InvalidSettings(
            f"The setting `plugins` names {distribution!r}, which is not installed. "
            "Install it beside mnemon-server, or remove the name."
        ) from None
    return {entry.name: entry.value for entry in entry_points.select(group=group)}
