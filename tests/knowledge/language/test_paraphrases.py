"""Duplicates by meaning, with the real models. The tables of pairs are model-labelled."""

import json

import pytest

from benchmarks.updates import TABLE
from knowledge.language.rules.paraphrases import find_paraphrases
from knowledge.models import Fact
from knowledge.search.likeness import likeness


@pytest.mark.parametrize(
    "pair",
    [
        ("Backups are kept for 7 days", "Backups are stored for 30 days"),
        ("Hana approves deployments", "Deployments are approved by Hugo"),
        ("Drafts are saved", "Drafts do not get saved"),
        ("The bot answers the moderators", "The bot is answered by the moderators"),
        ("I cook for my team", "My team cooks for me"),
        ("I teach piano", "I have a piano teacher"),
        ("Backups are encrypted", "Backups are decrypted"),
        ("I am allergic to walnuts", "I am allergic to hazelnuts"),
        ("I teach Anna", "Anna is a teacher"),
        ("The proxy is tested with the scheduler", "The proxy tests the scheduler"),
        ("We use Ada to test Heron", "Ada is tested with Heron"),
        ("Admins only read reports", "Admins read only reports"),
        ("解析器依赖词法器", "词法器依赖解析器"),
        ("The proxy is called by the scheduler", "The proxy calls the scheduler"),
        ("调度器调用代理", "代理调用调度器"),
        ("我在学大提琴", "我在学中提琴"),
        ("我左膝盖疼", "我右膝盖疼"),
    ],
)
def test_no_likeness_gets_past_the_guards(pair):
    assert find_paraphrases([pair], lambda pairs: [1.0] * len(pairs)) == [False]


@pytest.mark.parametrize(
    "pair",
    [
        ("Tickets are tracked in Zendesk", "We use Zendesk to track tickets"),
        ("The monorepo is built with Bazel", "Bazel builds the monorepo"),
        ("Prices are stored as integers", "The system stores prices as integers"),
        ("Secrets must never be logged", "Never log secrets"),
        ("The socket reconnects automatically", "The socket automatically reconnects"),
        ("I teach chemistry at Hillside", "User is a chemistry teacher at Hillside"),
    ],
)
def test_grammar_alone_does_not_keep_two_facts_apart(pair):
    assert find_paraphrases([pair], lambda pairs: [0.8] * len(pairs)) == [True]


@pytest.mark.model
def test_the_english_model_merges_english_and_never_chinese(real_model, tell, held):
    english = ["The security review is led by Sofia", "Sofia leads the security review"]
    chinese = ["价格用整数存储", "价格是用整数来存储的"]
    tell(*english, *chinese)
    assert held() == [english[0], *chinese] and Fact.objects.first().source_count == 2


@pytest.mark.model
def test_rewordings_merge_and_nothing_else_does(multilingual_model, db, monkeypatch):
    monkeypatch.setattr("knowledge.search.embedding.loading.store_languages", lambda: {"zh"})
    rows = list(map(json.loads, TABLE.with_name("reworded-updates.jsonl").read_bytes().splitlines()))
    same = find_paraphrases([(row["old"], row["new"]) for row in rows], likeness)
    merged = [row for row, is_same in zip(rows, same, strict=True) if is_same]
    assert [row for row in merged if row["relation"] != "duplicate"] == []
    assert min(sum(row["old"].isascii() is english for row in merged) for english in (True, False)) >= 20
