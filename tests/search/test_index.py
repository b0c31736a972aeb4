import json
import random
import re
import shutil
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemon_protocol.embedding import EmbeddingSettings
from mnemon_protocol.errors import Capacity
from mnemon_server.search.analysis import digest, term_hash
from mnemon_server.search.arrays import best
from mnemon_server.search.embedding import Embedding
from mnemon_server.search.encoders import Encoded
from mnemon_server.search.folder import IndexFolder, SavedIndex
from mnemon_server.search.index import Index
from mnemon_server.search.records import IndexRecord
from mnemon_server.search.runs import (
    MAX_POSITIONS,
    TERM_SHIFT,
    TermRun,
    VectorRun,
    end_of,
    posting_positions,
)
from mnemon_server.search.snapshot import Snapshot
from tests.harness import files_of
from tests.search.asking import found, settle, store

CAR, DOCTOR = "The car is red.", "The doctor comes on Monday."


@pytest.fixture
def folder(root):
    return root / "state/mnemon-server/index/spaces/default"


def flip_a_byte(folder):
    for path in folder.glob("*.run"):
        data = bytearray(path.read_bytes())
        data[-9] ^= 0xFF
        path.write_bytes(data)


def list_vectors_as_terms(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    [manifest["terms"]] = manifest["vectors"].values()
    (folder / "manifest.json").write_text(json.dumps(manifest))


DAMAGE = {
    "a muddled manifest": list_vectors_as_terms,
    "deleted": shutil.rmtree,
    "a flipped byte": flip_a_byte,
    "an empty run": lambda folder: next(folder.glob("*.run")).write_bytes(b""),
    "a lost run": lambda folder: next(folder.glob("*.run")).unlink(),
    "a torn manifest": lambda folder: (folder / "manifest.json").write_text('{"format": 2, "gen'),
}


def test_a_deleted_or_damaged_index_is_rebuilt_unasked(start, endpoint, folder):
    for damage in (*DAMAGE.values(), None):
        server = start(embedding={"endpoint": endpoint.url})
        store(server, CAR, DOCTOR)
        assert found(server, "doctor") == [DOCTOR]
        settle(server)
        assert found(server, "automobile") == [CAR]
        server.stop()
        assert end_of(IndexFolder(folder).read().terms) == 2
        if damage:
            damage(folder)


def test_an_index_deleted_under_a_running_server_comes_back(hybrid, folder):
    store(hybrid, CAR, DOCTOR)
    settle(hybrid)
    shutil.rmtree(folder, ignore_errors=True)
    assert found(hybrid, "physician visit") == [DOCTOR]
    hybrid.stop()
    assert end_of(IndexFolder(folder).read().terms) == 2


def test_an_index_that_cannot_be_saved_is_embedded_in_memory(start, endpoint, folder):
    folder.parent.mkdir(parents=True)
    folder.write_text("in the way")
    server = start(embedding={"endpoint": endpoint.url})
    store(server, DOCTOR, *(f"cache note {number}" for number in range(50)))
    settle(server)
    assert found(server, "physician")[0] == DOCTOR


def test_erasing_leaves_no_term_and_no_vector_in_the_index(start, endpoint, folder):
    server, other = (start(embedding={"endpoint": endpoint.url}) for _ in range(2))
    _, erased = store(server, CAR, DOCTOR)
    settle(server)
    assert found(other, "doctor") == [DOCTOR]
    server.call("forget", id=erased, erase=True)
    assert found(other, "doctor") == []
    assert found(other, "automobile") == [CAR]
    other.stop()
    stored = IndexFolder(folder).read()
    assert [end_of(runs) for runs in (stored.terms, *stored.vectors.values())] == [1, 1]
    assert term_hash("doctor") not in stored.terms[0].arrays["postings"] >> TERM_SHIFT
    trace = digest(DOCTOR).to_bytes(8, "little", signed=True)
    assert not any(trace in data for data in files_of(folder).values())


def test_a_read_only_server_indexes_in_memory(start, model, root, folder):
    writer = start()
    store(writer, CAR, DOCTOR)
    writer.stop()
    shutil.rmtree(folder)
    before = files_of(root)
    reader = start(embedding={}, writeEnabled=False)
    assert found(reader, "physician visit") == [DOCTOR]
    reader.stop()
    assert files_of(root) == before


def test_a_large_index_finds_a_day_and_survives_damage_to_a_mapped_file(tmp_path):
    feed, off = ListFeed(), Embedding(EmbeddingSettings(enabled=False))
    filler = "quarterly warehouse inventory reconciliation procedure " * 2
    filler += "yesteryear international thermodynamics photosynthesis"
    for key in range(36_000):
        time = "2021-06-05T12:00:00Z" if key == 17 else "2024-01-01T00:00:00Z"
        feed.records[key] = IndexRecord(key, "", filler, time)
    with closing(Index(tmp_path, feed, off)) as index:
        assert index.search("inventory on 5 June 2021")[0].key == 17
        index.wait()
    run = max(tmp_path.glob("*.run"), key=lambda path: path.stat().st_size)
    data = np.memmap(run, np.uint8)
    assert len(data) > 16 << 20
    data[len(data) // 4 :] |= 0x0F
    del data
    with closing(Index(tmp_path, feed, off)) as index:
        index.search("inventory")
        index.wait()
        assert index.search("inventory on 5 June 2021")[0].key == 17


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_reading_a_large_index_does_not_keep_its_vectors_resident(tmp_path):
    chance = np.random.default_rng(1)
    vectors = chance.standard_normal((50, 384), np.float32)
    few = VectorRun.build(0, [Encoded(each, ["word"], each[None]) for each in vectors])
    places = chance.integers(few.size, size=201_000)
    IndexFolder(tmp_path).write(SavedIndex("", (), {"model": (few.take(places, 0),)}))
    snapshot = Snapshot(vectors=IndexFolder(tmp_path).read().vectors["model"])
    positions = np.arange(0, len(places), 100)

    for _ in range(2):
        assert np.array_equal(snapshot.vectors_at(positions), few.vectors(places[positions]))

    [run] = tmp_path.glob("*.run")
    mappings = Path("/proc/self/smaps").read_text()
    kibibytes = int(re.search(r"Rss:\s+(\d+)", mappings.partition(str(run))[2])[1])
    assert kibibytes * 1024 < run.stat().st_size / 4


def test_a_record_past_the_last_position_is_refused():
    [full] = Snapshot().with_records([IndexRecord(0, "", CAR)]).terms
    nearly_full = [TermRun(MAX_POSITIONS - 2, full.arrays)]
    last = TermRun.build(nearly_full, [IndexRecord(1, "", DOCTOR)])
    assert set(posting_positions(last.arrays["postings"])) == {MAX_POSITIONS - 1}
    with pytest.raises(Capacity, match="16,777,216"):
        TermRun.build([*nearly_full, last], [IndexRecord(2, "", DOCTOR)])


class ListFeed:
    def __init__(self):
        self.records = {}

    def revision(self):
        return tuple(self.records)

    def roster(self):
        return [(key, "") for key in [*self.records]]

    def fetch(self, keys):
        return [record for key in keys if (record := self.records.get(key))]


@pytest.mark.parametrize("seed", range(4))
def test_indexes_that_share_a_folder_always_find_exactly_what_the_feed_holds(tmp_path, seed):
    chance, feed = random.Random(seed), ListFeed()
    off = Embedding(EmbeddingSettings(enabled=False))
    indexes = [Index(tmp_path, feed, off) for _ in range(2)]
    names = ["ash", "elm", "fir", "oak", "yew"]
    for key in range(150):
        feed.records[key] = IndexRecord(key, "", " ".join(chance.sample(names, 2)))
        if chance.random() < 0.4:
            del feed.records[chance.choice([*feed.records])]
        index, name = chance.choice(indexes), chance.choice(names)
        chance.choice([index.erase, index.wait, index.refresh])()
        holders = {key for key, record in feed.records.items() if name in record.text}
        assert {hit.key for hit in index.search(name, 100)} == holders
        assert {hit.key for hit in index.similar(name, 100)} == holders
    for index in indexes:
        index.close()


@given(st.lists(st.text("ab ", max_size=12), min_size=1, max_size=20), st.integers(1, 5))
def test_an_index_is_the_same_however_its_records_arrived(texts, step):
    records = [IndexRecord(key, "", text) for key, text in enumerate(texts)]
    piecemeal = Snapshot()
    for start in range(0, len(records), step):
        piecemeal = piecemeal.with_records(records[start : start + step])
    [whole] = Snapshot().with_records(records).terms
    for name, array in whole.joined(piecemeal.terms).arrays.items():
        assert np.array_equal(array, whole.arrays[name])


@given(st.integers(0, 9_000), st.integers(1, 60), st.sampled_from([1, 3, 10**6]))
def test_the_quick_selection_agrees_with_a_full_sort(size, count, variety):
    scores = np.random.default_rng(size).integers(variety, size=size).astype(np.float32)
    assert best(scores, count).tolist() == scores.argsort(kind="stable")[::-1][:count].tolist()
