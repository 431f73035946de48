"""Lessons for the briefing, for each prompt and for the `recall` tool.

Every query goes by an index and has a limit, so none grows with the years.
"""

import re
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from cmdmemory.lessons.causes import Kind, find_cause
from cmdmemory.lessons.episode import holds
from cmdmemory.lessons.learning import latest_fixes
from cmdmemory.lessons.reminders import describe_fix, one_line, quoted, under_global_lesson
from cmdmemory.models import Lesson, Project, key_of
from cmdmemory.options import current
from config.accounts.grants import Grant, Scope
from config.memories import Memory
from config.shell import command_stem

SHOWN = 5
MAX_TOLD = 15  # of which some may be muted or alike
NEWEST = 200
LONGEST_QUERY = 2000
MAX_TYPED = 30  # words in which a command is looked for
FEW_WORDS = 3  # so short a query is a search, whatever its words

_FIELDS = (
    "pk",
    "command",
    "signature",
    "subject",
    "kind",
    "fix",
    "own_advice",
    "fixed_at",
    "failure_count",
    "ordinary",
)

_TROUBLE = re.compile(
    r"(?i)\b(?:fail\w*|errors?|broken?|crash\w*|fix\w*|missing|not found|denied|refused|cannot|can't|won't"
    r"|doesn't)\b"
    r"|\wError|失败|报错|错误|出错|找不到|修复|不了|不起来"
)
_RUNNING = re.compile(r"(?i)\b(?:run|running|rerun|execute|command)\b|运行|执行|命令|跑")
_PURPOSES = {"test": r"\btests?\b|测试", "build": r"\bbuild\b|构建|编译", "lint": r"\blint"}
_EVERYDAY_WORD = re.compile(r"make|go|just|task|test|build|run|next|open|find|bundle|mix")
_FILLER = re.compile(r"\b(?:the|and|how|why|what|does|did|with|for|that|this|was|when|not|is|it|to|do)\b")


def lessons_for_briefing(grant: Grant, folder: str) -> list[Memory]:
    """The project's lessons that say what to do, those in force first."""
    projects = _projects(grant, folder) if folder else None
    if not projects:
        return []
    newest = latest_fixes(projects[0]).values("pk")[:NEWEST]
    lessons = Lesson.objects.learned().filter(pk__in=newest, muted=False).order_by("retired", "-fixed_at")
    return _memories(dict.fromkeys(lessons.values_list("pk", flat=True)[:MAX_TOLD], 1), grant)


def lessons_for_query(grant: Grant, folder: str, text: str) -> list[Memory]:
    """The lessons whose command, cause or fix the query is about."""
    query = _Query(text[:LONGEST_QUERY])
    projects = _projects(grant, folder) if query.words else []
    if projects == []:
        return []
    least = current().commands.lesson_failures
    scores = {
        row.pk: query.confidence(row)
        for lessons in _searches(query, projects, grant)
        for row in lessons.values_list(*_FIELDS, named=True)[:NEWEST]
        if row.fixed_at or (row.failure_count >= least and not row.ordinary and row.kind != Kind.CODE)
    }
    best = sorted((pk for pk in scores if scores[pk]), key=lambda pk: (-scores[pk], -pk))
    return _memories({pk: scores[pk] for pk in best[:MAX_TOLD]}, grant)


def _projects(grant: Grant, folder: str) -> list[int] | None:
    """The ids of those that are asked for and may be read. None stands for all."""
    if not grant.allows(Scope.COMMANDS) or (folder and grant.projects and folder not in grant.projects):
        return []
    keys = [key_of(path) for path in ([folder] if folder else grant.projects)]
    return (
        list(Project.objects.filter(key__in=keys).order_by().values_list("pk", flat=True)) if keys else None
    )


def _searches(query: "_Query", projects: list[int] | None, grant: Grant) -> Iterator[QuerySet[Lesson]]:
    """The lessons of any age whose command or error the query spells out, and perhaps the newest."""
    mine = Lesson.objects.filter(project__in=projects) if projects else Lesson.objects.all()
    if projects:
        yield Lesson.objects.filter(
            stem_key__in=[key_of(pk, stem) for pk in projects[:5] for stem in query.stems]
        )
    if query.signature:
        yield (mine if grant.projects else Lesson.objects).filter(signature=query.signature)
    if query.is_about_commands or len(query.words) <= FEW_WORDS or not projects:
        yield mine.filter(fixed_at__isnull=False).order_by("-fixed_at")
        yield mine.order_by("-last_failed_at")


class _Query:
    def __init__(self, text: str) -> None:
        self.text = text.casefold()
        self.words = _words(_FILLER.sub("", self.text))
        self.is_trouble = bool(_TROUBLE.search(text))
        self.is_about_commands = self.is_trouble or bool(_RUNNING.search(text))
        self.signature = find_cause("", text).signature if self.is_trouble else None
        self.purposes = {
            name for name, sign in _PURPOSES.items() if self.is_about_commands and re.search(sign, self.text)
        }
        typed = re.findall(r"[\w./:-]*\w", text, re.ASCII)[:MAX_TYPED]
        self.stems = {" ".join(typed[start : start + n]) for start in range(len(typed)) for n in (1, 2, 3)}

    def confidence(self, row: Any) -> float:
        if row.signature == self.signature:
            return 0.95
        if row.command.partition(" ")[0].casefold() in self.text and self._spells(command_stem(row.command)):
            return 0.85 if row.fixed_at or self.is_about_commands else 0.6
        if self.is_trouble and len(row.subject) > 2 and holds(self.text, row.subject.casefold()):
            return 0.75
        known = f"{row.command} {row.signature} {row.fix} {row.own_advice}".casefold()
        needed = max(0.6 * len(self.words), min(2, len(self.words))) if self.is_trouble else len(self.words)
        if sum(word in known for word in self.words) >= needed and len(self.words & _words(known)) >= needed:
            return 0.7
        is_wanted = row.fix and any(purpose in row.command for purpose in self.purposes)
        return 0.6 if is_wanted else 0

    def _spells(self, stem: str) -> bool:
        is_plain_word = (
            _EVERYDAY_WORD.fullmatch(stem) and self.text.strip() != stem and f"`{stem}" not in self.text
        )
        return holds(self.text, stem.casefold()) and not is_plain_word


def _words(text: str) -> set[str]:
    """Chinese, which has no spaces, goes by pairs of characters."""
    return {*re.findall(r"[a-z][a-z\d]+", text), *re.findall("(?=([\u4e00-\u9fff]{2}))", text)}


def _memories(confidences: dict[int, float], grant: Grant) -> list[Memory]:
    lessons = Lesson.objects.select_related("project").in_bulk(confidences) if confidences else {}
    keys = [key_of(lesson.signature) for lesson in lessons.values()]
    shared = {lesson.signature: lesson for lesson in Lesson.objects.filter(key__in=keys)} if keys else {}
    memories: dict[str, Memory] = {}
    for lesson in filter(None, map(lessons.get, confidences)):
        told = under_global_lesson(lesson, shared.get(lesson.signature), grant.projects)
        if told and told.project and told.state in {Lesson.State.ACTIVE, Lesson.State.RETIRED}:
            text, when = describe_lesson(told), told.last_failed_at
            memories.setdefault(
                text, Memory("lesson", str(told.pk), text, when, told.project.path, confidences[told.pk])
            )
    return list(memories.values())[:SHOWN]


def describe_lesson(lesson: Lesson) -> str:
    command = quoted(lesson.command)
    if lesson.signature:
        command = _("If %(command)s fails with %(cause)s") % {
            "command": command,
            "cause": quoted(lesson.signature),
        }
    advice = one_line(lesson.own_advice if lesson.fix else lesson.advice)
    return f"{command}: {'; '.join(filter(None, [lesson.fix and describe_fix(lesson), advice]))}"
