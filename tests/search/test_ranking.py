from datetime import UTC, datetime, timedelta

import pytest

from mnemon_server.search.records import IndexRecord
from mnemon_server.search.reranking import FirstStageHit, pack, rerank
from mnemon_server.search.samples import QUESTIONS
from tests.search import labelled_stores
from tests.search.asking import found, settle, share_found, store

FACTS = [content for content, _ in labelled_stores.read("software")[0]]
STRANGERS = [
    "violin varnish",
    "Who painted the Sistine Chapel?",
    "how to prune roses",
    "长城有多长",
]


def test_a_memory_is_found_by_meaning_straight_after_it_is_written(hybrid):
    store(hybrid, *FACTS[:2])
    for content, question in [*QUESTIONS.items()][1:5:3]:
        hybrid.call("remember", content=content)
        assert found(hybrid, question) == [content]


def test_project_facts_are_found_among_a_thousand_imported_in_one_second(hybrid):
    assert share_found(hybrid, labelled_stores.software(), policy="exhaustive-v1") >= 0.95
    assert [query for query in STRANGERS if found(hybrid, query)] == []
    # Records that merely lie beside a hit must not come along with it.
    assert found(hybrid, "Argon2id") == ["We use Argon2id to hash passwords."]
    for anchor in ("2.4.2", "v2.4.1", "PAY-1423", "PAY-1432", "ERR_CONN_RESET", "--dry-run"):
        assert anchor in found(hybrid, anchor)[0]


def test_a_users_short_remark_is_found_among_an_assistants_long_answers(hybrid):
    assert share_found(hybrid, labelled_stores.chat(), limit=5, policy="exhaustive-v1") >= 0.9


def test_inflected_questions_in_twelve_languages_find_their_sentence(hybrid):
    assert share_found(hybrid, labelled_stores.languages(), limit=1) >= 0.95


@pytest.mark.parametrize("mode", ["smart", "keyword"])
def test_a_store_of_three_answers_what_it_knows_and_is_silent_on_the_rest(hybrid, mode):
    store(hybrid, *FACTS[:3])
    assert found(hybrid, "why PostgreSQL for orders?", mode=mode) == [FACTS[0]]
    assert [query for query in STRANGERS if found(hybrid, query, mode=mode)] == []


def test_with_no_model_a_long_text_is_no_answer_for_the_pieces_that_it_holds_by_chance(server):
    store(server, *(" ".join(FACTS[start : start + 16]) for start in range(0, 64, 16)))
    prompts = ["Paris", "parking", "Explain how vaccines work"]
    assert [prompt for prompt in prompts if found(server, prompt)] == []
    assert "Argon2id" in found(server, "How do we hash the passwords of users?")[0]


@pytest.mark.parametrize("name", ["english", "fast"])
def test_search_words_in_another_language_are_not_taken_for_english(start, model, name):
    hybrid = start(embedding={"model": name})
    german, spanish = ([text for text, _ in each] for each in labelled_stores.read("languages")[:2])
    store(hybrid, *german, *spanish, "José signs the invoices.")
    settle(hybrid)
    strangers = ["Hochzeit", "Kuchen Rezept", "Was verursacht Regen?", "bicicleta nueva", "perro"]
    assert [query for query in strangers if found(hybrid, query)] == []
    assert found(hybrid, "Bibliothek") == [german[0]]
    assert found(hybrid, "billing") == ["José signs the invoices."]


def test_a_query_with_no_word_matches_nothing(hybrid):
    store(hybrid, "ビルドは毎晩動く", "Pinned at v2.4", "배포는 금요일", *FACTS[:3])
    settle(hybrid)
    assert [query for query in ("%", "_", "*") if found(hybrid, query)] == []


def test_an_answer_is_found_through_the_question_before_it(hybrid):
    topics = "garden marathon violin kitchen holiday puppy exam novel bicycle wedding".split()  # noqa: SIM905
    turns = []
    for topic in topics:
        turns += [f"Ana: How is the {topic} going?", f"Ben: The {topic} keeps me busy."]
        turns += [f"Ana: I hear that the {topic} is fun.", f"Ben: Yes, the {topic} is a joy."]
    turns[22:22] = ["Ana: Which vet do you take the puppy to?", "Ben: Okafor, on Mill Lane."]
    store(hybrid, *turns)
    settle(hybrid)
    assert turns[23] in found(hybrid, "Which vet does Ben use for his puppy?")[:2]


def test_a_date_in_the_query_prefers_what_was_written_then_or_speaks_of_it(hybrid):
    now = datetime.now(UTC)
    times = {
        "Met Ana about the budget.": "2023-03-14T10:00:00Z",
        "Met Ben about the budget.": "2023-08-02T10:00:00Z",
        "Met Cem about the budget last month.": "2022-06-20T10:00:00Z",
        "Met Dee about the budget.": (now - timedelta(days=1)).isoformat(),
    }
    store(hybrid, *({"content": text, "createdAt": time} for text, time in times.items()))
    ana, ben, cem, dee = times
    asked = {"on 14 March 2023": ana, "2023年8月": ben, "in May 2022": cem, "yesterday": dee}
    assert {when: found(hybrid, f"budget meeting {when}")[0] for when in asked} == asked
    assert found(hybrid, "what happened yesterday")[0] == dee


def test_explain_gives_each_signals_share_of_the_score(hybrid):
    store(hybrid, *FACTS[:20])
    results = hybrid.call("recall", query="checkout port", explain=True, policy="exhaustive-v1")
    scores = [each["score"] for each in results["results"]]
    assert scores == sorted(scores, reverse=True) and 0 < scores[-1] < 0.25 < 0.6 < scores[0] <= 1
    for each in results["results"]:
        assert sum(each["explain"].values()) == pytest.approx(each["score"], abs=1e-4)
    shares = results["results"][0]["explain"]
    assert max(shares, key=shares.get) == "meaning" and shares["keywords"] > 0


def test_scores_compare_across_spaces(hybrid):
    one, other = (hybrid.call("spaces.create", name=n, description=n)["id"] for n in "ab")
    store(hybrid, {"content": "The team eats lunch at noon.", "spaceId": one})
    store(hybrid, *({"content": fact, "spaceId": other} for fact in FACTS))
    settle(hybrid)
    assert found(hybrid, "When is the daily stand-up?")[0] == "Stand-up is at 09:45 on weekdays."


def test_filters_apply_before_the_cut(server):
    wanted = {"content": "The cache is mentioned here once, in passing.", "category": "decision"}
    wanted |= {"tags": ["rare"], "entities": ["Kiln"], "createdAt": "2020-01-01T00:00:00Z"}
    store(server, wanted, *(f"cache cache {number}" for number in range(500)))
    assert wanted["content"] not in found(server, "cache")
    filters = {"category": "decision", "tags": ["rare"], "entity": "Kiln"}
    for name, value in (filters | {"until": "2021-01-01T00:00:00Z"}).items():
        assert found(server, "cache", **{name: value}) == [wanted["content"]]


def test_a_typo_still_finds_its_word_with_no_model(server):
    store(server, *FACTS)
    assert found(server, "kuberntes contact")[0].startswith("Tomasz")


def test_candidates_from_elsewhere_get_the_same_ranking(hybrid, model):
    ids = store(hybrid, *FACTS[:30])
    vectors = map(pack, model.encode_texts(FACTS[:30]))
    candidates = [
        FirstStageHit(IndexRecord(n, ids[n], FACTS[n]), each) for n, each in enumerate(vectors)
    ]
    query = "Where are credentials kept?"
    [hit] = rerank(query, model.encode_query(query), candidates, 1)
    [local] = hybrid.call("recall", query=query, limit=1)["results"]
    assert (ids[hit.key], hit.score) == (local["id"], pytest.approx(local["score"], abs=0.05))
