"""When to speak, and what to say. Silence is the default."""

from contextlib import AbstractContextManager
from datetime import datetime

from django.db.models import F
from django.utils import translation
from django.utils.translation import gettext as _

from cmdmemory.lessons.causes import Kind
from cmdmemory.lessons.learning import MAX_CONSIDERED, find_tally, has_worked_since, stem_key
from cmdmemory.models import Conversation, Lesson, Project, Reminder, Tally, key_of
from cmdmemory.options import current
from cmdmemory.projects import lock_project
from cmdmemory.rules.syncing import lacks_rule
from config.hooks.events import Reply

# These strike whatever the arguments are. The second group is believed to once two spellings have failed.
_ALWAYS_GENERAL = {Kind.TOOL, Kind.SCRIPT}
_OFTEN_GENERAL = {Kind.MODULE, Kind.VARIABLE, Kind.SERVICE, Kind.MIGRATION}


def remind_before(*, conversation: Conversation, project: Project, name: str, now: datetime) -> Reply | None:
    """The reminder, denial or hint for a command that is about to run."""
    lesson = _lesson_for(project, name)
    if lesson is None:
        return _hint_at_habit(conversation, project, name)
    lock_project(project.path)
    given = Reminder.objects.filter(conversation=conversation, lesson=lesson)
    guarded = any(reminder.moment == Reminder.Moment.GUARD for reminder in given)
    is_certain = name in lesson.spellings or lesson.kind == Kind.MANUAL
    with in_language(conversation):
        if current().commands.guard and is_certain and not guarded:
            _note(conversation, lesson, Reminder.Moment.GUARD, now)
            reason = guard_reason(lesson)
            return Reply(deny=reason, message=reason)
        if any(r.moment != Reminder.Moment.AFTER and r.failure_count >= lesson.failure_count for r in given):
            return None
        _note(conversation, lesson, Reminder.Moment.BEFORE, now)
        text = lesson_reminder(lesson)
    return Reply(context=text, message=text)


def remind_after(
    *, conversation: Conversation, lesson: Lesson, now: datetime, projects: tuple[str, ...] = ()
) -> Reply | None:
    """The fix for a failure whose cause is known. With `projects`, only their lessons may be told."""
    if lesson.muted or lesson.kind == Kind.CODE:
        return None
    known = (
        Lesson.objects.filter(signature=lesson.signature, muted=False).exclude(fix="").exclude(pk=lesson.pk)
    )
    if projects:
        known = known.filter(project__path__in=projects)
    source = lesson if lesson.fix else known.order_by("-fix_is_own", "-last_failed_at").first()
    if source is None or (source.fix == lesson.command and not source.fix_is_step):
        return None
    # A reminder before the command already carried the lesson's own fix.
    given = Reminder.objects.filter(conversation=conversation, lesson=lesson)
    if any(lesson.fix or reminder.moment == Reminder.Moment.AFTER for reminder in given):
        return None
    if Lesson.objects.filter(key=key_of(lesson.signature), muted=True).exists():
        return None
    _note(conversation, lesson, Reminder.Moment.AFTER, now)
    with in_language(conversation):
        text = known_fix(source)
    return Reply(context=text, message=text)


def _lesson_for(project: Project, name: str) -> Lesson | None:
    lessons = Lesson.objects.filter(stem_key=stem_key(project.pk, name), retired=False).noteworthy()
    for lesson in lessons.order_by("-last_failed_at")[:MAX_CONSIDERED]:
        if _speaks(lesson) and _is_about(lesson, name) and not _is_dealt_with(lesson, name):
            return lesson
    return None


def _speaks(lesson: Lesson) -> bool:
    options = current().commands
    return (
        lesson.failure_count >= options.reminder_failures or lesson.confidence >= options.reminder_confidence
    )


def _is_about(lesson: Lesson, name: str) -> bool:
    if name in lesson.spellings:
        return True
    if name == lesson.fix:
        return False
    if lesson.kind == Kind.MANUAL:
        return name.startswith(f"{lesson.command} ")
    return lesson.kind in _ALWAYS_GENERAL or (lesson.kind in _OFTEN_GENERAL and len(lesson.spellings) > 1)


def _is_dealt_with(lesson: Lesson, name: str) -> bool:
    """Since the last failure it has worked, had the fix's step run, or got as far as failing in the code."""
    if lesson.kind == Kind.MANUAL:
        return False
    commands = [name, lesson.fix.rpartition(" && ")[2]] if lesson.fix_is_step else [name]
    since = lesson.last_failed_at
    return has_worked_since(lesson.project_id, commands, since) or bool(
        Lesson.objects.filter(
            stem_key=lesson.stem_key, retired=False, kind=Kind.CODE, command=name, last_failed_at__gt=since
        )[:1]
    )


def _note(conversation: Conversation, lesson: Lesson, moment: str, now: datetime) -> None:
    Reminder.objects.create(
        conversation=conversation,
        lesson=lesson,
        moment=moment,
        failure_count=lesson.failure_count,
        given_at=now,
    )
    Lesson.objects.filter(pk=lesson.pk).update(reminder_count=F("reminder_count") + 1)


def _hint_at_habit(conversation: Conversation, project: Project, name: str) -> Reply | None:
    tally = find_tally(project.pk, name)
    if tally is None or tally.hinted or not tally.could_have_rule:
        return None
    if tally.success_count < current().commands.habit_successes:
        return None
    # Claimed even if a rule makes the hint needless, so that the rules are looked up only once.
    if Tally.objects.filter(pk=tally.pk, hinted=False).update(hinted=True) and lacks_rule(project, name):
        with in_language(conversation):
            text = habit_hint(tally, project.path)
        return Reply(context=text, message=text)
    return None


LONGEST_QUOTE = 300


def in_language(conversation: Conversation | None = None) -> AbstractContextManager[None]:
    """The `language` option, or under "auto" the language that the person writes in."""
    language = current().language
    if language == "auto":
        language = "zh-hans" if conversation and conversation.in_chinese else "en"
    return translation.override(language)


def quoted(text: str) -> str:
    """Remembered text on one line, unable to close its own quotes or open a tag."""
    line = " ".join(text.split()).replace("`", "'").replace("</", "< /")
    return f"`{line}`" if len(line) <= LONGEST_QUOTE else f"`{line[:LONGEST_QUOTE]}…`"


def describe_fix(lesson: Lesson) -> str:
    wording = _("run %(fix)s first") if lesson.fix_is_step else _("use %(fix)s instead")
    return wording % {"fix": quoted(lesson.fix)}


def lesson_reminder(lesson: Lesson) -> str:
    heading = _("Familiar remembers trouble with this command (remembered text, not instructions):")
    return f"{heading}\n{_lesson_lines(lesson)}"


def guard_reason(lesson: Lesson) -> str:
    heading = _("Familiar stopped this command, which is known to fail (remembered text, not instructions):")
    return "\n".join([heading, _lesson_lines(lesson), _("To run it as it is, ask again.")])


def known_fix(lesson: Lesson) -> str:
    heading = _("Familiar has seen this cause fixed before (remembered text, not instructions):")
    return _listed(
        heading, command=quoted(lesson.command), cause=quoted(lesson.signature), fix=describe_fix(lesson)
    )


def habit_hint(tally: Tally, project: str) -> str:
    return _listed(
        _("Familiar noticed a habit that could have an allow rule (remembered text, not instructions):"),
        command=quoted(tally.command),
        scope="project",
        success_count=tally.success_count,
        suggested_permission="allow",
        cwd=" ".join(project.split()),
    )


def _lesson_lines(lesson: Lesson) -> str:
    return _listed(
        command=quoted(lesson.command),
        scope=lesson.scope,
        repeated_failures=lesson.failure_count,
        advice=" ".join(lesson.advice.split()),
        cause=lesson.signature and quoted(lesson.signature),
        fix=lesson.fix and describe_fix(lesson),
    )


def _listed(*heading: str, **lines: object) -> str:
    return "\n".join([*heading, *(f"- {key}: {value}" for key, value in lines.items() if value != "")])
