from mnemon_protocol import spaces
from mnemon_protocol.base import Params
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import Layers
from mnemon_server.tiers.tiers import Tiers


class SpaceHandlers:
    def __init__(self, layers: Layers) -> None:
        self._layers = layers

    @handles(spaces.CREATE)
    def create(self, params: spaces.CreateSpaceParams, operation: Operation) -> spaces.SavedSpace:
        """A Provider that is set up only in the personal layer can make a space only there."""
        layers, provider_id = self._layers, params.provider_id
        having = [each for each in layers.all if each.tiers.spaces.has_provider(provider_id)]
        layer = layers.destination(params, personal=having == [layers.base])
        return layer.run(lambda tiers, p: tiers.spaces.create_space(p, operation), params)

    @handles(spaces.LIST)
    def list_spaces(self, params: Params, operation: Operation) -> spaces.SpaceList:
        return spaces_of(self._layers)

    @handles(spaces.UPDATE)
    def update(self, params: spaces.UpdateSpaceParams, operation: Operation) -> spaces.SavedSpace:
        layer = self._layers.owner(params)
        return layer.run(lambda tiers, p: tiers.spaces.update_space(p, operation), params)

    @handles(spaces.MERGE)
    def merge(self, params: spaces.MergeSpacesParams, operation: Operation) -> spaces.MergeResult:
        layer = self._layers.owner(params)
        return layer.run(lambda tiers, p: tiers.spaces.merge_spaces(p, operation), params)

    @handles(spaces.MOVE)
    def move(self, params: spaces.MoveSpaceParams, operation: Operation) -> spaces.MoveResult:
        layer = self._layers.owner(params)
        return layer.run(lambda tiers, p: tiers.spaces.move_space(p, operation), params)

    @handles(spaces.DELETE)
    def delete(
        self, params: spaces.DeleteSpaceParams, operation: Operation
    ) -> spaces.DeleteSpaceResult:
        def delete(tiers: Tiers, local: spaces.DeleteSpaceParams) -> spaces.DeleteSpaceResult:
            tiers.spaces.delete_space(local.space_id, operation)
            return spaces.DeleteSpaceResult(id=local.space_id)

        # A bare `default` must not delete what every project shares.
        return self._layers.destination(params).run(delete, params)


def spaces_of(layers: Layers) -> spaces.SpaceList:
    first, *others = (layer.label(layer.tiers.spaces.list_spaces()) for layer in layers.all)
    for other in others:
        first = spaces.SpaceList(
            items=first.items + other.items, problems=first.problems + other.problems
        )
    return first
