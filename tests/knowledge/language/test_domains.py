import pytest

from knowledge.language.rules.domains import choose_domain, weigh
from knowledge.options import DomainOptions


@pytest.mark.parametrize(
    ("domain", "texts"),
    {
        "medical": [
            "I am allergic to peanuts",
            "My sister was diagnosed with asthma",
            "I take 50 mg of sertraline",
            "I see a cardiologist twice a year",
            "I had a heart attack in 2019",
            "I broke my wrist skiing",
            "I have eczema",
            "I have a dentist appointment tomorrow",
            "我明天去看医生",
            "User is in hospital",
            "I get headaches after lunch",
            "我对青霉素过敏",
            "我妈妈有高血压",
            "我上周骨折了",
        ],
        "profile": [
            "My name is Dana",
            "User lives in Oslo",
            "I'm 34 years old",
            "I am a nurse",
            "我住在北京",
        ],
        "preferences": ["I prefer dark mode", "User hates cilantro", "我喜欢喝茶"],
        "people": ["My brother plays chess", "Priya is my manager", "我女儿五岁"],
        "work": [
            "Project Heron uses Python",
            "Standup is at 9:30",
            "The launch is on 3 April",
            "The API caches responses",
            "项目下周上线",
        ],
        "general": ["The spare key is under the mat", "I broke my phone", "电脑中了病毒"],
    }.items(),
)
def test_built_in_domains(domain, texts):
    assert {text: choose_domain(text, []) for text in texts} == dict.fromkeys(texts, domain)


def test_the_user_s_own_domain_comes_first():
    own = [DomainOptions(name="Garden", patterns=[r"\broses?\b"], importance=0.2)]
    assert choose_domain("I love roses", own) == "garden"
    assert weigh("I love roses", "garden", own) == 0.2


def test_a_limited_choice_stays_within_its_limits():
    assert choose_domain("My sister loves tea", [], among=["people", "work"]) == "people"
    assert choose_domain("I have asthma", [], among=["work"]) == "work"


def test_an_allergy_outweighs_a_taste():
    assert weigh("I am allergic to nuts", "medical", []) > weigh("I have asthma", "medical", [])
    assert weigh("I have asthma", "medical", []) > weigh("I like tea", "preferences", [])
