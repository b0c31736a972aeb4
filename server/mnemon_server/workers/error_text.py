"""Shortens another program's error and masks API keys in it, so that it can be shown."""

import re

_DETAIL_CHARACTERS = 500
_KEY = re.compile(r"\b(?:sk-|Bearer )\S{4,}")


def detail(text: str) -> str:
    return _KEY.sub("[key]", " ".join(text.split()))[:_DETAIL_CHARACTERS]
