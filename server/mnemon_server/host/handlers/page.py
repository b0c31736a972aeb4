import re
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from mnemon_protocol import __version__, page
from mnemon_protocol.base import Empty, Params
from mnemon_protocol.settings import Settings
from mnemon_server.contracts.operations import Operation
from mnemon_server.host import page_policy
from mnemon_server.host.dispatch import handles
from mnemon_server.host.plugin_sources import plugin_sources


class PageHandlers:
    def __init__(
        self, settings: Settings, root: Path, command_line: Callable[[], page.CommandLine]
    ) -> None:
        self._settings, self._root, self._command_line = settings, root, command_line

    @handles(page.PERMIT)
    def permit(self, params: page.PermitParams, operation: Operation) -> Empty:
        page_policy.permit(params.method, params.params, self._settings)
        return Empty()

    @handles(page.DESCRIBE)
    def describe(self, params: Params, operation: Operation) -> page.PageDescription:
        installed = next(iter(metadata.distributions(name="mnemon-server")), None)
        version = installed.version if installed else __version__
        newer = _release(version) > _release(__version__)
        return page.PageDescription(
            manages=True,
            root=str(self._root),
            provider_fields=page_policy.PROVIDER_FIELDS,
            newer_version=version if newer else None,
            command_line=self._command_line(),
            plugin_sources=plugin_sources(self._settings),
        )


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
