"""Four machines in any order, with --slow.

SYNC_SEEDS=20 SYNC_STEPS=300 makes it long; KILL_EVERY=1 kills at every step of a sync."""

import os
import random
import shutil
from collections import defaultdict
from contextlib import suppress

import pytest

from mnemon_server.sources.documents.conflict_copies import ending_for
from tests.dying import kill_points
from tests.harness import PATIENCE, Refused
from tests.projects.conftest import everything
from tests.sync.conftest import git, is_killed, level, objects_in

YEAR = 365 * 86_400
REJECTING = "#!/bin/sh\nif [ -e reject ]; then rm reject; exit 1; fi\n"


def contents(machine):
    memories = machine.call("memories.list", limit=1000)["items"]
    return (
        sorted((m["id"], m["content"], m["layer"]) for m in memories),
        sorted((e["id"], e["content"]) for e in machine.call("runtime.list")["entries"]),
        machine.documents(),
    )


class World:
    """Each text is a new word. One that anybody retired may end up gone; no other may."""

    def __init__(self, seed, machines, remote):
        self.chance, self.machines, self.remote = random.Random(seed), machines, remote
        self.written, self.retired, self.erased = set(), set(), set()
        self.copies = set()
        self.log, self.snapshot, self.edits = [], None, defaultdict(set)

    def step(self):
        actions = {
            self.write: 8, self.correct: 5, self.forget: 2, self.erase: 1, self.undo: 2,
            self.move: 1, self.sync: 7, self.race: 1, self.rejected: 1, self.killed: 1,
            self.lose_remote: 1,
        }  # fmt: skip
        (action,) = self.chance.choices([*actions], [*actions.values()])
        machine = self.chance.choice(self.machines)
        self.log.append((machine.name, action.__name__))
        action(machine)

    def word(self):
        self.written.add(word := f"w{len(self.written)}w")
        self.log.append(word)
        return word

    def pick(self, machine):
        memories, entries, _ = contents(machine)
        documents = {d["id"]: d["title"] for d in machine.call("documents.list")["items"]}
        self.copies |= {id for id, title in documents.items() if title.endswith("(conflict)")}
        records = [
            *(("memory", id, text) for id, text, _ in memories),
            *(("entry", id, text) for id, text in entries),
            *(
                ("document", id, machine.call("documents.get", id=id)["content"])
                for id in documents
            ),
        ]
        chosen = self.chance.choice(sorted(records, key=lambda r: r[2])) if records else [None] * 3
        self.log.append(chosen)
        return chosen

    def write(self, machine):
        kind, word = self.chance.randrange(4), self.word()
        if kind < 2:
            machine.remember(word, everywhere=kind == 1)
        elif kind == 2:
            machine.add(word)
        else:
            machine.document(f"Title {len(self.written)}", word)

    def correct(self, machine):
        kind, id, text = self.pick(machine)
        if kind == "document":
            lines = [text, self.word()]
            self.edits[id].update(*map(str.split, lines))
            machine.edit(id, content="\n".join(lines[:: self.chance.choice([1, -1])]))
        elif kind:
            self.retired.add(text)
            if kind == "memory":
                machine.remember(self.word(), supersedes=id)
            else:
                machine.call("runtime.replace", target="memory", id=id, content=self.word())

    def forget(self, machine, erase=False):
        kind, id, text = self.pick(machine)
        if kind:
            method = {"memory": "forget", "entry": "runtime.remove"}.get(kind, "documents.delete")
            target = {"target": "memory"} if kind == "entry" else {}
            machine.call(method, id=id, erase=erase, **target)
            self.retired.update(text.split())
        return kind, id, text

    def erase(self, machine):
        kind, id, text = self.forget(machine, erase=True)
        if kind:
            self.erased.add((kind, id, text))

    def undo(self, machine):
        before = str(contents(machine))
        for operation in machine.call("history.list", limit=1)["items"]:
            with suppress(Refused):
                machine.call("history.undo", operationId=operation["id"])
            self.log.append(operation["method"])
        after = str(contents(machine))
        self.retired |= {word for word in self.written if word in before and word not in after}

    def move(self, machine):
        kind, id, _ = self.pick(machine)
        if kind == "memory":
            with suppress(Refused):
                machine.call("projects.move", ids=[id], to="personal")

    def sync(self, machine):
        machine.sync(allowDeletions=True)

    def race(self, _):
        racing = self.chance.sample(self.machines, 2)
        for reply in [each.server.send("sync.run", allowDeletions=True) for each in racing]:
            assert "failure" not in reply.result(PATIENCE)["remotes"][0]

    def rejected(self, machine):
        (self.remote / "hooks").mkdir(exist_ok=True)
        (hook := self.remote / "hooks/pre-receive").write_text(REJECTING)
        hook.chmod(0o700)
        (self.remote / "reject").touch()
        self.sync(machine)

    def killed(self, machine):
        is_killed(machine, self.chance.randrange(1, 60), "--allow-deletions")

    def lose_remote(self, _):
        earlier, self.snapshot = self.snapshot, self.remote.with_name(f"{len(self.log)}.git")
        self.remote.rename(self.snapshot)
        if earlier and self.chance.random() < 0.7:
            shutil.copytree(earlier, self.remote)
        else:
            git(self.remote.parent, "init", "--bare", self.remote)


@pytest.mark.timeout(0 if "SYNC_STEPS" in os.environ else 180)
@pytest.mark.parametrize("seed", range(int(os.environ.get("SYNC_SEEDS", 1))))
@pytest.mark.slow
def test_four_machines_end_identical_with_nothing_lost_or_revived(machine, remote, seed):
    machines = [machine(f"m{n}", clock=clock) for n, clock in enumerate([0, YEAR, -YEAR, 60])]
    for each in machines:
        each.join(remote)
    world = World(seed, machines, remote)
    for _ in range(int(os.environ.get("SYNC_STEPS", 60))):
        world.step()
    for each in machines * 3:
        world.sync(each)
    print(*world.log, sep="\n")

    final = contents(machines[0])
    assert [contents(each) for each in machines] == [final] * 4
    assert [each.sync()["sent"] for each in machines] == [0] * 4
    lost = {word for word in world.written - world.retired if word not in str(final)}
    # An edit that another machine makes to an erased document is erased with it.
    erased = {id for _, id, _ in world.erased}
    for _ in world.copies:  # and so are its copies, and theirs
        erased |= {id for id in world.copies if id.endswith(tuple(map(ending_for, erased)))}
    assert not lost - {word for id in erased for word in world.edits[id]}
    for _, id, text in world.erased:
        assert id not in str([each.call("documents.list", status="all") for each in machines])
        if id not in world.copies:  # a conflict's copy shares words with its original, which stays
            assert text.encode() not in objects_in(remote)
            assert not [found for each in machines for found in each.holds(text)]


@pytest.mark.timeout(0 if "KILL_EVERY" in os.environ else 180)
def test_a_sync_that_is_killed_at_any_step_is_finished_by_the_next(pair, remote):
    desk, laptop = pair
    document, memory = desk.document("Notes", "top\n\nbottom"), desk.remember("Version 0")
    for step in kill_points(45):
        secret = desk.remember(f"Gannet {step} vault")
        level(desk, laptop)
        desk.call("forget", id=secret, erase=True)
        memory = desk.remember(f"Version {step}", supersedes=memory)
        desk.edit(document, oldText="top", newText=f"top {step}")
        desk.add(f"Entry {step}")
        desk.sync()
        laptop.edit(document, oldText="bottom", newText=f"bottom {step}")
        was_killed = is_killed(laptop, step)
        level(laptop, desk)

        assert contents(laptop) == contents(desk), step
        assert desk.memories() == [f"Version {step}"]
        assert f"Entry {step}" in everything(laptop.server)
        ((_, body),) = desk.documents()
        assert f"top {step}" in body
        assert f"bottom {step}" in body
        assert not laptop.holds("Gannet")
        if not was_killed:
            break


@pytest.mark.timeout(0 if "KILL_EVERY" in os.environ else 180)
@pytest.mark.slow
def test_the_other_commands_can_be_killed_too(machine, remote):
    first, second = machine("first"), machine("second")
    second.join(remote, project=True)
    for step in kill_points(16):
        kills = [is_killed(first, step, "init", "--project", "--manual", str(remote))]
        first.join(remote, project=True)
        for verb in ("approve", "reject"):
            second.add(f"To {verb} {step}")
            level(second, first)
            (held,) = (e for e in first.call("sync.status")["held"] if f" {step}" in e["content"])
            kills.append(is_killed(first, step, verb, held["id"]))
            with suppress(Refused):
                first.call(f"sync.{verb}", ids=[held["id"]])
            assert first.call("sync.status")["held"] == []
        assert f"To approve {step}" in first.entries()
        assert f"To reject {step}" not in first.entries()
        kills.append(is_killed(first, step, "remove", "--project"))
        if not any(kills):
            break
