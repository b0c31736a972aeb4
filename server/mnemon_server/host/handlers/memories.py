from collections import Counter
from collections.abc import Callable
from itertools import chain

from mnemon_protocol import memories
from mnemon_protocol.base import P, Problem, R, Written
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import LayerRoot, Layers
from mnemon_server.host.paging import merged_page, reviewed_in_turn
from mnemon_server.sources.spaces.reads.recall import select
from mnemon_server.sources.spaces.store import SpaceStore
from mnemon_server.tiers.tiers import Tiers


class MemoryHandlers:
    def __init__(self, layers: Layers) -> None:
        self._layers = layers

    @handles(memories.REMEMBER)
    def remember(
        self, params: memories.RememberParams, operation: Operation
    ) -> memories.RememberResult:
        layers, layer = self._layers, self._destination(params)
        result = layer.run(
            lambda tiers, p: tiers.spaces.remember(p, operation), layer.receiving(params)
        )
        if layer is not layers.project:
            return result
        personal = map(layers.base.label, layers.base.tiers.spaces.conflicts(params))
        return result.model_copy(update={"conflicts": [*result.conflicts, *personal]})

    @handles(memories.IMPORT)
    def import_memories(
        self, params: memories.ImportParams, operation: Operation
    ) -> memories.ImportResult:
        def store(tiers: Tiers, share: memories.ImportParams) -> memories.ImportResult:
            return tiers.spaces.import_memories(share, operation)

        if self._layers.project is None:
            return self._layers.destination(params).run(store, params)
        items = [_with_defaults(item, params) for item in params.items]
        chosen: dict[object, LayerRoot] = {}
        places: dict[LayerRoot, list[int]] = {}
        for place, item in enumerate(items):
            if (key := (item.space_id, item.everywhere, item.supersedes)) not in chosen:
                chosen[key] = self._destination(item)
            places.setdefault(chosen[key], []).append(place)
        results: dict[int, memories.Stored] = {}
        for layer, some in places.items():
            share = memories.ImportParams.model_construct(
                items=[layer.receiving(items[place]) for place in some]
            )
            results.update(zip(some, layer.run(store, share).results, strict=True))
        return memories.ImportResult(results=[results[place] for place in range(len(items))])

    @handles(memories.RECALL)
    def recall(self, params: memories.RecallParams, operation: Operation) -> memories.RecallResult:
        def ask(tiers: Tiers, share: memories.RecallParams) -> memories.RecallResult:
            return tiers.spaces.candidates(share)

        if params.all_projects and params.space_ids is None:
            found = [layer.run(ask, params) for layer in self._layers.every(operation.control)]
            # Two projects that say the same are two answers.
            results = [memory for each in found for memory in each.results]
            problems = [problem for each in found for problem in each.problems]
            found = [memories.RecallResult(results=results, problems=problems)]
        else:
            found = self._layers.each(ask, params)
        return select(found, params, self._layers.settings)

    @handles(memories.LIST)
    def list_memories(
        self, params: memories.ListMemoriesParams, operation: Operation
    ) -> memories.MemoryPage:
        return merged_page(
            self._layers, lambda tiers, p: tiers.spaces.list_memories(p), params, newest_first=True
        )

    @handles(memories.ENTITIES)
    def entities(self, params: memories.EntitiesParams, operation: Operation) -> memories.Entities:
        counts: Counter[str] = Counter()
        problems: list[Problem] = []
        for layer, share in self._layers.parts(params):
            counted, failed = layer.tiers.spaces.entity_counts(layer.local(share))
            counts += counted
            problems += map(layer.label, failed)
        ranked = sorted(counts, key=lambda entity: (-counts[entity], entity))[: params.limit]
        items = [memories.EntityCount(entity=entity, count=counts[entity]) for entity in ranked]
        return memories.Entities(items=items, total=len(counts), problems=problems)

    @handles(memories.GRAPH)
    def graph(self, params: memories.GraphParams, operation: Operation) -> memories.Graph:
        graphs = self._layers.each(lambda tiers, p: tiers.spaces.graph(p), params)
        every = chain.from_iterable(graph.nodes for graph in graphs)
        nodes = sorted(every, key=lambda node: node.created_at, reverse=True)[: params.limit]
        ids = {node.id for node in nodes}
        return memories.Graph(
            nodes=nodes,
            edges=[e for graph in graphs for e in graph.edges if {e.source_id, e.target_id} <= ids],
            total=sum(graph.total for graph in graphs),
            problems=[problem for graph in graphs for problem in graph.problems],
        )

    @handles(memories.REVIEW)
    def review(self, params: memories.ReviewParams, operation: Operation) -> memories.Review:
        def examine(tiers: Tiers, share: memories.ReviewParams) -> memories.Review:
            found = tiers.spaces.review(share, operation.control)
            if share.cursor or not tiers.root.sync_state.exists():
                return found
            from mnemon_server.sync.conflicts import with_conflicts

            return with_conflicts(found, tiers, share.space_id)

        return reviewed_in_turn(self._layers, examine, params)

    @handles(memories.GET)
    def get(self, params: memories.MemoryParams, operation: Operation) -> memories.Memory:
        return self._on(params.id, params.space_id, SpaceStore.get, params)

    @handles(memories.VERSIONS)
    def versions(self, params: memories.MemoryParams, operation: Operation) -> memories.Versions:
        return self._on(params.id, params.space_id, SpaceStore.versions, params)

    @handles(memories.RELATED)
    def related(
        self, params: memories.RelatedParams, operation: Operation
    ) -> memories.RelatedResult:
        return self._on(params.id, params.space_id, SpaceStore.related, params)

    @handles(memories.FORGET)
    def forget(self, params: memories.ForgetParams, operation: Operation) -> memories.ForgetResult:
        return self._on(params.id, params.space_id, lambda s, p: s.forget(p, operation), params)

    @handles(memories.CONFIRM)
    def confirm(self, params: memories.MemoryParams, operation: Operation) -> memories.SavedMemory:
        return self._on(params.id, params.space_id, lambda s, p: s.confirm(p, operation), params)

    @handles(memories.KEEP_BOTH)
    def keep_both(self, params: memories.KeepBothParams, operation: Operation) -> Written:
        layer = self._holder(params.id, params.space_id)
        layer.tiers.spaces.keep_both(layer.local(params), operation)
        return Written()

    @handles(memories.LINK)
    def link(self, params: memories.LinkParams, operation: Operation) -> memories.LinkResult:
        return self._on(
            params.source_id, params.space_id, lambda s, p: s.link(p, operation), params
        )

    @handles(memories.IMPORT_LINKS)
    def import_links(self, params: memories.ImportLinksParams, operation: Operation) -> Written:
        layer = self._layers.owner(params)
        layer.tiers.spaces.import_links(layer.local(params), operation)
        return Written()

    @handles(memories.RESTORE)
    def restore(
        self, params: memories.RestoreParams, operation: Operation
    ) -> memories.RestoreResult:
        ids_in: dict[LayerRoot, list[str]] = {}
        for memory_id in dict.fromkeys(params.ids):
            ids_in.setdefault(self._holder(memory_id, params.space_id), []).append(memory_id)
        results: dict[str, memories.Stored] = {}
        for layer, ids in ids_in.items():
            share = params.model_copy(update={"ids": ids})
            restored = layer.run(lambda tiers, p: tiers.spaces.restore(p, operation), share)
            results.update(zip(ids, restored.results, strict=True))
        return memories.RestoreResult(results=[results[memory_id] for memory_id in params.ids])

    def _destination(self, params: memories.RememberParams) -> LayerRoot:
        """The layer for a new memory.

        A correction goes to the layer of the memory that it corrects.
        """
        if params.supersedes:
            return self._holder(params.supersedes, params.space_id)
        return self._layers.destination(params)

    def _holder(self, memory_id: str, space_id: str | None) -> LayerRoot:
        return self._layers.holder(
            lambda tiers: tiers.spaces.presence(memory_id, space_id), space_id
        )

    def _on(
        self, memory_id: str, space_id: str | None, action: Callable[[SpaceStore, P], R], params: P
    ) -> R:
        return self._holder(memory_id, space_id).run(lambda t, p: action(t.spaces, p), params)


def _with_defaults(
    item: memories.RememberParams, whole: memories.ImportParams
) -> memories.RememberParams:
    unset = {
        name: value
        for name in ("space_id", "everywhere")
        if (value := getattr(whole, name)) and getattr(item, name) is None
    }
    return item.model_copy(update=unset) if unset else item
