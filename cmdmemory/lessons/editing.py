"""A person's own changes to lessons."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from cmdmemory.kinds import Kind
from cmdmemory.lessons.advice import has_harmful_fix
from cmdmemory.lessons.learning import add_spelling, refresh_global_lesson
from cmdmemory.models import Lesson, key_of
from cmdmemory.workspaces import lock_project
from config.errors import FamiliarError
from config.models import Project
from config.privacy.redaction import scrub
from config.shell import command_name


@transaction.atomic
def add_lesson(
    *, project: Project, command: str, advice: str = "", fix: str = "", fix_is_step: bool = False
) -> Lesson:
    """Add a lesson that speaks at once, and does not retire when the command works."""
    if not (advice.strip() or fix.strip()):
        raise FamiliarError(_("Give advice or a fix."), "advice")
    name = command_name(scrub(command), project.path)
    lock_project(project.pk)
    lesson = Lesson.objects.create(project=project, command=name, kind=Kind.MANUAL)
    add_spelling(lesson, name)
    return edit_lesson(lesson=lesson, advice=advice, fix=fix, fix_is_step=fix_is_step)


@transaction.atomic
def edit_lesson(
    *, lesson: Lesson, advice: str | None = None, fix: str | None = None, fix_is_step: bool | None = None
) -> Lesson:
    """None leaves a part as it is. New words bring a retired lesson back until its command next works."""
    lesson = _locked(lesson)
    if has_harmful_fix(lesson):
        lesson.drop_fix()
    old_fix = (lesson.fix, lesson.fix_is_step)
    if advice is not None:
        lesson.own_advice = scrub(advice).strip()
    if fix is not None:
        lesson.fix = scrub(fix).strip()
    if fix_is_step is not None:
        lesson.fix_is_step = fix_is_step
    if (lesson.fix, lesson.fix_is_step) != old_fix:
        lesson.fix_is_own, lesson.fix_successes = bool(lesson.fix), 0
    if not lesson.fix:
        lesson.drop_fix()
    if lesson.is_persons and (advice or fix or fix_is_step is not None):
        lesson.advised_at = lesson.fixed_at = timezone.now()
        lesson.retired = False
        if lesson.project is None:
            Lesson.objects.filter(signature=lesson.signature).update(retired=False)
    lesson.save()
    return lesson


@transaction.atomic
def mute_lesson(*, lesson: Lesson, muted: bool) -> bool:
    """Returns True if unmuting took the mute off the lesson's cause in all projects, as it then has to."""
    Lesson.objects.filter(pk=_locked(lesson).pk).update(muted=muted, unheeded_count=0)
    if muted or lesson.project is None:
        return False
    return bool(Lesson.objects.filter(key=key_of(lesson.signature), muted=True).update(muted=False))


@transaction.atomic
def forget_lesson(*, lesson: Lesson) -> None:
    """Its runs stay. The lesson for all projects is made anew, unless the person has changed it."""
    _locked(lesson).delete()
    if lesson.project is not None and lesson.signature:
        Lesson.objects.filter(
            key=key_of(lesson.signature), own_advice="", fix_is_own=False, muted=False
        ).delete()
        refresh_global_lesson(lesson)


def _locked(lesson: Lesson) -> Lesson:
    if lesson.project_id:
        lock_project(lesson.project_id)
    return Lesson.objects.select_for_update().get(pk=lesson.pk)
