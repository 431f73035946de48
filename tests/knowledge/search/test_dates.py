from datetime import UTC, datetime

import pytest

from knowledge.search.query import split_periods

NOW = datetime(2024, 3, 13, 15, tzinfo=UTC)  # a Wednesday


@pytest.mark.parametrize(
    ("text", "start", "days"),
    [
        ("on 7 May, 2023", "2023-05-07", 1),
        ("May 7th 2023", "2023-05-07", 1),
        ("the 1st of Sept. 2021", "2021-09-01", 1),
        ("2023-05-07", "2023-05-07", 1),
        ("in February 2024", "2024-02-01", 29),
        ("in December", "2024-12-01", 31),
        ("during 2022", "2022-01-01", 365),
        ("yesterday", "2024-03-12", 1),
        ("last week", "2024-03-04", 7),
        ("3 months ago", "2023-12-01", 31),
        ("2023年5月7日", "2023-05-07", 1),
        ("去年十一月", "2023-11-01", 30),
        ("上个月", "2024-02-01", 29),
        ("前年", "2022-01-01", 365),
    ],
)
def test_a_named_period(text, start, days):
    period = split_periods(f"What happened {text}?", NOW)[0][0]
    assert (str(period.start.date()), (period.end - period.start).days) == (start, days)


@pytest.mark.parametrize(
    "text", ["May I march?", "June said so", "one of April's books", "port 20234", "三个月", "room 204"]
)
def test_what_is_no_date(text):
    assert split_periods(text, NOW)[0] == []
