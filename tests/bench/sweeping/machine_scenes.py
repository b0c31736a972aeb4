"""The methods that need a whole machine: projects, sessions, commits, sync and plugins."""

from datetime import UTC, datetime

from tests.bench.sweeping.roots import FILES


def everyday(call, inputs, machine):
    for method in ("status", "projects.list", "runtime.list", "spaces.list"):
        call(f"{method}: two layers")
    for method in ("memories.list", "documents.list", "history.list"):
        call(f"{method}: two layers", limit=50)
    call("recall: two layers", query=inputs.query())
    call("search", query=inputs.query())
    turn = {"sessionId": inputs.name(), "turnId": "1"}
    call("view.compile: with a past", **turn, prompt=inputs.query())
    call("turn.end", **turn)
    call("remember: two layers", content=inputs.text())
    call("remember: everywhere", content=inputs.text(), everywhere=True)


def all_projects(call, inputs, machine):
    call("recall: all projects", query=inputs.query(), allProjects=True)
    call("search: all projects", query=inputs.query(), allProjects=True)


def sessions(call, inputs, machine):
    call("sessions.state")
    listed = call("sessions.list", limit=50)["items"]
    call("sessions.list: one host", host="codex", limit=50)
    call("sessions.list: the latest", since=listed[5]["endedAt"], limit=50)
    call("sessions.get", id=inputs.chance.choice(listed)["id"])
    call("sessions.search", query=inputs.query())
    call("sessions.evidence", prompt=inputs.query())
    call("sessions.evidence: the handoff", prompt="")
    call("sessions.evidence: yesterday", prompt="What did I do yesterday?")
    session = {"sessionId": inputs.name()}
    exchange = call("sessions.record", **session, prompt=inputs.text(), answer=inputs.paragraph())
    call("sessions.search: after a write", query=inputs.query())
    call("sessions.keep", id=exchange["id"])


def commits(call, inputs, machine):
    machine.commit(inputs)
    call("commits.search: after a commit", query=inputs.query())
    call("commits.search", query=inputs.text())
    call("commits.evidence", prompt=inputs.query())
    call("commits.get", id=machine.head()[:12])


def learning(call, inputs, machine):
    call("learn: nothing new")
    machine.commit(inputs)
    session = machine.converse(inputs, datetime.now(UTC))
    call("learn: a commit and a session")
    call("sessions.erase", ids=[session])


def projects(call, inputs, machine):
    call("projects.suggest")
    (plain := machine.folder / inputs.name()).mkdir()
    call("projects.exclude", path=str(plain))
    call("projects.include", path=str(plain))
    other = str(machine.new_repository(inputs.name()))
    moved = call("remember", content=inputs.text())["id"]
    call("projects.move: to a new project", ids=[moved], to=other)
    project = call("projects.link", project=other, path=str(plain))["project"]["id"]
    call("projects.delete", project=project)
    call("projects.delete: erase", project=project, erase=True)


def moving(call, inputs, machine):
    memory = call("remember", content=inputs.text())["id"]
    moved = call("projects.move: one memory", ids=[memory], to="personal")
    call("history.undo: a move", operationId=moved["operationId"])
    document = call("documents.create", **inputs.document())["id"]
    call("projects.move: one document", ids=[document], to="personal")
    call("projects.move: a dry run, by text", containing=inputs.name(), to="personal", dryRun=True)
    call("projects.move: a dry run, suggested", suggested=True, dryRun=True)


def plugins(call, inputs, machine):
    (records := machine.project / "docs" / "adr").mkdir(parents=True, exist_ok=True)
    (records / f"{inputs.name()}.md").write_text(f"# {inputs.text()}\n{inputs.paragraph()}")
    tool = call("sources.get", id="decisions")["tools"][0]["name"]
    call("sources.read", id="decisions", tool=tool, input={"query": inputs.query()})
    call("sources.search", query=inputs.query())
    call("sources.write", id="glossary", tool="glossary/define", input={"term": inputs.text()})


def sorting(call, inputs, machine):
    moved = call("projects.move: all that is suggested", suggested=True)
    call("history.undo: a large move", operationId=moved["operationId"])
    call("projects.move: a tag", tags=["tag3"], origin="personal")
    call("projects.keep")


def syncing(call, inputs, machine):
    call("sync.init", url=str(machine.folder / inputs.name()), automatic=False)
    call("sync.run: the first")
    for _ in range(3):
        call("sync.run: nothing new")
        call("remember: with a remote", content=inputs.text())
        call("sync.run: a dry run", dryRun=True)
        call("sync.run: one new memory")
        call("documents.create: with a remote", **inputs.document())
        call("sync.run: one new document")
        call("sync.status")
        call("sync.conflicts")
        call("status: with a remote")
    call("sync.remove")


def team(call, inputs, machine):
    call("sync.init: a team's", project=True, url=machine.team_remote(inputs, 4), automatic=False)
    call("sync.run: a team's first")
    held = [entry["id"] for entry in call("sync.status: a team's")["held"]]
    for method, entry in zip(("sync.approve", "sync.reject") * 2, held, strict=True):
        call(method, ids=[entry])
    call("sync.remove: a team's", project=True)


def relearning(call, inputs, machine):
    call("sessions.erase: all", all=True)
    for _ in range(machine.size // 1_000):
        machine.converse(inputs, datetime.now(UTC))
    call("learn: a tenth of the sessions", embed=False)


def long_session(call, inputs, machine):
    """One exchange for each 100 of the size."""
    session = {"sessionId": inputs.name()}

    def exchange():
        edited = [inputs.chance.choice(FILES)]
        return session | {"prompt": inputs.text(), "answer": inputs.paragraph(), "files": edited}

    for _ in range(machine.size // 100):
        call.untimed("sessions.record", **exchange())
    for _ in range(3):
        call("sessions.record: in a long session", **(last := exchange()))
        call("sessions.search: a long session", query=last["prompt"])
        call("sessions.evidence: a long session", prompt=last["prompt"])
        call("sessions.evidence: the handoff of a long session", prompt="")
        call("sessions.get: a long session", id=session["sessionId"], limit=5)


REPEATED = (everyday, all_projects, sessions, commits, learning, projects, moving)
ONCE = (sorting, syncing, team, long_session, relearning)
