"""Which records are kept from a team, and which of a teammate's need approval."""

import re

from mnemon_protocol.memories import REQUESTED_TAG
from mnemon_server.merge.records import PortableRecord, Value, is_live
from mnemon_server.sync.values import kind_of

USER_ENTRIES = "entry/user/"
_FIRST_PERSON = re.compile(r"\b(?:[Ii](?=[ '’])|[Mm][ey]\b(?![-_/]|\.\w)|mine\b|myself\b)|我(?!们)")


def is_personal(record: PortableRecord) -> bool:
    """A `user` entry, or a "Remember: …" about the user.

    The latter is saved in whichever project is open, and nobody chose to share it.
    """
    values = (version.value for version in record.heads.values())
    dictated = (value["content"] for value in values if _is_dictated(value))
    return record.key.startswith(USER_ENTRIES) or any(map(_FIRST_PERSON.search, dictated))


def needs_approval(ours: PortableRecord, theirs: PortableRecord) -> bool:
    """Whether it adds, changes or removes an entry or a dictated rule: every session gets those."""
    new_versions = theirs.versions_new_to(ours).values()
    values = [each.value for each in (*ours.heads.values(), *new_versions) if is_live(each.value)]
    is_entry = kind_of(ours.key) == "entry"
    return bool(new_versions) and any(is_entry or _is_dictated(value) for value in values)


def _is_dictated(value: Value) -> bool:
    return REQUESTED_TAG in value.get("tags", ())
