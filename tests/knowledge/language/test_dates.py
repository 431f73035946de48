from datetime import date

import pytest

from knowledge.language.rules.dates import find_date
from knowledge.language.rules.threads import is_unfinished

TUESDAY = date(2024, 3, 12)


@pytest.mark.parametrize(
    ("text", "start", "precision"),
    [
        ("I flew to Rome last week", "2024-03-04", "week"),
        ("I swam yesterday", "2024-03-11", "day"),
        ("The exam is the day after tomorrow", "2024-03-14", "day"),
        ("I moved three months ago", "2023-12-01", "month"),
        ("We met a couple of years ago", "2022-01-01", "year"),
        ("I will fly in two weeks", "2024-03-25", "week"),
        ("I saw Ana last Friday", "2024-03-08", "day"),
        ("The demo is next Tuesday", "2024-03-19", "day"),
        ("I called Ana on Monday", "2024-03-11", "day"),
        ("The demo is on Monday", "2024-03-18", "day"),
        ("We hiked last weekend", "2024-03-09", "day"),
        ("I got married last June", "2023-06-01", "month"),
        ("I resigned on December 5", "2023-12-05", "day"),
        ("The launch is due on 5 January", "2025-01-05", "day"),
        ("The lease ends 2026-08-31", "2026-08-31", "day"),
        ("I graduated in 2011", "2011-01-01", "year"),
        ("我昨天去了医院", "2024-03-11", "day"),
        ("我上个月搬家了", "2024-02-01", "month"),
        ("下周五开会", "2024-03-22", "day"),
        ("我三年前毕业了", "2021-01-01", "year"),
        ("去年五月我结婚了", "2023-05-01", "month"),
        ("论文六月一日交", "2024-06-01", "day"),
    ],
)
def test_a_date_is_resolved_against_the_day_it_was_said(text, start, precision):
    dated = find_date(text, TUESDAY)
    assert (dated.start.isoformat(), dated.precision) == (start, precision)


@pytest.mark.parametrize(
    "text",
    [
        "I like tea",
        "I may go to the gym",
        "I swim every Monday",
        "I swim on Mondays",
        "I finished the course in two weeks",
        "The last week of a sprint is busy",
        "The party is on February 30",
        "The API listens on port 2024",
        "我今年三十岁",
        "我每周三游泳",
    ],
)
def test_no_date(text):
    assert find_date(text, TUESDAY) is None


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("My birthday is 29 February", "02-29"),
        ("Ana's birthday is tomorrow", "03-13"),
        ("我的生日是八月八日", "08-08"),
    ],
)
def test_a_birthday_recurs(text, day):
    assert find_date(text, TUESDAY).recurs_on == day


@pytest.mark.parametrize(
    ("text", "unfinished"),
    [
        ("I need to renew my passport", True),
        ("The interview is on Friday", True),
        ("我打算学日语", True),
        ("I renewed my passport yesterday", False),
        ("I like tea", False),
    ],
)
def test_open_threads(text, unfinished):
    assert is_unfinished(text, find_date(text, TUESDAY), TUESDAY) is unfinished
