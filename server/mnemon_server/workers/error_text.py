"""Another program's error, made fit to pass on."""

import re

_DETAIL_CHARACTERS = 500
_KEY = re.compile(r"\b(?:sk-|Bearer )\S{4,}")


def detail(text: str) -> str:
    return _KEY.sub("[key]", " ".join(text.split()))[:_DETAIL_CHARACTERS]
