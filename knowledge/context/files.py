"""What is known about a file: facts, how the conversations that changed it ended, and commits' reasons."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Q
from django.db.models.functions import Left
from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from config.accounts.grants import Grant, Scope
from config.models import Project
from knowledge.context.endings import ending_at, ending_line
from knowledge.context.given import Given, wanted
from knowledge.context.lines import COMMIT, FACT, Line, fact_line, fitting, with_disputes
from knowledge.language.cues import telling_terms
from knowledge.models import Capture, ChangedFile, CommitReason, Event, Fact, FactFile, FactKind
from knowledge.paths import matches, paths_named_in, stems_over
from knowledge.text import content_hash, cut

BUDGET = 1800  # bytes, for one hook
# For all the files of a conversation. The last part of it is kept for facts.
CONVERSATION_BUDGET, KEPT_FOR_FACTS = 9000, 3000
MOST_FILES, MOST_FACTS, MOST_PENDING = 20, 40, 200
FACT_BYTES, ENDING_BYTES, COMMIT_BYTES = 500, 1300, 1300
# How many of the latest conversations and commits are looked at, and how many of each may be given.
LOOKED_AT, MOST_GIVEN = 4, 2
# A conversation that changed no more files than this was about each of them.
FOCUSED = 3
FEW = 2  # conversations
# How alike in their terms the work at hand and an ending or a commit must be, to bear on each other.
RELATED, LOOSELY_RELATED, MANY_TERMS = 0.2, 0.12, 5
TASK_PROMPTS, TASK_LENGTH = 3, 1200


@dataclass
class Opener:
    """Who opens a file, and in which conversation."""

    grant: Grant
    project: Project
    session_id: str = ""

    @property
    def own(self) -> list[int]:
        """Not the projects around a submodule, whose paths begin at another top."""
        return [self.project.pk] if self.project.pk else []

    @cached_property
    def task(self) -> frozenset[str]:
        """The terms of what the conversation was last asked to do."""
        asked = Event.objects.filter(session__uid=self.session_id, event_type=Event.Type.MESSAGE)
        latest = asked.exclude(role=Event.Role.ASSISTANT).order_by("-sequence")
        texts = latest.values_list(Left("content", TASK_LENGTH), flat=True)[:TASK_PROMPTS]
        return telling_terms(" ".join(filter(None, texts)))

    def closeness(self, text: str) -> float:
        terms = telling_terms(text)
        return len(terms & self.task) / (len(terms) * len(self.task) or 1) ** 0.5


def worth_telling(opener: Opener, paths: Sequence[str]) -> dict[Line, str]:
    """What these files bring, each line with its path. Mostly nothing.

    It is chosen as if for the first time, so that opening a file again does not bring the next best.
    """
    found: dict[Line, str] = {}
    for path in paths[:MOST_FILES]:
        has_history = any(line.kind != FACT for line in found)  # that of one file is enough for a hook
        known = [*_facts(opener, path), *([] if has_history else _history(opener, path, unasked=True))]
        found |= dict.fromkeys(fitting(wanted(known), BUDGET, path), path)
    return found


def still_to_tell(found: dict[Line, str], given: Given) -> list[Line]:
    """The lines that are new to a conversation, and that its budget has room for."""
    facts_only = given.bytes_for_files > CONVERSATION_BUDGET - KEPT_FOR_FACTS
    new = [line for line in given.new_among(found) if line.kind == FACT or not facts_only]
    room = min(BUDGET, CONVERSATION_BUDGET - given.bytes_for_files)
    return fitting(new, room, ", ".join(dict.fromkeys(found[line] for line in new)))


def all_about(opener: Opener, path: str) -> list[Line]:
    return [*_facts(opener, path), *_history(opener, path, unasked=False)]


def _facts(opener: Opener, path: str) -> list[Line]:
    here = Q(project__in=opener.own)
    named = list(FactFile.objects.filter(stem__in=stems_over(path)).values_list("fact", flat=True))
    facts = Fact.objects.visible_to(opener.grant).filter(here, pk__in=named) if named else []
    waiting = Capture.objects.visible_to(opener.grant).pending().filter(here).exclude(files=[])[:MOST_PENDING]
    current = [fact for fact in facts if fact.status == Fact.Status.ACTIVE and fact.drift != Fact.Drift.GONE]
    tellings: list[Fact | Capture] = [*current, *waiting]
    about = [one for one in tellings if any(matches(pattern, path) for pattern in _files_of(one))]
    for one in about:
        if one.project_id == opener.project.pk:
            one.project = opener.project  # or each would read it again
    about.sort(
        key=lambda one: (one.kind == FactKind.INSTRUCTION, path in one.files, one.occurred_at), reverse=True
    )
    return with_disputes(opener.grant, [fact_line(one, length=FACT_BYTES) for one in about[:MOST_FACTS]])


def _files_of(telling: Fact | Capture) -> list[str]:
    return telling.files or paths_named_in(telling.content)


def _history(opener: Opener, path: str, *, unasked: bool) -> list[Line]:
    """Endings and commits, the closest to the work at hand first."""
    if not opener.grant.allows(Scope.EVENTS):
        return []
    lines = [*_endings(opener, path, unasked=unasked), *_commits(opener, path, unasked=unasked)]
    return sorted(lines, key=lambda line: (line.worth, line.date), reverse=True)[
        : MOST_GIVEN if unasked else None
    ]


def _endings(opener: Opener, path: str, *, unasked: bool) -> Iterator[Line]:
    edits = ChangedFile.objects.filter(session__project__in=opener.own, path=path)
    others = edits.filter(session__is_scripted=False).exclude(session__uid=opener.session_id)
    latest = list(others.select_related("session").order_by("-changed_at")[:LOOKED_AT])
    for edit in latest:
        ending = ending_at(opener.grant, edit.session, edit.changed_at)
        line = ending_line(ending, ENDING_BYTES, opener.closeness(ending.story)) if ending else None
        if line is None:
            continue
        is_its_story = len(latest) <= FEW and edit.session.changed_files.count() <= FOCUSED
        if not unasked or _bears_on_the_work(opener, line, is_its_story=is_its_story):
            yield line


def _bears_on_the_work(opener: Opener, ending: Line, *, is_its_story: bool) -> bool:
    """If few conversations changed a file, one that changed little else need only touch on the work."""
    if is_its_story:
        return not opener.task or ending.worth >= LOOSELY_RELATED
    shared = len(telling_terms(ending.text) & opener.task)
    return opener.closeness(ending.text) >= RELATED and shared >= MANY_TERMS


def _commits(opener: Opener, path: str, *, unasked: bool) -> Iterator[Line]:
    """The latest reason always counts. An older one must bear on the work at hand."""
    reasons = CommitReason.objects.visible_to(opener.grant).filter(project__in=opener.own, path=path)
    # A rebase gives the same commit another id.
    latest = {
        content_hash(one.message): one for one in reasons.order_by("-committed_at", "pk")[: 3 * LOOKED_AT]
    }
    for place, commit in enumerate(latest.values()):
        worth = opener.closeness(commit.message)
        if not (unasked and place) or worth >= RELATED:
            yield _commit_line(commit, opener.project, worth)


def _commit_line(commit: CommitReason, project: Project, worth: float) -> Line:
    message = re.sub(r"(?<=\w)\n\n", ". ", commit.message, count=1)  # a subject has no full stop
    parts = ((_("commit"), cut(message, COMMIT_BYTES)),)
    return Line(COMMIT, commit.sha, parts, commit.committed_at, project.name, worth)
