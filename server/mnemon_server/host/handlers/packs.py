from mnemon_protocol import packs
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import Layers
from mnemon_server.packs import writing
from mnemon_server.tiers import pack_import, timeline
from mnemon_server.tiers.paths import export_target, located


class PackHandlers:
    def __init__(self, layers: Layers) -> None:
        self._layers = layers

    @handles(packs.EXPORT)
    def export(self, params: packs.ExportPackParams, operation: Operation) -> packs.ExportedPack:
        tiers = self._layers.first.tiers
        path = export_target(tiers.environment, params.path)
        return writing.export(tiers, path, params, operation.control.progress)

    @handles(packs.PREVIEW)
    def preview(self, params: packs.ImportPackParams, operation: Operation) -> packs.PackImport:
        tiers = self._layers.first.tiers
        return pack_import.preview(
            tiers, located(tiers.environment, params.path), params, operation
        )

    @handles(packs.IMPORT)
    def import_pack(self, params: packs.ImportPackParams, operation: Operation) -> packs.PackImport:
        tiers = self._layers.destination(params).tiers
        result = pack_import.run(tiers, located(tiers.environment, params.path), params, operation)
        timeline.follow_history(tiers)  # the Pack's history may come from a clock that is ahead
        self._layers.base.tiers.root.clock.advance()
        return result
