"""Lessons for the briefing, for each prompt and for the `recall` tool.

Every query goes by an index and has a limit, so none grows with the years.
"""

import re
from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from cmdmemory.lessons.actions import main_action
from cmdmemory.lessons.causes import Kind, find_cause
from cmdmemory.lessons.reminders import describe_fix, one_line, quoted, under_global_lesson
from cmdmemory.models import Lesson, Project, key_of
from cmdmemory.options import current
from cmdmemory.shell import command_stem
from config.accounts.grants import Grant, Scope
from config.memories import Memory

SHOWN = 5
NEWEST = 300
LONGEST_QUERY = 2000
LEAST_CONFIDENCE = 0.6

_TROUBLE = re.compile(
    r"(?i)\b(?:fail\w*|errors?|broken?|crash\w*|fix\w*|missing|not found|denied|refused|cannot|can't|won't"
    r"|doesn't)\b"
    r"|\wError|失败|报错|错误|出错|找不到|修复|不了|不起来"
)
_RUNNING = re.compile(r"(?i)\b(?:run|running|rerun|execute|command)\b|运行|执行|命令|跑")
_PURPOSES = {"test": r"\btests?\b|测试", "build": r"\bbuild\b|构建|编译", "lint": r"\blint"}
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
_FILLER = {
    "the",
    "and",
    "how",
    "why",
    "what",
    "does",
    "did",
    "with",
    "for",
    "that",
    "this",
    "was",
    "when",
    "not",
}


def lessons_for_briefing(grant: Grant, folder: str) -> list[Memory]:
    """The project's lessons that say what to do, those in force first."""
    project = (
        Project.objects.filter(key=key_of(folder)).first() if folder and _may_read(grant, folder) else None
    )
    if project is None:
        return []
    newest = project.lesson_set.filter(fixed_at__isnull=False).order_by("-fixed_at").values("pk")[:NEWEST]
    lessons = Lesson.objects.learned().filter(pk__in=newest, muted=False)
    return _memories(((lesson, 1) for lesson in lessons.order_by("retired", "-fixed_at")[: SHOWN * 3]), grant)


def lessons_for_query(grant: Grant, folder: str, query: str) -> list[Memory]:
    """The lessons whose command, cause or fix the query is about."""
    if not _may_read(grant, folder):
        return []
    query = query[:LONGEST_QUERY]
    is_trouble = bool(_TROUBLE.search(query))
    signature = find_cause("", query).signature if is_trouble else None
    rows = _candidates(grant, folder, query, signature).values_list(
        "pk", "command", "signature", "subject", "fix", "own_advice"
    )
    reading = _Query(query, is_trouble)
    scores = {pk: 0.95 if texts[1] == signature else reading.confidence(*texts) for pk, *texts in rows}
    best = sorted((pk for pk in scores if scores[pk] >= LEAST_CONFIDENCE), key=lambda pk: (-scores[pk], -pk))
    lessons = Lesson.objects.in_bulk(best[: SHOWN * 3])
    return _memories(((lessons[pk], scores[pk]) for pk in best if pk in lessons), grant)


def _may_read(grant: Grant, folder: str) -> bool:
    return grant.allows(Scope.COMMANDS) and not (folder and grant.projects and folder not in grant.projects)


def _candidates(grant: Grant, folder: str, query: str, signature: str | None) -> QuerySet[Lesson]:
    """The newest lessons, and those of any age whose command or error the query spells out."""
    folders = [folder] if folder else grant.projects
    projects = list(
        Project.objects.filter(key__in=[key_of(path) for path in folders]).values_list("pk", flat=True)
    )
    mine = Lesson.objects.filter(project__in=projects) if folders else Lesson.objects.all()
    found = Q(pk__in=mine.filter(fixed_at__isnull=False).order_by("-fixed_at").values("pk")[:NEWEST])
    found |= Q(pk__in=mine.order_by("-last_failed_at").values("pk")[: NEWEST // 3])
    words = re.findall(r"[\w./:-]*\w", query, re.ASCII)[:30]
    stems = {" ".join(words[start : start + length]) for start in range(len(words)) for length in (1, 2, 3)}
    spelled = Lesson.objects.filter(stem_key__in=[key_of(pk, stem) for pk in projects[:5] for stem in stems])
    found |= Q(pk__in=spelled.values("pk")[:NEWEST])
    if signature:
        same = (mine if grant.projects else Lesson.objects).filter(signature=signature)
        found |= Q(pk__in=same.values("pk")[:NEWEST])
    repeats = (
        Q(failure_count__gte=current().commands.lesson_failures) & ~Q(ordinary=True) & ~Q(kind=Kind.CODE)
    )
    return (
        Lesson.objects.filter(found)
        .filter(repeats | Q(fixed_at__isnull=False), muted=False)
        .exclude(project=None)
    )


class _Query:
    def __init__(self, text: str, is_trouble: bool) -> None:
        self.text, self.is_trouble = text.casefold(), is_trouble
        self.words = _words(text) - _FILLER
        self.is_about_commands = is_trouble or bool(_RUNNING.search(text))
        self.purposes = (
            {name for name, sign in _PURPOSES.items() if re.search(sign, self.text)}
            if self.is_about_commands
            else set()
        )

    def confidence(self, command: str, signature: str, subject: str, fix: str, advice: str) -> float:
        known = f"{command} {signature} {fix} {advice}".casefold()
        if not (self.purposes and fix) and not any(word in known for word in self.words):
            return 0
        stem = command_stem(command).casefold()
        if self._holds(stem) and (
            stem not in _EVERYDAY_WORDS or self.text.strip() == stem or f"`{stem}" in self.text
        ):
            return 0.85 if fix or advice or self.is_about_commands else 0.6
        if self.is_trouble and len(subject) > 2 and self._holds(subject.casefold()):
            return 0.75
        shared = len(self.words & _words(known))
        if shared == len(self.words) > 0 or (
            self.is_trouble and shared > 1 and shared >= 0.6 * len(self.words)
        ):
            return 0.7
        action = main_action(command) if fix and self.purposes else None
        return 0.6 if action and action.purpose in self.purposes else 0

    def _holds(self, phrase: str) -> bool:
        return phrase in self.text and bool(
            re.search(rf"(?<![\w-]){re.escape(phrase)}(?![\w-])", self.text, re.ASCII)
        )


def _words(text: str) -> set[str]:
    """Chinese, which has no spaces, goes by pairs of characters."""
    return {*re.findall(r"[a-z][a-z\d]+", text.casefold()), *re.findall("(?=([\u4e00-\u9fff]{2}))", text)}


def _memories(found: Iterable[tuple[Lesson, float]], grant: Grant) -> list[Memory]:
    memories: dict[str, Memory] = {}
    for lesson, confidence in found:
        told = under_global_lesson(lesson, grant.projects)
        if told and told.project and told.state != Lesson.State.SILENT and len(memories) < SHOWN:
            text = describe_lesson(told)
            memory = Memory(
                "lesson", str(lesson.pk), text, lesson.last_failed_at, told.project.path, confidence
            )
            memories.setdefault(text, memory)
    return list(memories.values())


def describe_lesson(lesson: Lesson) -> str:
    command = quoted(lesson.command)
    if lesson.signature:
        command = _("If %(command)s fails with %(cause)s") % {
            "command": command,
            "cause": quoted(lesson.signature),
        }
    advice = one_line(lesson.own_advice if lesson.fix else lesson.advice)
    return f"{command}: {'; '.join(filter(None, [lesson.fix and describe_fix(lesson), advice]))}"
