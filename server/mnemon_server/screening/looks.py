"""What a value looks like: a placeholder, a reference, words, or something generated."""

import re


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
"""The parts of `clientSecret`, `API_KEY2` and `x-api-key`."""

_PLACEHOLDER = re.compile(
    r"example|placeholder|redacted|dummy|change.?(?:me|this|it)|replace|x{6}|\*{3}|\.{3}|…|••"
    r"|(?<![a-z0-9])(?:fake|sample|insert|paste|todo|tbd|fixme|here|mock|masked|xxx|generate|chars|characters)(?![a-z0-9])"
    r"|(?<![a-z0-9])(?:your|xxxx)|not.?(?:a.)?real|do.?not.?use"
)
_REFERENCE = re.compile(
    # A variable, a template or a format field.
    r"\$(?:env:)?[A-Za-z_][\w.]*$|.*?(?:\$\{\{?\s?\w|\$\(\w|\{\{|\{%|#\{\w|<%|%\(\w+\)s)|%[\w():]+%$|%s$"
    r"|<[^<>]*>|<[a-z_-]+$|\[[\w .-]*\]$|[\w:-]*\{[\w.\[\]'\"()!:]*\}|[@:*&!][a-z_.-]+@?$|__\w+__$"
    r"|\{[\w.]+(?:![rs])?$|\*?\(\w+\)\*?$"
    # A reference to where the secret is kept.
    r"|[a-z][a-z0-9+-]*://|(?:arn|env|file|vault|ssm|secrets?|keyring|keychain|ref|op|urn|workspace):"
    r"|(?:~|\.\.?|\$\w+)/|[A-Za-z]:\\|/?(?:[a-z_.-]+[0-9]?/)+[a-z0-9_.-]*$"
    r"|[\w./-]+\.(?:pem|key|json|txt|ya?ml|env|p12|pfx|jks|crt|gpg|age|py|js|ts|md|html)$"
    # A hash, a ciphertext or a public key.
    r"|\$(?:2[abxy]|argon2\w*|scrypt|pbkdf2[\w-]*|apr1|[156y])\$|(?i:sha-?\d+|md5|pbkdf2\w*)[:$-]"
    r"|ENC[\[(]|\{(?:cipher|bcrypt|S?SHA)\}|\$ANSIBLE_VAULT|pk_(?:live|test)_|ssh-(?:rsa|ed25519)"
    # A date, a version or a pattern.
    r"|\d{4}-\d\d-\d\d|[v^~>=<]*\d+(?:\.\d+)+(?:[-,][\w.<]+)?$|\^.*[\[(]|\(\?|.*\[(?:a-z|A-Z|0-9|\^\\)"
)
_ABOUT_SECRETS = word_set(
    """password passwd pass pwd pw passphrase secret secrets token tokens key keys apikey credential
    credentials auth test testing dev development local demo default value string env none null
    hidden foo bar"""
)
_STOCK = _ABOUT_SECRETS | word_set(
    """my the a some super top very new old db api app user username admin root guest postgres
    postgresql mysql mariadb redis mongo rabbitmq minio minioadmin elastic grafana keycloak airflow
    docker oracle neo j true false undefined required optional empty unset disabled enabled include
    omit same origin bearer basic baz abc mypassword mysecret mysecretpassword supersecret topsecret
    secretpassword rootpassword testpassword testpass mypass userpass dbpass dbpassword
    1 2 4 123 1234 12345 123456"""
)
_TERM = re.compile(
    r"(?:sha|md|aes|rsa|hs|rs|es|ed|utf|base|b|argon|pbkdf|pkcs|oauth|x|v|s|ec|k|u?int|u|i|ipv|win"
    r"|http|tls|chacha|blake|iso|rfc|fido|bytes|auth|secp|curve|py|python)[-_]?"
    r"(?:[0-46]|5|8|11|12|16|20|32|64|128|256|384|509|512|2048|4096|25519|8601)(?:id|url|s)?"
    r"(?![0-9])|\d+-(?=bit|byte|char|digit|day|hour|minute)|1password|2fa",
    re.IGNORECASE,
)
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{5}|^[^aeiouy]+$|q[^ul]|[jx][^aeiouptc]")
_HEX = re.compile(r"(?=[a-f-]*[0-9])[0-9a-f-]+|(?=[A-F-]*[0-9])[0-9A-F-]+")


def words_of(text: str) -> list[str]:
    return [word.lower() for word in WORDS.findall(text)]


def is_placeholder(value: str) -> bool:
    """Whether it only marks a secret's place: `YOUR_TOKEN`, or mostly one repeated character."""
    return bool(_PLACEHOLDER.search(value.lower())) or is_filler(value)


def is_filler(value: str) -> bool:
    return value.count(value[len(value) * 3 // 4]) * 2 > len(value)


def is_stand_in(value: str) -> bool:
    """A placeholder, a reference to a secret, or a default that everybody knows."""
    if re.fullmatch(r"\{\w{10,}\}", value) and is_generated(value):  # ODBC quotes with braces
        return False
    if is_placeholder(value) or _REFERENCE.match(value):
        return True
    if not re.fullmatch(r"[\w .-]+", value):
        return False
    words = words_of(value)
    return _STOCK.issuperset(words) or (
        is_worded(value) and not _ABOUT_SECRETS.isdisjoint(words) and not is_generated(value)
    )


def is_worded(value: str) -> bool:
    """Whether it has only letters, separators, and the digits of terms such as `sha256`."""
    return re.fullmatch(r"[A-Za-z_ ./-]*", _TERM.sub("", value)) is not None


def is_generated(value: str) -> bool:
    """Whether it looks random, because too little of it reads as words."""
    if is_hex(value):
        return True
    words = WORDS.findall(_TERM.sub(" term ", value) if is_worded(value) else value)
    # A run of capitals counts as a word only if the value is all capitals or has separators.
    allows_capitals = value.isupper() or (not value.isalnum() and is_worded(value))
    pronounceable = sum(
        len(word)
        for word in words
        if len(word) > 2
        and (allows_capitals or not word.isupper())
        and _is_pronounceable(word.lower())
    )
    total = sum(map(len, words))
    is_chopped = len(words) >= 6 and total < len(words) * 2.8
    return (
        pronounceable < total * (0.5 if allows_capitals else 0.62)
        or is_chopped
        or len(re.findall(r"[0-9][A-Za-z]", value)) > 3
    )


def _is_pronounceable(word: str) -> bool:
    return word.isalpha() and not _UNPRONOUNCEABLE.search(word)


def is_hex(value: str) -> bool:
    """Whether it is hexadecimal or a UUID."""
    return len(value) >= 8 and not value.isdigit() and _HEX.fullmatch(value) is not None
