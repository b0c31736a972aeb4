"""Every command, each as a whole process."""

import json
import subprocess
from datetime import UTC, datetime
from functools import partial
from tempfile import NamedTemporaryFile

from tests.harness import COMMAND

_AS_THE_METHOD = "It needs a language model or a held write; its method is timed through stdio"
EXCUSED = {
    **dict.fromkeys(("ask", "agent remember", "agent tidy", "agent review"), _AS_THE_METHOD),
    **dict.fromkeys(("agent approve", "agent reject"), _AS_THE_METHOD),
    **dict.fromkeys(
        ("demo", "setup", "update", "completion", "model download"), "It opens no user's root"
    ),
    **dict.fromkeys(("mcp", "ui", "hook"), "It is a front of its own"),
    **dict.fromkeys(
        ("pack export", "pack preview", "pack import", "export", "doctor", "model test"),
        "Its time is its method's, which is timed through stdio",
    ),
}


def on_a_root(stage, scenes):
    run = partial(_run, stage.meter, ["--workspace", stage.workspace, "--data-dir", stage.root])
    stage.play(run, scenes, 0)


def on_a_machine(stage, scenes):
    with stage.machine() as machine:
        stage.play(partial(_run, stage.meter, []), scenes, 0, machine)


def _run(meter, place, case, *arguments, sent=""):
    command = [*COMMAND, *case.partition(":")[0].split(), "--json", *place, *arguments]
    spawn = partial(subprocess.run, command, input=sent, capture_output=True, text=True)
    done = meter.time_children("command", case, spawn)
    assert done.returncode == 0, (case, done.stderr)
    return json.loads(done.stdout or "null")


def memory_commands(run, inputs):
    run("recall", "--", inputs.query())
    first, second = (run("remember", "--", inputs.text())["id"] for _ in range(2))
    run("link", first, second)
    run("memories keep-both", first, second)
    for command in ("related", "memories show", "memories confirm", "forget", "memories restore"):
        run(command, first)
    run("undo", run("forget", second)["operationId"])
    for command in ("review", "memories list", "memories entities", "history", "status"):
        run(command)
    run("call", "turns.list")
    with NamedTemporaryFile("w", suffix=".jsonl") as lines:
        print(json.dumps(inputs.memory()), file=lines, flush=True)
        run("import", lines.name)


def space_commands(run, inputs):
    first, second = (run("spaces create", inputs.name())["id"] for _ in range(2))
    run("spaces update", first, "--description", inputs.text())
    run("spaces move", first, "--to", second)
    run("spaces merge", second, "--into", "default")
    run("spaces delete", first)
    run("spaces list")
    for command in ("providers configure", "providers show", "providers approve", "providers test"):
        run(command, "holographic")
    for command in ("providers discover", "providers reconnect", "providers disable"):
        run(command, "holographic")
    run("providers list")


def runtime_commands(run, inputs):
    old, new = inputs.text(), inputs.text()
    run("runtime add", "--target", "user", "--", old)
    run("runtime replace", "--target", "user", "--", old, new)
    run("runtime pin", "--target", "user", "--", new)
    run("runtime remove", "--target", "user", "--", new)
    run("runtime list")


def document_commands(run, inputs):
    document = run("documents create", inputs.name(), sent=inputs.document()["content"])["id"]
    run("documents update", document, "--title", inputs.name())
    run("documents search", "--", inputs.query())
    run("documents list")
    for command in ("documents show", "documents history", "documents confirm"):
        run(command, document)
    for command in ("documents archive", "documents restore", "documents delete"):
        run(command, document)


def setting_commands(run, inputs):
    run("settings set", "defaultRecallLimit", "8")
    run("settings unset", "defaultRecallLimit")
    for command in ("settings list", "agent status", "agent held"):
        run(command)


def model_commands(run, inputs):
    run("model index")


def project_commands(run, inputs, machine):
    run("status: two layers")
    run("search", "--", inputs.query())
    (plain := machine.folder / inputs.name()).mkdir()
    run("projects exclude", plain)
    run("projects include", plain)
    other = machine.new_repository(inputs.name())
    run("move", run("remember: two layers", "--", inputs.text())["id"], "--to", other)
    run("projects delete", run("projects link", other, plain)["project"]["id"])
    for command in ("projects list", "projects suggest", "projects keep"):
        run(command)


def session_commands(run, inputs, machine):
    machine.commit(inputs)
    session = machine.converse(inputs, datetime.now(UTC))
    run("learn")
    run("commits", "--", inputs.query())
    run("sessions list")
    run("sessions search", "--", inputs.query())
    run("sessions keep", run("sessions show", session)["exchanges"][0]["id"])
    run("sessions erase", session)


def sync_commands(run, inputs, machine):
    run("sync init", "--project", "--manual", machine.team_remote(inputs, 2))
    run("sync: the first")
    run("sync: nothing new")
    first, second = run("sync status")["held"]
    run("sync approve", first["id"])
    run("sync reject", second["id"])
    run("sync remove", "--project")


ON_A_ROOT = (
    memory_commands,
    space_commands,
    runtime_commands,
    document_commands,
    setting_commands,
    model_commands,
)
ON_A_MACHINE = (project_commands, session_commands, sync_commands)
