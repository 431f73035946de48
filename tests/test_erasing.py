"""Erasing a fact reaches the other apps' records too."""

import pytest
from django.apps import apps

from cmdmemory.models import Lesson
from knowledge.memory.erasure import erase_fact
from knowledge.memory.facts import add_fact
from nudges.models import Attempt, Backend, Nudge


@pytest.mark.parametrize("words", ["I was treated for quetzalitis", "我去年治疗过胃溃疡"])
def test_no_command_or_nudge_keeps_an_erased_fact(hook, words):
    fact = add_fact(content=words)
    bash = {"tool_name": "Bash", "tool_input": {"command": f"grep '{words}' notes.txt"}}
    hook("PostToolUse", **bash, tool_response={"stdout": words})
    hook("PostToolUseFailure", **bash, error="Exit code 2\ngrep: notes.txt: Permission denied")
    nudge = Nudge.objects.create(name="n", backend=Backend.objects.create(name="b"))
    Attempt.objects.create(nudge=nudge, message=f"[nudge] Ask about: {words}", reply=words.upper())

    erase_fact(fact_id=fact.uid)

    rows = {model._meta.label: list(model.objects.values()) for model in apps.get_models()}
    assert [label for label, held in rows.items() if words.lower() in str(held).lower()] == []
    assert rows["nudges.Attempt"][0]["message"] == "[nudge] Ask about: [erased]"
    assert rows["cmdmemory.Lesson"][0]["spellings"] == ["grep '[erased]' notes.txt"]


@pytest.mark.parametrize("words", ["我去年治疗过胃溃疡", 'I call my cat "Quetzal"', "I live in Málaga"])
def test_a_lesson_s_earlier_spelling_and_advice_are_reached(hook, words):
    fact = add_fact(content=words)
    for sought in (words, "other"):
        bash = {"tool_name": "Bash", "tool_input": {"command": f"grep '{sought}' notes.txt"}}
        hook("PostToolUseFailure", **bash, error="Exit code 2\ngrep: notes.txt: Permission denied")
    Lesson.objects.create(key="own", own_advice=f"Mind: {words}")

    erase_fact(fact_id=fact.uid)

    assert Lesson.objects.get(failure_count=2).spellings[0] == "grep '[erased]' notes.txt"
    assert Lesson.objects.get(key="own").own_advice == "Mind: [erased]"
