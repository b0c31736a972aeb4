from mnemon_protocol import transfer
from mnemon_protocol.base import Method, P, R
from mnemon_protocol.errors import DomainError
from mnemon_server.contracts.operations import Control, Operation
from mnemon_server.host.dispatch import Dispatcher, handles
from mnemon_server.host.layers import Layer, Layers
from mnemon_server.packs.exporters.exporting import export
from mnemon_server.packs.importers.importing import Import
from mnemon_server.tiers.paths import export_target, located


class TransferHandlers:
    def __init__(self, layers: Layers, dispatcher: Dispatcher) -> None:
        self._layers, self._dispatcher = layers, dispatcher

    @handles(transfer.PREVIEW)
    def preview(
        self, params: transfer.ImportFileParams, operation: Operation
    ) -> transfer.ImportReport:
        return _planned(self._layers.intended(params), params, operation).report.result()

    @handles(transfer.IMPORT)
    def import_file(
        self, params: transfer.ImportFileParams, operation: Operation
    ) -> transfer.ImportReport:
        layer = self._layers.destination(params)

        def within_this_operation(method: Method[P, R], params: P, /) -> R:
            return layer.unlabelled(self._dispatcher.run(method, layer.aimed(params), operation))

        planned = _planned(layer, params, operation)
        operation.control.begin_commit()
        operation.control = Control()  # the import reports progress, not each of its steps
        try:
            planned.write(within_this_operation)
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
        tiers = self._layers.first.tiers
        return export(tiers, export_target(tiers.environment, params.path), params, operation)


def _planned(layer: Layer, params: transfer.ImportFileParams, operation: Operation) -> Import:
    tiers = layer.tiers
    path = located(tiers.environment, params.path)
    return Import(tiers, path, layer.local(params), tiers.screen.refuse, operation.control)
