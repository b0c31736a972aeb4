"""A root with something of every kind in it, and all that a client can see of one."""

import hashlib
import io
import json
import tarfile
import zipfile

import zstandard

from tests.runtime.entries import add

SMALL = {"memoryLimitBytes": 100, "userLimitBytes": 60}
NOTHING = {"entries": 0, "documents": 0, "spaces": 0, "memories": 0, "links": 0}


def fill(server):
    """Returns the ids by name."""
    add(server, "Speaks Czech", "user")
    add(server, "Flags live in 雪.toml", branches=["trial"], importance="critical")
    add(server, "Prefers tabs", "user")
    ids = {}
    for name, text in {"heron": "Queue is Heron", "tls": "Workers need TLS"}.items():
        ids[name] = server.call("remember", content=text, createdAt="2024-05-06", tags=["ops"])[
            "id"
        ]
    ids["plover"] = server.call("remember", content="Queue is Plover", supersedes=ids["heron"])[
        "id"
    ]
    server.call("link", sourceId=ids["plover"], targetId=ids["tls"], type="causal", reason="why")
    ids["runbook"] = server.call("documents.create", title="Runbook", content="Ship Friday.")["id"]
    server.call("documents.update", id=ids["runbook"], revision=1, content="Ship\r\nTuesday.")
    return ids


def memories(server, space_id=None):
    named, items, cursor = {"spaceId": space_id} if space_id else {}, [], None
    while True:
        page = server.call("memories.list", limit=1000, cursor=cursor, **named)
        items += page["items"]
        if not (cursor := page["nextCursor"]):
            return items


def texts(server):
    return sorted(memory["content"] for memory in memories(server))


def documents(server):
    items = server.call("documents.list", status="all")["items"]
    return [server.call("documents.get", id=item["id"]) for item in items]


def everything(server, *, clocks=True):
    """Without `clocks`, leaves out what an undo moves on: a document's revision and time."""
    spaces = sorted(server.call("spaces.list")["items"], key=lambda space: space["id"])
    graphs = [server.call("memories.graph", spaceId=space["id"]) for space in spaces]
    ignored = () if clocks else ("revision", "updatedAt")
    return {
        "entries": server.call("runtime.list")["entries"],
        "documents": sorted(
            sorted((k, str(v)) for k, v in each.items() if k not in ignored)
            for each in documents(server)
        ),
        "spaces": spaces,
        "memories": [sorted(memories(server, s["id"]), key=lambda m: m["id"]) for s in spaces],
        "links": [sorted(map(_either_way, graph["edges"])) for graph in graphs],
    }


def _either_way(link):
    """Of two opposite links, a graph shows whichever it meets first."""
    return sorted(map(str, link.values()))


def files_in(pack):
    if zipfile.is_zipfile(pack):
        with zipfile.ZipFile(pack) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(
        fileobj=io.BytesIO(zstandard.ZstdDecompressor().stream_reader(pack.read_bytes()).read())
    ) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def with_checksums(files):
    payload = {n: hashlib.sha256(d).hexdigest() for n, d in files.items() if n.startswith("payl")}
    return files | {
        "checksums.json": json.dumps({"algorithm": "sha256", "files": payload}).encode()
    }
