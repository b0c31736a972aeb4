"""Every command, each as a whole process."""

import json
import subprocess

from tests.bench.agents import seconds
from tests.harness import COMMAND

_AS_THE_METHOD = "It needs a language model or a held write; its method is timed through stdio"
EXCUSED = {
    **dict.fromkeys(("ask", "agent remember", "agent tidy", "agent review"), _AS_THE_METHOD),
    **dict.fromkeys(("agent approve", "agent reject"), _AS_THE_METHOD),
    **dict.fromkeys(("demo", "setup", "completion", "model download"), "It opens no user's root"),
    **dict.fromkeys(("mcp", "ui"), "It is a front of its own"),
    **dict.fromkeys(
        ("pack export", "pack preview", "pack import", "export", "doctor", "model test"),
        "Its time is its method's, which is timed through stdio",
    ),
}


def command_line(stage):
    def run(case, *arguments, sent=""):
        words = case.partition(":")[0].split()
        common = [] if words == ["hook"] else ["--json", "--workspace", stage.workspace]
        command = [*COMMAND, *words, *common, "--data-dir", stage.root, *arguments]
        done = []

        def spawn(sent):
            done.append(subprocess.run(command, input=sent, capture_output=True, text=True))

        waited, used = seconds(spawn, sent)
        assert done[0].returncode == 0, (case, done[0].stderr)
        stage.meter.note("command", case, used, waited)
        return json.loads(done[0].stdout or "null")

    for scene in (_memories, _spaces, _runtime, _documents, _settings, _hooks):
        scene(run, stage.inputs)
    (lines := stage.folder / "few.jsonl").write_text(json.dumps(stage.inputs.memory()))
    run("import", lines)


def _memories(run, inputs):
    run("recall", "--", inputs.query())
    first, second = (run("remember", "--", inputs.text())["id"] for _ in range(2))
    run("link", first, second)
    for command in ("related", "memories show", "memories confirm", "forget", "memories restore"):
        run(command, first)
    run("undo", run("forget", second)["operationId"])
    for command in ("review", "memories list", "memories entities", "history", "status"):
        run(command)
    run("call", "turns.list")


def _spaces(run, inputs):
    first, second = (run("spaces create", inputs.name())["id"] for _ in range(2))
    run("spaces update", first, "--description", inputs.text())
    run("spaces move", first, "--to", second)
    run("spaces merge", second, "--into", "default")
    run("spaces delete", first)
    run("spaces list")
    for verb in ("configure", "show", "approve", "test", "discover", "reconnect", "disable"):
        run(f"providers {verb}", "holographic")
    run("providers list")


def _runtime(run, inputs):
    old, new = inputs.text(), inputs.text()
    run("runtime add", "--target", "user", "--", old)
    run("runtime replace", "--target", "user", "--", old, new)
    run("runtime pin", "--target", "user", "--", new)
    run("runtime remove", "--target", "user", "--", new)
    run("runtime list")


def _documents(run, inputs):
    document = run("documents create", inputs.name(), sent=inputs.document()["content"])["id"]
    run("documents update", document, "--title", inputs.name())
    run("documents search", "--", inputs.query())
    run("documents list")
    for verb in ("show", "history", "confirm", "archive", "restore", "delete"):
        run(f"documents {verb}", document)


def _settings(run, inputs):
    run("settings set", "defaultRecallLimit", "8")
    run("settings unset", "defaultRecallLimit")
    for command in ("settings list", "agent status", "agent held", "model index"):
        run(command)


def _hooks(run, inputs):
    for name, prompt in (("SessionStart", None), ("UserPromptSubmit", inputs.query())):
        event = {"hook_event_name": name, "session_id": "sweep", "prompt": prompt}
        run(f"hook: {name}", "claude-code", sent=json.dumps(event))
