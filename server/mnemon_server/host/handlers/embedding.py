from mnemon_protocol import embedding
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.search.trial import try_embedder


class EmbeddingHandlers:
    def __init__(self, settings: embedding.EmbeddingSettings) -> None:
        self._settings = settings

    @handles(embedding.TEST)
    def trial(self, params: embedding.TrialParams, operation: Operation) -> embedding.Trial:
        report = operation.caller.control.progress
        return try_embedder(
            params.embedding or self._settings,
            lambda name, done, total: report(done, total or 0, f"Downloading {name}"),
        )
