"""Splits text in any script into words and terms. A query is split alike, so it has no syntax."""

import re
import sys
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import Any

from mnemon_server.search.stopwords import (
    ENGLISH,
    FOREIGN,
    FOREIGN_SIGNS,
    NOT_ONLY_ENGLISH,
    OTHER_SCRIPTS,
    STOPWORDS,
    UNSPACED_QUESTIONS,
)

# Han, kana, Hangul and emoji; then Thai, Lao, Myanmar and Khmer. Spaces do not mark their words.
_SYLLABIC = "\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_SYLLABIC += "\U0001f300-\U0001faff\U00020000-\U0003134f"
_UNSPACED = "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"
# `\w` leaves out combining marks, and would cut an Indic word at every vowel.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u0900-\u0963\u0971-\u0dff"
_LETTER = rf"(?:[^\W_{_SYLLABIC}{_UNSPACED}]|[{_MARKS}])"
_WORD = re.compile(
    rf"(?P<syllabic>[{_SYLLABIC}]+)|(?P<unspaced>[{_UNSPACED}]+)"
    r"|(?<![\d,])[1-9]\d{0,2}(?:,\d{3}){1,5}(?!\w|[.,]\d)"
    # Not `*+`: before Python 3.11.5, that keeps a joint which no letter follows.
    rf"|{_LETTER}++(?:(?:::|[-_./:'’@]){_LETTER}++)*(?:\+\+|#)?"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
_JOINT = re.compile(r"[-_.,/:'’@+#]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\d)(?=\D)|(?<=\D)(?=\d)")
_CLITIC = re.compile(
    r"(?i:['’](?:s|re|ve|ll|d|m))$"
    # Turkish endings on a name or a number, as in Çin'in and 1990'larda
    r"|(?<=\w\w|.\d)['’](?:[nsy]?[ıiuü](?:n\w*)?|[ny]?[ae]|[ny]?[dt][aeıiuü]\w*|y?l[aeıiuü]\w*)$"
    r"|-(?:ul|ului|urile|urilor)$"  # Romanian articles on a foreign word
    r"|^(?i:[ld]|qu|dell|nell|all)['’](?=\w{3})"  # French and Italian elisions
)
# Snowball's Arabic stemmer cuts فريق and الفريق differently. Here a first letter that could be a
# clitic goes whether it is one or not, so that all forms of a word agree.
_ARABIC_AFFIXES = (
    re.compile("^(?:[وف]?(?:[بك]?ال|لل)(?=..))+"),
    re.compile("(?<=...)(?:هم|ون|ين|ان|وا|[اتهي])+$|(?<=^..)(?:ات|ه)$"),
    re.compile("^[وفبل]+(?=...)"),
)
_TONE = re.compile("[\u0300\u0301\u0303\u0309\u0323]")
_SYLLABLE = re.compile(
    r"(?<![\w\u0300-\u036f])[b-dđghk-np-tvx]{0,3}"
    r"(?:[aeiouy][\u0300-\u0303\u0306\u0309\u031b\u0323]{0,2}){1,3}"
    r"(?:ch|ng|nh|[cmnpt])?(?![\w\u0300-\u036f])"
)
_HINDI_NASAL = re.compile("[ङञणनम]\u094d(?=[क-भ])|\u0901")
"""हिन्दी is also written हिंदी, and पाँच पांच."""
_INVISIBLE = re.compile("[\xad\u200d\u2060]")
_VERSION = re.compile(r"(?<!\d)\d++(?:\.\d++)+")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\u093c]")
_PLAIN_LETTERS = str.maketrans("ıđøłةى’\u0949\u0911", "idolهي'\u093e\u0906")
_STEMMED_SCRIPTS = {
    "GREEK": "greek",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "ARMENIAN": "armenian",
    "TAMIL": "tamil",
}
_EXACT = re.compile(r"[-_./:@+#\d]")
_LETTERS = re.compile(rf"[{_SYLLABIC}{_UNSPACED}]+|(?:(?!\d){_LETTER})+")
# After a leading vowel it is part of another Thai word, as กี่ is of เกี่ยวกับ.
_QUESTION = re.compile(f"(?<!เ)(?:{'|'.join(sorted(UNSPACED_QUESTIONS, key=len, reverse=True))})")
_WHO = "Cine "  # in Romanian; elsewhere in a query it may be Spanish for cinema
_ONLY_ENGLISH = ENGLISH - NOT_ONLY_ENGLISH
_FOREIGN_OPENING = re.compile(r"(?i)(?:was (?:war|hat)|(?:care|cum) (?:a|au|era))\b")
"""German and Romanian questions can begin with two English words."""
OTHER_LATIN = 0.25
_LONGEST_STEMMED = 48
_stemming = threading.Lock()


def fold(text: str) -> str:
    """Without case, accents or width: "GRÖSSE" and "Größe" fold alike."""
    if text.isascii():
        return text.lower()
    plain = _normal(_bare(text)).translate(_PLAIN_LETTERS)
    return re.sub(r"\d", lambda digit: str(int(digit[0])), plain)


def _bare(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return _HINDI_NASAL.sub("\u0902", _ACCENTS.sub("", decomposed))


_BARE_STOPWORDS = frozenset(map(_bare, OTHER_SCRIPTS))


def _normal(text: str) -> str:
    """NFKC, but for the Thai vowel that it would cut in two."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("\u0e4d\u0e32", "\u0e33")


def words(text: str) -> list[str]:
    """The folded words in order, stopwords included. A run of Chinese or Thai is one word."""
    return [fold(found[0]) for found in _WORD.finditer(_normal(text))]


def terms(text: str) -> list[str]:
    """What a keyword search matches: stems, parts of identifiers, pairs of characters."""
    return [term for chunk in text.split() for term in chunk_terms(chunk)]


def query_terms(query: str) -> list[str]:
    """The query's terms without question words or, if none are left, whatever words it has."""
    return terms(_QUESTION.sub(" ", query).removeprefix(_WHO)) or terms(query) or words(query)


def match_spans(text: str, query: str) -> Iterator[tuple[int, int, str]]:
    """Where `text` holds the terms of `query`: start, end and the term, in order."""
    wanted = set(query_terms(query))
    for found in _WORD.finditer(text):
        word, start = found[0], found.start()
        matched = wanted.intersection(chunk_terms(word) or [fold(word)])
        if not found.lastgroup:
            yield from ((start, found.end(), term) for term in sorted(matched))
            continue
        places = ((at, word[at : at + size]) for at in range(len(word)) for size in (1, 2, 3))
        for at, piece in dict.fromkeys(places) if matched else ():
            if piece in matched:
                yield start + at, start + at + len(piece), piece


@lru_cache(maxsize=1 << 14)
def chunk_terms(chunk: str) -> tuple[str, ...]:
    """The terms of a text that has no whitespace."""
    found: list[str] = []
    for word in _WORD.finditer(_normal(chunk)):
        if word.lastgroup == "syllabic":
            found += [*word[0], *slices(word[0], 2)]
        elif word.lastgroup == "unspaced":
            found += [*slices(word[0], 2), *slices(word[0], 3)] or [word[0]]
        else:
            found += _word_terms(word[0])
    return tuple(found)


def slices(word: str, size: int) -> list[str]:
    return [word[at : at + size] for at in range(len(word) - size + 1)]


def pieces(term: str) -> list[str]:
    """A term's runs of four letters, so that a typo, an inflection or a compound half matches."""
    shortest = 3 if "\u0370" <= term < "\u0e00" else 4  # stems are shorter from Greek to Tamil
    is_cut = shortest <= len(term) <= _LONGEST_STEMMED and is_plain(term)
    return slices(f" {term} ", 4) if is_cut else []


def is_plain(term: str) -> bool:
    """False for a number, a version, a path or an identifier, where nearly right is wrong."""
    return not _EXACT.search(term)


def is_stopword(word: str) -> bool:
    if word.casefold().replace("’", "'").replace("i\u0307", "i") in STOPWORDS:
        return True
    return not _is_latin(word) and _bare(word) in _BARE_STOPWORDS


def is_syllable(term: str) -> bool:
    """Whether it could be Vietnamese."""
    return bool(_SYLLABLE.fullmatch(term))


def toned_syllables(text: str) -> list[str]:
    """The Vietnamese syllables with their tones, which folding loses: bán, bàn and bạn differ.

    The tone goes last, since `hòa` is also written `hoà`.
    """
    spelt = _SYLLABLE.finditer(unicodedata.normalize("NFD", text).lower())
    return [
        _TONE.sub("", each[0]) + "".join(_TONE.findall(each[0]))
        for each in spelt
        if not each[0].isascii()
    ]


def englishness(text: str) -> float:
    """From 1 for English to 0 for another script. Other languages in Latin letters are between."""
    found = _LETTERS.findall(_normal(text))
    latin = [*filter(_is_latin, found)]
    share = sum(map(len, latin)) / sum(map(len, found)) if found else 1.0
    english = sum(word.lower() in _ONLY_ENGLISH for word in latin)
    # Names may be in Latin letters in any language. It is the grammar that tells.
    others = (word for word in found if len(word) > 1 and not _is_latin(word))
    if share < 0.5 or (not english and (any(map(is_stopword, others)) or _QUESTION.search(text))):
        return 0.0
    opening = [word.lower() for word in latin[:1] if not word.isupper()]
    signs = FOREIGN_SIGNS if "?" in text else FOREIGN
    foreign = sum(word in signs or not word.isascii() for word in opening + latin[1:])
    is_english = foreign <= max(english, len(latin) / 8) and not _FOREIGN_OPENING.match(text)
    return share * (1.0 if is_english else OTHER_LATIN)


def leaning(chunk: str) -> int:
    """1 for a word of English grammar, -1 for a word of another language, 0 if it does not show."""
    word = chunk.strip(".,;:!?()")
    if word.isascii():
        return (word.lower() in _ONLY_ENGLISH) - (word in FOREIGN_SIGNS)
    return -any(
        not each.isascii() and (each.islower() or not _is_latin(each))  # José is only a name
        for each in _LETTERS.findall(word)
        if each[0].isalpha()
    )


def _is_latin(word: str) -> bool:
    return word < "\u0370" or "\u1e00" <= word < "\u1f00"


def _word_terms(word: str) -> list[str]:
    """`src/getUser.py` gives itself, for an exact match, and src, getuser, get, user and py."""
    word = _CLITIC.sub("", word)
    if is_stopword(word):
        return []
    parts = _JOINT.split(word)
    humps = [hump for part in parts for hump in _HUMP.split(part)]
    stems = [stem(piece) for piece in parts + humps if piece and not is_stopword(piece)]
    exact = [fold(word), *_VERSION.findall(word)] if len(parts) > 1 else []
    if _THOUSANDS.fullmatch(word):
        exact = [fold("".join(parts)), *(exact if "." in word else ())]
    return list(dict.fromkeys(stems + exact))


def stem(word: str) -> str:
    """A word's stem, by its script. One word does not show its language, so Latin is English."""
    script = "LATIN" if word.isascii() else unicodedata.name(word[0], "").partition(" ")[0]
    language = _STEMMED_SCRIPTS.get(script, "english")
    if len(word) > _LONGEST_STEMMED:
        return fold(word)
    if script == "ARABIC":
        return reduce(lambda left, affix: affix.sub("", left), _ARABIC_AFFIXES, fold(word))
    plain = fold(word) if language == "english" else word.casefold()
    with _stemming:
        return fold(_stemmer(language).stemWord(plain))


@lru_cache
def _stemmer(language: str) -> Any:
    if sys.version_info >= (3, 15):  # which PyStemmer has no wheel for
        import snowballstemmer

        return snowballstemmer.stemmer(language)
    import Stemmer

    return Stemmer.Stemmer(language, 0)
