"""The `#tags` and `[[links]]` of a body, as Obsidian and basic-memory write them.

They are read from the text each time, so no edit by any program can leave them out of date.
"""

import re
from collections.abc import Iterable

from mnemon_protocol.documents import DocumentLink
from mnemon_server.sources.documents.managed_file import FRONT_MATTER, key_blocks, value_of
from mnemon_server.sources.documents.records import DocumentRecord

_MOST = 200
_CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]*+`", re.MULTILINE | re.DOTALL)
_TAG = re.compile(r"(?<!\S)#([\w/-]{1,100})")
_LINK = re.compile(r"\[\[([^\[\]|#\\\n]{1,300}+)[^\[\]\n]{0,300}+\]\]")


def tags_in(body: str) -> list[str]:
    front_matter, tags = FRONT_MATTER.match(body), []
    blocks = key_blocks(front_matter["keys"]) if front_matter else ()
    for key, block in {key.lower(): block for key, block in blocks}.items():
        if key in ("tags", "tag"):
            value = value_of(block)
            # Never `str(value)`: with YAML's aliases, a few lines can spell gigabytes.
            listed = re.split(r"[,\s]", value) if isinstance(value, str) else value
            if isinstance(listed, list):
                tags += [each.strip("# ") for each in listed if isinstance(each, str)]
    text = _CODE.sub("", body[front_matter.end() if front_matter else 0 :])
    tags += [tag for tag in _TAG.findall(text) if not tag.isdigit()]
    return list(dict.fromkeys(filter(None, tags)))[:_MOST]


def is_among(tag: str, tags: Iterable[str]) -> bool:
    wanted = f"{tag.lstrip('#').casefold()}/"
    return any(f"{each.casefold()}/".startswith(wanted) for each in tags)


def links_in(body: str, records: Iterable[DocumentRecord]) -> list[DocumentLink]:
    names = list(dict.fromkeys(name.strip() for name in _LINK.findall(_CODE.sub("", body))))
    ids = _by_name(records) if names else {}
    return [DocumentLink(name=name, id=ids.get(_key(name))) for name in names[:_MOST]]


def _by_name(records: Iterable[DocumentRecord]) -> dict[str, str]:
    """Document ids by link name: a title or else a file name.

    An imported note without a description has its original path there.
    """
    titles: dict[str, str] = {}
    paths: dict[str, str] = {}
    for record in records:
        titles[_key(record.title)] = record.id
        if record.description.endswith(".md"):
            path = _key(record.description)
            paths |= dict.fromkeys((path, path.rpartition("/")[2]), record.id)
    return paths | titles


def _key(name: str) -> str:
    return name.casefold().removesuffix(".md")
