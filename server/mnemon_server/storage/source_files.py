"""The files that a memory or document cites, as they were when it was saved."""

from pathlib import PurePosixPath

from mnemon_protocol.base import Model


class SourceFiles(Model):
    workspace: str
    """The folder that the paths were relative to. It is only ever compared, never read."""
    hashes: dict[str, str | None]
    """By relative path with `/`. None: there was no regular file."""

    def has_name(self, name: str) -> bool:
        return any(PurePosixPath(path).name == name for path in self.hashes)
