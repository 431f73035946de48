"""What a conversation is told as it starts: the person's instructions, and how its project stands."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from django.db.models import IntegerChoices
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from config.accounts.grants import Grant
from config.extending import additions
from config.models import Project
from config.privacy.redaction import Framed
from knowledge.consolidation.candidates import user_names
from knowledge.context.agenda import threads_in
from knowledge.context.given import Given, wanted
from knowledge.context.lines import (
    LINE_BYTES,
    THREAD,
    Line,
    fact_line,
    fitting,
    lesson_line,
    quote,
    remembered,
    size,
    to_be_followed,
    with_disputes,
)
from knowledge.context.standing import Known, candidates, instructions, is_for_work
from knowledge.context.summaries import conversation_line, conversations, last_on_branch, mention_line
from knowledge.language.meaning import HEURISTIC
from knowledge.language.reader import is_about_user
from knowledge.models import Consolidation, Fact, FactKind, OpenThread, Origin
from knowledge.shapes import Shape, fact_shape
from knowledge.text import cut, shorten

BUDGET, SUBAGENT_BUDGET = 4000, 800  # bytes


class Section(IntegerChoices):
    """In the order shown. All but the first are data."""

    INSTRUCTIONS = 1, gettext_lazy("Standing instructions")
    PROFILE = 2, gettext_lazy("Profile")
    HEALTH = 3, pgettext_lazy("domain", "Health")
    HANDOFF = 4, gettext_lazy("Where the work stopped")
    LESSONS = 5, gettext_lazy("Lessons")
    SHARED = 6, gettext_lazy("Shared in this repository")
    GOTCHAS = 7, gettext_lazy("Gotchas")
    ENVIRONMENT = 8, gettext_lazy("Environment")
    DECISIONS = 9, gettext_lazy("Decisions")
    ASKED_OFTEN = 10, gettext_lazy("Often asked for, though never laid down as a rule")
    PROJECT = 11, gettext_lazy("This project")
    CONSOLIDATION = 12, gettext_lazy("Last consolidation")
    THREADS = 13, gettext_lazy("Open threads")
    CONVERSATIONS = 14, gettext_lazy("Other conversations")
    RECENT = 15, gettext_lazy("Recent knowledge")


# Each section's share of the room, when all have more to say than fits.
SHARES = defaultdict(
    lambda: 4, {Section.INSTRUCTIONS: 24, Section.LESSONS: 6, Section.SHARED: 8, Section.CONVERSATIONS: 1}
)
FIRST_SERVED = (Section.INSTRUCTIONS, Section.HANDOFF, Section.LESSONS)
SECTION_OF_KIND = {
    FactKind.GOTCHA.value: Section.GOTCHAS,
    FactKind.ENVIRONMENT.value: Section.ENVIRONMENT,
    FactKind.DECISION.value: Section.DECISIONS,
}
MOST_THREADS, MOST_MENTIONED = 6, 2
HANDOFF_BYTES = 260  # for each of its parts
OTHER_PEOPLE = 0.5
PROFILE_FACTS, PROFILE_BYTES = 50, 8000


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
        shown = [title for title in Section if self.sections.get(title)]
        parts = [_top(self.project)] if shown else []
        for title in shown:
            if title is not Section.INSTRUCTIONS and _data_notice() not in parts:
                parts.append(_data_notice())
            parts += [
                _heading(title),
                *(line.render(with_project=not self.project) for line in self.sections[title]),
            ]
        return Framed("\n".join(parts))

    def without(self, given: Given) -> "Briefing":
        return replace(
            self, sections={title: given.new_among(lines) for title, lines in self.sections.items()}
        )


def brief(
    grant: Grant,
    project: Project | None,
    *,
    branch: str = "",
    session_id: str = "",
    now: datetime | None = None,
) -> Briefing:
    """For a conversation in a project.

    With no project at all, the person and the latest news of every one.
    """
    now = now or timezone.now()
    threads = [
        thread for thread in threads_in(grant, project, MOST_THREADS) if _belongs(thread.fact, project)
    ]
    sections = _fact_sections(
        grant, project, now, besides={thread.fact.uid for thread in threads if thread.fact}
    )
    sections[Section.THREADS] = list(map(_thread_line, threads))
    sections |= _work_sections(grant, project, branch, session_id, now)
    if project is None:
        sections[Section.CONSOLIDATION] = _last_consolidation(grant)
    elif project.ids:
        found = (memory for source in additions().briefing_sources for memory in source(grant, project))
        sections[Section.LESSONS] = [lesson_line(memory) for memory in found]
    kept = set(wanted(line for lines in sections.values() for line in lines))
    sections = {title: [line for line in lines if line in kept] for title, lines in sections.items()}
    room = BUDGET - size(_top(project)) - size(_data_notice())
    return Briefing(project, _fitted(sections, room, with_project=not project))


def brief_subagent(grant: Grant, project: Project | None, now: datetime) -> list[Line]:
    lines = [known.line(now) for known in instructions(grant, project)]
    lines.sort(key=lambda line: (line.worth, line.date), reverse=True)
    return fitting(with_disputes(grant, wanted(lines), partial(_belongs, project=project)), SUBAGENT_BUDGET)


def _top(project: Project | None) -> str:
    about = (
        " " + _("This is the project %s.") % quote(cut(project.name, 120)) if project and project.name else ""
    )
    return f"# {_('Briefing')}\n{_('From Familiar, the memory of the user.')}{about}"


def _data_notice() -> str:
    return f"\n{remembered()}"


def _heading(title: Section) -> str:
    return f"\n## {title.label}" + (f"\n{to_be_followed()}" if title is Section.INSTRUCTIONS else "")


def _fitted(
    sections: Mapping[Section, Sequence[Line]], room: int, *, with_project: bool
) -> dict[Section, list[Line]]:
    """A line waits the longer, the more its section has taken. The best of the first served do not wait."""
    queue = []
    for title in sorted(sections):
        taken = 0
        for line in sections[title]:
            needed = size(line.render(with_project=with_project))
            wait = taken if title in FIRST_SERVED else taken + needed
            queue.append((wait / (SHARES[title] * max(line.worth, 0.01)), needed, title, line))
            taken += needed
    kept: dict[Section, list[Line]] = {}
    for _turn, needed, title, line in sorted(queue, key=lambda entry: entry[0]):
        needed += 0 if title in kept else size(_heading(title))
        if needed <= room:
            kept.setdefault(title, []).append(line)
            room -= needed
    return kept


def _work_sections(
    grant: Grant, project: Project | None, branch: str, session_id: str, now: datetime
) -> dict[Section, list[Line]]:
    """The handoff of this branch, and a line for the latest others. After a compaction, it is its own."""
    sessions = conversations(grant, project)
    own = sessions.filter(uid=session_id).first()
    last = own or last_on_branch(sessions, branch, now)
    handoff = (
        [conversation_line(grant, last, now, part_bytes=HANDOFF_BYTES, is_own=last is own)] if last else []
    )
    latest = [one for one in sessions[: MOST_MENTIONED + 1] if one != last][:MOST_MENTIONED]
    others = [mention_line(grant, one, now) for one in latest]
    return {
        Section.HANDOFF: [line for line in handoff if line.parts],
        Section.CONVERSATIONS: [line for line in others if line.parts],
    }


def _fact_sections(
    grant: Grant, project: Project | None, now: datetime, besides: Iterable[str]
) -> dict[Section, list[Line]]:
    names, left_out = user_names([None])[None], set(besides)
    titles, lines = {}, []
    for known in candidates(grant, project):
        if known.uid in left_out or not _belongs(known, project):
            continue
        title, line = _section(known, project), known.line(now)
        if title in (Section.PROFILE, Section.HEALTH) and not is_about_user(known.content, names):
            line = replace(line, worth=line.worth * OTHER_PEOPLE)
        titles[known.uid] = title
        lines.append(line)
    lines.sort(key=lambda line: (line.worth, line.date), reverse=True)
    sections = defaultdict(list)
    for line in with_disputes(grant, lines, partial(_belongs, project=project)):
        # A dispute's newer fact may be no candidate itself.
        beside = Section.PROJECT if line.project and project else Section.RECENT
        sections[titles.get(line.id, Section.INSTRUCTIONS if line.is_instruction else beside)].append(line)
    return sections


def _belongs(fact: Known | Fact | None, project: Project | None) -> bool:
    """Private life stays out of a repository's briefing."""
    if not (project and project.name):
        return True
    return fact is not None and (bool(fact.project_id) or is_for_work(fact))


def _section(fact: Known, project: Project | None) -> Section:
    if fact.project and project is None:
        return Section.RECENT
    if fact.origin == Origin.SHARED:
        return Section.SHARED
    if fact.kind == FactKind.INSTRUCTION:
        return Section.INSTRUCTIONS
    if not fact.project:
        return {"profile": Section.PROFILE, "medical": Section.HEALTH}.get(fact.domain, Section.RECENT)
    if fact.origin == Origin.REPEATED:
        return Section.ASKED_OFTEN
    return SECTION_OF_KIND.get(fact.kind, Section.PROJECT)


def _thread_line(thread: OpenThread) -> Line:
    parts = (("", cut(thread.text, LINE_BYTES)),)
    if thread.fact:
        return replace(fact_line(thread.fact), parts=parts, is_instruction=False)
    return Line(THREAD, str(thread.pk), parts, thread.opened_at)


def _last_consolidation(grant: Grant) -> list[Line]:
    """A summary speaks of every fact in its run, so a limited token gets none."""
    run = Consolidation.objects.exclude(summary="").order_by("-started_at").first()
    if run is None or grant.is_limited:
        return []
    # A model's summary repeats the facts, and must not bring back one that was withdrawn or replaced since.
    retired = Fact.objects.filter(retired_at__gt=run.finished_at or run.started_at)
    if run.provider != HEURISTIC and retired.filter(captures__consolidation=run).exists():
        return []
    return [Line("consolidation", run.uid, (("", cut(run.summary, 500)),), run.started_at)]


def get_profile(grant: Grant) -> Shape:
    facts = (
        Fact.objects.visible_to(grant)
        .active()
        .filter(domain="profile")
        .order_by("-importance", "-pk")[:PROFILE_FACTS]
    )
    lines = _fitted({Section.PROFILE: [fact_line(fact) for fact in facts]}, PROFILE_BYTES, with_project=True)
    rendered = [line.render(with_project=True) for line in lines.get(Section.PROFILE, ())]
    profile = Framed("\n".join([f"# {Section.PROFILE.label}", remembered(), *rendered]))
    return {
        "profile": profile if rendered else "",
        "facts": [fact_shape(fact, grant) | {"content": shorten(fact.content, 500)} for fact in facts],
    }
