"""The Sources that plugins offer, and what a page may change about them."""

from typing import Any

from mnemon_protocol.settings import Settings
from mnemon_server.contracts import plugins
from mnemon_server.contracts.source import SOURCES


def plugin_sources(settings: Settings) -> list[str]:
    built_in = plugins.available(SOURCES, [])
    return [id for id in plugins.available(SOURCES, settings.plugins) if id not in built_in]


def page_settings_of(id: str, settings: Settings) -> list[str]:
    """The settings that a page may change: switches, numbers and choices.

    Free text could name a program, an endpoint or a path.
    """
    from mnemon_server.view.tools import schema_of

    if id not in plugin_sources(settings):
        return []
    source: Any = plugins.load(SOURCES, id, settings.plugins)
    return [
        key
        for key, field in schema_of(source.Config).get("properties", {}).items()
        if "enum" in field or field.get("type") in ("boolean", "integer", "number")
    ]
