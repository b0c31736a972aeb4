"""Looks up the current titles of the records that a stored turn used."""

from contextlib import suppress

from mnemon_protocol.errors import DomainError
from mnemon_protocol.turns import Activity, TurnRecord
from mnemon_server.contracts.operations import Caller
from mnemon_server.view.assembly import Assembly
from mnemon_server.view.cost import title_of


def with_titles(record: TurnRecord, assembly: Assembly, caller: Caller) -> TurnRecord:
    def titled(activity: Activity) -> Activity:
        source = assembly.sources.get(activity.source)
        with suppress(DomainError):  # the record is gone
            if text := source and source.text_of(activity, caller):
                return activity.model_copy(update={"title": title_of(text)})
        return activity

    lists = {name: getattr(record, name) for name in ("prefetched", "retrieved", "writebacks")}
    return record.model_copy(update={name: [*map(titled, each)] for name, each in lists.items()})
