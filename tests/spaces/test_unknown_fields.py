import json

CATALOG = "data/.dsh-memory-bodies.json"


def test_unknown_fields_of_the_catalog_survive_writes_undo_and_packs(server, start, root, tmp_path):
    def unknown(root):
        catalog = json.loads((root / CATALOG).read_bytes())
        return catalog["sync"], catalog["bodies"][0]["origin"]

    space = {"spaceId": server.call("spaces.create", name="Ops")["id"]}
    catalog = json.loads((root / CATALOG).read_bytes())
    catalog["bodies"][0]["origin"] = {"machine": "m1"}
    (root / CATALOG).write_text(json.dumps(catalog | {"sync": [1]}))

    server.call("spaces.update", **space, name="Operations")
    server.call("history.undo", operationId=server.call("spaces.delete", **space)["operationId"])
    pack = server.call("pack.export", path=str(tmp_path))["path"]
    start(dataDir=str(tmp_path / "other")).call("pack.import", path=pack)

    assert unknown(root) == unknown(tmp_path / "other") == ([1], {"machine": "m1"})
