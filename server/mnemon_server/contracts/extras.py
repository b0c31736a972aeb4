"""The optional extras of an install."""

from importlib.util import find_spec

from mnemon_protocol.errors import Unavailable

_MODULES = {"mcp": ["mcp"], "ui": ["starlette", "uvicorn", "websockets"], "postgres": ["psycopg"]}


def installed_extras() -> list[str]:
    return [extra for extra, modules in _MODULES.items() if all(map(find_spec, modules))]


def require_extra(extra: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise Unavailable(
            f"This needs the extra `{extra}`. In a clone of mnemon-server, run "
            f'`pip install ".[{extra}]"`, or `uv tool install ".[{",".join(_MODULES)}]"`.'
        )
