"""What a reader is given, and what it makes of it: names, dates, and how facts stand to each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum, StrEnum
from typing import NamedTuple

from config.errors import FamiliarError
from knowledge.checks.patterns import Forbidden
from knowledge.language.dates import Dated

HEURISTIC = "heuristic"


class ProviderError(FamiliarError):
    """The model gave no usable answer. If it is only busy, `pause` has the seconds it asks for, or 0."""

    def __init__(self, message: str, *, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause


class Claim(NamedTuple):
    """A capture or a fact."""

    id: str
    text: str
    said: datetime  # on the speaker's clock, which decides what day "yesterday" was
    project: str = ""  # its name
    user_names: tuple[str, ...] = ()
    # What whoever captured it chose, which stays as it is.
    domain: str = ""
    importance: float | None = None
    domain_limits: tuple[str, ...] = ()
    kind: str = ""
    dropped: bool = False  # the person retracted it
    project_id: int | None = None


class Saying(NamedTuple):
    """Something in a message that is certain to be worth keeping, in the person's words."""

    text: str
    kind: str
    personal: bool = False
    requested: bool = False  # the person asked to have it remembered


class Finding(NamedTuple):
    """A fact that a model drew from a conversation. `replaces` has the ids of known facts."""

    text: str
    kind: str
    quote: str
    personal: bool
    files: tuple[str, ...]
    domain: str
    importance: float
    replaces: tuple[str, ...] = ()
    forbidden: Forbidden = Forbidden()


class Handoff(NamedTuple):
    asked: str
    done: str
    left: str


class Speaker(StrEnum):
    """Whose words an entry of a digest holds. A model is shown these names."""

    USER = "user"
    CHOICE = "user chose"  # among answers that the assistant wrote
    PROGRAM = "sent by a program"  # in the user's turn, as an accepted plan is
    ASSISTANT = "assistant"
    ASIDE = "assistant, after a failure"
    FAILURE = "failed"


class Entry(NamedTuple):
    speaker: Speaker
    text: str
    at: datetime
    # The question that it answers or the call that it refuses. Of a failure, what then worked.
    about: str = ""
    event_id: int | None = None  # None for what only the transcript has


class Digest(NamedTuple):
    """What is new in a conversation, without the bulk of its tools' output."""

    project: str
    entries: list[Entry]
    files: list[str]
    commits: list[str]
    handoff_so_far: str = ""
    said_before: Sequence[str] = ()  # requests that the person also made in other conversations

    @property
    def has_substance(self) -> bool:
        """Whether the person spoke or any work was done."""
        speakers = {entry.speaker for entry in self.entries}
        is_worked_in = speakers and (self.files or self.commits or Speaker.FAILURE in speakers)
        return bool(is_worked_in or speakers & {Speaker.USER, Speaker.CHOICE})


class Outcome(NamedTuple):
    """What a model made of a digest."""

    handoff: Handoff
    findings: list[Finding]
    said_again: dict[str, str]  # a quote, by the id of the known fact
    shown: frozenset[str]  # the ids of the known facts that its context had room for


class Name(NamedTuple):
    text: str
    type: str = "other"
    role: str = ""  # what it is to the user
    aliases: tuple[str, ...] = ()
    certain: bool = True  # False for what may be a plain word: it counts only if the name is already known


class Link(NamedTuple):
    source: str
    kind: str
    target: str


class Graph(NamedTuple):
    names: tuple[Name, ...] = ()
    links: tuple[Link, ...] = ()


class Relation(IntEnum):
    COEXISTS = 0
    CONFLICT = 1  # in doubt: both stay, and the pair is reported
    SUPERSEDES = 2
    DUPLICATE = 3


class Verdict(NamedTuple):
    relation: Relation
    reason: str = ""


COEXISTS = Verdict(Relation.COEXISTS)


@dataclass
class Analysis:
    domain: str
    importance: float
    dated: Dated | None
    graph: Graph
    thread: str
    subdomain: str = ""
    decided_by: str = HEURISTIC
    # A model's verdicts on the facts that it was shown, by id. The rules compare it with any others.
    verdicts: dict[str, Verdict] = field(default_factory=dict)


class Sorting(NamedTuple):
    analyses: list[Analysis]
    summary: str = ""


# By a new claim's id, the claims that it may bear on, likeliest first.
Related = Mapping[str, Sequence[Claim]]
