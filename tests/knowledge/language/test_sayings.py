import pytest

from knowledge.language.rules.sayings import find_sayings


def kept(message):
    return [saying.text for saying in find_sayings(message)]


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
        ("I live in Turku so mornings are dark. anyway fix the build", ["I live in Turku"]),
        ("quick intro: i'm Ines, backend at Fjord", ["i'm Ines"]),
        ("简单说两句，我叫林岚，在成都做前端", ["我叫林岚"]),
        ("I'm Swedish, by the way", []),
        ("Never commit generated files. Now run the tests.", ["Never commit generated files."]),
        ("以后提交信息都用英文", ["以后提交信息都用英文"]),
        ("Always getting a timeout here", []),
        ("The form says my name is Greta", []),
        ("hi I'm Ines and I live in Oslo", ["I live in Oslo", "I'm Ines"]),
        ("Never mind, I found it", []),
        ("Never do that again", []),
    ],
)
def test_only_what_the_person_says_of_themselves(message, found):
    assert kept(message) == found


@pytest.mark.parametrize(
    "message",
    [
        "Draft a reply to this email: Hello. My name is Greta. I work at Fjord.",
        "Draft a reply to this email\n\nHello. My name is Greta. Remember that I work at Fjord.",
        "Make it friendlier: Hello. My name is Greta.",
        "Hello,\nMy name is Greta. I work at Fjord.\n\nHow should I answer the message above?",
        "She said 'Hello there. I work at Fjord. Bye' and left",
        "Got from a recruiter\n---\nMy name is Greta.",
        "帮我回一下这封邮件。你好，我叫王芳。我在北辰公司工作。",
        "你好，我叫王芳。我住在苏州。\n上面这段话怎么回？",
    ],
)
def test_pasted_words_are_nobody_s_facts(message):
    assert kept(message) == []


@pytest.mark.parametrize(
    "message",
    [
        "I like option 2 better",
        "I prefer plan B",
        "I like the shorter one",
        "我喜欢第二种写法",
        "我更喜欢方案B",
    ],
)
def test_a_choice_within_the_task_is_no_preference(message):
    assert kept(message) == []


@pytest.mark.parametrize(
    ("message", "found"),
    [
        ("Remember that we use uv, not pip", ["we use uv, not pip"]),
        ("remember: never push to main. Now fix the test.", ["never push to main."]),
        ("记住：周五不许发版", ["周五不许发版"]),
        ("对了，帮我记一下，生产库只读", ["生产库只读"]),
        (
            'Also keep in mind that "make check --all" is slow: 9 minutes',
            ['"make check --all" is slow: 9 minutes'],
        ),
        ("Can you remember that staging is on v2.1?", ["staging is on v2.1"]),
        ("The key is in `ops/keys.txt`. Remember that.", ["The key is in `ops/keys.txt`."]),
        ("Remember:\n- tabs\n- no emoji\n\nNow go on", ["tabs", "no emoji"]),
        ("Don't forget to renew the domain", ["Remember to renew the domain"]),
        ("Fix this:\n```\nmake: no rule\n```\nRemember we use just", ["we use just"]),
        ("It says: no rule\nto make target\n\nremember we use just", ["we use just"]),
        ("Remember when the build broke?", []),
        ("Do you remember my port?", []),
        ("I can't remember the flag", []),
        ("记住了吗", []),
    ],
)
def test_a_request_to_remember_makes_a_fact(message, found):
    assert kept(message) == found
