"""Reads a user's file as text."""

from pathlib import Path

from mnemon_protocol.errors import InvalidParams, NotFound, TooLarge
from mnemon_protocol.transfer import MAX_FILE_BYTES


def read_text(path: Path) -> str:
    """The file's UTF-8 text, with its line ends unchanged."""
    if not path.exists():
        raise NotFound(f"There is no file {path}.", path=str(path))
    if not path.is_file():
        raise InvalidParams(f"{path.name} is not a regular file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        message = f"{path.name} is over {MAX_FILE_BYTES >> 20} MiB. Split it into several files."
        raise TooLarge(message, limit=MAX_FILE_BYTES)
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidParams(
            f"{path.name} is not UTF-8 text (see byte {error.start}). Save it again as UTF-8."
        ) from None
    except OSError as error:
        raise InvalidParams(f"{path.name} cannot be read: {error.strerror}.") from None


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
