"""What kind of thing a text says, and what kind of answer a question wants."""

import re

DATED, NAMES, COUNTS, ASKS, NOT_ENGLISH = (1 << bit for bit in range(5))

_SHOWN_BY = {
    DATED: re.compile(r"(?<![\d.,:-])1[0-8]\d\d(?!\d)"),  # `dates` knows the years from 1900 on
    NAMES: re.compile(r'[a-z] ["A-Z]'),
    COUNTS: re.compile(
        r"\d| (?:two|three|four|five|six|seven|eight|nine|ten|twice|second|third)\b"
    ),
    ASKS: re.compile("[?？؟]"),
}
_WANTED_BY = {
    DATED: re.compile(
        r"^when\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)\b"
        r"|\b(?:wann|cuándo|quand|quando|când|ne zaman|когда|πότε|متى|khi nào)\b"
        r"|\b(?:welchem jahr|qué año|quelle année|ce an|hangi yıl\w*|năm nào|каком году)\b"
        r"|\bποι[οα] (?:έτος|χρονιά)|أي (?:عام|سنة)|किस (?:वर्ष|साल)|ปี(?:ใด|ไหน|อะไร)"
        r"|कब |什么时候|何时|哪一?年|いつ|언제|เมื่อใด|เมื่อไ"
    ),
    COUNTS: re.compile(
        r"\bhow (?:many|much|old)\b|\b(?:wie ?viel|cuánt|combien|quant[io]|câ[tțţ]|скольк|πόσ)"
        r"|\bkaç(?:tır?)?\b"
        r"|\bكم\b|bao nhiêu|कितन|多少|いくつ|몇|(?<!เ)กี่"
    ),
    NAMES: re.compile(r"^(?:where|who|which)\b|\b(?:names?|called|city|cities|countr(?:y|ies))\b"),
}


def traits_of(text: str) -> int:
    return sum(trait for trait, pattern in _SHOWN_BY.items() if pattern.search(text))


def wanted_by(question: str) -> int:
    """The trait of a likely answer, or 0."""
    lowered = question.lower()
    return next((trait for trait, pattern in _WANTED_BY.items() if pattern.search(lowered)), 0)
