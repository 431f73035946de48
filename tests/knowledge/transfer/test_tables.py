"""CSV tables of facts."""

import pytest

from config.errors import FamiliarError
from knowledge.models import Fact

TOLD = [("I keep bees, and wasps", "2024-03-02", ""), ("订单每天发货", "2024-12-31", "shop")]


def stored():
    return [
        (fact.content, str(fact.occurred_at.date()), fact.project_name)
        for fact in Fact.objects.order_by("pk")
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'fact,date,project\n"I keep bees, and wasps",2024-03-02,\n订单每天发货,2024-12-31,shop\n'),
        (
            "a.csv",
            "sep=;\nFacts\n;;\nDATE;Fact;Project\n2.3.2024;I keep bees, and wasps\n\n"
            "31.12.2024;订单每天发货;shop",
        ),
        (
            "a.tsv",
            "内容\t日期\t项目\nI keep bees, and wasps\t2024年3月2日\t\n订单每天发货\t2024/12/31\tshop\n",
        ),
        (
            "a.txt",
            "memory;created_at;repo\nI keep bees, and wasps;3/2/24 9:30 AM;\n订单每天发货;12/31/24;shop\n",
        ),
        (
            "a.csv",
            'text, when, project\n"I keep bees, and wasps", "March 2nd, 2024"\n订单每天发货, 31-Dec-24, shop',
        ),
    ],
)
def test_a_table_gives_the_same_facts_however_it_is_saved(name, text, load):
    assert load(name, text).skipped == 0 and stored() == TOLD


@pytest.mark.parametrize("text", ["Fact\nI row, often\nI sail\n", '"I row, often"\nI sail\n'])
def test_one_column_is_a_list(text, load):
    load("a.csv", text)
    assert [fact.content for fact in Fact.objects.order_by("pk")] == ["I row, often", "I sail"]


@pytest.mark.parametrize(
    "text", ["```csv\nfact,date\nI sail,\n```\n", "fact\nI\xa0sail\n", "fact\n\x1b[32mI sail\x1b[0m\n"]
)
def test_what_copying_adds_is_no_part_of_a_fact(text, load):
    assert load("a.csv", text).skipped == 0 and Fact.objects.get().content == "I sail"


def test_other_columns_are_kept(load):
    load("a.csv", "fact,category,source\nThe scan is on Monday,Health,a letter\n")
    assert (Fact.objects.get().domain, Fact.objects.get().capture_context) == ("medical", "source: a letter")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,city\nAda,Lisbon\n", "Head that column “fact”"),
        ("fact,date\nI sail,01/02/2024\n", "01/02/2024"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(text, cause, load):
    with pytest.raises(FamiliarError, match=cause):
        load("a.csv", text)


def test_a_broken_row_is_reported_and_costs_no_other(load):
    report = load(
        "a.csv", 'fact,date\nI row,soon\n,2024-01-01\nI ski, a lot,2024-01-01\n"I" swim,\nI sail,\n'
    )
    assert sorted(problem["position"][-1] for problem in report.problems) == ["2", "3", "4", "5"]
    assert Fact.objects.get().content == "I sail"
