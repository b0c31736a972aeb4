from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemon_server.search.dates import is_cue, periods
from mnemon_server.search.records import IndexRecord
from mnemon_server.search.reranking import FirstStageHit, rerank
from mnemon_server.search.text import englishness, match_spans, query_terms, terms, words

EPOCH, WEDNESDAY = date(1970, 1, 1), date(2024, 3, 13)
DAYS = {
    "2023-05-08 2023-05-08": "2023-05-08; 2023/5/8; 8 May 2023; May 8th, 2023; 8th of May, 2023; "
    "8. Mai 2023; 8 de mayo de 2023; 8 мая 2023; 8 Mayıs 2023; 2023年5月8日; 2023년 5월 8일",
    "2023-05-28 2023-05-28": "28.05.2023; 5/28/2023; 2023-05-28T10:00:00Z",
    "2023-05-01 2023-05-31": "May 2023; mai 2023; 2023年5月; 2023-05",
    "2024-06-01 2024-06-30": "in June; im Juni; 6月",
    "2023-06-01 2023-08-31": "summer 2023; last summer",
    "2023-01-01 2023-12-31": "2023; last year; a year ago; 去年; letztes Jahr",
    "2024-03-12 2024-03-12": "yesterday; Gestern; вчера; 昨天; 1 day ago",
    "2024-03-04 2024-03-10": "last week; la semana pasada; 上周",
    "2024-02-26 2024-03-03": "two weeks ago; a couple of weeks ago",
    "2024-03-08 2024-03-08": "last Friday",
    "2024-04-01 2024-04-30": "next month",
    "2024-03-06 2024-03-13": "the last 7 days; past seven days; the past week; in the last week; "
    "previous 7 days; in den letzten 7 Tagen; los últimos 7 días; les 7 derniers jours; 最近7天",
    "2024-03-12 2024-03-13": "last 24 hours; the past day",
    "2024-03-10 2024-03-13": "the last few days",
    "2024-02-12 2024-03-13": "the past month; the last 30 days",
    "2024-03-13 2024-03-13": "3 hours ago; this afternoon; the last hour",
}


def days_of(text):
    found = periods(text, (WEDNESDAY - EPOCH).days)
    return [f"{EPOCH + timedelta(each.first)} {EPOCH + timedelta(each.last)}" for each in found]


@pytest.mark.parametrize("days", DAYS)
def test_a_date_is_read_in_many_spellings_and_languages(days):
    for spelling in DAYS[days].split("; "):
        assert days_of(f"it was {spelling}, I think") == [days], spelling
        assert any(map(is_cue, spelling.split())), spelling


def test_what_only_looks_like_a_date_is_none():
    for text in (
        "you may go",
        "march on",
        "port 8080",
        "31 February 2023",
        "long years ago",
        "1.2",
        "the last 3 commits",
        "on the last day of a sprint",
        "since it failed",
    ):
        assert days_of(text) == [], text


def test_the_english_model_counts_only_as_far_as_it_can_read_the_query():
    for text in ("kubectl OOMKilled", "Where did José go?", "flights to Los Angeles", "2.4.1"):
        assert englishness(text) == 1
    for text in ("LA trip", "mit license", "Was Ana in Las Vegas?", "war films", "care plan"):
        assert englishness(text) == 1, text
    assert englishness("What does 图书馆 mean?") > 0.5 and englishness("5 μs latency") > 0.5
    for text in (
        "Wer hat die Stadt gegründet?",
        "¿Dónde nace el río?",
        "Ai đã thành lập thư viện?",
        "In welchem Jahr starb Gauss?",
        "Was war sein Beruf?",
        "Was macht die Firma in Berlin?",
        "Ce a spus primarul?",
        "Cum a murit regele?",
    ):
        assert 0 < englishness(text) < 0.5, text
    for text in ("Кто создал Visual Studio Code?", "Microsoft Research कहाँ है?", "Kubernetes是什么"):
        assert englishness(text) == 0, text
    for text in ("Кто основал город?", "先跑lint再提交代码", "ใครเป็นผู้ก่อตั้ง", "पुस्तकालय कहाँ है"):
        assert englishness(text) == 0


@given(st.text(max_size=60), st.text(max_size=30))
def test_any_text_finds_itself_and_no_query_is_an_error(text, query):
    candidates = [
        FirstStageHit(IndexRecord(1, "", text, "0001-01-01T00:00:00Z")),
        FirstStageHit(IndexRecord(2, "", "")),
    ]
    assert [hit.key for hit in rerank(text, None, candidates)] == ([1] if words(text) else [])
    assert all(0 <= hit.score <= 1 for hit in rerank(query, None, candidates, explain=True))
    assert all(0 <= start < stop <= len(text) for start, stop, _ in match_spans(text, query))


@pytest.mark.parametrize(
    ("question", "statement"),
    [("图书馆是谁建的", "图书馆是 建的"), ("ใครสร้างห้องสมุด", "สร้างห้องสมุด"), ("什么", "什么")],
)
def test_a_question_word_is_no_term_in_a_script_without_spaces(question, statement):
    assert query_terms(question) == terms(statement)


@pytest.mark.parametrize(
    "forms",
    [
        "İzmir İZMİR izmir İzmir'in İzmir’deki İzmir'e İzmir'den İzmir'dir İzmir'le",
        "1990 1990'da 1990'larda ١٩٩٠ १९९० ๑๙๙๐",
        "site site-ul site-ului site-urile",
        "eau l'eau d’eau",
        "فريق الفريق والفريق للفريق بفريق فريقه فريقاً",
        "مكتبة المكتبة والمكتبة مكتبات مكتبتها",
        "فرنسا الفرنسية لفرنسا",
        "ألمانيا المانيا الألمانية",
        "لغة اللغة اللغات",
        "हिन्दी हिंदी",
        "पाँच पांच",
        "डॉक्टर डाक्टर डॉक्\u200dटर",
        "प्रोफ़ेसर प्रोफेसर",
        "οδός ΟΔΟΣ οδού",
        "ёлка елка ёлки",
        "Eisenbahn Eisen\xadbahn",
    ],
)
def test_the_forms_of_a_word_give_one_term(forms):
    [term] = terms(forms.split()[0])
    assert terms(forms) == [term] * len(forms.split())


def test_a_stopword_is_known_without_its_accents_and_takes_no_other_languages_noun():
    assert terms("İçin الى اين أيّ ΠΟΙΟΣ Ποιός ее कहां") == []
    for noun in ("para", "din", "el", "il", "dans", "cine", "este", "du", "chi", "علي"):
        assert query_terms(f"{noun} 7") == [*terms(noun), "7"] != ["7"]
    assert query_terms("Cine a fondat clubul?") == terms("fondat clubul")
    assert query_terms("เกี่ยวกับ") == terms("เกี่ยวกับ")
    assert "redirect-uri" in terms("redirect-uri")


def test_a_thai_word_with_sara_am_is_marked_whole():
    spans = [*match_spans("ความสำคัญ", "สำคัญ")]
    assert (spans[0][0], spans[-1][1]) == (4, 9)


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("Ai bán nhà?", "Họ bán nhà.", "Họ bàn nhà."),
        ("hoà giải ở tòa", "Hòa giải tại toà.", "Hoa giai tại toa."),
        ("ban nha", "Họ bán nhà.", "Họ mua xe."),
        ("население Ирана", "Иран: население растёт.", "Чад: население растёт."),
        ("Kitaplarında ne var?", "Bu kitap.", "Bu yollarında."),
        ("budget 25000", "The budget is 25,000.", "The budget is 250."),
        ("budget 25,000", "The budget is 25000.", "The budget is 250."),
        ("Budget 25000", "Das Budget: 25.000", "Das Budget: 250"),
        ("In welchem Jahr fiel Rom?", "Rom fiel 1527.", "Rom fiel rasch."),
    ],
)
def test_the_right_one_of_two_like_records_leads(query, wanted, other):
    candidates = [
        FirstStageHit(IndexRecord(key, "", text)) for key, text in enumerate([other, wanted])
    ]
    first, *rest = rerank(query, None, candidates)
    assert first.key == 1 and all(hit.score < first.score for hit in rest)


def test_a_word_leaves_the_punctuation_after_it():
    assert words("Runs nightly. See a.py: v1.2.") == ["runs", "nightly", "see", "a.py", "v1.2"]
