"""The files that a memory or document cites, as they were when it was saved."""

from pathlib import PurePosixPath

from mnemon_protocol.base import Model


class SourceFiles(Model):
    workspace: str
    """The folder that the paths were relative to. It is only ever compared, never read."""
    hashes: dict[str, str | None]
    """Each file's hash, by its relative path with `/`. None if it was no regular file."""

    def has_name(self, name: str) -> bool:
        return any(PurePosixPath(path).name == name for path in self.hashes)
