"""What a conversation is told as it starts: who the person is, and how things stand in its project."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import NamedTuple

from django.db.models import IntegerChoices, Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from config import memories
from config.accounts.grants import Grant
from config.privacy.redaction import Framed
from knowledge import visibility
from knowledge.consolidation.candidates import user_names
from knowledge.context.agenda import threads_in
from knowledge.context.lines import (
    FACT,
    LINE_BYTES,
    THREAD,
    Key,
    Line,
    day_of,
    fact_line,
    lesson_line,
    quote,
    remembered,
    size,
    with_disputes,
)
from knowledge.context.summaries import conversation_line, conversations
from knowledge.language.meaning import HEURISTIC
from knowledge.language.reader import choose_domain, is_about_user, weigh
from knowledge.models import Capture, Consolidation, Fact, FactKind, OpenThread
from knowledge.options import current
from knowledge.projects import Project, in_project
from knowledge.shapes import Shape, fact_shape
from knowledge.text import cut, shorten

BUDGET = 4000  # bytes


class Section(IntegerChoices):
    """In the order shown."""

    PROFILE = 1, gettext_lazy("Profile")
    HEALTH = 2, pgettext_lazy("domain", "Health")
    INSTRUCTIONS = 3, gettext_lazy("Standing instructions")
    DECISIONS = 4, gettext_lazy("Decisions")
    PROJECT = 5, gettext_lazy("This project")
    LESSONS = 6, gettext_lazy("Lessons")
    CONSOLIDATION = 7, gettext_lazy("Last consolidation")
    THREADS = 8, gettext_lazy("Open threads")
    CONVERSATIONS = 9, gettext_lazy("Last conversations")
    RECENT = 10, gettext_lazy("Recent knowledge")


# Each section's share of the room, when all have more to say than fits.
SHARES = defaultdict(lambda: 4, {Section.INSTRUCTIONS: 7, Section.CONVERSATIONS: 9, Section.RECENT: 6})
CANDIDATES, MOST_PENDING, MOST_THREADS, MOST_CONVERSATIONS = 20, 200, 6, 4
LATEST_BYTES, EARLIER_BYTES = 330, 210  # for each part of a conversation's summary
HALF_LIFE_DAYS, LASTING = 45, 0.4  # age takes a fact's worth down to this share of it
OTHER_PEOPLE = 0.5
PROFILE_FACTS, PROFILE_BYTES = 50, 8000


class _Known(NamedTuple):
    """As much of a fact as choosing needs. A few hundred are read, and whole rows would double the cost."""

    uid: str
    content: str
    project: str
    domain: str
    kind: str
    importance: float
    occurred_at: datetime
    valid_from: datetime
    confirmed_at: datetime | None = None
    source_count: int = 1


@dataclass(frozen=True)
class Briefing:
    project: Project | None
    sections: Mapping[Section, Sequence[Line]]

    @property
    def lines(self) -> list[Line]:
        return [line for lines in self.sections.values() for line in lines]

    @property
    def text(self) -> str:
        """Markdown, or "" while nothing is known."""
        parts = [
            "\n".join([_heading(title), *(line.render(with_project=not self.project) for line in lines)])
            for title in Section
            if (lines := self.sections.get(title))
        ]
        return Framed("\n".join([_top(self.project), *parts])) if parts else ""

    def without(self, given: set[Key]) -> "Briefing":
        kept = {
            title: [line for line in lines if line.key not in given] for title, lines in self.sections.items()
        }
        return replace(self, sections=kept)


def brief(grant: Grant, project: Project | None) -> Briefing:
    """The person and this project. With no project at all, the person and the latest news of every one."""
    threads = {
        (line := _thread_line(thread)).key: line for thread in threads_in(grant, project, MOST_THREADS)
    }
    sections = _fact_sections(grant, project, threads.keys())
    sections[Section.THREADS] = list(threads.values())
    sections[Section.CONVERSATIONS] = [
        line
        for rank, session in enumerate(conversations(grant, project)[:MOST_CONVERSATIONS])
        if (
            line := conversation_line(grant, session, part_bytes=EARLIER_BYTES if rank else LATEST_BYTES)
        ).parts
    ]
    if project is None:
        sections[Section.CONSOLIDATION] = _last_consolidation(grant)
    elif project.path:
        found = (memory for source in memories.briefing_sources for memory in source(grant, project.path))
        sections[Section.LESSONS] = [lesson_line(memory, project.name) for memory in found]
    return Briefing(project, _fitted(sections, BUDGET - size(_top(project)), with_project=not project))


def _top(project: Project | None) -> str:
    about = (
        " " + _("This is the project %s.") % quote(cut(project.name, 120)) if project and project.name else ""
    )
    return f"# {_('Briefing')}\n{remembered()}{about}"


def _heading(title: Section) -> str:
    return f"\n## {title.label}"


def _fitted(
    sections: Mapping[Section, Sequence[Line]], room: int, *, with_project: bool
) -> dict[Section, list[Line]]:
    """Every section's best line comes first. A later one waits the longer, the more its section has taken."""
    queue = []
    for title, lines in sections.items():
        taken = 0
        for line in lines:
            needed = size(line.render(with_project=with_project))
            queue.append((taken / (SHARES[title] * max(line.worth, 0.01)), needed, title, line))
            taken += needed
    kept: dict[Section, list[Line]] = {}
    for _turn, needed, title, line in sorted(queue, key=lambda entry: entry[0]):
        needed += 0 if title in kept else size(_heading(title))
        if needed <= room:
            kept.setdefault(title, []).append(line)
            room -= needed
    return kept


def _fact_sections(
    grant: Grant, project: Project | None, besides: Iterable[Key]
) -> dict[Section, list[Line]]:
    today, names, left_out = day_of(timezone.now()), user_names([""])[""], set(besides)
    titles, lines = {}, []
    for fact in _candidates(grant, project):
        title = _section(fact, project)
        worth = _worth(fact, today, ages=title not in (Section.PROFILE, Section.HEALTH, Section.INSTRUCTIONS))
        if title in (Section.PROFILE, Section.HEALTH) and not is_about_user(fact.content, names):
            worth *= OTHER_PEOPLE
        titles[fact.uid] = title
        parts = (("", cut(fact.content, LINE_BYTES)),)
        lines.append(Line(FACT, fact.uid, parts, fact.occurred_at, fact.project, worth))
    lines.sort(key=lambda line: (line.worth, line.date), reverse=True)
    sections = defaultdict(list)
    for line in with_disputes(grant, [line for line in lines if line.key not in left_out]):
        # A dispute's newer fact may be no candidate itself.
        beside = Section.PROJECT if line.project and project else Section.RECENT
        sections[titles.get(line.id, beside)].append(line)
    return sections


def _candidates(grant: Grant, project: Project | None) -> list[_Known]:
    """The most important of each kind, and the newest. Each query reads one end of an index."""
    active = visibility.active_facts(grant).values_list(*_Known._fields)
    personal = active.filter(in_project(project))
    queries = [
        personal.filter(domain=domain).order_by("-importance", "-pk") for domain in ("profile", "medical")
    ]
    for label in ("", *(project.labels if project else ())):
        own = active.filter(project=label)
        queries += [own.filter(kind=kind).order_by("-importance", "-occurred_at") for kind in FactKind]
        queries.append(own.order_by("-occurred_at"))
    if project is None:
        # Phrased so that no index but the primary key fits, which finds the newest without sorting them all.
        retired = Q(status__in=[Fact.Status.SUPERSEDED, Fact.Status.RETRACTED])
        queries.append(visibility.facts(grant).exclude(retired).order_by("-pk").values_list(*_Known._fields))
    # Captures first: one that is consolidated meanwhile is then read twice, rather than not at all.
    waiting = visibility.pending_captures(grant).filter(in_project(project)).order_by("-pk")
    facts = [_as_filed(capture) for capture in waiting[:MOST_PENDING]]
    facts += [_Known(*row) for query in queries for row in query[:CANDIDATES]]
    return list({fact.content: fact for fact in facts}.values())


def _as_filed(capture: Capture) -> _Known:
    """As the rules would file it, so that it need not wait for consolidation."""
    text, said, own = capture.content, capture.occurred_at, current().domains
    domain = capture.domain or choose_domain(text, own)
    importance = weigh(text, domain, own) if capture.importance is None else capture.importance
    return _Known(capture.uid, text, capture.project, domain, capture.kind, importance, said, said)


def _section(fact: _Known, project: Project | None) -> Section:
    if fact.project and project is None:
        return Section.RECENT
    if not fact.project and fact.domain in ("profile", "medical"):
        return Section.PROFILE if fact.domain == "profile" else Section.HEALTH
    if fact.kind == FactKind.INSTRUCTION:
        return Section.INSTRUCTIONS
    if not fact.project:
        return Section.RECENT
    return Section.DECISIONS if fact.kind == FactKind.DECISION else Section.PROJECT


def _worth(fact: _Known, today: date, *, ages: bool) -> float:
    """Importance, raised by being told again and lowered by age. What is still to come has no age."""
    worth = 1 - (1 - fact.importance) * 0.85 ** min(fact.source_count - 1, 4)
    days = (today - day_of(max(fact.confirmed_at or fact.occurred_at, fact.valid_from))).days
    lasting = max(LASTING, fact.importance**2) if ages else 0.65
    return float(worth * (lasting + (1 - lasting) * 0.5 ** (max(days, 0) / HALF_LIFE_DAYS)))


def _thread_line(thread: OpenThread) -> Line:
    parts = (("", cut(thread.text, LINE_BYTES)),)
    if thread.fact:
        return replace(fact_line(thread.fact), parts=parts)
    return Line(THREAD, str(thread.pk), parts, thread.opened_at)


def _last_consolidation(grant: Grant) -> list[Line]:
    """A summary speaks of every fact in its run, so a limited token gets none."""
    run = Consolidation.objects.exclude(summary="").order_by("-started_at").first()
    if run is None or visibility.is_limited(grant):
        return []
    # A model's summary repeats the facts, and must not bring back one that was withdrawn or replaced since.
    retired = Fact.objects.filter(retired_at__gt=run.finished_at or run.started_at)
    if run.provider != HEURISTIC and retired.filter(captures__consolidation=run).exists():
        return []
    return [Line("consolidation", run.uid, (("", cut(run.summary, 500)),), run.started_at)]


def get_profile(grant: Grant) -> Shape:
    facts = (
        visibility.active_facts(grant).filter(domain="profile").order_by("-importance", "-pk")[:PROFILE_FACTS]
    )
    lines = _fitted({Section.PROFILE: [fact_line(fact) for fact in facts]}, PROFILE_BYTES, with_project=True)
    rendered = [line.render(with_project=True) for line in lines.get(Section.PROFILE, ())]
    profile = Framed("\n".join([f"# {Section.PROFILE.label}", remembered(), *rendered]))
    return {
        "profile": profile if rendered else "",
        "facts": [fact_shape(fact, grant) | {"content": shorten(fact.content, 500)} for fact in facts],
    }
