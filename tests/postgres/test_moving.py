"""`spaces.move`."""

from tests.harness import eventually
from tests.spaces.asking import create, listed, recalled, remember, undo


def contents(server, space_id):
    """All that a user can see of a space, without the space's own id."""
    seen = [
        server.call("memories.list", spaceId=space_id, state=state)["items"]
        for state in ("current", "expired", "retired")
    ]
    edges = [  # of two links that mirror each other, a graph shows either
        (sorted([e["sourceId"], e["targetId"]]), e["type"], e["weight"], e.get("reason"))
        for e in server.call("memories.graph", spaceId=space_id)["edges"]
    ]
    history = [
        (item["id"], item["client"], change["id"], change["action"], change["summary"])
        for item in server.call("history.list")["items"]
        for change in item["changes"]
        if change.get("spaceId") == space_id and item["method"] != "spaces.move"
    ]
    return str([seen, sorted(map(str, edges)), history]).replace(space_id, "")


def move(server, source, target):
    return server.call("spaces.move", spaceId=source, targetSpaceId=target)


def active(server):
    return [each["id"] for each in server.call("spaces.list")["items"] if each["active"]]


def test_a_space_goes_to_postgres_and_back_with_everything_in_it(go_root, join, workspace):
    server, first = join(dataDir=str(go_root)), {"spaceId": "default"}
    (workspace / "app.py").write_text("PORT = 80")
    old = remember(server, "The Queue is Heron", **first, branches=["main"], sourcePaths=["app.py"])
    remember(server, "The Queue is Plover", supersedes=old)
    remember(server, "The freeze \0 is on", **first, expiresAt="2020-01-01")
    one, two = (remember(server, text, **first) for text in ("Otters swim", "Moles dig"))
    server.call("link", sourceId=one, targetId=two, weight=0.7, reason="both busy")
    server.call("forget", id=two)
    server.call("forget", id=remember(server, "A zebrafinch secret", **first), erase=True)
    before, source = contents(server, "default"), "default"

    for provider in ("postgres", "mnemon-native"):
        target = create(server, provider, providerId=provider, active=False)
        reply = move(server, source, target)
        assert reply["copied"] == reply["verified"] > reply["space"]["count"] > 5
        assert contents(server, target) == before
        assert target in active(server) and source not in active(server)
        assert move(server, source, target)["copied"] == 0
        source = target
    assert server.call("related", id=one, edge="semantic")["results"] == []
    server.call("memories.restore", ids=[two])
    assert [m["id"] for m in server.call("related", id=one, edge="semantic")["results"]] == [two]


def test_a_killed_move_resumes_and_takes_what_changed_meanwhile(founder, start):
    local, texts = create(founder, "Local"), [f"Gull {number}" for number in range(2_500)]
    items = [{"content": text} for text in texts]
    ids = [r["id"] for r in founder.call("memories.import", items=items, spaceId=local)["results"]]
    mover = start()
    mover.send("spaces.move", spaceId=local, targetSpaceId=founder.space)
    eventually(lambda: listed(founder, spaceId=founder.space, limit=1))
    mover.kill()
    assert local in active(founder)
    founder.call("forget", id=ids[0], spaceId=local)
    founder.call("forget", id=ids[1], spaceId=founder.space)
    remember(founder, "Otters swim", spaceId=local)

    reply = move(founder, local, founder.space)
    assert reply["copied"] < reply["verified"] == 2_501
    assert sorted(listed(founder, state="retired")) == texts[:2]
    assert (reply["space"]["count"], recalled(founder, "otters")) == (2_499, ["Otters swim"])
    undo(founder, reply)
    assert local in active(founder) and "Otters swim" not in listed(founder, spaceId=founder.space)


def test_a_copy_that_differs_is_not_switched_to(founder, cluster, database):
    local = create(founder, "Local")
    remember(founder, "Otters swim", spaceId=local)
    undo(founder, move(founder, local, founder.space))
    with cluster.connect(database) as db:
        (name,) = db.execute("SELECT schemaname FROM pg_tables WHERE tablename = 'head'").fetchone()
        db.execute(f"UPDATE {name}.memories SET content = 'Otters sink'")
    refusal = founder.refusal("spaces.move", spaceId=local, targetSpaceId=founder.space)
    assert "another text" in refusal.message and local in active(founder)


def test_spaces_that_overlap_are_sent_to_merge(founder):
    local = create(founder, "Local")
    for space_id, text in (
        (local, "Moles dig"),
        (local, "Otters swim"),
        (founder.space, "Otters swim"),
    ):
        remember(founder, text, spaceId=space_id)
    refusal = founder.refusal("spaces.move", spaceId=local, targetSpaceId=founder.space)
    assert "spaces.merge" in refusal.message
    assert listed(founder, spaceId=founder.space) == ["Otters swim"]


def test_texts_move_to_a_service_and_back_but_no_expiry_is_dropped(founder):
    (service,) = founder.call("providers.configure", id="holographic", settings={})["spaces"]
    team, texts = {"spaceId": founder.space}, ["Moles dig", "Otters swim"]
    for text in texts:
        remember(founder, text, **team)
    passing = remember(founder, "The freeze is on", **team, expiresAt="2999-01-01")
    assert "expiry" in founder.refusal("spaces.move", **team, targetSpaceId=service["id"]).message
    assert listed(founder, spaceId=service["id"]) == []
    founder.call("forget", id=passing)

    assert move(founder, founder.space, service["id"])["problems"][0]["kind"] == "notCopied"
    assert sorted(listed(founder)) == texts and active(founder) == [service["id"]]
    assert move(founder, service["id"], local := create(founder, "Local"))["copied"] == 2
    assert sorted(listed(founder)) == texts and active(founder) == [local]
