"""The files on a remote's branch: what each is called, and how it is encrypted."""

import json
import re
import zlib
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from mnemon_protocol.errors import InvalidParams, NotPermitted, Unsupported
from mnemon_server.merge.records import digest
from mnemon_server.sync.clone import Blob, PrivateClone

FORMAT = 1
MANIFEST = "mnemon-server.json"
PERSONAL, TEAM = "personal", "project"
"""The names of the two kinds of branch, and of the first folder on each."""
LISTING = "project"
"""The file that identifies a project, in its folder on the personal remote."""
MAX_FILE_BYTES = 64 * 2**20

_PATH = re.compile(
    r"(?P<folder>personal|project|projects/[0-9a-f]{32})/"
    r"(?P<name>(records|documents)/([0-2][0-9]|3[01])/([0-2][0-9]|3[01])|project)(?P<ending>\..*)"
)


def new_key() -> str:
    from pyrage import x25519

    return str(x25519.Identity.generate())


def read_key(path: Path) -> Any:
    """Reads a key file in the format of `age-keygen`."""
    from pyrage import IdentityError, x25519

    with suppress(OSError, IdentityError, IndexError), path.open("rb") as file:
        found = re.findall(rb"AGE-SECRET-KEY-1[0-9A-Z]+", file.read(65_536))
        return x25519.Identity.from_str(found[0].decode())
    raise InvalidParams(f"keyFile: {path} cannot be read, or holds no age key.")


class BranchLayout:
    """The files of the commit that was just fetched."""

    def __init__(self, checkout: PrivateClone, key: Any) -> None:
        self._checkout, self._key = checkout, key
        self._ending = ".jsonl.age" if key else ".jsonl"
        # Whoever knows the public key can write files that we accept, so only its hash is shown.
        self.manifest = {"format": FORMAT, "key": key and digest(str(key.to_public()))}

    @cached_property
    def folders(self) -> Mapping[str, Mapping[str, Blob]]:
        """The files by folder and name. Raises if the format or the key does not match."""
        self._check()
        folders: dict[str, dict[str, Blob]] = defaultdict(dict)
        for path, blob in self._checkout.files.items():
            if (match := _PATH.fullmatch(path)) and match["ending"] == self._ending:
                folders[match["folder"]][match["name"]] = blob
        return folders

    def foreign_files(self) -> list[str]:
        """The files that sync did not write."""
        ours = {self.path(folder, name) for folder, names in self.folders.items() for name in names}
        return sorted(self._checkout.files.keys() - ours - {MANIFEST})

    def has_manifest(self) -> bool:
        return self._found_manifest is not None

    def path(self, folder: str, name: str) -> str:
        return f"{folder}/{name}{self._ending}"

    def read(self, blob: Blob) -> bytes:
        """Raises a `ValueError` that names the fault."""
        if blob.size > MAX_FILE_BYTES:
            raise ValueError("it is over 64 MiB, or is no plain file")
        data = self._checkout.read(blob)
        if not self._key:
            return data
        import pyrage

        try:
            unpacker = zlib.decompressobj()
            data = unpacker.decompress(pyrage.decrypt(data, [self._key]), MAX_FILE_BYTES)
        except (pyrage.DecryptError, zlib.error, OSError):
            raise ValueError("it cannot be decrypted") from None
        if not unpacker.eof:
            raise ValueError("it is cut short, or over 64 MiB")
        return data

    def encode(self, data: bytes) -> bytes:
        """With a key, compresses and then encrypts, since Git cannot compress encrypted data."""
        if not self._key:
            return data
        import pyrage

        return bytes(pyrage.encrypt(zlib.compress(data), [self._key.to_public()]))

    @cached_property
    def _found_manifest(self) -> dict[str, Any] | None:
        if (blob := self._checkout.files.get(MANIFEST)) and blob.size < 10_000:
            with suppress(ValueError, TypeError, KeyError, RecursionError):
                found = json.loads(self._checkout.read(blob))
                return {"format": int(found["format"]), "key": found.get("key")}
        return None

    def _check(self) -> None:
        if (found := self._found_manifest) is None:
            other = ".jsonl" if self._key else ".jsonl.age"
            is_other = any(path.endswith(other) for path in self._checkout.files)
            found = self.manifest | ({"key": not self._key} if is_other else {})
        if found["format"] != FORMAT:
            raise Unsupported("The remote is in a newer format. Upgrade mnemon-server.")
        if self._key and not found["key"]:
            raise NotPermitted("The remote is not encrypted. To encrypt, start an empty one.")
        if found["key"] != self.manifest["key"]:
            raise NotPermitted(
                "The remote is encrypted with a key that this machine lacks. Give it with "
                "`sync init --key-file`; `sync status` on the first machine shows where it is."
            )
