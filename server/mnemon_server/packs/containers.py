"""The two containers as streams of named files: a tar in Zstandard, and dsh-mnemon's zip."""

import io
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple, cast

import zstandard

from mnemon_protocol.errors import TooLarge
from mnemon_protocol.packs import PackFormat
from mnemon_server.packs.layout import invalid

MIB = 1024 * 1024
ZIP_BYTES, ZIP_EXPANDED_BYTES, ZIP_FILE_BYTES, ZIP_FILES = 48 * MIB, 256 * MIB, 128 * MIB, 4_096
"""dsh-mnemon's limits."""

_MAGIC: dict[bytes, PackFormat] = {b"\x28\xb5\x2f\xfd": "zstd", b"PK\x03\x04": "zip"}
_HEADER_BYTES = 64 * 1024
_ZIP_DIRECTORY_BYTES = 3 * MIB
_WINDOW_BYTES = 32 * MIB
_END_MARK = b"The file has ended."
_BROKEN = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, zstandard.ZstdError),
    *(EOFError, ValueError, OverflowError, RecursionError, NotImplementedError),
)


class Member(NamedTuple):
    name: str
    size: int
    chunks: Iterable[bytes]


def format_of(file: IO[bytes]) -> PackFormat:
    container = _MAGIC.get(file.read(4))
    file.seek(0)
    if container is None:
        raise invalid("it is neither a Zstandard nor a zip file")
    return container


def write(file: IO[bytes], container: PackFormat, members: Iterable[Member]) -> None:
    (_write_zip if container == "zip" else _write_tar)(file, members)


def read(file: IO[bytes], container: PackFormat, take: Callable[[Member], None]) -> None:
    """`take` gets each regular file before any of it is expanded, and must read all of it."""
    try:
        for member in _zip_members(file) if container == "zip" else _tar_members(file):
            take(member)
    except _BROKEN as error:
        raise invalid(f"it is cut short or corrupt ({str(error)[:200]})") from None


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(MIB):
            yield chunk


def _write_tar(file: IO[bytes], members: Iterable[Member]) -> None:
    """With workers, compression overlaps the reading and hashing of the next chunks."""
    options = zstandard.ZstdCompressionParameters.from_level(
        3, threads=2, job_size=4 * MIB, write_checksum=1
    )
    compressor = zstandard.ZstdCompressor(compression_params=options)
    with compressor.stream_writer(file, closefd=False) as stream:
        for name, size, chunks in members:
            header = tarfile.TarInfo(name)
            header.size, header.mode = size, 0o600
            stream.write(header.tobuf())
            for chunk in chunks:
                stream.write(chunk)
            stream.write(bytes(-size % tarfile.BLOCKSIZE))
        stream.write(bytes(2 * tarfile.BLOCKSIZE))


def _write_zip(file: IO[bytes], members: Iterable[Member]) -> None:
    expanded = 0
    with zipfile.ZipFile(file, "w") as archive:
        for count, (name, size, chunks) in enumerate(members, 1):
            expanded += size
            if count > ZIP_FILES or size > ZIP_FILE_BYTES or expanded > ZIP_EXPANDED_BYTES:
                raise _too_large_for_zip()
            header = zipfile.ZipInfo(name)
            header.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(header, "w") as entry:
                entry.writelines(chunks)
    if file.tell() > ZIP_BYTES:
        raise _too_large_for_zip()


def _too_large_for_zip() -> TooLarge:
    return TooLarge(
        "dsh-mnemon reads a Pack of at most 48 MiB, with 4,096 files of 128 MiB each and 256 MiB "
        "together. Export one component at a time, or use the format zstd."
    )


class _LimitedReader(io.RawIOBase):
    """Limits the bytes read, since tarfile and zipfile trust the length that a header claims."""

    def __init__(self, file: IO[bytes], limit: int) -> None:
        self._file, self.limit = file, limit

    def read(self, size: int | None = -1) -> bytes:
        is_sized = size is not None and size >= 0
        data = self._file.read(min(cast(int, size), self.limit + 1) if is_sized else self.limit)
        self.limit -= len(data)
        if self.limit < 0:
            raise invalid("its headers are far larger than its files need")
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_SET and offset < 0:
            raise ValueError("an offset is negative")
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def seekable(self) -> bool:
        return True


class _WithEndFrame:
    """Appends a known frame to a file, to detect truncation. zstandard accepts a truncated frame
    without error, but then cannot expand the next one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._mark = file, io.BytesIO(zstandard.compress(_END_MARK))

    def read(self, size: int) -> bytes:
        return self._file.read(size) or self._mark.read(size)


def _tar_members(file: IO[bytes]) -> Iterator[Member]:
    decompressor = zstandard.ZstdDecompressor(max_window_size=_WINDOW_BYTES)
    source = cast(IO[bytes], _WithEndFrame(file))
    with decompressor.stream_reader(source, read_across_frames=True, closefd=False) as expanded:
        stream = _LimitedReader(cast(IO[bytes], expanded), _HEADER_BYTES)
        with tarfile.TarFile(fileobj=cast(IO[bytes], stream)) as archive:
            while header := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                if header.isdir():  # `tar` adds them; their headers count towards the limit
                    continue
                if not header.isreg() or header.issparse() or header.size < 0:
                    raise invalid(f"{header.name[:200]!r} is a link or another special file")
                stream.limit = header.size + _HEADER_BYTES
                yield Member(header.name, header.size, _exactly(stream, header.size))
                archive.pax_headers = {}
        rest = b"".join(iter(lambda: stream.read(tarfile.BLOCKSIZE), b""))
        if not rest.endswith(_END_MARK):  # the frame's checksum is at its very end
            raise EOFError("its last frame has no end")


def _exactly(stream: _LimitedReader, size: int) -> Iterator[bytes]:
    while size and (chunk := stream.read(min(size, MIB))):
        size -= len(chunk)
        yield chunk


def _zip_members(file: IO[bytes]) -> Iterator[Member]:
    if file.seek(0, os.SEEK_END) > ZIP_BYTES:
        raise invalid("a zip Pack may have at most 48 MiB")
    stream = _LimitedReader(file, _ZIP_DIRECTORY_BYTES)
    with zipfile.ZipFile(stream) as archive:
        headers = [header for header in archive.infolist() if not header.is_dir()]
        sizes = [header.file_size for header in headers]
        too_large = max(sizes, default=0) > ZIP_FILE_BYTES or sum(sizes) > ZIP_EXPANDED_BYTES
        if too_large or len(headers) > ZIP_FILES:
            raise invalid("a zip Pack may hold 4,096 files of 128 MiB each and 256 MiB together")
        stream.limit = 2 * ZIP_BYTES
        for header in headers:
            name, is_encrypted = header.orig_filename, header.flag_bits & 1
            if stat.S_IFMT(header.external_attr >> 16) not in (0, stat.S_IFREG):
                raise invalid(f"{name[:200]!r} is a link or another special file")
            if is_encrypted or header.compress_type not in (
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            ):
                raise invalid(f"{name[:200]!r} is encrypted, or compressed by an unknown method")
            yield Member(name, header.file_size, chunks_of(archive.open(header)))
