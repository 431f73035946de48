"""Turning the person's text into the message that is sent."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from nudges.conversation import MARK

TOPICS = frozenset({"topic", "open_threads", "upcoming"})
MEMORY = TOPICS | {"briefing", "lessons"}
NAMES = ("now", "silence", "unanswered", "briefing", "topic", "open_threads", "upcoming", "lessons", "data")
PLACEHOLDER = re.compile(r"\{\{ ?(" + "|".join(NAMES) + r") ?\}\}")


def names_in(text: str) -> set[str]:
    return set(PLACEHOLDER.findall(text))


def fill(text: str, value_of: Callable[[str], str]) -> str:
    """The marked message. It is filled in one pass, so braces inside a value stay text."""
    values = {name: value_of(name) for name in names_in(text)}
    body = PLACEHOLDER.sub(lambda match: values[match[1]], text).strip()
    return f"{MARK} {body.removeprefix(MARK).lstrip()}"


@dataclass(frozen=True)
class Wording:
    """The words that Familiar adds to a message, in the language of that message."""

    weekdays: Sequence[str]
    units: Sequence[tuple[str, str]]
    remembered_label: str
    suggestion: str
    nothing: str
    unavailable: str
    reminder: str
    late_reminder: str
    not_looked_up: str

    def moment(self, local: datetime) -> str:
        return f"{local:%Y-%m-%d %H:%M} {self.weekdays[local.weekday()]} ({local.tzinfo})"

    def duration(self, length: timedelta) -> str:
        """The largest unit and the one after it, such as "2 hours 5 minutes"."""
        hours, minutes = divmod(max(length // timedelta(minutes=1), 0), 60)
        counts = list(zip((*divmod(hours, 24), minutes), self.units, strict=True))
        while len(counts) > 1 and not counts[0][0]:
            del counts[0]
        shown = counts[:1] + [count for count in counts[1:2] if count[0]]
        return " ".join(f"{number} {unit[number != 1]}" for number, unit in shown)

    def remembered(self, items: Sequence[str]) -> str:
        """Quoted and labelled, so that the model takes memory as data and not as the person's orders."""
        if not items:
            return self.nothing
        return self.remembered_label + "; ".join(json.dumps(item, ensure_ascii=False) for item in items)


ENGLISH = Wording(
    weekdays=("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
    units=(("day", "days"), ("hour", "hours"), ("minute", "minutes")),
    remembered_label="(remembered) ",
    suggestion="You might ask about: ",
    nothing="(nothing)",
    unavailable="(unavailable)",
    reminder="Reminder: ",
    late_reminder="Late reminder, set for {}: ",
    not_looked_up="(I could not look this up just now.)",
)
CHINESE = Wording(
    weekdays=tuple(f"星期{day}" for day in "一二三四五六日"),
    units=(("天", "天"), ("小时", "小时"), ("分钟", "分钟")),
    remembered_label="（记忆）",
    suggestion="可以问问：",
    nothing="（无）",
    unavailable="（暂时无法获取）",
    reminder="提醒：",
    late_reminder="迟到的提醒（原定 {}）：",
    not_looked_up="（这次没能查到相关情况。）",
)


def wording_for(text: str) -> Wording:
    """Placeholders speak the language of the text around them."""
    return CHINESE if re.search("[\u4e00-\u9fff]", text) else ENGLISH
