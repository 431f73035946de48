"""What a nudge may ask about: open threads, and days that have come. Each is raised once."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from knowledge import reading as knowledge
from nudges.models import Attempt

# Longer than a thread stays open, and shorter than the year until a birthday returns.
REMEMBERED_FOR = timedelta(days=120)
MOST = 50


@dataclass(frozen=True)
class Topic:
    text: str
    day: str = ""
    ahead: bool = False

    def __str__(self) -> str:
        return f"{self.day}: {self.text}" if self.day else self.text

    @property
    def key(self) -> str:
        """A thread and a day in the same words are one topic. "Good luck" does not use up "How was it?"."""
        return hashlib.sha256(f"{self.ahead}:{self.text}".encode()).hexdigest()[:16]


def current_topics(now: datetime, domains: Iterable[str]) -> list[Topic]:
    """Days, nearest first, then threads. `now` is in the person's zone."""
    dated = (line.partition(": ") for line in knowledge.upcoming(now, domains, limit=MOST))
    days = [Topic(text, day, ahead=day[:10] > f"{now:%Y-%m-%d}") for day, _colon, text in dated]
    ahead = {topic.text for topic in days if topic.ahead}
    return days + [Topic(text, ahead=text in ahead) for text in knowledge.open_threads(domains, limit=MOST)]


def fresh_topics(topics: list[Topic], now: datetime) -> list[Topic]:
    """Those not raised yet. One that the model passed over goes to the back."""
    offers = Attempt.objects.filter(started_at__gt=now - REMEMBERED_FOR).exclude(topics=[])
    raised: set[str] = set()
    passed: Counter[str] = Counter()
    for outcome, keys in offers.values_list("outcome", "topics"):
        if outcome == Attempt.Outcome.NO_REPLY:
            passed.update(keys)
        elif outcome == Attempt.Outcome.REPLIED or outcome in Attempt.UNDER_WAY:
            raised.update(keys)
    return sorted((topic for topic in topics if topic.key not in raised), key=lambda topic: passed[topic.key])
