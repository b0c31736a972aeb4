"""Seeded requests for any method, drawn from the published schemas."""

import json
import random
from collections import defaultdict
from pathlib import Path

from tests.safety.texts import ODD, UNITS

SCHEMAS = Path(__file__).parents[2] / "schemas"
TYPES = json.loads((SCHEMAS / "mnemon.schema.json").read_bytes())["$defs"]
METHODS = {
    method["name"]: method["x-params"]
    for method in json.loads((SCHEMAS / "openrpc.json").read_bytes())["methods"]
}

NUMBERS = [0, 1, 1, 2, 3, 5, 50, -1, 2**31, 2**53, 2**63, 10**30, 10**400]
TIMES = ["0001-01-01", "1969-12-31T23:59:59.9999+23:59", "2026-03-01", "9999-12-31T23:59:59Z"]
ANYTHING = [None, True, 0, -1.5, 1e300, "", "text", [], [None], [[]], {}, {"": {}}, {"a": 1}]
VERBS = ["", "/mnemon ", "status", "recall ", "/mnemon related ", "remember ", "forget "]
PROVIDER = "honcho"
# These name a folder, a host or a program, or would leave the later requests nothing to do.
FIXED_SETTINGS = {
    *("dataDir", "storageScope", "embedding", "taskAgentModel", "plugins"),
    *("writeEnabled", "memoryTopology", "timeoutMs", "turnTimeoutMs"),
}
_LONGEST = 10_000
_REUSE = {"content": 0.2, "query": 0.5, "title": 0.2}


class Requests:
    """Mostly valid, and mostly about records that exist, so that requests get past validation.

    No request names a place but the scratch `folder`, and the stand-ins that the test runs.
    """

    def __init__(self, seed, folder, provider_settings, embedder):
        self._chance = random.Random(seed)
        self._seen = defaultdict(list)
        self._tools = {}
        self._turn = {"sessionId": "none", "turnId": "none"}
        self._provider_settings, self._embedder = provider_settings, embedder
        names = ("a.zip", "b.jsonl", "c.csv", "d.md", "notes", "none/d", "e\0", "f" * 300, "")
        self._paths = [f"{folder}/{name}" for name in names]
        self._remote = f"{folder}/remote.git"

    def learn(self, method, params, result):
        """Keep the ids, revisions, cursors and tools of a reply for later requests."""
        if method == "view.compile":
            self._turn = {key: params[key] for key in self._turn}
            self._tools |= {tool["name"]: tool["inputSchema"] for tool in result["tools"]}
        if method == "settings.get":
            self._seen["settings"] = [result["revision"]]
        self._note([result, {"content": params.get("content")}], "", method.partition(".")[0])

    def params(self, method):
        chance, self._family = self._chance, method.partition(".")[0]
        params = self._value(METHODS[method], "")
        if method != "view.compile" and "turnId" in params and chance.random() < 0.9:
            params |= self._turn
        if method == "view.call" and self._tools:
            params["tool"] = tool = chance.choice(list(self._tools))
            params["input"] = self.tool_input(tool, self._tools[tool])
        elif method == "command.run":
            params["line"] = chance.choice(VERBS) + str(self._value({"type": "string"}, "id"))
        elif method == "settings.update":
            patch = self._value(TYPES["Settings"], "")
            params["settings"] = {key: patch[key] for key in patch.keys() - FIXED_SETTINGS}
            params["revision"] = (self._seen["settings"] or ["0"])[0]
        elif method == "sync.init":
            params |= {"url": self._remote, "automatic": False}
        elif method == "embedding.test":
            given = self._value(TYPES["EmbeddingSettings"], "")
            params["embedding"] = given | {"provider": "ollama", "endpoint": self._embedder}
        elif method == "projects.exclude":  # not the workspace, or no later request would work
            params["path"] = chance.choice(self._paths)
        elif self._family == "providers" and "id" in params:
            params["id"] = PROVIDER
            if "settings" in params or method == "providers.configure":
                key = {"apiKey": self._value({"type": "string"}, "apiKey")}
                params["settings"] = self._provider_settings | chance.choice([{}, {}, key])
        return params

    def tool_input(self, name, schema):
        self._family = next((word for word in ("documents", "runtime") if word[:-1] in name), "")
        return self._value(schema, "", schema.get("$defs", {}))

    def completion(self, request):
        """What a confused model might answer: a call of one of its tools, or any text."""
        if not (tools := request.get("tools")) or self._chance.random() < 0.2:
            return self._value(TYPES["CompletionReply"], "")
        tool = self._chance.choice(tools)
        given = self.tool_input(tool["name"], tool["inputSchema"])
        return {"toolCalls": [{"id": "1", "name": tool["name"], "input": given}]}

    def _note(self, value, key, family):
        if isinstance(value, dict):
            for name, item in value.items():
                if not name.endswith("Schema"):
                    self._note(item, name, family)
        elif isinstance(value, list):
            for item in value[:5]:
                self._note(item, key, family)
        elif value is not None and value not in (seen := self._seen[_subject(key, family)])[-8:]:
            seen.append(value)

    def _value(self, schema, key, types=TYPES):
        chance = self._chance
        if key in ("path", "keyFile"):
            return chance.choice(self._paths)
        if key and chance.random() < 0.02:
            return chance.choice(ANYTHING)
        if "$ref" in schema:
            return self._value(types[schema["$ref"].rpartition("/")[2]], key, types)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return self._value(chance.choice(options) | _bounds(schema), key, types)
        if "enum" in schema or "const" in schema:
            return chance.choice(schema.get("enum") or [schema["const"]])
        kind = schema.get("type")
        if kind == "object":
            return self._object(schema, types)
        if kind == "array":
            count = chance.choice([0, 1, 1, 1, 2, 2, 3, min(schema.get("maxItems", 9), 50)])
            return [self._value(schema.get("items", {}), key, types) for _ in range(count)]
        seen = self._seen[_subject(key, self._family)]
        if kind in ("string", "integer") and seen and chance.random() < _REUSE.get(key, 0.8):
            return chance.choice(seen[-8:])
        if kind == "string":
            return self._text(schema)
        edges = [schema[edge] for edge in ("minimum", "maximum") if edge in schema] * 5
        choices = {
            "integer": [*NUMBERS, *edges],
            "number": [*NUMBERS, *edges, 0.5, 1e-300],
            "boolean": [True, False],
            "null": [None],
        }
        return chance.choice(choices.get(kind, ANYTHING))

    def _object(self, schema, types):
        chance, required = self._chance, schema.get("required", ())
        fields = dict(schema.get("properties", {}))
        if isinstance(free := schema.get("additionalProperties"), dict):
            fields |= {self._text({}): free for _ in range(3)}
        return {
            name: self._value(field, name or "-", types)
            for name, field in fields.items()
            if name in required or chance.random() < 0.25
        }

    def _text(self, schema):
        chance, luck = self._chance, self._chance.random()
        if "RFC 3339" in schema.get("description", "") and luck < 0.8:
            return chance.choice(TIMES)
        if luck < 0.15:  # as long as it may be, in one repeated unit
            length = min(schema.get("maxLength", _LONGEST), _LONGEST)
            return (chance.choice(UNITS) * length)[:length]
        return "".join(chance.choices(ODD, k=1 if luck < 0.7 else chance.randint(2, 6)))


def _bounds(schema):
    return {key: schema[key] for key in ("maxLength", "maxItems", "description") if key in schema}


def _subject(key, family):
    """What a field names, so that a reply's `id` can come back as `supersedes`."""
    key = key.lower().removesuffix("s")
    if key.endswith("spaceid") or (key, family) == ("id", "spaces"):
        return "spaceid"
    synonyms = dict.fromkeys(("sourceid", "targetid", "supersede"), "id")
    synonyms |= dict.fromkeys(("oldtext", "query", "prompt", "section"), "content")
    key = (synonyms | {"nextcursor": "cursor"}).get(key, key)
    is_own = key in ("id", "revision", "content") and family in ("documents", "runtime", "agent")
    return f"{family} {key}" if is_own else key
