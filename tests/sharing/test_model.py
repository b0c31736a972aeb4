"""The tiers, whole spaces, undo and restarts, against models of plain dictionaries."""

import copy
import itertools
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.harness import PATIENCE, Refused, files_holding
from tests.spaces.asking import create

TOPICS = ["queue is Heron", "缓存已启用", "Größe im Café", 'say "{{ x }}" %s']
texts = st.sampled_from(TOPICS)
picks = st.integers(0, 1_000)


def pick(items, number):
    return list(items)[number % len(items)]


class Tiers(RuleBasedStateMachine):
    """`records` maps (tier, key) to text. Each operation keeps the records before and after it."""

    def __init__(self, start, root):
        super().__init__()
        self.root = root
        self.start = lambda: start(dataDir=str(root))
        self.servers = [self.start(), self.start()]
        self.records = {}
        self.operations = []
        self.erased = set()
        self.serials = itertools.count()

    def teardown(self):
        for server in self.servers:
            server.stop()

    def call(self, method, **params):
        self.servers.reverse()  # every step reads what the other process wrote
        return self.servers[0].call(method, **params)

    def fresh(self, text):
        return f"{text} n{next(self.serials)}x"

    def keys(self, tier):
        return [key for of, key in self.records if of == tier]

    def apply(self, result, changes):
        before = {record: self.records.get(record) for record in changes}
        self.operations.append((result["operationId"], before, copy.copy(changes)))
        self.records = {r: text for r, text in (self.records | changes).items() if text is not None}

    @rule(text=texts)
    def remember(self, text):
        result = self.call("remember", content=(text := self.fresh(text)))
        self.apply(result, {("memory", result["id"]): text})

    @precondition(lambda self: self.keys("memory"))
    @rule(number=picks)
    def remember_again(self, number):
        id = pick(self.keys("memory"), number)
        result = self.call("remember", content=self.records["memory", id])
        assert (result["action"], result["id"]) == ("skipped", id)

    @precondition(lambda self: self.keys("memory"))
    @rule(number=picks, text=texts)
    def supersede(self, number, text):
        old = pick(self.keys("memory"), number)
        result = self.call("remember", content=(text := self.fresh(text)), supersedes=old)
        self.apply(result, {("memory", old): None, ("memory", result["id"]): text})

    @precondition(lambda self: self.keys("memory"))
    @rule(number=picks, erase=st.booleans())
    def forget(self, number, erase):
        record = ("memory", pick(self.keys("memory"), number))
        text = self.records[record]
        self.apply(self.call("forget", id=record[1], erase=erase), {record: None})
        if erase:
            self.erased.add(record)
            assert files_holding(self.root, text) == []

    @rule(text=texts)
    def add_entry(self, text):
        result = self.call("runtime.add", target="memory", content=(text := self.fresh(text)))
        self.apply(result, {("entry", text): text})

    @precondition(lambda self: self.keys("entry"))
    @rule(number=picks, text=st.none() | texts)
    def replace_or_remove_entry(self, number, text):
        old = pick(self.keys("entry"), number)
        if text is None:
            result = self.call("runtime.remove", target="memory", oldText=old)
            self.apply(result, {("entry", old): None})
        else:
            text = self.fresh(text)
            result = self.call("runtime.replace", target="memory", oldText=old, content=text)
            self.apply(result, {("entry", old): None, ("entry", text): text})

    @rule(text=texts)
    def create_document(self, text):
        result = self.call("documents.create", title="Runbook", content=(text := self.fresh(text)))
        self.apply(result, {("document", result["id"]): text})

    @precondition(lambda self: self.keys("document"))
    @rule(number=picks, text=st.none() | texts)
    def update_or_delete_document(self, number, text):
        id = pick(self.keys("document"), number)
        fence = {"id": id, "revision": self.call("documents.get", id=id)["revision"]}
        if text is None:
            result = self.call("documents.delete", **fence)
        else:
            result = self.call("documents.update", content=(text := self.fresh(text)), **fence)
        self.apply(result, {("document", id): text})

    @precondition(lambda self: self.operations)
    @rule(number=picks)
    def undo(self, number):
        operation_id, before, after = pick(self.operations, number)
        untouched = all(self.records.get(record) == text for record, text in after.items())
        if untouched and not self.erased & after.keys():
            self.apply(self.call("history.undo", operationId=operation_id), before)
        else:
            with pytest.raises(Refused) as refusal:
                self.call("history.undo", operationId=operation_id)
            assert refusal.value.kind == "conflict"

    @rule(killed=st.booleans())
    def restart(self, killed):
        server = self.servers.pop()
        server.kill() if killed else server.stop()
        self.servers.append(self.start())

    @invariant()
    def the_root_holds_exactly_the_model(self):
        found = Counter()
        for memory in self.call("memories.list")["items"]:
            found[("memory", memory["id"]), memory["content"]] += 1
        for entry in self.call("runtime.list")["entries"]:
            found[("entry", entry["content"]), entry["content"]] += 1
        for item in self.call("documents.list")["items"]:
            found[
                ("document", item["id"]), self.call("documents.get", id=item["id"])["content"]
            ] += 1
        assert found == Counter(self.records.items())

    @invariant()
    def recall_offers_only_current_memories_and_history_misses_nothing(self):
        query = {"query": " ".join(TOPICS), "limit": 100, "policy": "exhaustive-v1"}
        recalled = {memory["id"] for memory in self.call("recall", **query)["results"]}
        assert recalled == set(self.keys("memory"))
        listed = [item["id"] for item in self.call("history.list")["items"]]
        assert listed == [operation_id for operation_id, _, _ in reversed(self.operations)]


@pytest.mark.slow
def test_tiers_undo_and_restarts_agree_with_a_simple_model(start, tmp_path):
    roots = (tmp_path / f"root-{number}" for number in itertools.count())
    run_state_machine_as_test(
        lambda: Tiers(start, next(roots)),
        settings=settings(
            max_examples=6, stateful_step_count=40, suppress_health_check=list(HealthCheck)
        ),
    )


WRITES = st.lists(
    st.tuples(st.sampled_from(["remember", "import", "correct", "forget", "erase"]), picks),
    min_size=1,
    max_size=4,
)


class WholeSpaces(RuleBasedStateMachine):
    """One process works on whole spaces while another writes, naming no space.

    However the two interleave, the active spaces hold `current`, which maps each id to its
    versions, latest first. The ballast makes a copy last long enough to be overtaken.
    """

    def __init__(self, start, root):
        super().__init__()
        self.root, self.serials = root, itertools.count()
        self.keeper, self.writer = start(dataDir=str(root)), start(dataDir=str(root))
        self.current, self.erased, self.last = {}, [], None
        self.active, self.left, self.switch = create(self.keeper, "first"), [], None
        self.write([("remember", 0)] * 4)
        items = [{"content": f"ballast {number}"} for number in range(1_100)]
        self.keeper.call("memories.import", items=items)

    def teardown(self):
        self.keeper.stop()
        self.writer.stop()

    def fresh(self):
        return {"content": f"gull n{next(self.serials)}x", "tags": ["model"]}

    def new_space(self):
        return create(self.keeper, f"space {next(self.serials)}", active=False)

    def write(self, writes):
        for kind, number in writes:
            new, call = self.fresh(), self.writer.call
            if kind == "import":
                (stored,) = call("memories.import", items=[new])["results"]
                self.current[stored["id"]] = [new["content"]]
            elif kind == "remember" or not self.current:
                self.current[call("remember", **new)["id"]] = [new["content"]]
            else:
                versions = self.current.pop(old := pick(self.current, number))
                if kind == "correct":
                    stored = call("remember", **new, supersedes=old)
                    self.current[stored["id"]] = [new["content"], *versions]
                else:
                    call("forget", id=old, erase=kind == "erase")
                    self.erased += versions if kind == "erase" else []

    def race(self, writes, method, **params):
        """The reply, or None if it was refused as a conflict."""
        reply = self.keeper.send(method, **params)
        self.write(writes)
        try:
            return reply.result(PATIENCE)
        except Refused as refusal:
            assert refusal.kind == "conflict", refusal.message

    @rule(writes=WRITES, moving=st.booleans(), back=st.booleans())
    def merge_or_move(self, writes, moving, back):
        source, target = self.active, self.left.pop() if back and self.left else self.new_space()
        method, sources = ("move", {"spaceId": source})
        if not moving:
            method, sources = ("merge", {"sourceSpaceIds": [source]})
        reply = self.race(writes, f"spaces.{method}", targetSpaceId=target, **sources)
        assert "problems" not in reply
        self.active, self.switch = target, reply["operationId"]
        self.left.append(source)
        self.last = "copy"

    @precondition(lambda self: self.switch)
    @rule(writes=WRITES)
    def undo_the_switch(self, writes):
        if self.race(writes, "history.undo", operationId=self.switch):
            self.active = self.left.pop()
        self.switch = None

    @precondition(lambda self: self.left)
    @rule(writes=WRITES, more=WRITES)
    def delete_an_old_space_and_undo(self, writes, more):
        deletion = self.race(writes, "spaces.delete", spaceId=self.left[-1])
        assert self.race(more, "history.undo", operationId=deletion["operationId"])

    @precondition(lambda self: self.last == "copy")
    @rule(writes=WRITES, more=WRITES)
    def import_and_undo(self, writes, more):
        self.last = "import"
        items = [{"content": f"passing {next(self.serials)}"} for _ in range(200)]
        imported = self.race(writes, "memories.import", items=items)
        assert self.race(more, "history.undo", operationId=imported["operationId"])

    @precondition(lambda self: self.last == "copy")
    @rule()
    def delete_a_space_under_its_writer(self):
        self.last = "delete"
        space, items = self.new_space(), [self.fresh() for _ in range(12)]
        replies = [self.writer.send("remember", **item, spaceId=space) for item in items]
        replies[0].result(PATIENCE)
        deletion = self.keeper.call("spaces.delete", spaceId=space)
        refusals = [reply.exception(PATIENCE) for reply in replies]
        assert {refusal.kind for refusal in refusals if refusal} <= {"notFound"}
        assert not (self.root / "data" / space).exists()
        self.keeper.call("history.undo", operationId=deletion["operationId"])
        held = self.keeper.call("memories.list", spaceId=space)["items"]
        assert {m["id"] for m in held} == {r.result()["id"] for r in replies if not r.exception()}

    @precondition(lambda self: self.left)
    @rule()
    def look_into_an_old_space(self):
        self.keeper.call("spaces.update", spaceId=self.left[-1], active=True)
        assert {memory["id"] for memory in self.listed()} == set(self.current)
        self.keeper.call("spaces.update", spaceId=self.left[-1], active=False)
        self.switch = None

    def listed(self):
        return self.writer.call("memories.list", tags=["model"], limit=1_000)["items"]

    @invariant()
    def the_active_space_holds_exactly_the_model(self):
        found = sorted((m["id"], m["spaceId"]) for m in self.listed())
        assert found == sorted((id, self.active) for id in self.current)
        assert self.keeper.call("memories.list", limit=1)["total"] == 1_100 + len(self.current)
        for id, versions in self.current.items():
            if len(versions) > 1:
                chain = self.keeper.call("memories.versions", id=id)["items"]
                assert [memory["content"] for memory in chain] == versions
        while self.erased:
            text = self.erased.pop()
            assert files_holding(self.root, text) == [], text


@pytest.mark.slow
def test_work_on_whole_spaces_loses_and_revives_nothing_that_another_process_writes(
    start, tmp_path
):
    roots = (tmp_path / f"root-{number}" for number in itertools.count())
    run_state_machine_as_test(
        lambda: WholeSpaces(start, next(roots)),
        settings=settings(
            max_examples=4,
            stateful_step_count=10,
            phases=[Phase.generate],  # a race does not repeat itself, so it cannot be shrunk
            suppress_health_check=list(HealthCheck),
        ),
    )
