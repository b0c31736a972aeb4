"""Finds credentials by a vendor's prefix, or by their place in a URL or a command."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from mnemon_server.screening.looks import (
    is_filler,
    is_generated,
    is_placeholder,
    is_stand_in,
    is_worded,
)

_Check = Callable[[re.Match[str]], bool]


class SecretSpan(NamedTuple):
    """Where the secret itself is, without the name or the header that gave it away."""

    start: int
    end: int
    kind: str


class _Shape(NamedTuple):
    kind: str
    literal: str
    """The start of every match. The search skips to it, and compiles nothing if it is absent."""
    rest: str
    """The pattern after `literal`. Its group, if it has one, is the secret."""
    is_secret: _Check


def _secret_of(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _is_filled_in(match: re.Match[str]) -> bool:
    return not is_placeholder(_secret_of(match)[:200])


def _is_varied(match: re.Match[str]) -> bool:
    return not is_filler(_secret_of(match))


def _is_no_example(match: re.Match[str]) -> bool:
    """AWS ends the keys in its documentation with `EXAMPLE`."""
    return _is_varied(match) and not match[0].endswith("EXAMPLE")


def _is_random(match: re.Match[str]) -> bool:
    value = _secret_of(match)[:200]
    return not is_stand_in(value) and is_generated(value)


def _is_password(match: re.Match[str]) -> bool:
    return not is_stand_in(_secret_of(match))


def _is_not_the_user(match: re.Match[str]) -> bool:
    """A password equal to the user, as in `shop:shop@localhost`, is a development default."""
    return _is_password(match) and match["user"] != _secret_of(match)


def _is_no_word(match: re.Match[str]) -> bool:
    value = _secret_of(match)
    return (
        _is_password(match)
        and not value.isdigit()
        and (not is_worded(value) or is_generated(value))
    )


def _token(kind: str, prefix: str, rest: str, is_secret: _Check = _is_filled_in) -> _Shape:
    """A token whose prefix starts a word, or follows an escape such as `\\n` or `%3D`."""
    own = f".{{{len(prefix)}}}"
    boundary = rf"(?:(?<![A-Za-z0-9]{own})|(?<=\\[nrt]{own})|(?<=%[0-9A-F]{{2}}{own}))"
    return _Shape(kind, prefix, boundary + rest, is_secret)


def _option(command: str, flag: str) -> _Shape:
    rest = rf"""[^\n|;]{{0,200}}? {flag}(?:"([^"\n]{{4,200}})"|'([^'\n]{{4,200}})'|{_ARGUMENT})"""
    return _Shape("password in a command", command, rest, _is_no_word)


_ARGUMENT = r"""(?!-)([^\s"'`]{4,200})"""
_ALNUM = "[A-Za-z0-9]"
_B64 = "[A-Za-z0-9+/=]"
# Between the lines of a key there may be escapes, quotes or a listing's line numbers.
_GAP = r"(?:(?!-----)[\s\S])"
_KEY_BODY = (
    rf"{_GAP}{{0,120}}?(?<!\\)((?:MI[GHI]{_B64}*+|{_B64}{{20,}}+)"
    rf"(?:{_GAP}{{1,24}}?{_B64}{{20,}}+)*(?:{_GAP}{{1,40}}?(?<=[\w+/=])(?<!\\n)(?=(?:\s|\\[rn]){{0,20}}-----END))?)"
)
PRIVATE_KEY_HEADER = r"\s[A-Z0-9\s]{0,30}PRIVATE\s{1,9}KEY(?:\sBLOCK)?-----"
_USER = r"(?P<user>[^\s:/@\"']{0,128}(?:@[\w.-]{1,64})?)"
_USER_AND_PASSWORD = (
    r"""(?<=[Aa]uth)(?: ?= ?)?[(\[]["'][^"'\n]{1,64}["'], ?["']([^"'\s]{6,200})["']"""
)
_OTHER_PREFIXES = """xai- pplx- r8_ hvs. shpat_ shpss_ lin_api_ ntn_ sbp_ sb_secret_ dckr_pat_
glsa_ sntrys_ PMAK- ATATT3 tskey- dp.st. pscale_ nvapi- xkeysib- sq0atp- dapi"""

_TOKENS = [
    _token("private key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    _token("AWS access key", "AKIA", rf"[A-Z0-9]{{16}}(?!{_ALNUM})", _is_no_example),
    _token("AWS access key", "ASIA", rf"[A-Z0-9]{{16}}(?!{_ALNUM})", _is_no_example),
    _token("Google credential", "AIza", r"[\w-]{35,}"),
    _token("Google credential", "ya29.", r"[\w.-]{29,}[\w-]"),
    _token("Google credential", "GOCSPX-", r"[\w-]{24,}"),
    _token("GitHub token", "gh", rf"[pousr]_{_ALNUM}{{30,}}"),
    _token("GitHub token", "github_pat_", r"\w{30,}"),
    _token("GitLab token", "glpat-", r"[\w-]{20,}"),
    _token("GitLab token", "glrt-", r"[\w-]{20,}"),
    _token("Slack token", "xox", r"[abceprs]-\d[A-Za-z0-9-]{15,}"),
    _token("Slack token", "xapp-", r"\d[A-Za-z0-9-]{15,}"),
    _token("Stripe key", "sk_", rf"(?:live|test)_{_ALNUM}{{20,}}"),
    _token("Stripe key", "rk_", rf"(?:live|test)_{_ALNUM}{{20,}}"),
    _token("Stripe key", "whsec_", r"\w{24,}"),
    _token("API key", "sk-", r"(?:(?:proj|ant)-[\w-]{32,}|[A-Za-z]{32,})"),
    # Names have such prefixes too, as in `sk-learn-compatible-estimator`.
    _token("API key", "sk-", r"[\w-]{20,}", _is_random),
    _token("API key", "hf_", rf"{_ALNUM}{{30,}}"),
    _token("API key", "gsk_", rf"{_ALNUM}{{40,}}"),
    _token("API key", "SG.", r"[\w-]{20,30}\.[\w-]{40,}"),
    _token("API key", "dop_v1_", "[a-f0-9]{64}"),
    *(_token("API key", prefix, r"[\w-]{24,}", _is_random) for prefix in _OTHER_PREFIXES.split()),
    _token("package registry token", "npm_", rf"{_ALNUM}{{36,}}"),
    _token("package registry token", "pypi-Ag", r"[\w-]{40,}"),
    _Shape(
        "JSON Web Token",
        "eyJ",
        r"(?<![\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,}",
        _is_filled_in,
    ),
]
_PLACES = [
    _Shape("private key", "-----BEGIN", PRIVATE_KEY_HEADER + _KEY_BODY, _is_varied),
    _Shape("private key", "Private-Lines:", _KEY_BODY, _is_varied),
    _Shape("Slack token", "hooks.slack.com/", r"\w+/T\w{6,20}/\w{6,20}/([\w/]{20,})", _is_random),
    _Shape("API key", "/api/webhooks/", r"\d{15,20}/([\w-]{40,})", _is_random),
    _Shape("API key", ":AA", r"(?<=\d{8}:AA)([\w-]{32,34})(?![\w-])", _is_random),  # Telegram
    _Shape("bearer token", "earer", r"(?<=[Bb]earer)\s{1,9}([\w.~+/|-]{15,}[\w=]=?)", _is_random),
    # Digits before a `/`, `?` or `#` are a port, and `@sha256:` pins an image.
    _Shape(
        "password in a URL",
        "://",
        rf"{_USER}:(?!\d*[/?#])(?!\d+,)([^\s/\"]{{1,256}})@(?!sha256:)[\w\[$<{{]",
        _is_not_the_user,
    ),
    _Shape(
        "password in a URL", "://", r"(?<!ssh://)([\w-]{20,256})(?::[\w-]{0,20})?@\w", _is_random
    ),
    _Shape("password in a URL", "jdbc:oracle:", r"\w+:(?P<user>\w+)/(\S{1,99})@", _is_not_the_user),
    _Shape("password in a setting", ":5432:", r"[\w*-]{1,64}:[\w*-]{1,64}:(\S{6,})", _is_no_word),
    *(
        _Shape("password in a command", flag, rf"""[ =]["']?{_USER}:{_ARGUMENT}""", _is_no_word)
        for flag in (" -u", " --user", " --auth", " --proxy-user")
    ),
    _option("mysql", r"-p(?![\d.]+:\d)"),
    _option("mariadb", "-p"),
    _option("sshpass", "-p ?"),
    _option(" login", "-p "),
    _option("mongo", "-p "),
    _option("redis-cli", "-a "),
    _option("sqlcmd", "-P ?"),
    _option("twine", "-p "),
    _option("zip", "-P "),
    _option("smbclient", r"-U ?[\w.]+%"),
    _option("secret set", "(?:--body|-b) "),
    _option("ConvertTo-SecureString", "(?<=String )(?:-String )?"),
    _option("vault login", "(?<=login )"),
    _option("net user ", r"(?=\S+ /add)"),
    _Shape("password in a setting", "uth", _USER_AND_PASSWORD, _is_no_word),
    _Shape(
        "secret in a setting",
        "jwt.",
        r"""\w+\([^\n]{1,200}?, ?["']([^\s"']{12,})["']""",
        _is_random,
    ),
    _Shape("password in a URL", "code=", r"(?<=[?&]code=)([\w/+-]{50,}==)", _is_random),  # Azure
    _option("ldap", "-w "),
    _option("htpasswd", r"-\w*b\w* \S+ \S+ "),
    _Shape(
        "password in a command",
        "echo ",
        rf"""(?:-n )?["']?(?:\w+:)?{_ARGUMENT}["']? ?\|[^\n|]{{0,99}}?"""
        "(?:--password-stdin|chpasswd|sudo -S|--with-token)",
        _is_no_word,
    ),
]
_SHORTEST_TOKEN = 20
_SPACES_FOR_PUNCTUATION = bytes(
    code if chr(code).isalnum() or chr(code) in "_-." else ord(" ") for code in range(256)
)
_GO_ADDRESS = "@tcp("


@cache
def _compiled(literal: str, rest: str) -> re.Pattern[str]:
    return re.compile(re.escape(literal) + rest, re.ASCII)


def findings(text: str) -> Iterator[SecretSpan]:
    # Looking for each prefix among the few long words is faster than looking in the whole text.
    words = text.encode("ascii", "replace").translate(_SPACES_FOR_PUNCTUATION).split()
    long = b" ".join([word for word in words if len(word) >= _SHORTEST_TOKEN]).decode()
    tokens = [shape for shape in _TOKENS if shape.literal in long] if long else []
    for kind, literal, rest, is_secret in tokens + _PLACES:
        if (first := text.find(literal)) >= 0:
            for match in _compiled(literal, rest).finditer(text, first):
                if is_secret(match):
                    yield SecretSpan(*match.span(match.lastindex or 0), kind)
    if _GO_ADDRESS in text:  # the addresses of Go's MySQL driver have no scheme
        for match in re.finditer(r"\b(?P<user>\w{1,64}):([^\s:]{1,99})@tcp\(", text):
            if _is_not_the_user(match):
                yield SecretSpan(*match.span(2), "password in a URL")
