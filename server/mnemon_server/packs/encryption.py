"""Passphrase encryption as a standard age file, which `age --decrypt` opens too.

The library cannot stream with a passphrase. A child process therefore holds the whole compressed
Pack in memory, and the size is limited.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from mnemon_protocol.errors import InvalidPack, TooLarge, Unavailable
from mnemon_server.packs import age_process
from mnemon_server.packs.containers import MIB
from mnemon_server.packs.layout import invalid

MAX_BYTES = 1024 * MIB
_MAGIC = b"age-encryption.org/"
_SCRYPT = re.compile(_MAGIC + rb"v1\n-> scrypt \S+ (\d+)\n")
_HEADER_BYTES = 200
MAX_WORK_FACTOR = 21


def encrypt(plain: Path, target: IO[bytes], passphrase: str) -> None:
    _age("encrypt", plain, target, passphrase, MAX_BYTES)


@contextmanager
def opened(path: Path, passphrase: str | None, scratch: Path) -> Iterator[IO[bytes]]:
    """Yields the file or, if it is encrypted, a decrypted temporary copy in `scratch`."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        if not header.startswith(_MAGIC):
            yield file
            return
    stanza = _SCRYPT.match(header)
    if stanza is None or int(stanza[1]) > MAX_WORK_FACTOR:
        raise invalid("its encryption is not by a passphrase, or would take over 2 GiB to open")
    if passphrase is None:
        raise InvalidPack("The Pack is encrypted. Give its passphrase.", encrypted=True)
    with tempfile.TemporaryFile(dir=scratch) as plain:
        _age("decrypt", path, plain, passphrase, MAX_BYTES + MIB)
        yield plain


def _age(action: str, source: Path, target: IO[bytes], passphrase: str, limit: int) -> None:
    """Runs in a child process, since the library holds the GIL while it derives the key."""
    if source.stat().st_size > limit:
        raise TooLarge(
            "A passphrase covers a Pack of at most 1 GiB. For a larger one, use the `age` program.",
            limit=MAX_BYTES,
        )
    command = [sys.executable, "-P", "-m", age_process.__name__, action, str(source)]
    done = subprocess.run(command, input=passphrase.encode(), stdout=target, stderr=subprocess.PIPE)
    if done.returncode == age_process.REFUSED:
        raise InvalidPack("The passphrase is wrong, or the Pack is damaged.", encrypted=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Unavailable(f"The Pack could not be {action}ed: {cause or 'too little memory'}.")
