"""dsh-mnemon's text conventions. Hashes and sizes in shared files depend on them being exact."""

import hashlib
import json
import re

# JavaScript's whitespace. Python's own set adds U+001C-001F and U+0085, and lacks U+FEFF.
WHITESPACE = (
    "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_WHITESPACE_RUN = re.compile(f"[{WHITESPACE}]+")
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def trim(text: str) -> str:
    return text.strip(WHITESPACE)


def one_line(text: str) -> str:
    """Trim, then turn each run of whitespace into one space."""
    return _WHITESPACE_RUN.sub(" ", trim(text))


def utf16_length(text: str) -> int:
    """Count characters as JavaScript does: an emoji is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def sha256_hex(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def compact_json(value: object) -> str:
    """Serialise as `JSON.stringify` does: no spaces, no escapes for non-ASCII, keys unsorted.

    A lone surrogate, which another program's JSON may spell, stays escaped.
    """
    return _COMPACT.encode(value).encode(errors="backslashreplace").decode()
