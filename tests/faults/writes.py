"""A small root, one request for every kind of write to it, and what a user can see of the root."""

from typing import NamedTuple

from tests.harness import Server
from tests.workers import models

SETTINGS = {"embedding": {"enabled": False}, "runtimeMemory": {"memoryLimitBytes": 70}}
ERASED = {"memory": "Gannet vault code", "entry": "Puffin home street", "document": "Skua salaries"}
UNJOURNALLED = {
    "agent.reject": "A held write was never memory",
    "page.saveDraft": "A draft is not memory",
    "providers.configure": "It changes settings, which may hold credentials",
    "providers.discover": "It mirrors a service's list of spaces",
    "providers.disable": "It changes settings; providers.configure takes it back",
    "projects.link": "It changes no record; another link takes it back",
    "projects.exclude": "It changes no record; projects.include takes it back",
    "projects.include": "It changes no record; projects.exclude takes it back",
    "projects.delete": "It changes no record; projects.link takes it back",
    "projects.keep": "It only ends a notice",
    "sessions.record": "It notes what happened; sessions.erase takes it out",
    "sessions.erase": "An erasure is final",
    "learn": "It notes what happened; sessions.erase takes it out",
    "sources.write": "A plugin writes through other methods, or to a store of its own",
    "sync.init": "It changes no record; sync.remove takes it back",
    "sync.remove": "It changes no record; sync.init takes it back",
    "sync.reject": "A held entry was never memory",
}
"""The writes that are no operation of history, and why."""
SYNC_WRITES = {"sync.init", "sync.remove", "sync.run", "sync.approve", "sync.reject"}
"""They need a second machine, so tests/sync kills and undoes them."""


class Write(NamedTuple):
    method: str
    params: dict
    is_atomic: bool = True
    """Else it takes several steps, each of which loses nothing, and a retry finishes it."""
    erases: str = ""
    stage: tuple = ()
    """Requests that make the root ready for it, each a method and its params."""
    first: tuple = ()
    """Requests that the same process must have served before."""
    asks_a_model: bool = False


def fill(root, workspace):
    """Returns the writes by name. Each applies to the root as it is left here."""
    server = Server(SETTINGS | {"dataDir": str(root)}, workspace)
    try:
        return _fill(server, root.parent, workspace)
    finally:
        server.stop()


def _fill(server, folder, workspace):
    call = server.call

    def remember(content, **params):
        return call("remember", content=content, **params)["id"]

    def document(title, content, **params):
        made = call("documents.create", title=title, content=content, **params)
        return {"id": made["id"], "revision": 1}

    def entry(content, **params):
        return {"target": "memory", "content": content, **params}

    def hold():
        settings = {"supervision": {"requireApproval": True}}
        agent = Server(SETTINGS | settings | {"dataDir": call("status")["storageRoot"]})
        later = turn | {"turnId": "later"}
        agent.call("view.compile", **later)
        agent.call("view.call", **later, tool="mnemon_remember", input={"content": "Held fact"})
        agent.stop()
        return call("agent.held")["items"][0]["id"]

    old = "Archived here, in the local archive of entries"
    turn = {"sessionId": "s", "turnId": "t"}
    heron, tls, gannet, fern = map(
        remember, ["Queue is Heron", "Use TLS", ERASED["memory"], "Fern"]
    )
    expired = remember("The freeze ends", expiresAt="2001-01-01")
    call("forget", id=fern)
    ops, empty, gone = (call("spaces.create", name=n, active=False)["id"] for n in "OEG")
    loud, quiet = (remember(f"Pager is {how}", spaceId=ops) for how in ("loud", "quiet"))
    remember("Old news", spaceId=gone)
    deletion = call("spaces.delete", spaceId=gone)["operationId"]
    call("runtime.add", target="user", content=ERASED["entry"])
    archived = call("runtime.add", **entry(old))["id"]
    call("runtime.add", **entry("Lint before you push to the remote", archiveSpaceIds=[]))
    call("runtime.add", **entry("Sign each release"))
    overflow = call("runtime.add", **entry("Ship on Tuesdays only"))["operationId"]
    book, pay, plan = (
        document("Book", "Drain"),
        document("Pay", ERASED["document"]),
        document("Plan", "Go"),
    )
    (workspace / "Makefile").write_text("build:")
    stale = document("Build", "Run make", sourcePaths=["Makefile"])
    (workspace / "Makefile").write_text("build: test")
    archiving = call("documents.archive", **plan)["operationId"]
    call("view.compile", **turn)
    for tool, input in {
        "mnemon_remember": {"content": "Said in a turn"},
        "mnemon_document_create": {"title": "Turn", "content": "Written in a turn"},
        "mnemon_runtime_memory": {"action": "add", "target": "user", "content": "Terse"},
    }.items():
        call("view.call", **turn, tool=tool, input=input)
    call("turn.end", **turn)
    held = hold()
    (rows := folder / "rows.jsonl").write_text('{"content": "Row one"}\n{"content": "Row two"}\n')
    other = Server(SETTINGS | {"dataDir": str(folder / "other")})
    other.call("remember", content="Packed memory")
    other.call("runtime.add", target="user", content="Packed entry")
    for text in (f"Packed and {old}", "Packed and in use"):
        other.call("runtime.add", **entry(text, archiveSpaceIds=[]))
    other.call("documents.create", title="Packed", content="Packed text")
    pack = other.call("pack.export", path=str(folder / "other.tar.zst"))["path"]
    other.stop()

    provider = {"id": "holographic"}
    enabled = ("providers.configure", provider)
    talk = {"sessionId": "talk", "turnId": "1"}
    said = {"userText": "I like tea", "assistantText": "Noted.", "toolCounts": {"read": 9}}
    recorded = ("sessions.record", {"sessionId": "past", "prompt": "Why slow?", "answer": "Sorts."})
    link = {"sourceId": heron, "targetId": tls, "type": "causal", "weight": 0.25}
    long = "An entry that is long enough to push the others out"
    draft = {"title": "Add entry", "initial": {}, "edits": {"content": "Half a thought"}}
    two = [{"title": title, "content": f"Text of {title}"} for title in ("One", "Two")]
    return {
        "remember": Write("remember", {"content": "A new fact"}),
        "correct": Write("remember", {"content": "Queue is Plover", "supersedes": heron}),
        "correct archived": Write("remember", {"content": "Mended", "supersedes": archived}, False),
        "forget": Write("forget", {"id": heron}),
        "forget archived": Write("forget", {"id": archived}),
        "erase memory": Write("forget", {"id": gannet, "erase": True}, erases=ERASED["memory"]),
        "link": Write("link", link),
        "import": Write("memories.import", {"items": [{"content": "A"}, {"content": "B"}]}),
        "import links": Write("memories.importLinks", {"spaceId": "default", "items": [link]}),
        "confirm": Write("memories.confirm", {"id": expired}),
        "keep both": Write("memories.keepBoth", {"id": loud, "otherId": quiet}),
        "restore": Write("memories.restore", {"ids": [fern]}),
        "create space": Write("spaces.create", {"name": "New"}),
        "place space": Write("agent.createSpace", {"name": "New", "description": "Placed."}),
        "rename space": Write("spaces.update", {"spaceId": ops, "name": "Ops"}),
        "merge spaces": Write(
            "spaces.merge", {"targetSpaceId": ops, "sourceSpaceIds": ["default"]}, False
        ),
        "move space": Write("spaces.move", {"spaceId": "default", "targetSpaceId": empty}, False),
        "move memories": Write("projects.move", {"ids": [heron, tls], "toSpaceId": ops}, False),
        "delete space": Write("spaces.delete", {"spaceId": ops}),
        "add entry": Write("runtime.add", entry("Short")),
        "overflow to a space": Write("runtime.add", entry(long), False),
        "overflow to the archive": Write("runtime.add", entry(long, archiveSpaceIds=[])),
        "add again": Write("runtime.add", entry("Lint before you push to the remote"), False),
        "add from the archive": Write("runtime.add", entry(old, archiveSpaceIds=[])),
        "replace entry": Write("runtime.replace", entry("Sign tags", oldText="Sign each")),
        "pin entry": Write("runtime.pin", {"target": "memory", "oldText": "Sign each"}),
        "remove entry": Write("runtime.remove", {"target": "memory", "oldText": "Sign each"}),
        "erase entry": Write(
            "runtime.remove",
            {"target": "user", "oldText": ERASED["entry"], "erase": True},
            erases=ERASED["entry"],
        ),
        "create document": Write("documents.create", two[0]),
        "import documents": Write("documents.import", {"items": two}),
        "update document": Write("documents.update", book | {"content": "Drain, then restart"}),
        "rename document": Write("documents.update", book | {"title": "Runbook"}),
        "archive document": Write("documents.archive", book),
        "restore document": Write("documents.restore", {"id": plan["id"]}),
        "restore revision": Write(
            "documents.restore",
            {"id": book["id"], "toRevision": 1},
            stage=[("documents.update", book | {"content": "Later"})],
        ),
        "confirm document": Write("documents.confirm", stale),
        "delete document": Write("documents.delete", book),
        "delete archived": Write("documents.delete", {"id": plan["id"]}),
        "erase document": Write(
            "documents.delete", pay | {"erase": True}, erases=ERASED["document"]
        ),
        "undo overflow": Write("history.undo", {"operationId": overflow}),
        "undo archiving": Write("history.undo", {"operationId": archiving}),
        "undo deletion": Write("history.undo", {"operationId": deletion}),
        "undo turn": Write("history.undo", turn),
        "import file": Write("transfer.import", {"path": str(rows)}),
        "merge Pack": Write("pack.import", {"path": pack}),
        "replace with Pack": Write("pack.import", {"path": pack, "mode": "replace"}),
        "record exchange": Write(*recorded),
        "keep exchange": Write("sessions.keep", {"id": "past#1"}, stage=[recorded]),
        "erase session": Write("sessions.erase", {"ids": ["past"]}, stage=[recorded]),
        "save draft": Write("page.saveDraft", {"key": "form", "draft": draft}),
        "supervised remember": Write("agent.remember", {"content": "As written"}),
        "approve": Write("agent.approve", {"id": held}, False),
        "reject": Write("agent.reject", {"id": held}),
        "enable Provider": Write("providers.configure", provider, False),
        "disable Provider": Write("providers.disable", provider, stage=[enabled]),
        "discover spaces": Write(
            "providers.discover", provider, stage=[enabled, ("spaces.delete", _holographic)]
        ),
        "tidy": Write("agent.tidy", {"spaceIds": ["default"]}, asks_a_model=True),
        "review": Write(
            "agent.review",
            {"sessionId": "talk"},
            first=[("view.compile", talk), ("turn.end", talk | said)],
            asks_a_model=True,
        ),
    }


def _holographic(server):
    spaces = server.call("spaces.list")["items"]
    return {"spaceId": next(each["id"] for each in spaces if each["providerId"] == "holographic")}


def model(request):
    """Tidies and reviews alike whenever it is asked, since a killed request is sent again."""
    if not request.get("tools"):
        space = {"spaceId": "default", "title": "Queues", "description": "How our queues are run."}
        return models.says(updates=[space])
    if request["messages"][-1]["role"] == "tool":
        return models.STORED
    return models.call("mnemon_runtime_memory", action="add", target="user", content="Likes tea")


def facts(server):
    """All that is current, as a set of tuples that end in a text. Without ids and times."""
    call = server.call
    found = {("entry", e["target"], e["content"]) for e in call("runtime.list")["entries"]}
    found |= {("pinned", e["content"]) for e in call("runtime.list")["entries"] if "pinned" in e}
    found |= {("held", each["params"]["content"]) for each in call("agent.held")["items"]}
    found |= {("draft", each["key"]) for each in call("page.drafts")["items"]}
    found |= {("session", each["title"]) for each in call("sessions.list")["items"]}
    for item in call("documents.list", status="all")["items"]:
        text = call("documents.get", id=item["id"])["content"]
        found.add(("document", item["title"], item["status"], text))
        found |= {("stale", item["title"])} if item.get("stale") else set()
    for memory in call("memories.list", spaceId="runtime/archived")["items"]:
        found.add(("archived", memory["content"]))
    for space in call("spaces.list")["items"]:
        found.add(("space", space["active"], space["name"]))
        if space["providerId"] == "mnemon-native":
            graph = call("memories.graph", spaceId=space["id"], edge="causal")
            found |= {("memory", space["name"], node["content"]) for node in graph["nodes"]}
            found |= {("link", space["name"], str(edge["weight"])) for edge in graph["edges"]}
            found |= {("clash", kind) for kind in clashes(server, space["id"], graph)}
    return found


def clashes(server, space_id, graph):
    """What review says of the one pair that `keep both` settles."""
    ids = [node["id"] for node in graph["nodes"] if node["content"] == "Pager is quiet"]
    found = server.call("memories.review", spaceId=space_id, ids=ids)["items"] if ids else []
    return [finding["kind"] for finding in found]
