"""The reference MCP memory server's entities and relations, as memories that can stand alone."""

from typing import Any

from mnemon_protocol.errors import InvalidParams, TooLarge
from mnemon_protocol.memories import MAX_LABEL
from mnemon_server.packs.importers.rows import ImportRow


def graph_rows(where: str, item: dict[str, Any]) -> list[ImportRow]:
    """An entity gets a memory of its own, to which its observations and relations are linked."""
    match item:
        case {"name": str(name), "entityType": str(kind), "observations": list(observations)}:
            if len(name) > MAX_LABEL:  # check before it is copied into every observation
                raise TooLarge(f"Its name is over {MAX_LABEL} characters.", limit=MAX_LABEL)
            labels = {"entities": [name], "tags": [kind]}
            rows = [
                ImportRow(where, {"id": f"entity {name}", "content": f"{name} ({kind})"} | labels)
            ]
            for number, observation in enumerate(observations, 1):
                place = f"{where}, observation {number}"
                # Prefix the name, since the same observation on two entities is two facts.
                memory = {"id": place, "content": f"{name}: {observation}", "category": "fact"}
                rows += [
                    ImportRow(place, memory | labels),
                    _link(place, place, f"entity {name}", None),
                ]
            return rows
        case {"from": str(source), "to": str(target), "relationType": str(relation)}:
            content = f"{source} {relation.replace('_', ' ')} {target}"
            memory = {"content": content, "category": "fact"}
            link = _link(where, f"entity {source}", f"entity {target}", relation)
            return [ImportRow(where, memory | {"entities": [source, target]}), link]
    raise InvalidParams(
        "An entity needs name, entityType and observations; a relation from, to and relationType."
    )


def _link(where: str, source: str, target: str, reason: str | None) -> ImportRow:
    ends = {"sourceId": source, "targetId": target}
    return ImportRow(
        where, {"record": "link", "type": "entity", "weight": 1, "reason": reason} | ends
    )
