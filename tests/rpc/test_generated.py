import json
import re
from functools import cache
from pathlib import Path

import jsonschema
import pytest

from mnemon_protocol.generate import generated_files
from mnemon_protocol.table import all_methods

REPOSITORY = Path(__file__).parents[2]


@cache
def load(name):
    return json.loads((REPOSITORY / "schemas" / name).read_bytes())


def validate(value, pointer):
    reference = {"$ref": pointer["$ref"].removeprefix("mnemon.schema.json")}
    jsonschema.Draft202012Validator(load("mnemon.schema.json") | reference).validate(value)


def test_generated_files_match_the_method_table():
    files = generated_files().items()
    drifted = [name for name, text in files if (REPOSITORY / name).read_text("utf-8") != text]
    assert not drifted, "Run `uv run python -m mnemon_protocol.generate`."


def test_real_requests_and_replies_fit_the_published_schemas(server):
    jsonschema.Draft202012Validator.check_schema(load("mnemon.schema.json"))
    methods = {method["name"]: method for method in load("openrpc.json")["methods"]}
    assert list(methods) == [method.name for method in all_methods()]
    for name, params in [
        ("remember", {"content": "The kiln fires at dawn."}),
        ("recall", {"query": "kiln"}),
        ("runtime.add", {"target": "user", "content": "Likes tea."}),
        ("documents.create", {"title": "Glazes", "content": "Celadon."}),
        ("history.list", {}),
        ("status", {}),
    ]:
        validate(params, methods[name]["x-params"])
        validate(server.call(name, **params), methods[name]["result"]["schema"])
    with pytest.raises(jsonschema.ValidationError):
        validate({"contents": "misspelt"}, methods["remember"]["x-params"])


def test_every_link_in_the_method_reference_has_its_heading():
    page = (REPOSITORY / "docs/reference/methods.md").read_text("utf-8")
    anchors = set()
    for heading in re.findall(r"^#+ (.+)", page, re.MULTILINE):
        anchor = heading.lower().replace(".", "")
        anchors.add(f"{anchor}-1" if anchor in anchors else anchor)
    assert set(re.findall(r"\]\(#(.+?)\)", page)) <= anchors
