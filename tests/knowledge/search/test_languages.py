"""One memory across languages: what calls for the multilingual model, and what it then finds."""

import pytest

from config.accounts.grants import OWNER
from knowledge.language.languages import other_language
from knowledge.options import ENGLISH_MODEL, MULTILINGUAL_MODEL
from knowledge.search import health
from knowledge.search.embedding.loading import load_model, wanted_models
from knowledge.search.ranking import LOW_CONFIDENCE
from knowledge.search.services import search_knowledge
from tests.knowledge.search.rows import event, fact, facts, found, found_events

pytestmark = pytest.mark.django_db

BOTH = [ENGLISH_MODEL, MULTILINGUAL_MODEL]


@pytest.mark.parametrize(
    "text",
    [
        "我对花生过敏",
        "我的 leader 是刘哥",
        "billing-api 用 uv 管理依赖",
        "記住：週五不許發版",
        "東京のラーメンが好き",
        "나는 서울에 산다",
        "Моя сестра живёт в Казани",
        "मुझे हिन्दी पसंद है",
        "Meine Schwester wohnt mit ihrem Mann in Köln",
        "Vivo en Madrid con mi hermana",
        "Je suis allergique aux noix et je ne bois pas",
    ],
)
def test_a_sentence_in_another_language_is_noticed(text):
    assert other_language(text)


@pytest.mark.parametrize(
    "text",
    [
        "王小明",
        "Meet 王小明 and 李小龙",
        "My manager is 欧阳娜娜",
        "Read Фёдор Михайлович Достоевский",
        "ship it 🚀🎉 ¯\\_(ツ)_/¯",
        "set α = 0.1, β = 0.9, λ = 3",
        "José de la Cruz runs the café in São Paulo",
        "du -h /var/log; ls -la; cd os",
        "What does 你好吗朋友 mean in the title of this page?",
    ],
)
def test_a_name_or_a_symbol_is_no_other_language(text):
    assert not other_language(text)


def test_only_what_the_person_writes_calls_for_the_multilingual_model(set_options):
    set_options(search={"model": ENGLISH_MODEL})
    event("错误：找不到这个文件", role="tool", event_type="tool_result")
    event("这个文件不存在", role="assistant")
    assert len(found_events("文件")) == 2 and wanted_models() == [ENGLISH_MODEL]
    event("这个文件在哪里？")
    assert len(found_events("文件")) == 3 and wanted_models() == BOTH
    assert MULTILINGUAL_MODEL in next(health.check_search()).detail
    for choice in ({"multilingual": False}, {"multilingual": True, "model": "mine"}):
        set_options(search=choice)
        assert wanted_models() == [choice.get("model", ENGLISH_MODEL)]


@pytest.mark.model
def test_a_store_becomes_multilingual_by_itself(multilingual_model):
    facts(["I have a golden retriever called Max", "The staging server runs on port 8443"])
    assert found("Do I own a dog?")[0].endswith("Max")
    assert [model.name for model in load_model().models] == [ENGLISH_MODEL]

    for content in ("我的 leader 是刘哥", "我对海鲜过敏", "我妻子是护士", "周五不许发版"):
        fact(content)
    for question, answer in [
        ("我的上级是谁", "刘哥"),
        ("What am I allergic to?", "海鲜"),
        ("我养的狗叫什么？", "Max"),
        ("我老婆是做什么的？", "护士"),
        ("Do I own a dog?", "Max"),
    ]:
        best = search_knowledge(OWNER, query=question)["results"][0]
        assert answer in best["fact"]["content"] and best["confidence"] > LOW_CONFIDENCE, (question, best)
    for question in ("我最喜欢哪部歌剧？", "What is my favourite opera?"):
        assert search_knowledge(OWNER, query=question)["result_confidence"] < LOW_CONFIDENCE
    assert [finding.level for finding in health.check_search()] == ["ok", "ok"]
