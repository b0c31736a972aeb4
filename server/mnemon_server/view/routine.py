"""A routine prompt is given only the past records that are likely to bear on it.

A symptom matches the record that explains it no better than "rename this helper" matches some
record by chance, so no threshold tells the two apart. The prompt does: a mechanical edit or a
look-up names its subject, and a record on that subject would match well.
"""

import re
from collections.abc import Sequence

from mnemon_protocol.views import Item
from mnemon_server.view.cost import title_of

_LONGEST = 200
_EDIT_OR_LOOK_UP = re.compile(
    r"^\W*(?:(?:ok|okay|now|also|and|just|please|pls|(?:can|could) you),? )*"
    r"(?:rename|inline|extract|pull|split|move|sort|reorder|swap|reword|rephrase|(?:re)?format|indent"
    r"|wrap|tidy|simplify|convert|turn|replace|squash|explain|summari[sz]e|describe|translate"
    r"|draw|list|count|grep|show|open|print|suggest|give me"
    r"|what'?s?|which|where|who|how|is|are|does|can (?:i|an?|\S+ (?:be|have|take)))\b"
    r"|\b(?:docstrings?|jsdoc|typos?|type (?:hints|annotations)|unused (?:import|variable)s?"
    r"|commented.out|trailing (?:comma|whitespace))\b"
)
_NEEDS_THE_PAST = re.compile(
    r"\b(?:why|we|our|us|should|must|supposed|decid\w+|agreed?|conventions?|polic(?:y|ies)|rules?"
    r"|fail\w*|errors?|bugs?|broken?|breaks?|crash\w*|wrong\w*|hangs?|slow\w*|fix|caus\w+|happen\w*"
    r"|but|although|though|still|keeps|silently|sometimes|again|not|no longer|\w+n't"
    r"|users?|customers?|when(?:ever)?|did|was|were|last time|earlier|previous\w*|yesterday|ago)\b"
)
"""Words that suggest a failure, a decision or earlier work."""
_LIKELY, _POSSIBLE = 0.6, 0.3
_MOST_LINES = 2


def is_routine(prompt: str) -> bool:
    """Whether it is a mechanical edit or a look-up. False if unsure, or if it is not English."""
    text = prompt.lower().replace("’", "'")
    is_short = len(text) <= _LONGEST
    return is_short and bool(_EDIT_OR_LOOK_UP.search(text) and not _NEEDS_THE_PAST.search(text))


def worth_giving(prompt: str, items: Sequence[Item]) -> list[Item]:
    """For a routine prompt, keep the likely items and only the titles of a few possible ones.

    Each item needs a probability as its score, and a title in its provenance.
    """
    if not is_routine(prompt):
        return [*items]
    likely = [item for item in items if (item.score or 0) >= _LIKELY]
    possible = [item for item in items if _POSSIBLE <= (item.score or 0) < _LIKELY]
    return [*likely, *map(_as_a_line, possible[:_MOST_LINES])]


def _as_a_line(item: Item) -> Item:
    """Reduce an item to its title. The agent can open it, or a later prompt bring it whole."""
    line = {"text": title_of(str(item.provenance["title"])), "labels": [*item.labels, "title only"]}
    return item.model_copy(update={**line, "identity": "title"})
