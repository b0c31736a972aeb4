"""Configuring, testing and approving Providers, and listing the spaces that their services hold."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from itertools import count
from typing import Any

from mnemon_protocol import providers
from mnemon_protocol.base import Params, Problem
from mnemon_protocol.errors import InvalidSettings, RevisionConflict, Unavailable, Unsupported
from mnemon_protocol.providers import ProviderHealth, ProviderInfo, SavedProvider
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Discovering, Namespace, Probing, Provider
from mnemon_server.sources.spaces.management import service_settings
from mnemon_server.sources.spaces.management.approvals import digest
from mnemon_server.sources.spaces.management.catalog import CatalogRow, Service
from mnemon_server.sources.spaces.management.directory import Directory, capabilities_of, reported
from mnemon_server.sources.spaces.management.service_settings import Saved
from mnemon_server.storage.dsh_text import one_line

_MOST_ACTIVATED = 10
"""If more spaces than this are found, they start inactive, being likely other people's."""
_MOST_PROBED = 5


class ProviderSetup:
    """Serves one request about Providers."""

    def __init__(self, directory: Directory, operation: Operation) -> None:
        self._directory, self._operation = directory, operation
        self._catalog, self._registry = directory.catalog, directory.registry
        self._approvals = directory.registry.approvals

    def list_providers(self) -> providers.ProviderList:
        items, problems = [], self._catalog.problems()
        for provider_id in self._registry.ids():
            with reported(problems, None):
                items.append(self._info(provider_id))
        return providers.ProviderList(items=items, problems=problems)

    def configure(self, params: providers.ConfigureProviderParams) -> SavedProvider:
        before = self._catalog.service(params.id)
        config, settings = self._config(params.id), self._draft(params)
        if self._approvals.are_needed and service_settings.holds_secret(config, settings):
            message = (
                "The secret is saved in state/memory-providers.json, inside a project. Keep that "
                "file out of version control, or name an environment variable instead."
            )
            self._operation.problems.append(Problem(kind="secretInProject", message=message))
        return self._enable(params.id, before, settings)

    def discover(self, provider_id: str) -> SavedProvider:
        self._config(provider_id)
        before = self._catalog.service(provider_id)
        return self._enable(provider_id, before, self._registry.saved(provider_id) or {})

    def test(self, params: providers.ConfigureProviderParams) -> ProviderHealth:
        if params.settings:
            return self._health(params.id, self._draft(params))
        if not self._registry.about(params.id).config:
            return self._health(params.id, None)
        if not (service := self._catalog.service(params.id)):
            raise InvalidSettings(f"{params.id} is not configured, so give the settings to try.")
        self._approvals.check(params.id, "service", service.settings)
        return self._health(params.id, service.settings)

    def reconnect(self, provider_id: str) -> ProviderHealth:
        self._config(provider_id)
        saved = self._registry.saved(provider_id)
        self._directory.disconnect(provider_id)
        return self._health(provider_id, saved)

    def disable(self, provider_id: str) -> SavedProvider:
        self._config(provider_id)
        with self._directory.environment.root.pack_lock:
            self._catalog.check(provider_id)
            if service := self._catalog.service(provider_id):
                self._operation.control.begin_commit()
                self._catalog.write_service(provider_id, service._replace(enabled=False), {})
        return self._saved(provider_id)

    def approve(self, params: providers.ApproveProviderParams) -> SavedProvider:
        service, rows = self._catalog.service(params.id), self._catalog.rows_of(params.id)
        if (current := _revision(service, rows)) != params.revision:
            raise RevisionConflict(
                f"The settings of {params.id} changed after they were read. Review them again.",
                expected=params.revision,
                current=current,
            )
        self._grant(params.id, service.settings if service else {}, rows)
        return self._saved(params.id)

    def _config(self, provider_id: str) -> type[Params]:
        if not (config := self._registry.about(provider_id).config):
            raise Unsupported(f"{provider_id} has no settings and is always on.")
        return config

    def _draft(self, params: providers.ConfigureProviderParams) -> Saved:
        """The saved settings with the request's changes applied.

        Unapproved settings are left out, since a new key must not go to their host.
        """
        service = self._catalog.service(params.id)
        if service and not params.settings:
            self._approvals.check(params.id, "service", service.settings)
        trusted = service and self._approvals.covers(params.id, "service", service.settings)
        saved = service.settings if service and trusted else {}
        return service_settings.patched(self._config(params.id), saved, params.settings, params.id)

    def _enable(self, provider_id: str, before: Service | None, settings: Saved) -> SavedProvider:
        self._catalog.check(provider_id)
        with closing(self._registry.build(provider_id, settings)) as provider:
            found = _namespaces(provider, provider_id)
        with self._directory.environment.root.pack_lock:
            if self._catalog.service(provider_id) != before:
                raise RevisionConflict(f"{provider_id} was changed meanwhile. Try again.")
            rows = list(self._rows_for(provider_id, found))
            listed = self._catalog.rows_of(provider_id)
            # A space that was made by hand may be empty, and so unknown to its service.
            gone = {row.id: None for row in listed if "externalId" in row.rest}
            self._operation.control.begin_commit()
            self._grant(provider_id, settings, rows)
            changed = gone | {row.id: row for row in rows}
            self._catalog.write_service(provider_id, Service(settings, True), changed)
        for row in listed:
            self._directory.backoff.end(row.id)
        return self._saved(provider_id)

    def _rows_for(self, provider_id: str, found: Sequence[Namespace]) -> Iterator[CatalogRow]:
        """A row for each space found. One already listed keeps its id and the user's choices."""
        listed = self._trusted_rows(provider_id)
        taken = {*self._directory.rows(), *(row.id for row in listed)}
        by_id = {row.id: row for row in listed}
        by_external_id = {row.rest.get("externalId"): row for row in listed}
        by_place = {self._place(provider_id, row.address[1]): row for row in listed}
        for each in found:
            name, description = one_line(each.name)[:100] or provider_id, each.description[:1_000]
            row = (
                by_id.get(each.space_id)
                if each.space_id
                else by_external_id.get(each.external_id)
                or by_place.get(self._place(provider_id, each.connection))
            )
            if row is None:
                ids = [each.space_id] if each.space_id else _ids(provider_id, each.external_id)
                if space_id := next((i for i in ids if i not in taken), None):
                    connection = self._registry.connection(provider_id, each.connection)
                    rest = {"externalId": each.external_id, "metadataSource": "provider"}
                    active = len(found) <= _MOST_ACTIVATED
                    fields = name, description, active, provider_id
                    yield CatalogRow(space_id, *fields, rest | {"connection": connection})
            elif row.rest.get("metadataSource") == "provider":
                yield row._replace(name=name, description=description)
            else:
                yield row

    def _place(self, provider_id: str, connection: Saved) -> str | None:
        with reported([], None):  # `status` names a space whose settings are wrong
            return digest(self._registry.connection(provider_id, connection))
        return None

    def _trusted_rows(self, provider_id: str) -> list[CatalogRow]:
        rows = self._catalog.rows_of(provider_id)
        return [row for row in rows if self._approvals.covers(provider_id, "space", row.address[1])]

    def _grant(self, provider_id: str, settings: Saved, rows: Sequence[CatalogRow]) -> None:
        self._approvals.grant(provider_id, "service", settings)
        for row in rows:
            self._approvals.grant(provider_id, "space", row.address[1])

    def _health(self, provider_id: str, settings: Saved | None) -> ProviderHealth:
        problems: list[Problem] = []
        rows: list[CatalogRow] = []
        with closing(self._registry.build(provider_id, settings)) as provider:
            with reported(problems, None):
                rows = list(self._rows_for(provider_id, _namespaces(provider, provider_id)))
            by_hand = (r for r in self._trusted_rows(provider_id) if "externalId" not in r.rest)
            probed = {} if problems else {row.id: row for row in (*by_hand, *rows)}
            for row in sorted(probed.values(), key=lambda row: not row.active)[:_MOST_PROBED]:
                self._operation.control.check()
                with reported(problems, row.id):
                    connection = self._registry.connection(*row.address)
                    with closing(provider.open(row.id, connection)) as driver:
                        if isinstance(driver, Probing):
                            driver.probe()
        return ProviderHealth(healthy=not problems, found=[r.name for r in rows], problems=problems)

    def _saved(self, provider_id: str) -> SavedProvider:
        rows = (row for row in self._directory.rows().values() if row.provider_id == provider_id)
        spaces = [self._directory.describe(row, self._operation.problems) for row in rows]
        return SavedProvider(provider=self._info(provider_id), spaces=spaces)

    def _info(self, provider_id: str) -> ProviderInfo:
        about, service = self._registry.about(provider_id), self._catalog.service(provider_id)
        rows, saved = self._catalog.rows_of(provider_id), service.settings if service else {}
        settings, secrets = service_settings.shown(about.config or Params, saved)
        keys = service_settings.keys_of(about.connection or Params)
        needs_approval = service and about.config
        is_trusted = not needs_approval or self._approvals.covers(provider_id, "service", saved)
        return ProviderInfo(
            id=provider_id,
            title=about.title,
            description=about.description,
            capabilities=capabilities_of(about.driver) if about.driver else [],
            configured=bool(service or not about.config),
            enabled=bool(service and service.enabled) or not about.config,
            approved=is_trusted and self._trusted_rows(provider_id) == rows,
            revision=_revision(service, rows),
            settings=settings,
            secrets=secrets,
            connections={
                row.id: {key: value for key, value in row.address[1].items() if key in keys}
                for row in rows
            },
            settings_schema=_schema(about.config),
            connection_schema=_schema(about.connection),
        )


def _namespaces(provider: Provider, provider_id: str) -> list[Namespace]:
    found = provider.namespaces() if isinstance(provider, Discovering) else []
    if len({each.external_id for each in found}) < len(found):
        raise Unavailable(f"{provider_id} listed a space twice, so nothing was changed.")
    return found


def _ids(provider_id: str, external_id: str) -> Iterator[str]:
    """Candidate ids, derived as dsh-mnemon does so that both programs agree on them."""
    for attempt in count():
        key = f"{external_id}:{attempt}" if attempt else external_id
        yield f"{provider_id}-{sha256(key.encode()).hexdigest()[:24]}"


def _revision(service: Service | None, rows: Sequence[CatalogRow]) -> str:
    return digest([service and service.settings, [row.address for row in rows]])[:24]


def _schema(model: type[Params] | None) -> dict[str, Any] | None:
    return model.model_json_schema() if model else None
