"""Numbers, clock times and calendar dates, in English and Chinese, each brought to one spelling."""

import re
from collections.abc import Callable

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
CHINESE_WEEKDAY = "(?:周|星期|礼拜)[一二三四五六日天]"
CHINESE_NUMBER = r"(?:\d{1,9}|[零〇一二两三四五六七八九十百千万]{1,12})"
SMALL_NUMBERS = (
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
)
SMALL_NUMBER = f"(?:{'|'.join(SMALL_NUMBERS)})"

_DIGITS = dict(zip("零一二三四五六七八九〇两", [*range(10), 0, 2], strict=True))
_UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_ORDINAL = r"(?:st|nd|rd|th)?"
_N = CHINESE_NUMBER

Day = tuple[int | None, int, int | None]


def to_number(text: str) -> int:
    """Digits, a small English number, or Chinese numerals, in which 四千五 is 4500."""
    if text.isdecimal():
        return int(text)
    if text.lower() in SMALL_NUMBERS:
        return SMALL_NUMBERS.index(text.lower())
    if not _UNITS.keys() & set(text):
        return int("".join(str(_DIGITS[letter]) for letter in text))
    total, digit, unit = 0, 0, 10
    for letter in text:
        if letter in _DIGITS:
            digit = _DIGITS[letter]
            unit = unit if digit else 10
        else:
            unit = _UNITS[letter]
            total = (total + digit or 1) * unit if letter == "万" else total + (digit or 1) * unit
            digit = 0
    return total + digit * unit // 10


def to_month(name: str) -> int:
    return MONTHS.index(name[:3].casefold()) + 1


def to_weekday(name: str) -> int:
    """Monday is 0."""
    return (
        WEEKDAYS.index(name.lower().removesuffix("s"))
        if name.isascii()
        else min("一二三四五六日天".index(name[-1]), 6)
    )


def _year(text: str | None) -> int | None:
    return to_number(text) if text else None


_DATES: dict[str, Callable[[re.Match[str]], Day]] = {
    r"\b(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)": lambda m: (int(m[1]), int(m[2]), int(m[3])),
    rf"\b({MONTH})\.? (?:the )?(\d\d?){_ORDINAL}\b(?!:)(?:,? (\d{{4}})\b)?": lambda m: (
        _year(m[3]),
        to_month(m[1]),
        int(m[2]),
    ),
    rf"\b(\d\d?){_ORDINAL} (?:of )?({MONTH})\b(?:,? (\d{{4}})\b)?": lambda m: (
        _year(m[3]),
        to_month(m[2]),
        int(m[1]),
    ),
    rf"\b({MONTH}),? (?:of )?(\d{{4}})\b": lambda m: (int(m[2]), to_month(m[1]), None),
    r"(?:(?<=\bin )|(?<=\bsince )|(?<=\bto )|(?<=\bby )|(?<=\buntil ))"
    rf"(?=(?-i:[A-Z]))({MONTH})\b(?!\.?,? (?:of |the )?\d|')": lambda m: (
        None,
        to_month(m[1]),
        None,
    ),
    rf"(?:(\d{{4}}|[零〇一二三四五六七八九]{{4}}) ?年 ?)?({_N}) ?月份?(?: ?({_N}) ?[日号])?": lambda m: (
        _year(m[1]),
        to_number(m[2]),
        _year(m[3]),
    ),
}
# ASCII, so that a word boundary falls between a Chinese character and a digit.
DATES = {re.compile(pattern, re.IGNORECASE | re.ASCII): read for pattern, read in _DATES.items()}


def _clock(hour: int, minute: int, afternoon: bool) -> str:
    return f"{hour % 12 + 12 if afternoon else hour}:{minute:02}"


_TIMES: dict[str, Callable[[re.Match[str]], str]] = {
    r"\b(\d\d?)(?:[:.](\d\d))? ?([ap])\.?m\b": lambda m: _clock(int(m[1]) % 12, int(m[2] or 0), m[3] in "pP"),
    rf"(上午|早上|早晨|凌晨|中午|下午|傍晚|晚上)? ?({_N})(?: ?点钟?(?:(半)|({_N})分?)?|:(\d\d))": lambda m: (
        _clock(
            to_number(m[2]), 30 if m[3] else to_number(m[4] or m[5] or "0"), m[1] in ("下午", "傍晚", "晚上")
        )
    ),
    rf"\bhalf past ({SMALL_NUMBER}|\d\d?)\b": lambda m: _clock(to_number(m[1]), 30, False),
    r"\bnoon\b": lambda m: "12:00",
    r"\bmidnight\b": lambda m: "0:00",
}
TIMES = {re.compile(pattern, re.IGNORECASE | re.ASCII): read for pattern, read in _TIMES.items()}
