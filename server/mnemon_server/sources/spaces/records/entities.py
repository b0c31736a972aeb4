"""The names that a text mentions, found by their shape."""

import re
import unicodedata

from mnemon_server.search.stopwords import STOPWORDS

MOST_ENTITIES = 50
_LONGEST = 200

_ACCENTED = [chr(code) for code in range(0xC0, 0x250)]
_UPPER = "A-Z" + "".join(filter(str.isupper, _ACCENTED))
_LOWER = "a-z" + "".join(filter(str.islower, _ACCENTED))
_CAPITALISED = rf"[{_UPPER}][{_LOWER}]++\d*+"
_NAME = re.compile(
    r"""
    [《「](?P<quoted>[^《》「」\n]{1,60})[》」]
    | (?<![\w@.\u00c0-\u036f-])(?:
        (?P<url>https?://[!#-&*-;=?-Z_a-z~]*[\w/])
        | @(?P<handle>[a-zA-Z][\w-]*)
        | (?P<path>\.?[\w-]{2,}+(?:[./][\w-]++){0,16}\.[a-z][a-z0-9]{0,4})(?!\w)
        | (?P<code>[A-Z]{2}\w*+|[A-Za-z][a-z0-9]++[A-Z]\w*+)(?![\u00c0-\u036f])
    """
    rf"""
        | (?P<words>{_CAPITALISED}(?:[ ]{_CAPITALISED}){{0,3}})(?![\w\u00c0-\u036f]|['’](?!s\b))
    )""",
    re.VERBOSE | re.ASCII,
)
_SENTENCE_ENDS = tuple('.!?:\n"“([-*。！？：')
_NOT_NAMES = STOPWORDS | {"ok", "todo", "note", "never", "always", "yes", "hey", "hi", "thanks"}
_TECHNOLOGIES = frozenset(
    re.findall(
        r"\w+",
        """Android Angular Ansible Azure Caddy Cassandra Celery Chrome Claude Debian Deno Django
        Docker Elasticsearch Elixir Firefox Flask Flutter Git Gradle Grafana Haskell Helm Java
        Jenkins Jira Kafka Kotlin Kubernetes Linux Maven Memcached Neovim Nginx Node Ollama
        Playwright Postgres Prometheus Python Qdrant Rails React Redis Ruby Rust Scala Sentry Slack
        Stripe Svelte Swift Tailwind Terraform Ubuntu Vite Vue Webpack Windows""",
    )
)


def names_in(text: str) -> tuple[list[str], list[str]]:
    """The names, and the words that may be capitalised only because they begin a sentence."""
    names, doubtful = [], []
    text = unicodedata.normalize("NFC", text)
    for found in _NAME.finditer(text):
        name, start = found[found.lastgroup or 0], found.start()
        before = text[max(0, start - 4) : start].rstrip(" ")
        if found.lastgroup == "words" and (not before or before.endswith(_SENTENCE_ENDS)):
            first, _, rest = name.partition(" ")
            if first not in _TECHNOLOGIES:
                doubtful += [name, first] if rest else [first]
                name = rest
        if 0 < len(name) <= _LONGEST and name.lower() not in _NOT_NAMES:
            names.append(name)
    return names, [name for name in doubtful if name.lower() not in _NOT_NAMES]
