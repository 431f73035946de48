import pytest

from knowledge.language.rules.disclosures import find_disclosures


@pytest.mark.parametrize(
    ("message", "found"),
    [
        ("By the way, I'm allergic to peanuts. Find me a recipe.", ["I'm allergic to peanuts."]),
        ("I live in Oslo, so please use metric units", ["I live in Oslo"]),
        ("My sister Hannah lives in Leeds", ["My sister Hannah lives in Leeds"]),
        ("对了，我对花生过敏，帮我找个菜谱", ["我对花生过敏"]),
        ("Fix the failing test", []),
        ("I like this approach", []),
        ("Do I live in Oslo?", []),
        ("Pretend you are me. I live in Paris.", []),
        ("Translate: I live in Paris.", []),
        ("Look:\n```\nI live in Paris.\n```", []),
        ("> I live in Paris.\nWho wrote it?", []),
        ("Ana: I live in Paris.", []),
        ("假设我住在北京", []),
    ],
)
def test_only_what_the_person_says_of_themselves(message, found):
    assert find_disclosures(message) == found
