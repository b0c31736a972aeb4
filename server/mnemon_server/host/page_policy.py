"""What a page of the workbench may call and set, in any host.

A page shows text that agents wrote, so it is trusted less than the user's own shell. These are
allowlists: a new method or setting is closed to pages until it is named here. Nothing here names a
program, an endpoint, a plugin or a path, or widens what a page may do.
"""

import re
from collections.abc import Iterator, Mapping

from mnemon_protocol.errors import NotPermitted
from mnemon_protocol.settings import Settings
from mnemon_server.host.plugin_sources import page_settings_of

READS = frozenset(
    """
    page.describe status doctor memory.subscribe history.list turns.list turns.get view.explain
    settings.get runtime.list documents.list documents.search documents.get documents.history
    documents.compare
    spaces.list recall related memories.list memories.get memories.versions memories.review
    memories.entities memories.graph providers.list agent.status agent.held
    sessions.state sessions.list sessions.search sessions.get commits.search commits.get
    search projects.list projects.suggest sync.status sync.conflicts sources.get
    """.split()  # noqa: SIM905 - a list of strings would take a screenful
)
MANAGEMENT = frozenset(
    """
    history.undo settings.update runtime.add runtime.replace runtime.remove documents.create
    documents.update documents.confirm documents.archive documents.restore documents.delete
    spaces.create spaces.update spaces.merge spaces.move spaces.delete remember forget
    link memories.keepBoth sync.approve sync.reject
    memories.confirm memories.restore pack.export pack.preview pack.import providers.configure
    providers.test providers.discover providers.reconnect providers.disable agent.remember
    agent.approve agent.reject agent.review agent.tidy agent.ask embedding.test
    sessions.keep sessions.erase runtime.pin page.drafts page.saveDraft
    projects.move projects.keep learn sync.run sources.read sources.search sources.write
    """.split()  # noqa: SIM905
)
LOCAL_ONLY = frozenset({"learn", "sync.run", "sources.read", "sources.search", "sources.write"})
"""Methods for local pages only, since they use this user's transcripts, credentials or plugins."""
_PROJECT_PARAMS = ("project", "to", "origin")
_PROJECT_ID = re.compile(r"personal|[0-9a-f]{12}(-[0-9]+)?")
"""A page must name a project by its id, since the methods would also accept a folder."""
PROVIDER_FIELDS = {
    "hindsight": ["apiKey", "bankId", "budget"],
    "holographic": ["minTrust"],
    "honcho": ["apiKey", "workspace", "userId", "agentId"],
    "mem0": ["apiKey", "mode", "userId", "agentId", "rerank"],
    "openviking": ["apiKey", "account", "user", "actorPeerId"],
    "postgres": ["password", "poolSize", "timeoutMs"],
    "retaindb": ["apiKey", "project", "userId"],
    "supermemory": ["apiKey", "containerTag", "searchMode"],
}
"""The fields that a page may set in a Provider's settings and in its spaces' connections."""
_OWN_PARTS = ("general", "scoped", "light-context", "auto-capture")
_SETTINGS = (
    "runtimeMemory.*",
    "defaultRecallLimit",
    "recallQuality.*",
    "embedding.enabled",
    "embedding.apiKey",
    "taskAgentModel.apiKey",
    "supervision.requireApproval",
    "supervision.routeRemember",
    "idleReview.enabled",
    "persistenceStrategy.mode",
    "persistenceStrategy.providerId",
    "persistenceStrategy.rules.allowedProviderIds",
    "persistenceStrategy.rules.preference",
    "memoryView.strategyTypeId",
    "memoryView.entries.*.enabled",
    "memoryTopology.layers.*.enabled",
    # A plugin's config could name anything, so only that of our own parts is open whole.
    *(f"memoryView.entries.{id}.config.*" for id in _OWN_PARTS),
)
_SCOPE_SETTINGS = ("storageScope", "runtimeUserScope")
"""These choose among the standard roots, so pages may not set them if the user named a folder."""


def permit(method: str, params: Mapping[str, object], settings: Settings) -> None:
    if method not in READS | MANAGEMENT:
        raise NotPermitted(f"A page may not call {method[:200]!r}.")
    projects = (str(params[key]) for key in _PROJECT_PARAMS if params.get(key))
    if not all(map(_PROJECT_ID.fullmatch, projects)):
        raise NotPermitted("A page may name a project only by its id.")
    if "importedFrom" in params:
        raise NotPermitted("A page may not say that an entry came from a file.")
    if "maxBytes" in params:
        raise NotPermitted("A page may not raise the limit of a Pack. Use `mnemon-server pack`.")
    if method == "embedding.test" and params:
        raise NotPermitted("A page may test only the embedder in force.")
    if method == "settings.update":
        _permit_settings(params.get("settings"), settings)
    elif method.startswith("providers."):
        _permit_provider_fields(params.get("id"), params.get("settings"))
    elif "connection" in params:
        _permit_provider_fields(params.get("providerId"), params["connection"])


def _permit_settings(patch: object, settings: Settings) -> None:
    patterns = _SETTINGS if settings.storage_scope == "custom" else _SETTINGS + _SCOPE_SETTINGS
    for key in _keys(patch):
        is_listed = any(_matches(key, pattern.split(".")) for pattern in patterns)
        if not (is_listed or _is_open_plugin_setting(key, settings)):
            raise _closed(".".join(key), "settings set")


def _is_open_plugin_setting(key: tuple[str, ...], settings: Settings) -> bool:
    is_config = _matches(key, ["memoryView", "entries", "*", "config", "*"])
    return is_config and key[4] in page_settings_of(key[2], settings)


def _permit_provider_fields(provider_id: object, fields: object) -> None:
    for name, value in fields.items() if isinstance(fields, dict) else ():
        # Either spelling would send a variable of this process to the service.
        names_a_variable = isinstance(value, dict) or "${" in str(value)
        if names_a_variable or name not in PROVIDER_FIELDS.get(str(provider_id), ()):
            raise _closed(name, "providers configure")


def _closed(setting: str, command: str) -> NotPermitted:
    message = f"A page may not set {setting[:200]!r} that way. Use `mnemon-server {command}`."
    return NotPermitted(message, setting=setting[:200])


def _keys(patch: object, parents: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Every key that a merge patch sets. An empty object counts, since it may make an entry."""
    if isinstance(patch, dict) and (patch or not parents):
        for key, value in patch.items():
            yield from _keys(value, (*parents, key))
    elif parents:
        yield parents


def _matches(key: tuple[str, ...], pattern: list[str]) -> bool:
    return len(key) == len(pattern) and all(
        wanted in ("*", step) for step, wanted in zip(key, pattern, strict=True)
    )
