import io
import random
import sqlite3
import struct
import tarfile
import zipfile
from contextlib import closing

import pytest
import zstandard

from tests.harness import Refused, files_of
from tests.packs.roots import files_in, fill, texts, with_checksums

ENTRIES, INDEX = "payload/runtime/memories.json", "payload/documents/index.json"
CATALOG, DATABASE = "payload/data/.dsh-memory-bodies.json", "payload/data/default/mnemon.db"


def tar_of(files, extra=b""):
    blocks = []
    for name, data in files.items():
        header = tarfile.TarInfo(name)
        header.size = len(data)
        blocks += [header.tobuf(), data, bytes(-len(data) % 512)]
    return zstandard.compress(b"".join(blocks) + extra + bytes(1024))


def zip_of(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def header(name, **fields):
    info = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info.tobuf(tarfile.GNU_FORMAT)


def edited(files, name, old, new):
    assert old in files[name]
    return with_checksums(files | {name: files[name].replace(old, new)})


def without(files, name):
    return {key: data for key, data in files.items() if key != name}


@pytest.fixture(scope="module")
def made():
    return {}


@pytest.fixture
def files(made, start, pack):
    """Of a sound Pack, which either container can hold. It is made once."""
    if not made:
        fill(server := start())
        server.call("pack.export", path=str(pack), format="zip")
        made.update(files_in(pack))
    return dict(made)


@pytest.fixture
def refuses(other, pack, tmp_path):
    """Checks that nothing changed anywhere, and gives the message."""

    def refusal(data):
        pack.write_bytes(data)
        before = files_of(tmp_path / "other"), set(tmp_path.glob("*"))
        refused = other.refusal("pack.import", path=str(pack))
        assert refused.kind == "invalidPack", refused.message
        assert (files_of(tmp_path / "other"), set(tmp_path.glob("*"))) == before
        return refused.message

    (tmp_path / "other").mkdir(exist_ok=True)
    return refusal


@pytest.fixture
def altered(files, tmp_path):
    def with_sql(script):
        (path := tmp_path / "altered.db").write_bytes(files[DATABASE])
        with closing(sqlite3.connect(path)) as db:
            db.executescript(script)
        return with_checksums(files | {DATABASE: path.read_bytes()})

    return with_sql


@pytest.mark.parametrize("contain", [tar_of, zip_of])
def test_both_containers_pass_the_same_validator(files, altered, refuses, contain, tmp_path):
    document = next(name for name in files if name.endswith(".md") and "documents" in name)
    escaping = ["../out", "payload/../../../../out", str(tmp_path / "out"), "payload\\..\\out"]
    escaping += ["payload/data/../mnemon.db", "payload/state/memory-providers.json"]
    torn = files[DATABASE][:8192] + bytes(len(files[DATABASE]) - 8192)
    cases = [
        *(("no file that a Pack may hold", with_checksums(files | {n: b"x"})) for n in escaping),
        ("checksum", files | {ENTRIES: files[ENTRIES].replace(b"Czech", b"Dutch")}),
        ("lacks", without(files, document)),
        ("lacks", without(files, "manifest.json")),
        ("missing", with_checksums(without(files, document))),
        ("do not match", with_checksums(without(files, DATABASE))),
        ("manifest", edited(files, "manifest.json", b'"version": 1', b'"version": 2')),
        ("target", edited(files, ENTRIES, b'"user"', b'"team"')),
        ("8192", edited(files, ENTRIES, b"Czech", b"x" * 9000)),
        ("not what the index describes", edited(files, document, b"Tuesday", b"Mondays")),
        ("index.json", edited(files, INDEX, b"documents/active/", b"documents/../../")),
        ("catalog", edited(files, CATALOG, b'"id": "default"', b'"id": "../default"')),
        ("far larger", with_checksums(files | {ENTRIES: b"[" + b"{}," * 2**21 + b"{}]"})),
        ("decoding a JSON array", with_checksums(files | {ENTRIES: b"[" * 100_000})),
        ("not a database", with_checksums(files | {DATABASE: b"x" * 4096})),
        ("refused", with_checksums(files | {DATABASE: torn})),
        ("more than tables", altered("CREATE VIEW spin AS SELECT 1")),
        ("lacks some of its tables", altered("DROP TABLE mnemon_server_standings")),
    ]
    for cause, case in cases:
        assert cause in refuses(contain(case))


def test_links_false_sizes_and_bombs_in_a_tar_are_refused(files, refuses):
    name = "payload/documents/active/a.md"
    cases = [
        ("link", header(name, type=tarfile.SYMTYPE, linkname="../../../../out")),
        ("link", header(name, type=tarfile.LNKTYPE, linkname=ENTRIES)),
        ("special", header(name, type=tarfile.FIFOTYPE)),
        ("twice", header(ENTRIES)),
        ("size that it claims", header(name, size=10**6)),
        ("expands past", header(name, size=2**40)),
        ("headers", header("long", type=tarfile.GNUTYPE_LONGNAME, size=2**33) + bytes(2**20)),
        ("headers", header("payload", type=tarfile.DIRTYPE) * 10_000),
        ("headers", bytes(2**24)),
    ]
    for cause, extra in cases:
        assert cause in refuses(tar_of(files, extra))


def test_links_false_sizes_and_bombs_in_a_zip_are_refused(files, refuses):
    def claiming(size):
        data = bytearray(zip_of(files))
        struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, size)
        return data

    link = zipfile.ZipInfo("payload/documents/active/a.md")
    link.external_attr = 0o120777 << 16
    assert "link" in refuses(zip_of(files | {link: b"../../../../out"}))
    assert "corrupt" in refuses(claiming(5))
    assert "size that it claims" in refuses(claiming(10**6))
    assert "128 MiB" in refuses(claiming(2**31))
    assert "4,096 files" in refuses(zip_of({f"{number}": b"" for number in range(5_000)}))


@pytest.mark.parametrize("contain", [tar_of, zip_of])
def test_a_pack_that_is_cut_or_corrupted_is_refused_or_still_whole(files, other, pack, contain):
    pack.write_bytes(data := contain(files))
    sound, dice = other.call("pack.preview", path=str(pack))["added"], random.Random(6)
    for _ in range(30):
        at = dice.choice([dice.randrange(len(data)), len(data) - dice.randrange(1, 700)])
        pack.write_bytes(data[:at] + dice.choice([b"", bytes([data[at] ^ 0xFF]) + data[at + 1 :]]))
        try:
            assert other.call("pack.preview", path=str(pack))["added"] == sound
        except Refused as refusal:
            assert refusal.kind == "invalidPack", refusal.message


def test_the_expansion_limit_can_be_set(files, other, pack):
    pack.write_bytes(tar_of(files))
    assert "1,000 bytes" in other.refusal("pack.import", path=str(pack), maxBytes=1000).message


def test_encryption_that_asks_for_huge_memory_is_refused(refuses):
    assert "2 GiB" in refuses(b"age-encryption.org/v1\n-> scrypt c2FsdA 30\n")


def test_a_trigger_in_a_pack_never_runs(altered, other, pack, load):
    wipe = "CREATE TRIGGER wipe AFTER INSERT ON oplog BEGIN DELETE FROM insights; END"
    pack.write_bytes(tar_of(altered(wipe)))
    load(other)
    other.call("remember", content="New")

    assert texts(other) == ["New", "Queue is Plover", "Workers need TLS"]


def test_a_history_that_cannot_be_read_is_named(server, ids, save, load, other, refuses, pack):
    def spoilt(ending, statement):
        (name,) = (name for name in files if name.endswith(ending))
        (scratch := pack.with_name("scratch.db")).write_bytes(files[name])
        with closing(sqlite3.connect(scratch, isolation_level=None)) as db:
            db.execute(statement)
        return tar_of(with_checksums(files | {name: scratch.read_bytes()}))

    save()
    files = files_in(pack)
    assert "no text" in refuses(spoilt("documents.db", "UPDATE bodies SET body = x'ff'"))

    pack.write_bytes(spoilt("mnemon.db", "UPDATE mnemon_server_changes SET before = '[1]'"))
    load(other)
    correction = server.call("history.list", id=ids["plover"])["items"][-1]
    assert other.refusal("history.undo", operationId=correction["id"]).kind == "damaged"
    assert texts(other) == texts(server)
