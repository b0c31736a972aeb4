import re
from collections.abc import Callable
from importlib import metadata

from mnemon_protocol import __version__, page
from mnemon_protocol.base import Empty, Params
from mnemon_server.contracts.operations import Operation
from mnemon_server.host import page_policy
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import Layers
from mnemon_server.host.plugin_sources import plugin_sources
from mnemon_server.storage.page_drafts import PageDrafts


class PageHandlers:
    def __init__(
        self, layers: Layers, drafts: PageDrafts, command_line: Callable[[], page.CommandLine]
    ) -> None:
        self._settings, self._location = layers.settings, layers.locator.location
        self._root = layers.first.tiers.root.path
        self._drafts, self._command_line = drafts, command_line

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

    @handles(page.DRAFTS)
    def drafts(self, params: Params, operation: Operation) -> page.SavedDrafts:
        self._location.refuse_if_excluded()
        # In read-only mode none could be discarded, so none is shown.
        return page.SavedDrafts(items=self._drafts.read() if self._settings.write_enabled else [])

    @handles(page.SAVE_DRAFT)
    def save_draft(self, params: page.SaveDraftParams, operation: Operation) -> Empty:
        self._location.refuse_if_excluded()
        operation.control.begin_commit()
        if params.draft:
            self._drafts.save(params.key, params.draft)
        else:
            self._drafts.discard(params.key)
        return Empty()


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
