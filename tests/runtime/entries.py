"""Shorthand for tests of Runtime memory."""


def add(server, content, target="memory", **params):
    return server.call("runtime.add", target=target, content=content, **params)


def contents(server):
    return [entry["content"] for entry in server.call("runtime.list")["entries"]]


def entry_of(server, content):
    (entry,) = (e for e in server.call("runtime.list")["entries"] if e["content"] == content)
    return entry


def check_out(workspace, branch):
    (workspace / ".git").mkdir(exist_ok=True)
    (workspace / ".git" / "HEAD").write_text(f"ref: refs/heads/{branch}\n")
