"""The models that are built here from their publisher's files."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from mnemon_protocol.embedding import EmbeddingSettings
from mnemon_server.search.encoders import OnnxEncoder
from mnemon_server.search.known_models import ENGLISH
from mnemon_server.search.model_files import ModelFiles
from tests.harness import COMMAND, PATIENCE, eventually, settings_path
from tests.search.asking import found, store
from tests.search.hub import hub_of, socks_proxy_to

CAR, DOCTOR = "The car is red.", "The doctor comes on Monday."
REFERENCE = json.loads(Path(__file__).with_name("reference_vectors.json").read_bytes())


def files_of(name):
    try:
        return ModelFiles(EmbeddingSettings(model=name)).download(None)
    except OSError as error:
        pytest.skip(str(error))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The model is on this hub, and not in the cache that new processes use."""
    with hub_of(files_of("english").graph.parents[1] / "snapshots" / ENGLISH.revision) as running:
        settings_path().parent.mkdir()
        settings_path().write_text(json.dumps({"embedding": {"model": "english"}}))
        monkeypatch.setenv("HF_ENDPOINT", running.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield running


def command(*arguments, **env):
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)], env=os.environ | env, stdout=pipe, stdin=pipe, text=True
    )


def output_of(process, sent=""):
    said = process.communicate(sent, PATIENCE)[0]
    assert process.returncode == 0
    return said


@pytest.mark.parametrize("name", ["english", "multilingual"])
def test_a_graph_gives_the_vectors_of_the_reference_implementation(name):
    uncentred = files_of(name)._replace(centres=None, kind="fast")
    encoder, texts = OnnxEncoder(EmbeddingSettings(), uncentred), REFERENCE["texts"]
    expected = np.array([np.frombuffer(bytes.fromhex(each), np.int8) for each in REFERENCE[name]])
    expected = expected / np.linalg.norm(expected, axis=1, keepdims=True)
    for encoded in (encoder.encode_texts(texts), map(encoder.encode_query, texts)):
        assert np.vecdot([each.vector for each in encoded], expected).min() > 0.99


def test_with_the_multilingual_model_a_german_query_finds_an_english_memory(start):
    files_of("multilingual")
    server = start(embedding={"model": "multilingual"})
    store(server, CAR, DOCTOR, "Releases are tagged from the main branch.")
    assert found(server, "Wann kommt der Arzt?", policy="exhaustive-v1")[0] == DOCTOR


def test_a_killed_or_damaged_build_is_made_again_once_among_several_processes(hub, tmp_path):
    with command("model", "download") as killed:
        eventually(lambda: [*tmp_path.glob("hub/*/*/model.weights")])
        killed.kill()
    for process in [command("model", "download") for _ in range(2)]:
        assert "is ready" in output_of(process)
    [weights] = tmp_path.glob("hub/*/*/model.weights")
    sound = weights.read_bytes()
    weights.write_bytes(sound[:-100] + bytes(100))
    assert "is ready" in output_of(command("model", "download", HF_HUB_OFFLINE="1"))
    assert weights.read_bytes() == sound
    assert sorted(hub.fetched) == sorted(ENGLISH.checksums)


def test_the_model_downloads_through_a_socks_proxy(hub):
    with socks_proxy_to(hub.server_port) as proxy:
        through = {"all_proxy": proxy.url, "http_proxy": "", "no_proxy": ""}
        assert "is ready" in output_of(command("model", "download", **through))
    assert set(proxy.asked) == {hub.server_port}


@pytest.mark.parametrize("front", [("recall", "doctor"), ("hook", "claude-code")])
def test_a_user_of_short_lived_processes_gets_the_model_and_all_vectors(hub, start, root, front):
    store(start(), CAR, DOCTOR, *(f"Parcel {number} has arrived." for number in range(150)))
    event = {"hook_event_name": "UserPromptSubmit", "prompt": "When does the doctor come?"}
    assert DOCTOR in output_of(command(*front, "--data-dir", root), json.dumps(event))
    marker = root / "state/mnemon-server/index/catch-up"
    assert marker.exists()
    eventually(lambda: not marker.exists())
    reader = start(embedding={"model": "english"}, writeEnabled=False)
    assert reader.call("status")["embedding"]["pending"] == 0
    assert found(reader, "physician visit", policy="exhaustive-v1")[0] == DOCTOR
