import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mnemon_protocol.embedding import EmbeddingSettings
from mnemon_server.search.model_files import ModelFiles
from tests.harness import eventually
from tests.search.asking import found, settle, store

CAR, DOCTOR = "The car is red.", "The doctor comes on Monday."


def status_of(server):
    return server.call("status")["embedding"]


@pytest.fixture
def model_folder(model, tmp_path):
    files = ModelFiles(EmbeddingSettings(model="fast")).download(None)
    (folder := tmp_path / "model").mkdir()
    shutil.copy(files.graph, folder / "model.onnx")
    shutil.copy(files.tokenizer, folder)
    return folder


def test_offline_with_no_model_keywords_work_and_status_says_why(start, tmp_path):
    server = start(embedding={}, env={"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")})
    store(server, CAR, DOCTOR)
    assert found(server, "doctor") == [DOCTOR]
    eventually(lambda: status_of(server)["state"] == "unavailable")
    assert "not downloaded" in status_of(server)["reason"] and status_of(server)["pending"] == 2


def test_a_hub_that_refuses_a_model_is_named_as_the_cause(start, tmp_path):
    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refusing) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_OFFLINE": "0"}
        server = start(env=env | {"HF_HUB_CACHE": str(tmp_path / "hub")})
        message = server.refusal("embedding.test", embedding={"model": "some/model"}).message
        hub.shutdown()
    assert "tokenizer.json" in message and "403" in message


def test_with_the_model_on_disk_the_first_recall_uses_it(start, model):
    store(start(), CAR, DOCTOR)
    assert found(start(embedding={}, env={"HF_HUB_OFFLINE": "1"}), "physician visit") == [DOCTOR]


def test_a_model_in_a_folder_is_used_with_its_pooling_and_prefixes(start, model_folder):
    (model_folder / "1_Pooling").mkdir()
    (model_folder / "1_Pooling/config.json").write_text(
        json.dumps({"pooling_mode_cls_token": True})
    )
    plain = {"model": str(model_folder)}
    scores = set()
    for choice in (plain, plain | {"pooling": "mean"}, plain | {"documentPrefix": "passage: "}):
        server = start(embedding=choice)
        store(server, CAR, DOCTOR)
        first = server.call("recall", query="physician visit", policy="exhaustive-v1")["results"][0]
        assert first["content"] == DOCTOR
        scores.add(first["score"])
    assert len(scores) == 3


def test_a_choice_can_be_tried_without_changing_anything(server, model, endpoint, tmp_path):
    good = server.call("embedding.test", embedding={})
    assert good["dimension"] == 384 and good["accuracy"] >= 0.9
    assert server.call("embedding.test", embedding={"endpoint": endpoint.url})["accuracy"] < 0.5
    missing = server.refusal("embedding.test", embedding={"model": str(tmp_path)})
    assert missing.kind == "unavailable" and "tokenizer.json" in missing.message
    assert "off" in server.refusal("embedding.test").message
    assert status_of(server)["state"] == "off"


@pytest.mark.parametrize(("suffix", "path"), [("", "/api/embed"), ("/v1", "/v1/embeddings")])
def test_an_endpoint_gives_meaning_and_silence(start, endpoint, suffix, path):
    server = start(embedding={"endpoint": endpoint.url + suffix, "apiKey": "sesame"})
    store(server, CAR, DOCTOR)
    settle(server)
    assert found(server, "automobile") == [CAR]
    assert found(server, "violin varnish") == []
    assert set(endpoint.requests) == {(path, "Bearer sesame")}


@pytest.mark.parametrize("limit", [1, 10])
def test_an_endpoint_gets_batches_of_a_size_that_it_allows(start, endpoint, limit):
    endpoint.batch_limit = limit
    texts = [f"Parcel {number} has arrived." for number in range(100)]
    server = start(embedding={"endpoint": endpoint.url + "/v1"})
    store(server, CAR, *texts)
    settle(server)
    assert found(server, "automobile") == [CAR]
    assert {endpoint.embedded[text] for text in texts} == {1}
    assert len(endpoint.requests) < 130 / limit + 15


def test_an_endpoints_reason_for_a_refusal_is_passed_on_without_the_key(server, endpoint):
    endpoint.batch_limit = 0
    choice = {"endpoint": endpoint.url + "/v1", "apiKey": "sesame"}
    message = server.refusal("embedding.test", embedding=choice).message
    assert "400" in message and "batch size is invalid" in message and "sesame" not in message


def test_a_query_is_embedded_once_for_all_spaces_and_tiers(start, endpoint):
    server = start(embedding={"endpoint": endpoint.url})
    store(server, CAR)
    for name in ("one", "two"):
        space = server.call("spaces.create", name=name, description=name, active=True)
        server.call("remember", content=f"{DOCTOR} {name}", spaceId=space["id"])
    server.call("documents.create", title="Garage", content=CAR)
    settle(server)
    for method in ("recall", "documents.search"):
        for query in ("automobile", "physician"):
            server.call(method, query=query)
    assert (endpoint.embedded["automobile"], endpoint.embedded["physician"]) == (1, 1)


@pytest.mark.parametrize("fault", ["down", "stalled"])
def test_a_faulty_endpoint_costs_no_write_and_vectors_follow_later(start, endpoint, fault):
    server = start(embedding={"endpoint": endpoint.url})
    store(server, CAR)
    settle(server)
    endpoint.failing = fault == "down"
    if fault == "stalled":
        endpoint.open.clear()
    store(server, DOCTOR)
    assert found(server, "doctor") == [DOCTOR]
    assert "cannot be used" in status_of(server)["reason"]
    endpoint.failing = False
    endpoint.open.set()
    settle(server)
    assert found(server, "physician") == [DOCTOR]


def test_vectors_of_another_model_are_never_used_and_going_back_costs_nothing(start, endpoint):
    for name in ("first", "second", "first"):
        server = start(embedding={"endpoint": endpoint.url, "model": name})
        store(server, CAR, DOCTOR)
        settle(server)
        assert found(server, "automobile") == [CAR]
        server.stop()
    assert endpoint.embedded[CAR] == 2


def test_embedding_resumes_after_a_kill_and_recall_works_meanwhile(start, endpoint):
    texts = [f"Parcel {number} has arrived." for number in range(600)]
    store(start(), *texts)
    first = start(embedding={"endpoint": endpoint.url})
    eventually(lambda: status_of(first)["pending"] <= 550)
    endpoint.open.clear()
    assert found(first, "parcel 599", mode="keyword")[0] == texts[599]
    first.kill()
    endpoint.open.set()
    settle(start(embedding={"endpoint": endpoint.url}))
    assert all(endpoint.embedded[text] for text in texts)
    assert {endpoint.embedded[text] for text in texts[:48]} == {1}


def test_processes_on_one_root_embed_each_text_once(start, endpoint):
    servers = [start(embedding={"endpoint": endpoint.url}) for _ in range(3)]
    texts = [f"Parcel {number} has arrived." for number in range(150)]
    for number, server in enumerate(servers):
        store(server, *texts[number::3])
    for server in servers:
        settle(server)
    assert {endpoint.embedded[text] for text in texts} == {1}


def test_a_search_of_many_spaces_that_lack_vectors_does_not_wait_for_them(start, model):
    filler, without = "The parcel has arrived at the depot and waits there. " * 18, start()
    for number in range(12):
        space = without.call("spaces.create", name=f"s{number}", description="Mail", active=True)
        items = [{"content": f"{number}.{n}. {filler}"} for n in range(30)]
        without.call("memories.import", items=items, spaceId=space["id"])
    without.call("remember", content=DOCTOR, spaceId=space["id"])
    server = start(embedding={})
    assert found(server, "doctor", policy="exhaustive-v1")[0] == DOCTOR
    assert status_of(server)["pending"] > 100
