import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from config.accounts.grants import OWNER
from config.errors import FamiliarError
from knowledge.limits import EVENT_LENGTH, QUERY_LENGTH
from knowledge.search import retrieval, services
from tests.knowledge.search.rows import capture, entity, event, fact, facts, found, found_events

pytestmark = pytest.mark.django_db

OTHERS = [
    "The printer is in room 204",
    "I write C at work",
    "我在上海工作",
    "大阪に行きました",
    "부산은 멀다",
]
SYNTAX = [
    "don't",
    "C++",
    '"',
    "a AND",
    "NEAR(",
    "*",
    "'",
    "\\",
    "a:*",
    "!&|",
    "%s",
    "%",
    "\x00",
    "\ud800",
    "^a",
    "-",
]


@pytest.mark.parametrize(
    ("content", "query"),
    [
        ("I am allergic to peanuts", "peanut"),
        ("We met at the café", "CAFE"),
        ("We met at the cafe", "café"),
        ("I bought a kayak", "What did I buy?"),
        ("Łukasz's bike is red", "lukasz"),
        ("I know C++ well", "C++"),
        ("I know C# well", "c#"),
        ("I don't drink", "don’t"),
        ("The build uses ＧＰＵ nodes", "gpu"),
        ("Set retry_count in the file", "retry_count"),
        ("我住在北京，喜欢吃火锅", "北京"),
        ("我住在北京，喜欢吃火锅", "火锅"),
        ("我养了一只猫", "猫"),
        ("我用Python写脚本", "python"),
        ("我对花生过敏", "我对什么东西过敏？"),
        ("東京のラーメンが好き", "ラーメン"),
        ("나는 서울에 산다", "서울"),
        ("Я живу в Москве", "москве"),
        ("Моя сестра живёт в Казани", "Казань"),
        ("Купил новый велосипед", "новые велосипеды"),
        ("資料庫每週備份", "备份"),
        ("数据库每周备份", "備份"),
        ("TypeError in scheduleInvoiceReminder", "invoice reminder"),
        ("Call parseHTTPResponse first", "http responses"),
        ("It is in schedule_invoice", "scheduleInvoice"),
        ("मुझे हिन्दी पसंद है", "हिन्दी"),
    ],
)
def test_words_find_their_fact_and_no_other(content, query):
    facts([*OTHERS, content])
    assert found(query) == [content]


def test_the_rarer_word_decides():
    facts(["Anna plays the oboe", *(f"Anna visited museum {number}" for number in range(20))])
    assert found("Does Anna like the museum or the oboe?")[0] == "Anna plays the oboe"


def test_words_too_common_to_list_still_count(monkeypatch):
    monkeypatch.setattr(retrieval, "COMMON", 5)
    facts(["red kite", *(f"red car {n}" for n in range(9)), *(f"blue kite {n}" for n in range(9))])
    assert found("red kite")[0] == "red kite"


def test_the_newest_records_of_a_common_word_are_listed(monkeypatch):
    monkeypatch.setattr(retrieval, "COMMON", 5)
    for number in range(9):
        fact(f"kite {number}")
        found("kite")
    assert found("kite")[0] == "kite 8"


def test_a_word_at_the_end_of_the_longest_event_is_found():
    filler = " ".join(f"w{number}" for number in range(EVENT_LENGTH // 8))
    event(f"{filler} zebra", role="tool", event_type="tool_result")
    event("".join(chr(0x4E00 + number * number % 20011) for number in range(EVENT_LENGTH)), session="other")
    event(None)
    (result,) = services.search_events(OWNER, query="zebra")["results"]
    assert result["event"]["truncated"] and result["event"]["content"].startswith("w0 w1")


@pytest.mark.parametrize("query", SYNTAX)
def test_query_syntax_is_only_text(query):
    fact("I keep bees")
    event("I keep bees")
    assert found(f"{query} bees {query}") == found_events(f"{query} bees") == ["I keep bees"]
    assert found(query) == []


PIECES = st.sampled_from(
    [*SYNTAX, "OR", "NOT", "北京", "31 February", "2024-13-40", "in May", "0月", "99 years ago"]
)


@pytest.mark.long
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(PIECES | st.text(st.characters(), max_size=30), min_size=1, max_size=12).map(" ".join))
def test_any_text_can_be_stored_and_searched_for(query):
    text = services.storable(f"bees {query}")
    stored = [fact(text, about=[entity("Bee")]), event(text), capture(text)]
    answer = services.get_context(OWNER, topic=f"bees {query}")["search"]
    assert [result["fact"]["content"] for result in answer["results"]] == found_events(text) == [text]
    assert [pending["content"] for pending in answer["pending"]] == [text]
    assert 0 <= answer["result_confidence"] <= 1 and 0 <= answer["coverage_estimate"] <= 1
    for row in (stored[0].mentions.get().entity, *stored):
        row.delete()


@pytest.mark.parametrize("unit", ["ab ", "北", "\ufdfa", "1 May ", "a'"])
def test_the_longest_query_is_searched(unit):
    fact("I keep bees")
    assert found(("bees " + unit * QUERY_LENGTH)[:QUERY_LENGTH]) == ["I keep bees"]


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"query": ""}, "query"),
        ({"query": " \n\u3000"}, "query"),
        ({"query": "a" * (QUERY_LENGTH + 1)}, "query"),
        ({"query": "a", "limit": 0}, "limit"),
        ({"query": "a", "limit": services.MAX_LIMIT + 1}, "limit"),
    ],
)
@pytest.mark.parametrize("search", [services.search_knowledge, services.search_events])
def test_a_bad_argument_is_named(search, arguments, field):
    with pytest.raises(FamiliarError) as raised:
        search(OWNER, **arguments)
    assert raised.value.field == field


def test_a_word_is_stemmed_as_the_stores_languages_would():
    facts([*OTHERS, "Meine Schwester wohnt mit ihren Katzen in alten Häusern"])
    assert len(found("Haus")) == len(found("Katze")) == 1


def test_the_end_of_a_long_chinese_query_counts():
    facts([*OTHERS, "元旦晚会表演魔术"])
    assert (
        found("".join(chr(0x7000 + 7 * number) for number in range(200)) + "，魔术")[0] == "元旦晚会表演魔术"
    )
