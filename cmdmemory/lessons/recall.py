"""Lessons for the briefing, for each prompt and for the `recall` tool.

Every query goes by an index and has a limit, so none grows with the years.
"""

import re
from collections.abc import Iterator

from django.db.models import Q

from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.advice import as_told, describe_lesson, holds_anywhere
from cmdmemory.lessons.causes import find_cause
from cmdmemory.lessons.failures import holds
from cmdmemory.models import PROVEN, Lesson, LessonQuerySet
from config.accounts.grants import Grant, Scope
from config.memories import Memory
from config.models import Project

SHOWN = 5
MAX_TOLD = 15  # of which some may be muted or alike
NEWEST = 200
LONGEST_QUERY = 2000
MAX_TYPED = 30  # words in which a command is looked for
FEW_WORDS = 3  # so short a query is a search, whatever its words

# These are commands only when they are quoted, or typed alone.
_EVERYDAY_WORDS = {
    "make",
    "go",
    "just",
    "task",
    "test",
    "build",
    "run",
    "next",
    "open",
    "find",
    "bundle",
    "mix",
}


def may_hear_lessons(grant: Grant) -> bool:
    """An assistant that sends its commands, and may read them all back, learns no secret from a lesson."""
    return grant.allows(Scope.COMMANDS) or (grant.allows(Scope.HOOKS) and grant.allows(Scope.EVENTS))


def lessons_for_briefing(grant: Grant, project: Project) -> list[Memory]:
    """The project's lessons whose fix has worked twice or that the person wrote, those in force first."""
    lessons = Lesson.objects.none()
    for key in _projects(grant, project) or ():
        lessons |= Lesson.objects.newest_fixes(key, NEWEST)
    lessons = lessons.select_related("project")
    trusted = lessons.filter(Q(fix_successes__gte=PROVEN) | Q(advised_at__isnull=False), muted=False)
    told = _told(list(trusted.order_by("retired", "-fixed_at")[:MAX_TOLD]), grant)
    return _memories({lesson: 1 for lesson in told if lesson.is_proven or lesson.is_persons})


def lessons_for_query(grant: Grant, project: Project | None, text: str) -> list[Memory]:
    """The lessons whose error, command or cause the query names."""
    projects, text = _projects(grant, project), text[:LONGEST_QUERY].strip()
    if projects == [] or not text:
        return []
    confidences: dict[Lesson, float] = {}
    for confidence, lessons in _searches(text, projects, grant):
        for lesson in (
            lessons.worth_telling().select_related("project").order_by("-last_failed_at")[:MAX_TOLD]
        ):
            is_lendable = lesson.fix and not lesson.own_advice and holds_anywhere(lesson)
            if projects is None or lesson.project_id in projects or is_lendable:
                confidences.setdefault(lesson, confidence)
    return _memories({lesson: confidences[lesson] for lesson in _told(list(confidences), grant)})


def _projects(grant: Grant, project: Project | None) -> list[int] | None:
    """The ids of those that are asked for and may be read. None stands for all."""
    if not may_hear_lessons(grant):
        return []
    if project and project.name:
        return list(filter(grant.reaches, project.ids))
    return list(grant.projects) or None


def _searches(text: str, projects: list[int] | None, grant: Grant) -> Iterator[tuple[float, LessonQuerySet]]:
    """Each way in which a query can name a lesson, with how surely it does, the surest first."""
    everywhere = Lesson.objects.filter(project__isnull=False)
    here = everywhere.filter(project__in=projects) if projects else everywhere
    yield (
        0.95,
        (here if grant.projects else everywhere).filter(signature=find_cause(Command(""), text).signature),
    )
    places = projects or Project.objects.values_list("pk", flat=True)
    yield 0.85, Lesson.objects.filter(spellings__project__in=places, spellings__stem__in=_stems_in(text))
    newest = here.order_by("-last_failed_at").values_list("pk", "command", "signature", "fix", "own_advice")
    words = text.casefold().split()
    if len(words) <= FEW_WORDS:
        rows = [(pk, " ".join(texts).casefold()) for pk, *texts in newest[:NEWEST]]
        found = [pk for pk, known in rows if all(len(word) > 2 and holds(known, word) for word in words)]
        yield 0.7, Lesson.objects.filter(pk__in=found)


def _stems_in(text: str) -> set[str]:
    typed = re.findall(r"[\w./:-]*\w", text, re.ASCII)[:MAX_TYPED]
    stems = {" ".join(typed[start : start + length]) for start in range(len(typed)) for length in (1, 2, 3)}
    return {stem for stem in stems if stem not in _EVERYDAY_WORDS or stem == text or f"`{stem}" in text}


def _told(lessons: list[Lesson], grant: Grant) -> list[Lesson]:
    told = as_told(lessons, with_global_advice=not grant.projects)
    return [
        lesson
        for lesson in told
        if not lesson.is_quiet and (lesson.fix or not lesson.ordinary or lesson.is_persons)
    ]


def _memories(confidences: dict[Lesson, float]) -> list[Memory]:
    memories: dict[str, Memory] = {}
    for lesson, confidence in confidences.items():
        text = describe_lesson(lesson)
        memories.setdefault(
            text, Memory("lesson", str(lesson.pk), text, lesson.last_failed_at, lesson.project, confidence)
        )
    return list(memories.values())[:SHOWN]
