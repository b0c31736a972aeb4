from mnemon_protocol import packs
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.backups import PackImporter, export_pack
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import Layers
from mnemon_server.tiers.paths import export_target, located


class PackHandlers:
    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        self._environment = layers.base.tiers.environment

    @handles(packs.EXPORT)
    def export(self, params: packs.ExportPackParams, operation: Operation) -> packs.ExportedPack:
        path = export_target(self._environment, params.path)
        return export_pack(self._layers, path, params, operation)

    @handles(packs.PREVIEW)
    def preview(self, params: packs.ImportPackParams, operation: Operation) -> packs.PackImport:
        path = located(self._environment, params.path)
        return PackImporter(self._layers, path, params, operation).preview()

    @handles(packs.IMPORT)
    def import_pack(self, params: packs.ImportPackParams, operation: Operation) -> packs.PackImport:
        path = located(self._environment, params.path)
        return PackImporter(self._layers, path, params, operation).run()
