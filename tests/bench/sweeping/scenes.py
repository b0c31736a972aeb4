"""Every method, in scenes that can be played again and again on one root.

A scene's `call` times a request. It takes a method's name, then a colon and a note if the method
has several cases.
"""

import json
from pathlib import Path

from mnemon_protocol.runtime import LOCAL_ARCHIVE
from tests.bench.sweeping.roots import FILES
from tests.workers import models

HOLOGRAPHIC = {"id": "holographic"}


def health(call, inputs):
    for method in ("status", "page.describe", "settings.get", "spaces.list", "providers.list"):
        call(method)
    draft = {"title": "Add entry", "initial": {}, "edits": {"content": inputs.text()}}
    call("page.saveDraft", key="form", draft=draft)
    call("page.drafts")
    call("page.permit", method="recall", params={})
    call("command.run", line=f"recall {inputs.query()}")


def recalling(call, inputs):
    call("recall", query=inputs.query())
    call("recall: keyword", query=inputs.query(), mode="keyword")
    call("recall: basic", query=max(inputs.query().split(), key=len), mode="basic")
    call("recall: filtered", query=inputs.query(), tags=["tag3"], since="2024-01-01")
    call("recall: a page of text", query=" ".join(inputs.text() for _ in range(30)), limit=100)


def browsing(call, inputs):
    page = call("memories.list", limit=50)
    call("memories.list", limit=50, cursor=page["nextCursor"])
    top = call("memories.entities", limit=50)["items"]
    for note, wanted in {
        "category": {"category": "fact"},
        "tag": {"tags": ["tag3"]},
        "entity": {"entity": top[0]["entity"]},
        "rare entity": {"entity": top[-1]["entity"]},
        "dates": {"since": "2024-01-01", "until": "2025-01-01"},
        "rare tag": {"tags": ["user-request"]},
        "text": {"containing": max(inputs.query().split(), key=len)},
        "text and dates": {"containing": "the", "since": "2024-01-01"},
        "retired": {"state": "retired"},
        "expired": {"state": "expired"},
        "source path": {"sourcePath": inputs.chance.choice(FILES)},
    }.items():
        call(f"memories.list: {note}", limit=50, **wanted)
    call("memories.graph", limit=120)
    call("memories.graph: entity", limit=120, entity=top[0]["entity"])
    call("memories.review", limit=20)
    memory = {"id": inputs.chance.choice(page["items"])["id"]}
    call("memories.get", **memory)
    call("related", **memory, depth=5)


def revising(call, inputs):
    old, other = (call("remember", **inputs.memory() | inputs.cited())["id"] for _ in range(2))
    new = call("remember: a correction", content=inputs.text(), supersedes=old)["id"]
    call("recall: after a write", query=inputs.query())
    call("memories.versions", id=new)
    call("memories.confirm", id=other)
    call("link", sourceId=new, targetId=other)
    call("memories.keepBoth", id=new, otherId=other)
    call("forget", id=other)
    call("memories.restore", ids=[other])
    call("history.list: one record", id=new)
    forgotten = call("forget", id=new)
    call("history.list: one operation", operationId=forgotten["operationId"])
    call("history.undo", operationId=forgotten["operationId"])
    call("history.list", limit=50)
    call("history.list: one session", sessionId="session0", limit=50)


def spaces(call, inputs):
    space = {"spaceId": call("spaces.create", name=inputs.name())["id"]}
    stored = call("memories.import: 20", **space, items=[inputs.memory() for _ in range(20)])
    first, *rest = (each["id"] for each in stored["results"])
    links = [{"sourceId": first, "targetId": other} for other in rest]
    call("memories.importLinks: 19", **space, items=links)
    call("spaces.update", **space, description=inputs.text())
    call("spaces.delete", **space)


def runtime(call, inputs):
    old, new = inputs.text(), inputs.text()
    call("runtime.add", target="user", content=old)
    call("runtime.list")
    call("runtime.replace", target="user", oldText=old, content=new)
    _turn(call, inputs, "after a Runtime write")
    call("runtime.pin", target="user", oldText=new)
    call("runtime.remove", target="user", oldText=new)
    call("runtime.add: to a full tier", target="memory", content=inputs.text())


def documents(call, inputs):
    def changed(method, **fields):
        return call(method, id=document["id"], revision=document["revision"], **fields)

    document = call("documents.create", **inputs.document() | inputs.cited())
    document = changed("documents.update", content=inputs.document()["content"])
    _turn(call, inputs, "after a document write")
    call("documents.search: after a write", query=inputs.query())
    call("documents.search", query=inputs.query())
    call("documents.get", id=document["id"])
    call("documents.history", id=document["id"])
    call("documents.compare", id=document["id"], fromRevision=1, toRevision=2)
    call("documents.ids")
    call("documents.list", limit=50)
    call("documents.list: tag", tag="plans")
    call("documents.list: source path", sourcePath=inputs.chance.choice(FILES), limit=50)
    document = changed("documents.confirm")
    document = changed("documents.archive", summary=inputs.text())
    document = call("documents.restore", id=document["id"])
    changed("documents.delete")
    call("documents.import: 5", items=[inputs.document() for _ in range(5)])


def _turn(call, inputs, note, **params):
    turn = {"sessionId": inputs.name(), "turnId": "1"}
    call(f"view.compile: {note}", **turn, **params)
    call("turn.end", **turn)


def turns(call, inputs):
    _turn(call, inputs, "with a prompt", prompt=inputs.query())
    turn, child = {"sessionId": inputs.name(), "turnId": "1"}, inputs.name()
    call("view.compile", **turn)
    for tool in ("mnemon_recall", "mnemon_document_search"):
        call(f"view.call: {tool}", **turn, tool=tool, input={"query": inputs.query()})
    call("view.delegate", **turn, childSessionId=child)
    call("view.release", sessionId=child)
    call("view.explain", **turn)
    call("view.call: a write", **turn, tool="mnemon_remember", input={"content": inputs.text()})
    call("turn.end", **turn)
    call("turns.get", **turn)
    call("turns.list", limit=50)
    call("history.undo: a turn", **turn)


def following(call, inputs):
    call("memory.subscribe")
    call("remember: while subscribed", content=inputs.text())
    call("memory.unsubscribe")


def supervised(call, inputs):
    """The model is scripted, so this is the server's own share of the work."""

    def require_approval(required):
        change = {"supervision": {"requireApproval": required}}
        call("settings.update", revision=call("settings.get")["revision"], settings=change)

    def remember():
        fact = inputs.text()
        call.model.script(models.call("mnemon_remember", content=fact), models.STORED)
        call("agent.remember", content=fact)

    require_approval(True)
    call("recall: after a change of settings", query=inputs.query())
    remember()
    remember()
    first, second = call("agent.held")["items"]
    call("agent.status")
    call("agent.approve", id=first["id"])
    call("agent.reject", id=second["id"])
    require_approval(False)
    call("recall: after a change of settings", query=inputs.query())
    call.model.script(models.says(answer="Nothing says.", citations=[]))
    call("agent.ask", query=inputs.query())
    call.model.script(models.says(updates=[]))
    call("agent.tidy")
    call("spaces.delete", spaceId=call("agent.createSpace", name=inputs.name())["id"])
    turn = {"sessionId": inputs.name(), "turnId": "1"}
    call("view.compile: after a change of settings", **turn)
    call("turn.end: with its text", **turn, userText=inputs.text(), assistantText=inputs.text())
    call.model.script(models.SKIPPED)
    call("agent.review", sessionId=turn["sessionId"])


def providers(call, inputs):
    """The one Provider that needs no service."""
    revision = call("providers.configure", **HOLOGRAPHIC)["provider"]["revision"]
    call("providers.approve", **HOLOGRAPHIC, revision=revision)
    for method in ("providers.test", "providers.discover", "providers.reconnect"):
        call(method, **HOLOGRAPHIC)
    call("providers.disable", **HOLOGRAPHIC)


def erasing(call, inputs):
    call("forget: erase", id=call("remember", content=inputs.text())["id"], erase=True)
    entry = inputs.text()
    call("runtime.add", target="user", content=entry)
    call("runtime.remove: erase", target="user", oldText=entry, erase=True)
    document = call("documents.create", **inputs.document())
    call("documents.delete: erase", id=document["id"], revision=document["revision"], erase=True)


def checking(call, inputs):
    call("doctor")


def trying_the_model(call, inputs):
    call("embedding.test")


def in_bulk(call, inputs, folder, count):
    """Played once, with embeddings off. `count` new memories go every way that there is."""
    pack, later, lines = (str(folder / name) for name in ("all.pack", "later.pack", "some.jsonl"))
    call("transfer.export: the root", path=str(folder / "all.jsonl"))
    call("pack.export", path=pack)
    call("pack.preview: nothing new", path=pack)
    call("pack.import: nothing new", path=pack)
    first, second, third = (call("spaces.create", name=inputs.name())["id"] for _ in range(3))
    items = [inputs.memory() for _ in range(count)]
    call("memories.import: a tenth", spaceId=first, items=items)
    for _ in range(3):  # the first meets the import's indexing
        call("history.list: after an import", limit=50)
    call("transfer.export: a tenth", path=lines, tiers=["spaces"], spaceIds=[first])
    call("spaces.move: a tenth", spaceId=first, targetSpaceId=second)
    call("transfer.preview: a tenth", path=lines, spaceId=third)
    imported = call("transfer.import: a tenth", path=lines, spaceId=third)
    call("history.undo: a tenth", operationId=imported["operationId"])
    call("spaces.merge: a tenth", targetSpaceId="default", sourceSpaceIds=[second])
    for space in (first, second, third):
        call("spaces.delete: a tenth", spaceId=space)
    call("pack.export", path=later)
    return later


def large_document(call, inputs, server, size):
    """Of about 1.5 MB beside 100,000 memories."""
    content = "\n\n".join(inputs.document()["content"] for _ in range(size // 170))
    document = call("documents.create: a large one", title="Large", content=content)
    call("documents.search: a large one, first", query=inputs.query())
    for revision in range(1, 4):
        content = f"{content[:1_000]} {inputs.text()} {content[1_000:]}"
        call("documents.update: a large one", id=document["id"], revision=revision, content=content)
        call("documents.search: a large one, after a write", query=inputs.query())
        call("documents.get: a part of a large one", id=document["id"], length=1_000)
        call("documents.history: of a large one", id=document["id"], limit=1)
        revisions = {"fromRevision": revision, "toRevision": revision + 1}
        call("documents.compare: a large one", id=document["id"], **revisions)
    call("view.compile: a large prompt", sessionId="s", turnId="1", prompt=content[:size])


def local_archive(call, inputs, server, size):
    """Where Runtime overflows in a root with no space. It holds a tenth of `size`."""
    root, times = Path(server.call("status")["storageRoot"]), ("created_at", "updated_at")
    entry = {"target": "memory"} | dict.fromkeys(times, "2025-01-01T00:00:00Z")
    lines = (json.dumps(entry | {"content": inputs.text()}) + "\n" for _ in range(size // 10))
    (folder := root / LOCAL_ARCHIVE).mkdir(parents=True)
    (folder / "memories.jsonl").write_text("".join(lines))
    for _ in range(5):
        entry = " ".join(inputs.text() for _ in range(30))
        call("runtime.add: beside a local archive", target="memory", content=entry)
        call("recall: a local archive, after a write", query=inputs.query())
        call("recall: a local archive", query=inputs.query())
        call("memories.list: a local archive", spaceId=LOCAL_ARCHIVE, limit=50)


def many_spaces(call, inputs, server, size):
    """All active: one for each 2,000 of `size`."""
    for _ in range(max(1, size // 2_000)):
        space = server.call("spaces.create", name=inputs.name())["id"]
        server.call("memories.import", spaceId=space, items=[inputs.memory() for _ in range(20)])
    for _ in range(3):
        memory = call("remember: among many spaces", spaceId=space, content=inputs.text())["id"]
        call("memories.get: among many spaces", id=memory)
        call("recall: many spaces", query=inputs.query())
        call("memories.list: many spaces", limit=50)
        call("memories.review: many spaces", limit=20)
        call("history.list: many spaces", limit=50)
        call("status: many spaces")
        _turn(call, inputs, "many spaces")


LARGE = (large_document, local_archive, many_spaces)
OF_A_PAGE = (health, recalling, browsing, revising, spaces, runtime, documents)
QUICK = (*OF_A_PAGE, turns, following)
SLOW = (supervised, providers, erasing, checking, trying_the_model)
