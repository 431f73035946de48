"""What a nudge may ask about: days that have come, open threads, and questions from the desk.

Each is raised once.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from knowledge import reading as knowledge
from nudges.models import Attempt

# Longer than a thread stays open, and shorter than the year until a birthday returns.
REMEMBERED_FOR = timedelta(days=120)
MOST = 50
QUESTION = "Question from the desk:"
ABOUT_WORK = f"{QUESTION} in the project"


@dataclass(frozen=True)
class Topic:
    text: str
    day: str = ""
    ahead: bool = False
    question: str = ""  # one line that tells the model what to ask, and how to file the answer

    def __str__(self) -> str:
        return f"{self.day}: {self.text}" if self.day else self.text

    @property
    def key(self) -> str:
        """A thread and a day in the same words are one topic. "Good luck" does not use up "How was it?"."""
        return hashlib.sha256(f"{self.ahead}:{self.text}".encode()).hexdigest()[:16]


def current_topics(now: datetime, domains: Iterable[str]) -> list[Topic]:
    """Return days, nearest first, then threads. `now` is in the person's zone."""
    dated = (line.partition(": ") for line in knowledge.upcoming(now, domains, limit=MOST))
    days = [Topic(text, day, ahead=day[:10] > f"{now:%Y-%m-%d}") for day, _colon, text in dated]
    ahead = {topic.text for topic in days if topic.ahead}
    return days + [Topic(text, ahead=text in ahead) for text in knowledge.open_threads(domains, limit=MOST)]


def desk_topics(domains: Iterable[str]) -> list[Topic]:
    """Return disputed facts, then unfinished work. Work has no domain, so any limit leaves it out."""
    domains = list(domains)
    topics = []
    for dispute in knowledge.disputes(domains, limit=MOST):
        question = (
            f"{QUESTION} two remembered facts disagree. The older (id {dispute.older_id}) is "
            f"{_quoted(dispute.older)}, the newer (id {dispute.newer_id}) is {_quoted(dispute.newer)}. "
            f"Ask which holds. When the user answers, call settle_conflict with conflict_id {dispute.id}."
        )
        topics.append(Topic(dispute.id, question=question))
    for work in [] if domains else knowledge.unfinished_work():
        question = (
            f"{ABOUT_WORK} {_quoted(work.project)}, the user asked a coding assistant for "
            f"{_quoted(work.asked)}, and this was left: {_quoted(work.left)}. Ask whether it is done, "
            f"dropped or still wanted. When they answer, call settle_work with conversation_id "
            f"{_quoted(work.conversation_id)}."
        )
        topics.append(Topic(work.conversation_id, question=question))
    return topics


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def questions_in(message: str) -> list[str]:
    return re.findall(f"{QUESTION}.*", message)


def without_work(message: str, mark: str = "(withheld)") -> str:
    """Take out the question about unfinished work, which quotes a coding conversation."""
    return re.sub(f"{ABOUT_WORK}.*", mark, message)


def asks_about(message: str, conversation_ids: Iterable[str]) -> bool:
    """Say whether the message has a question about the work of one of these conversations."""
    named = re.findall(f'{ABOUT_WORK}.* conversation_id (".*")', message)
    return any(_quoted(name) in named for name in conversation_ids)


def fresh_topics(topics: list[Topic], now: datetime) -> list[Topic]:
    """Return those not raised yet. One that the model passed over goes to the back."""
    offers = Attempt.objects.filter(started_at__gt=now - REMEMBERED_FOR).exclude(topics=[])
    raised: set[str] = set()
    passed: Counter[str] = Counter()
    for outcome, keys in offers.values_list("outcome", "topics"):
        if outcome == Attempt.Outcome.NO_REPLY:
            passed.update(keys)
        elif outcome == Attempt.Outcome.REPLIED or outcome in Attempt.UNDER_WAY:
            raised.update(keys)
    return sorted((topic for topic in topics if topic.key not in raised), key=lambda topic: passed[topic.key])
