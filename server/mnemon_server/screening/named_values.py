"""Finds credentials by the name before them, in a file, a header, code or a sentence.

The more clearly the name means a secret, the less random the value has to look.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal

from mnemon_server.screening import looks
from mnemon_server.screening.shapes import SecretSpan

_Role = Literal["password", "token", "maybe"]
"""What a name announces: a chosen password, a generated token, or `maybe` just a hash or id."""

_CHINESE: dict[str, _Role] = {
    "密码": "password",
    "口令": "password",
    "密钥": "token",
    "令牌": "token",
}
_STEMS = (
    *("pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "sess", "sid", "sig"),
    *("salt", "pepper", "psk", "_pat", "identified", "_seed", "mnemonic", "_pin", *_CHINESE),
)
_PASSWORD = re.compile(
    r".*(?:passwor[dt]|passwd|passphrase|passcode|secret|pwd)|pw|psk|identified|mnemonic"
    r"|(?:db|store|key|require|ssh|root|admin|user|smtp|bind)?(?:pass|pw)|masterauth"
)
_TOKEN = re.compile(
    r".*(?:token|(?:api|access|secret|private|auth|app|master|license)key)s?|key|keys|secrets"
    r"|passwords|o?auth|authorization|credentials?|creds?|cookie|salt|pepper|pat"
    r"|\w*sess(?:ion)?id|sid|session|sig"
)
_QUALIFIERS = looks.word_set(
    """prod production staging stage dev test live old new value val str string plain raw base b hex
    data current primary secondary confirm confirmation"""
)
_SURE_OF_TOKEN = looks.word_set(
    "api access auth secret private signing encryption master admin bot refresh bearer"
)
_NOT_SECRET_BEFORE = looks.word_set(
    """public pub publishable site cache foreign partition sort idempotency page next
    continuation sync pagination cursor object s storage bucket row dedup lookup hash
    host gpg pgp issue project message translation cancellation
    resume change commit map recv surrogate"""
)
_NOT_SECRET_AFTER = looks.word_set(
    """id ids name names file path dir url uri endpoint hash digest sha checksum fingerprint
    thumbprint type length len size ttl lifetime timeout duration expiry expires at prefix header
    field ref arn version algorithm alg env var policy pattern regex format count address label
    hint method mode provider uuid error class"""
)

_OWNERS_OF_CODES = looks.word_set("otp totp mfa wallet admin user card sim security unlock")

_QUOTE = r"""\\{0,3}["'`]"""
_AFTER_STEM = (
    # The rest of the name, and then one of four ways to give it a value.
    rf"[a-z0-9_.-]{{0,40}}+(?P<gap>(?:{_QUOTE}|\*\*)?\]?(?:"
    # `name: DB_PASSWORD` and then `value: ...`, as Kubernetes and .NET have it.
    rf"(?:,?\s{{1,40}}(?:{_QUOTE})?(?:value|default)(?:{_QUOTE})? ?[:=] ?)"
    # Assigned, with or without a type, or as an XML element.
    r"|(?:(?:: ?[\w&\[\]]{2,20}| string)(?= =) = "
    r"|[ \t]{0,40}(?::=|=>|:-|\?=|[:=：](?![:=]))(?:\*\*)?(?: ?[|>]-?\r?\n)?[ \t]{0,40}"
    r"|>(?=[^<>\n]{1,200}</))"
    # `define("DB_PASSWORD", "...")`, `setPassword("...")`, or the default of a variable.
    rf"""|(?P<argument>(?:(?<=["']), ?|\(|\) ?(?:\|\||\?\?|or) | \|\| | \?\? )(?={_QUOTE}))"""
    # A sentence, a table's row, an option or a directive: "the password for staging is ...".
    r"|(?P<said>(?: (?:for|of|to|on|in)(?: [\w.@'-]{1,30}){1,5}?(?=:| is| was| to))?"
    r"(?:(?::| is| are) [\w.@-]{1,30} /|:| is(?: now| set to|:)?| was|(?: set| changed)? to| by"
    r"| \|)?[ \t]{1,9}| ?[是为][:： ]?)"
    r"))"
    # Most mentions end here, before any Python runs.
    rf"(?=[bfru]?{_QUOTE}|(?(said)(?:[^\s\d]{{0,40}}\d|[!-~]{{12}})|[!-~]{{3}}))"
)
_SCHEME = re.compile(r"(?i:(Basic)|Bearer|Token|Bot|SSWS|OAuth|[\w-]{0,12}Key|Splunk) +|pass:")
_WRAPPER = re.compile(
    # YAML's tag or anchor, the start of a list, or of a map from hosts to their tokens.
    r"""(?:!!\w{1,9}|&[\w-]{1,40}) +(?=\S)|(?:\[|\{"[\w-]{1,40}\.[\w.-]{1,40}": ?)(?=["'])"""
)
_MORE_ITEMS = re.compile(r"""(?:["'], ?["'][^"'\s]{8,200}+)*""")
_APP_PASSWORD = re.compile(r"[a-z]{4}(?: [a-z]{4}){3}(?![^\r\n])")
_OPENING = re.compile(rf"""[bfru]?(\"\"\"|'''|{_QUOTE})""")
_BARE = re.compile(
    r"(?:(?!\\[nr\"]|</|&\w{1,40}=|[;,](?:\w[\w ]{0,30}=|[\"']))[!#-&(-_a-~]){1,200}"
)
_REST_OF_TOKEN = re.compile(r"[\w+/=.~%-]*", re.ASCII)
_NAME_BEFORE = re.compile(r"[A-Za-z0-9_.-]*")
_CODE = re.compile(r"[&*!(\[{]*([A-Za-z_@$][\w$]*)(?:[(\[<]|(?:\??\.|::|->)[A-Za-z_])")
_VARIABLE = re.compile(
    r"_*[a-z]+(?:_[a-z0-9]+)+|[a-z]+(?:[A-Z][a-z]{2,})+\d?|[A-Z]+(?:_[A-Z0-9]+)+"
)
_TYPE = re.compile(r"[A-Z][A-Za-z0-9]{1,20}(?:[A-Z][a-z]{3,}Key|Token|Credential)(?:[A-Z]?[a-z]+)?")
_RESOURCE = re.compile(r"(?:[a-z]+-)+v?\d{1,4}")
_CITED = re.compile(r"\(?[A-Z]{2,}-[\d-]+|[\w-]+=.{0,5}|.*[\[(][\w,]*[\])]?")
_SENTENCE = looks.word_set(
    "a an the is are be not no to of in on or and at for with must from see use set de"
)
_LONGEST = 200
"""Only this many characters of a value are judged, so that the time stays linear."""


@cache
def _pattern(stem: str) -> re.Pattern[str]:
    return re.compile(stem + _AFTER_STEM, re.ASCII)


def findings(text: str) -> Iterator[SecretSpan]:
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    for stem in _STEMS:
        position = lowered.find(stem)
        while position >= 0 and (match := _pattern(stem).search(lowered, position)):
            position = match.start("gap")
            before = text[max(match.start() - 60, 0) : match.start()][::-1]
            name = _matched(_NAME_BEFORE, before)[::-1] + text[match.start() : position]
            if match["said"] and before[:1] == " " and stem in ("key", "token"):  # "API key is"
                name = f"{_matched(_NAME_BEFORE, before, 1)[::-1]} {name}"
            role = _CHINESE.get(stem) or _role(name)
            if role and (finding := _value(text, match, name, role)):
                position = finding.end
                yield finding
            elif role and (run := _matched(_BARE, lowered, match.end())).count(stem) > 2:
                # Skip ahead, or each name in `pw=pw=pw=` would rescan the same characters.
                position = match.end() + run.rindex(stem)


def _matched(pattern: re.Pattern[str], text: str, start: int = 0) -> str:
    return match[0] if (match := pattern.match(text, start)) else ""


@lru_cache(maxsize=4096)
def _role(name: str) -> _Role | None:
    words = [word for word in looks.words_of(name) if not word.isdigit()]
    while words and words[-1] in _QUALIFIERS:
        words.pop()
    if words[-2:] in (["session", "id"], ["pass", "phrase"]):
        words[-2:] = ["".join(words[-2:])]
    if not words or words[-1] in _NOT_SECRET_AFTER:
        return None
    if words == ["sec", "web", "socket", "key"]:  # a handshake's nonce
        return None
    *earlier, last = words
    previous = earlier[-1] if earlier else ""
    if _PASSWORD.fullmatch(last):
        return None if previous in ("hashed", "encrypted", "existing") else "password"
    if (previous in _NOT_SECRET_BEFORE and last != "salt") or earlier[-2:] == ["public", "key"]:
        return None
    if last in ("session", "sessionid", "sid", "sig", "keys") or words == ["key"]:
        return "maybe"
    if (previous, last) == ("primary", "key"):
        return "maybe"
    if last in ("seed", "pin"):  # or a random seed, or a pin on a circuit board
        return "password" if previous in _OWNERS_OF_CODES else None
    if _TOKEN.fullmatch(last):
        return "password" if previous == "secret" else "token"
    is_named = any(_PASSWORD.fullmatch(word) or word == "token" for word in earlier)
    return "token" if is_named or "apikey" in "".join(earlier) else None


def _value(text: str, match: re.Match[str], name: str, role: _Role) -> SecretSpan | None:
    start, kind = match.end(), _kind(name, role)
    wrapper = "" if match["said"] else _matched(_WRAPPER, text, start)
    start += len(wrapper)
    opening = _OPENING.match(text, start)
    start = opening.end() if opening else start
    if scheme := _SCHEME.match(text, start):
        start, kind = scheme.end(), "password in a header" if scheme[1] else kind
    closing = text.find(opening[1], start, start + _LONGEST) if opening else -1
    if is_quoted := closing >= 0 and "\n" not in text[start:closing]:
        value = text[start:closing]
    elif role == "password" and name.isupper() and _APP_PASSWORD.match(text, start):
        value = _matched(_APP_PASSWORD, text, start)
    else:
        value = _matched(_BARE, text, start)
        if value.endswith("...") and not match["said"]:
            return None  # a shortened example
        value = value.rstrip(",;.:)]}\\") if _CODE.match(value) is None else value.rstrip(",;")
    if len(value) < 6 or not value.isascii() or value.lower() in name.lower():
        return None

    nearby = text[max(start - _LONGEST, 0) : start].lower()
    if match["gap"] == ":" and nearby.endswith(":secret:"):
        return None  # a part of a path, as in `arn:...:secret:db-Ab12Cd`
    if f"checksum/{name.lower()}" in nearby[-len(name) - 15 :]:
        return None  # Helm's annotation
    if role == "maybe" and "cookie" in nearby:
        role = "token"
    # In a .env file, a URL, a command or a connection string, no bare word is a variable.
    is_literal = match["gap"] == "=" and (
        name.isupper() or name.startswith("-") or text[max(match.start() - 1, 0)] in ";?&"
    )
    if not is_quoted and (value.endswith(("()", f".{name}")) or _is_code(value, is_literal)):
        return None
    if match["said"] and match["said"].rstrip().endswith("/"):  # "creds are admin / ..."
        is_secret = _is_said_password(value, name)
    elif role != "password":
        is_secret = _is_token(value, name, role, is_said=bool(match["said"]))
    elif match["said"] or match["argument"]:
        is_secret = _is_said_password(value, name)
    else:
        is_secret = _is_password(value, name, is_literal, is_quoted)
    if not is_secret or looks.is_stand_in(value):
        return None
    end = start + len(value)
    if len(value) >= _LONGEST - 9:
        end += len(_matched(_REST_OF_TOKEN, text, end))
    if wrapper == "[":
        end += len(_matched(_MORE_ITEMS, text, end))
    if not is_quoted and name.lower() == "password" and text[match.start() - 1] in "?&":
        kind = "password in a URL"
    return SecretSpan(start, end, kind)


def _kind(name: str, role: _Role) -> str:
    plain = "".join(looks.words_of(name))
    if plain.endswith("secretaccesskey"):
        return "AWS access key"
    if plain in ("accountkey", "sharedaccesskey"):
        return "Azure key"
    is_password = role == "password" and "secret" not in plain
    return "password in a setting" if is_password else "secret in a setting"


def _is_code(value: str, is_literal: bool) -> bool:
    """Whether it is a call, attribute or variable, unlike `Blue.Sky42!` or `v1.` + random text."""
    if (code := _CODE.match(value)) and not re.search(r"[#%^]|\d!|[a-z]\.\d\d", value):
        return _is_name(code[1]) and all(map(_is_name, re.findall(r"\w{12,}", value)))
    if is_literal:
        return False
    is_variable = _VARIABLE.fullmatch(value) and looks.is_worded(value.rstrip("12"))
    return bool(is_variable or _TYPE.fullmatch(value))


def _is_name(word: str) -> bool:
    if "_" in word.strip("_") and (word.islower() or word.isupper()):
        return not any(map(looks.is_hex, word.split("_")))
    is_readable = looks.is_worded(word) and (len(word) < 5 or not looks.is_generated(word))
    return is_readable or bool(_TYPE.fullmatch(word))


def _is_password(value: str, name: str, is_literal: bool, is_quoted: bool) -> bool:
    """Whether a value that is assigned to `name` looks like a password."""
    if " " in value:
        words = value.split()
        is_phrase = len(words) >= 4 and value.islower() and all(map(str.isalnum, words))
        return is_phrase and _SENTENCE.isdisjoint(words)
    if name.lower().endswith("secret") and not is_literal and _RESOURCE.fullmatch(value):
        return name.lower() != "secret" and not re.search("(?i)tls|pull|cert", name)
    if not looks.is_worded(value.strip("*()[]{},;:?\\")):
        return is_literal or bool(re.search(r"\d|[A-Za-z].*[!@#$%^&*+]|^[!@#%^+]\w{9}", value))
    if len(value) >= 10 and looks.is_generated(value):
        return True
    if name.lower().endswith("pass"):
        return is_literal
    if "pass" not in name.lower():  # `secret: billing-tls` is only a secret's name
        return is_literal and len(value) >= 12
    if is_literal or value.count("-") >= 2:
        return True
    return value.isalpha() and len(value) >= (8 if is_quoted and value.islower() else 16)


def _is_said_password(value: str, name: str) -> bool:
    """Whether a value in a sentence looks like a password.

    This is stricter, since such a sentence also names issues, files and commits, and `pass` is a
    verb.
    """
    if " " in value or _CITED.fullmatch(value):
        return False
    is_random = len(value) >= 10 and looks.is_generated(value) and not looks.is_hex(value)
    if name in ("pass", "Pass", "identified"):
        return is_random and value.isalnum() and not value.islower()
    if looks.is_worded(value.strip("*()[]{},;:?!")):
        return is_random and value.isalpha()
    return is_random or bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))


def _is_token(value: str, name: str, role: _Role, *, is_said: bool) -> bool:
    if len(value) < 8 or " " in value:
        return False
    is_sure = not _SURE_OF_TOKEN.isdisjoint(looks.words_of(name)) or "apikey" in name.lower()
    if role == "maybe" or (is_said and not is_sure and not name.startswith("-")):
        is_mixed = value not in (value.lower(), value.upper())
        if not (is_mixed or (role == "token" and len(value) >= 24)) or len(value) < 20:
            return False
    if is_sure and not is_said and not looks.is_worded(value) and re.search("[A-Za-z]", value):
        return True
    if "cookie" in name.lower() and "=" in value.rstrip("="):
        value = value.partition("=")[2]
    if not re.fullmatch(r"[\w+/=.~%:|!@#$^&*-]{12,}", value) or value.isdigit():
        return False
    return looks.is_generated(value) and (len(value) >= 16 or not looks.is_worded(value))
