"""Beside a stand-in for the Go program, which makes that program's changes and never waits."""

import sqlite3
import time
import uuid
from contextlib import closing, contextmanager

import pytest

from tests.harness import eventually, files_holding
from tests.spaces.asking import create, listed, recalled, remember

NOW = "2099-01-01T00:00:00Z"


class Go:
    def __init__(self, root):
        self.path = root / "data" / "default" / "mnemon.db"

    @contextmanager
    def command(self):
        with closing(sqlite3.connect(self.path, timeout=0)) as db, db:
            db.execute("CREATE INDEX IF NOT EXISTS idx_insights_category ON insights (category)")
            yield db

    def log(self, db, operation, memory_id, detail):
        db.execute(
            "INSERT INTO oplog VALUES (NULL, ?, ?, ?, ?)", (operation, memory_id, detail, NOW)
        )

    def retire(self, db, memory_id):
        db.execute("UPDATE insights SET deleted_at = ? WHERE id = ?", (NOW, memory_id))
        db.execute("DELETE FROM edges WHERE ? IN (source_id, target_id)", [memory_id])

    def remember(self, text, *, replacing=None, most=1_000):
        new = str(uuid.uuid4())
        with self.command() as db:
            if replacing:
                self.retire(db, replacing)
                self.log(db, "diff-replace", replacing, f"replaced by {new}")
            columns = "id, content, created_at, updated_at"
            db.execute(
                f"INSERT INTO insights ({columns}) VALUES (?, ?, ?, ?)", (new, text, NOW, NOW)
            )
            (count,) = db.execute(
                "SELECT count(*) FROM insights WHERE deleted_at IS NULL"
            ).fetchone()
            for (pruned,) in db.execute(
                "SELECT id FROM insights WHERE deleted_at IS NULL AND importance < 4"
                " AND access_count < 3 AND id <> ? LIMIT ?",
                (new, min(max(count - most, 0), 10)),
            ).fetchall():
                self.retire(db, pruned)
            self.log(db, "remember", new, text)
        return new


@pytest.fixture
def go(server, root):
    remember(server, "The store is ours too")
    return Go(root)


def test_an_idle_server_takes_no_lock_from_it_and_empties_its_log_later(server, go):
    log = go.path.with_name("mnemon.db-wal")
    eventually(lambda: log.stat().st_size == 0)
    server.call("memory.subscribe")
    for number in range(150):
        go.remember(f"Gull {number}")
        time.sleep(0.3 if number % 50 == 0 else 0.002)
    assert len(recalled(server, "gull", limit=5, mode="basic")) == 5
    eventually(lambda: log.stat().st_size == 0)


def test_what_we_vouch_for_is_safe_from_its_pruning(server, go):
    said, confirmed, _ = (go.remember(text) for text in ("Otters swim", "Moles dig", "Owls hoot"))
    assert remember(server, "Otters swim") == said
    server.call("memories.confirm", id=confirmed)
    go.remember("Cranes wade", most=0)
    assert listed(server, state="pruned") == ["Owls hoot"]


def test_status_says_that_it_is_pruning_and_the_remedy_works(server, go):
    server.call("memories.import", items=[{"content": f"Gull {n}"} for n in range(1_100)])
    assert server.call("status")["problems"] == []
    go.remember("Otters swim")
    (problem,) = server.call("status")["problems"]
    assert problem["kind"] == "pruning" and "spaces move default" in problem["message"]

    server.call(
        "spaces.move", spaceId="default", targetSpaceId=create(server, "Mine", active=False)
    )
    server.call("spaces.delete", spaceId="default")
    assert (server.call("status")["problems"], recalled(server, "otters")) == ([], ["Otters swim"])


@pytest.mark.parametrize("released_format", [False, True])
def test_our_memory_that_it_replaced_is_reviewed_and_restored_with_its_links(
    server, go, released_format
):
    if released_format:
        with go.command() as db:
            db.execute("DROP TRIGGER mnemon_server_unlinked")
    alice, menu = remember(server, "Alice is allergic to peanuts"), remember(server, "No satay")
    server.call("link", sourceId=alice, targetId=menu, type="causal", reason="so")
    bob = go.remember("Bob is allergic to peanuts", replacing=alice)

    (finding,) = server.call("memories.review")["items"]
    assert (finding["kind"], [m["id"] for m in finding["memories"]]) == ("pruned", [bob, alice])
    server.call("memories.restore", ids=[alice])
    assert len(recalled(server, "allergic to peanuts")) == 2
    assert [m["id"] for m in server.call("related", id=alice, edge="causal")["results"]] == [menu]
    assert server.call("memories.review")["items"] == server.call("status")["problems"] == []


def test_an_erasure_cleans_its_log_of_queries(server, go, root):
    memory_id = remember(server, "The zebrafinch lives at Quillfeather Lane")
    with go.command() as db:
        for operation, query in (
            ("recall", "where does the zebrafinch live"),
            ("recall:basic", "illfeath"),
            ("search", "Quillfeather"),
            ("recall", "moles"),
        ):
            go.log(db, operation, "", f"q={query} hits=1")
    server.call("forget", id=memory_id, erase=True)
    assert files_holding(root, "zebrafinch") == files_holding(root, "illfeath") == []
    assert files_holding(root, "q=moles")


def test_review_pages_through_all_that_it_retired(server, go):
    ours = [remember(server, f"word{number}") for number in range(5)]
    for number, memory_id in enumerate(ours):
        go.remember(f"other{number}", replacing=memory_id)
    found, page = [], {"nextCursor": None}
    while page["nextCursor"] or "items" not in page:
        page = server.call("memories.review", limit=2, cursor=page["nextCursor"])
        found += [finding["memories"][-1]["id"] for finding in page["items"]]
    assert found == ours[::-1]
