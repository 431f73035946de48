import pytest

from knowledge.language.rules.names import find_names


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("I live in Lisbon", {"Lisbon": "place"}),
        ("Priya works at Northwind", {"Priya": "person", "Northwind": "organisation"}),
        ("My sister Hannah moved to New York", {"Hannah": "person", "New York": "place"}),
        ("Project Heron uses PostgreSQL", {"Heron": "project", "PostgreSQL": "product"}),
        ("I saw Dr. Shah on Monday", {"Dr Shah": "person"}),
        ("José studied at Leiden University", {"José": "person", "Leiden University": "organisation"}),
        ("Ada read a book in March", {"Ada": "person"}),
        ("The printer is in room 204", {"room 204": "place"}),
        ("Running is fun", {}),
        ("Coffee keeps me awake", {}),
        ("User speaks French", {}),
        ("张伟住在南京", {"张伟": "person", "南京": "place"}),
        ("我在腾讯工作", {"腾讯": "organisation"}),
        ("星河项目使用 MySQL", {"星河": "project", "MySQL": "product"}),
        ("我喜欢吃火锅", {}),
        ("我每周三上高等数学课", {}),
    ],
)
def test_names_and_their_types(text, names):
    assert {name.text: name.type for name in find_names(text).names if name.certain} == names


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("Priya works at Northwind", ("Priya", "works_at", "Northwind")),
        ("Omar reports to Lena", ("Omar", "reports_to", "Lena")),
        ("Marcus's brother Ian likes tea", ("Ian", "brother_of", "Marcus")),
    ],
)
def test_links(text, link):
    assert find_names(text).links == (link,)


def test_a_role_and_an_alias():
    (name,) = find_names("My sister Elizabeth, also known as Liz, keeps bees").names
    assert (name.text, name.role, name.aliases) == ("Elizabeth", "sister", ("Liz",))
