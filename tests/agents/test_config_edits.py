"""Whatever a config file looks like, our entries go in and come out and the rest stays."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemon_server.agents.entries import Hooks, JsonServer, TomlServer
from mnemon_server.agents.jsonc import Jsonc

COMMAND = ["/opt/my tools/python", "-m", "mnemon_server", "mcp"]
HANDLER = {"type": "command", "command": "python -m mnemon_server hook codex"}
JSON_SERVER = JsonServer(Path(), "servers", COMMAND)
TOML_SERVER = TomlServer(Path(), "mcp_servers", COMMAND, ["MNEMON_DATA_DIR"])
HOOKS = Hooks(Path(), {"Start": None, "Prompt": "a|b"}, HANDLER["command"].split(), grouped=True)

GAPS = ["", " ", "\n", "\n\t", ' // NOTE "a", }\n', " /* NOTE ,] */ ", "\n  // NOTE\n  "]
texts = st.sampled_from(["", "http://x/*y*/", 'say "hi",}', "back\\", "雪"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
groups = st.lists(st.just({"hooks": [{"command": "lint"}]}), min_size=1, max_size=2)
configs = st.fixed_dictionaries(
    {},
    optional={
        "theme": values,
        "servers": st.dictionaries(texts, values, max_size=2),
        "hooks": st.fixed_dictionaries({}, optional={"Start": groups, "Stop": groups}),
    },
)


def spelt(value, random):
    def gap():
        return random.choice(GAPS)

    if isinstance(value, dict):
        ends, parts = "{}", [f"{json.dumps(k)}{gap()}:{spelt(v, random)}" for k, v in value.items()]
    elif isinstance(value, list):
        ends, parts = "[]", [spelt(item, random) for item in value]
    else:
        return gap() + json.dumps(value, ensure_ascii=False) + gap()
    comma = random.choice(["", ","]) if parts else ""
    inside = ",".join(gap() + part for part in parts)
    return f"{gap()}{ends[0]}{inside}{comma}{gap()}{ends[1]}{gap()}"


@given(configs, st.randoms(use_true_random=False), st.sampled_from(["\n", "\r\n"]))
def test_any_json_with_comments_keeps_its_values_and_its_comments(config, random, newline):
    text = spelt(config, random).replace("\n", newline)
    added = HOOKS.added(JSON_SERVER.added(text))
    removed = JSON_SERVER.removed(HOOKS.removed(added))

    assert Jsonc(added).get("servers", "mnemon-server", "args") == COMMAND[1:]
    assert Jsonc(added).get("hooks", "Start")[-1] == {"hooks": [HANDLER]}
    assert HOOKS.added(JSON_SERVER.added(added)) == added
    assert Jsonc(removed).get() == {"servers": {}, "hooks": {}} | config
    assert text.count("NOTE") == added.count("NOTE") == removed.count("NOTE")
    assert "\r\n" not in text or not re.search(r"(?<!\r)\n", removed + added)


@given(configs, st.sampled_from([2, 4, "\t"]))
def test_plain_json_stays_plain_and_comes_back_byte_for_byte(config, indent):
    text = json.dumps({"servers": {}, "hooks": {}} | config, indent=indent) + "\n"
    added = HOOKS.added(JSON_SERVER.added(text))

    assert added == json.dumps(json.loads(added), indent=indent) + "\n"
    assert JSON_SERVER.removed(HOOKS.removed(added)) == text


@pytest.mark.parametrize(
    "text",
    [
        '{"servers": null, "hooks": {"Start": null}}',
        '{\r// an old Mac\r"a": 1\r}',
        '{"servers": {"mnemon-server": {}, "mnemon-server": {}}}',
        '{"hooks": {"Start": [null, "x", {"hooks": []}]}}',
    ],
)
def test_unusual_json_is_edited_too(text):
    added = HOOKS.added(JSON_SERVER.added(text))

    assert JSON_SERVER.command_in(added) == COMMAND
    assert HOOKS.missing_from(added) == []
    assert "mnemon" not in JSON_SERVER.removed(HOOKS.removed(added))


def test_a_hook_that_shares_a_group_with_ours_survives_removal():
    config = {"hooks": {"Start": [{"matcher": "x", "hooks": [HANDLER, {"command": "lint"}]}]}}
    assert json.loads(HOOKS.removed(json.dumps(config))) == {
        "hooks": {"Start": [{"matcher": "x", "hooks": [{"command": "lint"}]}]}
    }


@pytest.mark.parametrize(
    "text",
    [
        "",
        '[mcp_servers.a]\ncommand = "x"\n\n# About profiles\n[profiles.b]\nmodel = "m"\n',
        '[mcp_servers]\na = { command = "x" }\n',
        'mcp_servers.a.command = "x"\r\nmodel = "m" # mine\r\n',
        'notes = """\n[mcp_servers.mnemon-server]\ncommand = 1\n"""\n[[skills]]\na = [\n[1],\n]\n',
    ],
)
def test_toml_comes_back_byte_for_byte(text):
    added = TOML_SERVER.added(text)

    assert added.startswith(text)
    assert tomllib.loads(added)["mcp_servers"]["mnemon-server"]["command"] == COMMAND[0]
    assert TOML_SERVER.added(added) == added
    assert TOML_SERVER.removed(added) == text


def test_a_toml_entry_is_updated_in_place_and_removed_without_its_neighbours_comment():
    rest = '\n# About profiles\n[profiles.b]\nmodel = "m"\n'
    text = (
        '[mcp_servers."mnemon-server"]\ncommand = "old"\nargs = [\n  "mcp",\n]\nenabled = false\n'
        f'\n[mcp_servers."mnemon-server".env]\nA = "b"\n{rest}'
    )
    entry = tomllib.loads(TOML_SERVER.added(text))["mcp_servers"]["mnemon-server"]

    assert (entry["args"], entry["enabled"], entry["env"]) == (COMMAND[1:], False, {"A": "b"})
    assert TOML_SERVER.removed(text) == rest
