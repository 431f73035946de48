"""People's own changes to lessons."""

import uuid

from django.db import transaction
from django.utils.translation import gettext as _

from cmdmemory.causes.kinds import Kind
from cmdmemory.lessons.learning import stem_key
from cmdmemory.models import Lesson
from cmdmemory.runs.projects import lock_project
from cmdmemory.shell.naming import command_name
from config.errors import FamiliarError
from config.privacy.redaction import scrub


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
