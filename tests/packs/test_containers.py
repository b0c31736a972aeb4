import io
import random

import pytest
import zstandard

from mnemon_protocol.errors import InvalidPack
from mnemon_server.packs import containers

DATA = random.Random(1).randbytes(300)


def read(pack):
    files = {}
    containers.read(
        io.BytesIO(pack), "zstd", lambda file: files.update({file.name: b"".join(file.chunks)})
    )
    return files


@pytest.fixture
def sound():
    containers.write(file := io.BytesIO(), "zstd", [containers.Member("a", len(DATA), [DATA])])
    return file.getvalue()


def test_a_pack_that_is_cut_at_any_byte_is_refused(sound):
    assert read(sound) == {"a": DATA}
    for length in range(len(sound)):
        with pytest.raises(InvalidPack):
            read(sound[:length])


def test_several_frames_are_read_and_a_huge_window_is_refused(sound):
    tar = zstandard.ZstdDecompressor().stream_reader(sound).read()
    assert read(zstandard.compress(tar[:600]) + zstandard.compress(tar[600:])) == {"a": DATA}

    def with_window(log):
        options = zstandard.ZstdCompressionParameters(window_log=log)
        compressor = zstandard.ZstdCompressor(compression_params=options).compressobj()
        return compressor.compress(tar) + compressor.flush()

    assert read(with_window(25)) == {"a": DATA}
    with pytest.raises(InvalidPack):
        read(with_window(26))
