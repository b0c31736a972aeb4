"""Invented, model-labelled lines for screening.

No file holds a credential's shape: `«hex32»` stands for 32 random characters of that alphabet, and
`⏎` for a line break.
"""

import random
import re
import string
import uuid
from pathlib import Path

_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "alnum": _ALNUM,
    "b64:": _ALNUM + "+/",
    "url": _ALNUM + "-_",
    "pw": _ALNUM + "!@#%^*-_+",
    "lower": string.ascii_lowercase,
    "lowernum": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "digit": string.digits,
    "x": "x",
}


def lines(name, seed):
    """Each line, with the random values that were put into it."""
    chance = random.Random(seed)

    def value_for(mark):
        if mark == "uuid":
            return str(uuid.UUID(int=chance.getrandbits(128), version=4))
        if sized := re.fullmatch(r"(.+?:?)(\d+)", mark):
            return "".join(chance.choices(_ALPHABETS[sized[1]], k=int(sized[2])))
        return mark

    for line in Path(__file__).with_name(f"{name}.txt").read_text("utf-8").splitlines():
        parts = re.split("[«»]", line.replace("⏎", "\n"))
        parts[1::2] = map(value_for, parts[1::2])
        yield "".join(parts), parts[1::2]
