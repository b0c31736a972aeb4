from mnemon_protocol import packs
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.backups import Backups
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import Layers
from mnemon_server.tiers.paths import export_target, located


class PackHandlers:
    def __init__(self, layers: Layers) -> None:
        self._backups = Backups(layers)
        self._environment = layers.base.tiers.environment

    @handles(packs.EXPORT)
    def export(self, params: packs.ExportPackParams, operation: Operation) -> packs.ExportedPack:
        path = export_target(self._environment, params.path)
        return self._backups.export(path, params, operation)

    @handles(packs.PREVIEW)
    def preview(self, params: packs.ImportPackParams, operation: Operation) -> packs.PackImport:
        path = located(self._environment, params.path)
        return self._backups.bring_in(path, params, operation, dry_run=True)

    @handles(packs.IMPORT)
    def import_pack(self, params: packs.ImportPackParams, operation: Operation) -> packs.PackImport:
        path = located(self._environment, params.path)
        return self._backups.bring_in(path, params, operation, dry_run=False)
