"""Totals and entity counts follow every kind of change, by any program."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing

from mnemon_protocol.memories import MemoryFilter
from mnemon_server.providers.native.reader import NativeReader
from mnemon_server.providers.native.schema import layout_of

NAMES = ["Ada", "Grüße", 'say "hi"', "a\\b", "Ad", "user-request"]
FILTERS = [("entities", name, {"entity": name}) for name in NAMES]
FILTERS += [("tags", name, {"tags": [name]}) for name in NAMES]


def by_hand(root, statement, *values):
    with closing(sqlite3.connect(root / "data/default/mnemon.db")) as db, db:
        db.execute(statement, values)


def pages_of(server, wanted):
    cursor = {}
    while True:
        yield (page := server.call("memories.list", limit=3, **wanted, **cursor))
        if not page.get("nextCursor"):
            return
        cursor = {"cursor": page["nextCursor"]}


def test_counts_and_filtered_pages_agree_with_the_whole_list(server, root):
    chance = random.Random(1)

    def remember(**more):
        labels = {"entities": chance.sample(NAMES, 2), "tags": chance.sample(NAMES, 1)}
        day = f"2024-01-0{chance.randint(1, 3)}"
        server.call("remember", content=f"n {chance.random()}", createdAt=day, **labels, **more)

    def relabel(id, text):
        by_hand(root, "UPDATE insights SET entities = ?, tags = ?1 WHERE id = ?", text, id)

    def replace_the_last(_):
        by_hand(root, "DELETE FROM insights WHERE rowid = (SELECT max(rowid) FROM insights)")
        remember()

    changes = [
        lambda id: remember(),
        lambda id: remember(expiresAt="2020-01-01"),
        lambda id: remember(supersedes=id),
        lambda id: server.call("forget", id=id),
        lambda id: server.call("forget", id=id, erase=True),
        lambda id: server.call("memories.restore", ids=[server.call("forget", id=id)["id"]]),
        lambda id: relabel(id, json.dumps(chance.choices(NAMES, k=3))),  # with \u escapes
        lambda id: relabel(id, "[broken"),
        lambda id: by_hand(root, "DELETE FROM insights WHERE id = ?", id),
        replace_the_last,
    ]
    for _ in range(16):
        remember()
    current = server.call("memories.list")["items"]
    for change in chance.sample(2 * changes, 2 * len(changes)):
        change(chance.choice(current)["id"])
        current = server.call("memories.list")["items"]

        counted = {e["entity"]: e["count"] for e in server.call("memories.entities")["items"]}
        assert counted == Counter(name for each in current for name in set(each["entities"]))
        for field, name, wanted in FILTERS:
            expected = [each for each in current if name in each[field]]
            pages = list(pages_of(server, wanted))
            assert [each for page in pages for each in page["items"]] == expected
            assert {page["total"] for page in pages} == {len(expected)}


def test_pages_by_text_agree_with_the_whole_list(server):
    chance = random.Random(2)
    words = ["Straße", "STRASSE", "\N{KELVIN SIGN}iln", "kiln", "Ærø", "100%", "缓存", "Ferry"]
    items = [
        {
            "content": f"{' '.join(chance.sample(words, 2))} {number}",
            "tags": [chance.choice("ab")],
            "createdAt": f"2024-01-0{chance.randint(1, 3)}",
        }
        for number in range(30)
    ]
    server.call("memories.import", items=items)
    current = server.call("memories.list")["items"]

    for sought in (*words, "kiln ferry", "ss 1", "%", "absent"):
        for labels in ({}, {"tags": ["a"]}):
            expected = [
                each
                for each in current
                if all(word in each["content"].casefold() for word in sought.casefold().split())
                if each["tags"] == labels.get("tags", each["tags"])
            ]
            pages = list(pages_of(server, labels | {"containing": sought}))
            assert [each for page in pages for each in page["items"]] == expected
            assert {page["total"] for page in pages} == {len(expected)}


def test_what_the_user_asked_for_is_listed_without_reading_the_rest(server, root):
    def steps_of_listing():
        steps = []
        with closing(sqlite3.connect(root / "data/default/mnemon.db")) as db:
            reader = NativeReader(db, layout_of(db), "default")
            db.set_progress_handler(lambda: steps.append(1), 1)
            page = reader.page(MemoryFilter(tags=["user-request"]), "current", None, 5)
        assert [record.content for record in page.records] == ["Sign every commit"]
        return len(steps)

    server.call("remember", content="Sign every commit", tags=["user-request"])
    alone = steps_of_listing()
    server.call("memories.import", items=[{"content": f"n {n}", "tags": ["a"]} for n in range(300)])
    assert steps_of_listing() == alone

    by_hand(root, "DROP INDEX mnemon_server_requested")  # as release 0.1 left its files
    assert steps_of_listing() > alone + 300
    server.call("remember", content="Any write adds the index")
    assert steps_of_listing() == alone
