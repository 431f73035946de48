"""What a failure or a success teaches, and people's own changes to lessons.

Whoever learns from a run holds its project's lock.
"""

import json
import uuid
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from cmdmemory.lessons.actions import is_ordinary
from cmdmemory.lessons.causes import Cause, Kind
from cmdmemory.lessons.episode import Episode, Ran
from cmdmemory.lessons.fixes import STRONG, Fix, could_be_related, find_fix
from cmdmemory.models import Lesson, Run, Tally, key_of
from cmdmemory.options import current
from cmdmemory.projects import lock_project
from cmdmemory.runs.outcome import Outcome
from config.database import sql
from config.errors import FamiliarError
from config.privacy.redaction import scrub
from config.shell import command_name, command_stem

# A success later than this, or after more commands than this, is not taken for the failure's fix.
FIX_WINDOW = timedelta(hours=2)
MAX_RUNS_BETWEEN = 80
MAX_OPEN_LESSONS = 10
MAX_CONSIDERED = 40
MAX_FIXES = 200
MAX_SPELLINGS = 20
MAX_TRUST = 2


class _Past(NamedTuple):
    conversation_id: int
    agent_id: str
    command: str
    outcome: str
    excerpt: str
    edited: str  # JSON
    lesson_id: int | None
    signature: str | None


_HISTORY = f"""
    SELECT conversation_id, agent_id, run.command, outcome, excerpt, edited, lesson_id, signature
    FROM cmdmemory_run AS run LEFT JOIN cmdmemory_lesson AS lesson ON lesson.id = lesson_id
    WHERE run.project_id = %s AND occurred_at BETWEEN %s AND %s AND run.id <> %s
    ORDER BY occurred_at DESC, run.id DESC LIMIT {MAX_RUNS_BETWEEN}"""


def stem_key(project_id: int, name: str) -> str:
    return key_of(project_id, command_stem(name))


def find_lesson(*, project_id: int, name: str, cause: Cause) -> Lesson:
    """The lesson that such a failure belongs to; unsaved if it is the first."""
    stem = stem_key(project_id, name)
    key = key_of(stem, cause.signature)
    return sql.by_key(Lesson, key) or Lesson(
        key=key,
        project_id=project_id,
        command=name,
        stem_key=stem,
        spellings=[name],
        signature=cause.signature,
        kind=cause.kind,
        subject=cause.subject,
        ordinary=is_ordinary(name, cause),
    )


def find_tally(project_id: int | None, name: str) -> Tally | None:
    return sql.by_key(Tally, key_of(project_id, name))


def latest_fixes(project_id: int | None) -> QuerySet[Lesson]:
    """The project's lessons that have a fix or a person's advice, newest first."""
    return Lesson.objects.filter(Q(project_id=project_id), fixed_at__isnull=False).order_by("-fixed_at")


def learn_from_failure(*, run: Run, name: str, cause: Cause, worked_at: datetime | None) -> Lesson:
    lesson = find_lesson(project_id=run.project_id, name=name, cause=cause)
    changed = ["spellings", "failure_count"]
    # A spool or an import may bring a failure that is older than what is known.
    if lesson.pk is None or run.occurred_at >= lesson.last_failed_at:
        _doubt_fixes(lesson, run, name)
        lesson.command, lesson.last_failed_at = name, run.occurred_at
        lesson.retired = bool(worked_at and worked_at > run.occurred_at)
        lesson.assistant = lesson.assistant if lesson.fix else run.assistant
        changed += ["command", "last_failed_at", "retired", "assistant"]
    lesson.spellings = [*(other for other in lesson.spellings if other != name), name][-MAX_SPELLINGS:]
    lesson.failure_count += 1
    sql.save(lesson, *changed)
    return lesson


def _doubt_fixes(lesson: Lesson, run: Run, name: str) -> None:
    """A fix has failed if the same cause followed its step, or if it no longer runs at all."""
    failed = [lesson] if lesson.fix_is_step and _follows_its_step(lesson, run, name) else []
    if lesson.kind in {Kind.TOOL, Kind.SCRIPT, Kind.USAGE}:
        newest = "SELECT id FROM cmdmemory_lesson WHERE project_id = %s AND fixed_at IS NOT NULL"
        others = sql.select(
            Lesson,
            f"id IN ({newest} ORDER BY fixed_at DESC LIMIT {MAX_FIXES}) AND fix = %s",
            run.project_id,
            name,
        )
    else:
        others = sql.select(Lesson, "signature = %s AND NOT fix_is_step AND fix = %s", lesson.signature, name)
    failed += [lesson if one == lesson else one for one in others if one.project_id == run.project_id]
    for other in failed:
        if not other.fix_is_own:
            other.fix_trust -= 1
            if not other.fix_trust:
                _drop_fix(other)
            other.save()
            refresh_global_lesson(other)


def _follows_its_step(lesson: Lesson, run: Run, name: str) -> bool:
    for past in reversed(_history(run, lesson)):
        command = command_name(past.command, run.project.path)
        if past.lesson_id == lesson.pk or command == name:
            break
        if _context(past) == _context(run) and command == lesson.fix.rpartition(" && ")[2]:
            return True
    return False


def _drop_fix(lesson: Lesson) -> None:
    lesson.fix, lesson.fix_is_step, lesson.fix_evidence, lesson.fix_trust = "", False, 0, 1
    lesson.fixed_at = lesson.advised_at if lesson.own_advice else None


# The open lessons of the command's stem, and the project's latest. A lesson with one failure has one
# spelling, and years leave many such under a stem like `pytest`.
_OPEN_LESSONS = f"""id IN (
    SELECT id FROM cmdmemory_lesson
    WHERE stem_key = %s AND (command = %s OR failure_count > 1) AND NOT retired
    UNION ALL SELECT id FROM (
        SELECT id FROM cmdmemory_lesson
        WHERE project_id = %s AND last_failed_at BETWEEN %s AND %s AND NOT retired
        ORDER BY last_failed_at DESC LIMIT {MAX_OPEN_LESSONS}
    ) AS latest
) AND last_failed_at <= %s ORDER BY last_failed_at DESC LIMIT {MAX_CONSIDERED}"""


def learn_from_success(*, run: Run, name: str) -> list[Lesson]:
    """Retire the lessons of this very command, and return the recent ones that it gave a fix."""
    stem, now = stem_key(run.project_id, name), run.occurred_at
    considered = sql.select(Lesson, _OPEN_LESSONS, stem, name, run.project_id, now - FIX_WINDOW, now, now)
    changed, fixed = [], []
    history = cache(lambda: _history(run, considered[-1]))  # read once, and only if a lesson needs it
    for rank, lesson in enumerate(considered):
        works_again = name in lesson.spellings and lesson.kind != Kind.MANUAL
        may_learn = works_again or (rank < MAX_OPEN_LESSONS and not _is_settled(lesson))
        if may_learn and _may_be_fixed(lesson, run, name) and _learn_fix(lesson, run, name, history()):
            fixed.append(lesson)
        if works_again or lesson in fixed:
            lesson.retired = works_again
            sql.save(lesson)
            changed.append(lesson)
    # In one order, so that two projects cannot each hold a global lesson that the other wants.
    for lesson in sorted(changed, key=lambda lesson: lesson.signature):
        refresh_global_lesson(lesson)
    return fixed


def _has_fresh_fix(lesson: Lesson) -> bool:
    """It was found after the latest failure."""
    return bool(lesson.fix and lesson.fixed_at and lesson.fixed_at >= lesson.last_failed_at)


def _is_settled(lesson: Lesson) -> bool:
    return _has_fresh_fix(lesson) and lesson.fix_evidence >= STRONG


def _may_be_fixed(lesson: Lesson, run: Run, name: str) -> bool:
    is_recent = run.occurred_at - lesson.last_failed_at <= FIX_WINDOW
    is_free = not lesson.fix_is_own and lesson.kind != Kind.MANUAL
    return is_recent and is_free and could_be_related(lesson.command, name)


def _learn_fix(lesson: Lesson, run: Run, name: str, history: list[_Past]) -> bool:
    episode = _episode(lesson, run, name, history)
    if episode is None:
        return False
    fix, is_fresh = find_fix(episode), _has_fresh_fix(lesson)
    if name in lesson.spellings:
        lesson.suspects = episode.suspects()[-MAX_OPEN_LESSONS:]
        if fix is None and is_fresh and lesson.fix_evidence < STRONG and lesson.fix_trust < MAX_TRUST:
            _drop_fix(lesson)  # the command works as it is, so the change to it was chance
    if fix is None or not _beats(fix, lesson):
        return False
    is_confirmed = fix.command == lesson.fix and not is_fresh
    lesson.fix_trust = min(lesson.fix_trust + 1, MAX_TRUST) if is_confirmed else 1
    lesson.fix, lesson.fix_is_step, lesson.fix_evidence = fix.command, fix.is_step, fix.evidence
    lesson.fixed_at, lesson.assistant, lesson.unheeded_count = run.occurred_at, run.assistant, 0
    return True


def _beats(fix: Fix, lesson: Lesson) -> bool:
    if _has_fresh_fix(lesson):
        return fix.evidence > lesson.fix_evidence
    return fix.command == lesson.fix or lesson.fix_trust < MAX_TRUST or fix.evidence >= lesson.fix_evidence


def _episode(lesson: Lesson, run: Run, name: str, history: list[_Past]) -> Episode | None:
    """What other conversations and subagents did meanwhile is no part of it."""
    start = max((place for place, past in enumerate(history) if past.lesson_id == lesson.pk), default=None)
    if start is None:
        return None

    def ran(past: _Past) -> Ran:
        failure = past.signature or "?" if past.outcome == Outcome.FAILURE else ""
        return Ran(
            command_name(past.command, run.project.path), past.excerpt, failure, json.loads(past.edited)
        )

    contexts = {_context(history[start]), _context(run)}
    return Episode(
        failed=ran(history[start]),
        cause=lesson.cause,
        between=[ran(past) for past in history[start + 1 :] if _context(past) in contexts],
        worked=Ran(name, run.excerpt),
        seen_before=[*lesson.suspects, *lesson.fix.split(" && ")],
        together=len(contexts) == 1,
    )


def _history(run: Run, lesson: Lesson) -> list[_Past]:
    """The project's runs from the lesson's last failure to this one, oldest first."""
    since = max(lesson.last_failed_at, run.occurred_at - FIX_WINDOW)
    rows = sql.execute(_HISTORY, run.project_id, since, run.occurred_at, run.pk or 0)
    return [_Past(*row) for row in reversed(rows)]


def _context(run: Run | _Past) -> tuple[int, str]:
    return run.conversation_id, run.agent_id


def refresh_global_lesson(lesson: Lesson) -> None:
    """Sum up the lesson's cause across projects, if it has appeared in several."""
    if lesson.kind in {Kind.CODE, Kind.MANUAL} or (lesson.ordinary and not lesson.fix):
        return
    kin = "signature = %s AND project_id IS NOT NULL AND (ordinary IS NOT TRUE OR fixed_at IS NOT NULL)"
    totals = "COUNT(DISTINCT project_id), SUM(failure_count), COUNT(*) FILTER (WHERE NOT retired)"
    projects, failures, active = sql.execute(
        f"SELECT {totals} FROM cmdmemory_lesson WHERE {kin}", lesson.signature
    )[0]
    if projects < current().commands.global_lesson_projects:
        return
    key, cause = (
        key_of(lesson.signature),
        {"signature": lesson.signature, "kind": lesson.kind, "subject": lesson.subject},
    )
    shared = (
        sql.by_key(Lesson, key, lock=True)
        or Lesson.objects.select_for_update().get_or_create(key=key, defaults=cause)[0]
    )
    latest = sql.select(Lesson, f"{kin} ORDER BY last_failed_at DESC LIMIT 1", lesson.signature)[0]
    shared.failure_count, shared.last_failed_at = failures, latest.last_failed_at
    shared.retired, shared.ordinary = not active, False
    if not shared.fix_is_own:
        fixed = sql.select(Lesson, f"{kin} AND fix <> '' ORDER BY fixed_at DESC LIMIT 1", lesson.signature)
        best = next(iter(fixed), lesson)
        shared.command, shared.fix, shared.fix_is_step = best.command, best.fix, best.fix_is_step
        shared.assistant = best.assistant
    sql.save(shared)


@transaction.atomic
def add_lesson(
    *, folder: str, command: str, advice: str = "", fix: str = "", fix_is_step: bool = False
) -> Lesson:
    """A lesson that speaks at once, and does not retire when the command works."""
    if not (advice.strip() or fix.strip()):
        raise FamiliarError(_("Give advice or a fix."), "advice")
    project, name = lock_project(folder), command_name(scrub(command), folder)
    lesson = Lesson.objects.create(
        key=uuid.uuid4().hex,
        project=project,
        command=name,
        stem_key=stem_key(project.pk, name),
        spellings=[name],
        kind=Kind.MANUAL,
        ordinary=False,
    )
    return edit_lesson(lesson=lesson, advice=advice, fix=fix, fix_is_step=fix_is_step)


@transaction.atomic
def edit_lesson(
    *,
    lesson: Lesson,
    advice: str | None = None,
    fix: str | None = None,
    fix_is_step: bool | None = None,
    muted: bool | None = None,
) -> Lesson:
    """None leaves a part as it is. A fix that a person wrote is never replaced by a learned one.

    New words are meant to be heard, so they bring a retired lesson back until its command next works.
    """
    if lesson.project:
        lock_project(lesson.project.path)
    lesson = Lesson.objects.select_for_update().get(pk=lesson.pk)
    old_advice, old_fix = lesson.own_advice, (lesson.fix, lesson.fix_is_step)
    if advice is not None:
        lesson.own_advice = scrub(advice).strip()
    if fix is not None:
        lesson.fix = scrub(fix).strip()
    if fix_is_step is not None:
        lesson.fix_is_step = fix_is_step
    if muted is not None:
        lesson.muted, lesson.unheeded_count = muted, 0
    if (lesson.fix, lesson.fix_is_step) != old_fix:
        lesson.fix_is_own = bool(lesson.fix)
    if not (lesson.fix or lesson.own_advice):
        _drop_fix(lesson)
    elif (lesson.own_advice, (lesson.fix, lesson.fix_is_step)) != (old_advice, old_fix) and lesson.is_persons:
        lesson.advised_at = lesson.fixed_at = timezone.now()
        lesson.retired = False
        if lesson.project is None:
            Lesson.objects.filter(signature=lesson.signature, retired=True).update(retired=False)
    lesson.save()
    return lesson
