"""What a failure or a success teaches, and people's own changes to lessons."""

import uuid
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet, Sum
from django.utils.translation import gettext as _

from cmdmemory.lessons.causes import Cause, Kind
from cmdmemory.lessons.fixes import find_fix
from cmdmemory.models import Lesson, Reminder, Run, Tally, key_of
from cmdmemory.options import current
from cmdmemory.projects import lock_project
from cmdmemory.runs.outcome import Outcome
from cmdmemory.shell import command_name, command_stem
from config.errors import FamiliarError
from config.privacy.redaction import scrub

# A success later than this, or after more commands than this, is not taken for the failure's fix.
FIX_WINDOW = timedelta(hours=2)
MAX_RUNS_BETWEEN = 30
MAX_OPEN_LESSONS = 10
MAX_CONSIDERED = 40
MAX_SPELLINGS = 20


def stem_key(project_id: int, name: str) -> str:
    return key_of(project_id, command_stem(name))


def find_lesson(*, project_id: int, name: str, cause: Cause) -> Lesson:
    """The lesson that such a failure belongs to; unsaved if it is the first."""
    stem = stem_key(project_id, name)
    key = key_of(stem, cause.signature)
    return Lesson.objects.filter(key=key).first() or Lesson(
        key=key,
        project_id=project_id,
        command=name,
        stem_key=stem,
        spellings=[name],
        signature=cause.signature,
        kind=cause.kind,
        subject=cause.subject,
    )


def learn_from_failure(*, run: Run, name: str, cause: Cause) -> Lesson:
    lesson = find_lesson(project_id=run.project_id, name=name, cause=cause)
    # A spool or an import may bring a failure that is older than what is known.
    if lesson.pk is None or run.occurred_at >= lesson.last_failed_at:
        lesson.command, lesson.last_failed_at = name, run.occurred_at
        lesson.retired = has_worked_since(run.project_id, [name], run.occurred_at)
    lesson.spellings = [*(other for other in lesson.spellings if other != name), name][-MAX_SPELLINGS:]
    lesson.failure_count += 1
    changed = ("command", "last_failed_at", "retired", "spellings", "failure_count")
    lesson.save(update_fields=changed if lesson.pk else None)
    return lesson


def has_worked_since(project_id: int | None, names: list[str], moment: datetime) -> bool:
    tallies = (find_tally(project_id, name) for name in names)
    return any(tally and tally.last_success_at and tally.last_success_at > moment for tally in tallies)


def find_tally(project_id: int | None, name: str) -> Tally | None:
    return Tally.objects.filter(key=key_of(project_id, name)).first()


def _open_lessons(run: Run, name: str) -> QuerySet[Lesson]:
    recent = Q(project_id=run.project_id, last_failed_at__gte=run.occurred_at - FIX_WINDOW) & ~Q(
        kind=Kind.CODE
    )
    # A lesson with one failure has one spelling, and years leave many such under a stem like `pytest`.
    same_stem = Q(stem_key=stem_key(run.project_id, name)) & (Q(command=name) | Q(failure_count__gt=1))
    lessons = Lesson.objects.filter(same_stem | recent, retired=False, last_failed_at__lte=run.occurred_at)
    return lessons.order_by("-last_failed_at")[:MAX_CONSIDERED]


def learn_from_success(*, run: Run, name: str) -> None:
    """Retire the lessons of this very command, and see whether it fixed a recent failure."""
    lessons = _open_lessons(run, name)
    changed = []
    for rank, lesson in enumerate(lessons):
        works_again = name in lesson.spellings and lesson.kind != Kind.MANUAL
        learned = (works_again or rank < MAX_OPEN_LESSONS) and _learn_fix(lesson, run, name)
        if works_again or learned or (name == lesson.fix and not lesson.fix_is_step):
            reminders = Reminder.objects.filter(
                conversation_id=run.conversation_id, lesson=lesson, helped=False
            )
            lesson.helped_count += reminders.update(helped=True)
            lesson.retired = works_again
            lesson.save()
            changed.append(lesson)
    # In one order, so that two projects cannot each hold a global lesson that the other wants.
    for lesson in sorted(changed, key=lambda lesson: lesson.signature):
        refresh_global_lesson(lesson)


def _learn_fix(lesson: Lesson, run: Run, name: str) -> bool:
    if (
        lesson.fix_is_own
        or lesson.kind == Kind.MANUAL
        or run.occurred_at - lesson.last_failed_at > FIX_WINDOW
    ):
        return False
    cause = Cause(lesson.signature, Kind(lesson.kind), lesson.subject)
    failed = name if name in lesson.spellings else lesson.command
    fix = find_fix(failed, cause, name, lambda: _commands_between(lesson, run))
    if fix:
        lesson.fix, lesson.fix_is_step = fix.command, fix.is_step
    return fix is not None


def _commands_between(lesson: Lesson, run: Run) -> list[str]:
    runs = Run.objects.filter(
        project_id=run.project_id, occurred_at__range=(lesson.last_failed_at, run.occurred_at)
    )
    commands = runs.exclude(outcome=Outcome.FAILURE).exclude(pk=run.pk).order_by("occurred_at", "pk")
    return [
        command_name(command, run.project.path)
        for command in commands.values_list("command", flat=True)[:MAX_RUNS_BETWEEN]
    ]


def refresh_global_lesson(lesson: Lesson) -> None:
    """Sum up the lesson's cause across projects, if it has appeared in several."""
    if lesson.kind in {Kind.CODE, Kind.MANUAL}:
        return
    kin = Lesson.objects.filter(signature=lesson.signature, project__isnull=False)
    if not kin.exclude(project_id=lesson.project_id).exists():
        return
    totals = kin.aggregate(
        projects=Count("project", distinct=True),
        failures=Sum("failure_count"),
        active=Count("pk", filter=Q(retired=False)),
        latest=Max("last_failed_at"),
    )
    if totals["projects"] < current().commands.global_lesson_projects:
        return
    shared, _ = Lesson.objects.select_for_update().get_or_create(
        key=key_of(lesson.signature),
        defaults={"signature": lesson.signature, "kind": lesson.kind, "subject": lesson.subject},
    )
    shared.failure_count, shared.last_failed_at = totals["failures"], totals["latest"]
    shared.retired = not totals["active"]
    if not shared.fix_is_own:
        best = kin.exclude(fix="").order_by("-last_failed_at").first() or lesson
        shared.command, shared.fix, shared.fix_is_step = best.command, best.fix, best.fix_is_step
    shared.save()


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
    """None leaves a part as it is. A fix that a person wrote is never replaced by a learned one."""
    if lesson.project:
        lock_project(lesson.project.path)
    lesson = Lesson.objects.select_for_update().get(pk=lesson.pk)
    old_fix = (lesson.fix, lesson.fix_is_step)
    if advice is not None:
        lesson.own_advice = scrub(advice).strip()
    if fix is not None:
        lesson.fix = scrub(fix).strip()
    if fix_is_step is not None:
        lesson.fix_is_step = fix_is_step
    if muted is not None:
        lesson.muted = muted
    if (lesson.fix, lesson.fix_is_step) != old_fix:
        lesson.fix_is_own = bool(lesson.fix)
    lesson.save()
    return lesson
