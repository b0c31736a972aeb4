from mnemon_protocol import transfer
from mnemon_protocol.base import Method, P, R
from mnemon_protocol.errors import DomainError
from mnemon_server.contracts.operations import Control, Operation
from mnemon_server.host.dispatch import Dispatcher, handles
from mnemon_server.host.layers import LayerRoot, Layers
from mnemon_server.packs.exporters.exporting import export
from mnemon_server.packs.exporters.records import ExportedRoot
from mnemon_server.packs.importers.file_names import FileNames
from mnemon_server.packs.importers.importing import Import
from mnemon_server.packs.importers.writer import Dispatch
from mnemon_server.packs.stores import Stores
from mnemon_server.projects.administration import ProjectAdmin
from mnemon_server.tiers.paths import export_target, located


class TransferHandlers:
    def __init__(self, layers: Layers, dispatcher: Dispatcher) -> None:
        self._layers, self._dispatcher = layers, dispatcher

    @handles(transfer.PREVIEW)
    def preview(
        self, params: transfer.ImportFileParams, operation: Operation
    ) -> transfer.ImportReport:
        return self._planned(self._layers.intended(params), params, operation).report.result()

    @handles(transfer.IMPORT)
    def import_file(
        self, params: transfer.ImportFileParams, operation: Operation
    ) -> transfer.ImportReport:
        layer = self._layers.destination(params)

        def dispatch_to(stores: Stores) -> Dispatch:
            taker = layer if stores is layer.tiers else self._layers.base

            def within_this_operation(method: Method[P, R], params: P, /) -> R:
                return taker.unlabelled(
                    self._dispatcher.run(method, taker.aimed(params), operation)
                )

            return within_this_operation

        planned = self._planned(layer, params, operation)
        operation.control.begin_commit()
        operation.control = Control()  # the import reports progress, not each of its steps
        try:
            planned.write(dispatch_to)
        except DomainError as refusal:
            if operation.journalled:
                operation_id = refusal.facts["operation_id"] = operation.origin.id
                refusal.message += (
                    f" Import again for what is not stored yet, or undo {operation_id}."
                )
            raise
        return planned.report.result()

    @handles(transfer.EXPORT)
    def export_file(
        self, params: transfer.ExportFileParams, operation: Operation
    ) -> transfer.ExportReport:
        layers = self._layers
        path = export_target(layers.base.tiers.environment, params.path)
        if params.project is None:
            roots = [
                ExportedRoot(each.tiers, each.name, each.local(share))
                for each, share in layers.parts(params)
            ]
            return export(roots, path, params, operation)
        project = ProjectAdmin(layers.locator).find_or_personal(params.project)
        with layers.opened(project) as layer:
            return export(
                [ExportedRoot(layer.tiers, layer.name, layer.local(params))],
                path,
                params,
                operation,
            )

    def _planned(
        self, layer: LayerRoot, params: transfer.ImportFileParams, operation: Operation
    ) -> Import:
        tiers, is_project = layer.tiers, layer is self._layers.project
        path = located(tiers.environment, params.path)
        personal = self._layers.base.tiers if is_project and not params.space_id else None
        return Import(
            tiers,
            path,
            layer.local(layer.receiving(params)),
            tiers.screen.refuse,
            operation.control,
            FileNames(tiers.environment, is_project=is_project),
            personal,
        )
