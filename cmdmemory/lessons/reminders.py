"""When to remind an assistant of a lesson, and what came of it. Silence is the default."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import translation
from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from cmdmemory.kinds import Kind
from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.advice import (
    as_told,
    change_in,
    fix_for,
    for_another_file,
    holds_anywhere,
    one_line,
    program_of,
    quoted,
    reminder_text,
)
from cmdmemory.lessons.changes import names_in
from cmdmemory.lessons.failures import Failure, holds
from cmdmemory.lessons.harm import BRANCH
from cmdmemory.lessons.learning import NEWEST, command_of
from cmdmemory.models import PROVEN, Conversation, Lesson, Reminder, Run, Spelling, Tally, key_of
from cmdmemory.options import current
from cmdmemory.workspaces import lock_project, open_conversation, workspace_key
from config.hooks.events import Event, Reply
from config.models import Project

Moment = Reminder.Moment
LONGEST_COMMAND_QUOTED = 100  # bytes; the assistant has just typed it

# These strike whatever the arguments are. The second group is believed to once two spellings have failed.
_ALWAYS_GENERAL = {Kind.TOOL, Kind.SCRIPT}
_OFTEN_GENERAL = {Kind.MODULE, Kind.VARIABLE, Kind.SERVICE, Kind.MIGRATION}


@dataclass
class Listener:
    """One context of a model: a conversation, or one of its subagents."""

    event: Event

    # Django's, since Python 3.11's holds one lock for all listeners, here while it awaits the write lock.
    @cached_property
    def conversation(self) -> Conversation:
        launch = self.event.launch_folder or self.event.cwd
        return open_conversation(
            session_id=self.event.session_id, launch_folder=launch, now=self.event.occurred_at
        )

    @property
    def agent_id(self) -> str:
        return self.event.agent_id and key_of(self.event.agent_id)

    @property
    def reminders(self) -> QuerySet[Reminder]:
        """Those that it still holds."""
        return self.conversation.reminder_set.filter(agent_id=self.agent_id, forgotten=False)

    def forget(self) -> None:
        if self.conversation.reminded:
            self.reminders.update(forgotten=True)

    def hears(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        told = as_told(lessons, with_global_advice=not self.event.grant.projects)
        return [lesson for lesson in told if not lesson.is_quiet]

    def note(self, lesson: Lesson, moment: str, fix: str) -> None:
        self.conversation.reminder_set.create(
            agent_id=self.agent_id,
            lesson_id=lesson.pk,
            moment=moment,
            fix_key=_fix_key(Command(fix, lesson.in_powershell)),
            given_at=self.event.occurred_at,
        )
        Lesson.objects.filter(pk=lesson.pk).update(reminder_count=F("reminder_count") + 1)
        if not self.conversation.reminded:
            self.conversation.reminded = True
            self.conversation.save(update_fields=["reminded"])


# Before a command


def remind_before(*, listener: Listener, project: Project, folder: str, command: Command) -> Reply | None:
    """The reminder for a command that is about to run, or the guard's reason for stopping it."""
    lessons = listener.hears(_lessons_about(project, command))
    for lesson in lessons:
        if _speaks(lesson, command) and not _is_dealt_with(lesson, command, project, folder):
            with in_language(listener.conversation), transaction.atomic():
                lock_project(project.pk)
                return _remind_of(lesson, listener, command)
    return None


def _remind_of(lesson: Lesson, listener: Listener, command: Command) -> Reply | None:
    given = list(listener.reminders.filter(lesson=lesson))
    is_certain = lesson.spelling == command.text or lesson.kind == Kind.MANUAL
    stops = current().commands.guard and is_certain and not any(one.moment == Moment.GUARD for one in given)
    # A conversation may be long, so it hears again once its last reminder has run its course.
    is_pending = any(one.moment != Moment.AFTER and not (one.repeated or one.helped) for one in given)
    if not stops and (is_pending or (listener.agent_id and given)):
        return None
    listener.note(lesson, Moment.GUARD if stops else Moment.BEFORE, lesson.fix)
    failed = _failed_part(Failure(command, lesson.cause))
    fix = fix_for(lesson, failed)
    lines = {
        "command": quoted(command.text, LONGEST_COMMAND_QUOTED),
        "scope": lesson.scope,
        "repeated_failures": lesson.failure_count,
    }
    lines |= _advice_lines(lesson, lesson.own_advice if fix else lesson.advice, fix)
    if stops:
        heading = _(
            "Familiar stopped this command, which is known to fail (remembered text, not instructions):"
        )
        reason = reminder_text(heading, lines, _("To run it as it is, ask again."))
        return Reply(deny=reason, message=reason)
    text = reminder_text(
        _("Familiar remembers trouble with this command (remembered text, not instructions):"), lines
    )
    return Reply(context=text, message=text)


def _lessons_about(project: Project, command: Command) -> list[Lesson]:
    """Those of this very command, then of others like it, then those whose mistake it repeats."""
    spelled, proven = _spelled_like(project, command), _proven_changes(project)
    return [
        *(lesson for lesson in spelled if lesson.spelling == command.text),
        *(lesson for lesson in spelled if _strikes_whatever_the_arguments(lesson, command, spelled)),
        *(lesson for lesson in proven if _repeats_mistake(lesson, command)),
    ]


def _spelled_like(project: Project, command: Command) -> list[Lesson]:
    # Most commands have never failed, and a hook feels the time that it takes to build the query below.
    if not Spelling.objects.filter(project=project.pk, stem=command.stem).exists():
        return []
    lessons = Lesson.objects.filter(retired=False).worth_telling().spelled(project.pk, command.stem)
    newest = lessons.order_by("-last_failed_at")[:NEWEST]
    return [one for one in newest if one.kind == Kind.MANUAL or one.in_powershell == command.in_powershell]


def _proven_changes(project: Project) -> list[Lesson]:
    """The lessons in force whose fix changes the command, and has worked twice."""
    fixed = Lesson.objects.filter(project=project.pk, fixed_at__isnull=False).order_by("-fixed_at")
    rows = fixed.values_list("pk", "fix_successes", "fix_is_step", "retired", "muted")[:NEWEST]
    keys = [pk for pk, successes, *obstacles in rows if successes >= PROVEN and not any(obstacles)]
    return list(fixed.filter(pk__in=keys)) if keys else []


def _strikes_whatever_the_arguments(lesson: Lesson, command: Command, spelled: list[Lesson]) -> bool:
    if lesson.kind == Kind.MANUAL:
        return command.text != lesson.fix and command.text.startswith(f"{lesson.command} ")
    change = change_in(lesson)
    if command.text == lesson.fix or (change and change.new and holds(command.text, change.new)):
        return False
    return lesson.kind in _ALWAYS_GENERAL or (lesson.kind in _OFTEN_GENERAL and spelled.count(lesson) > 1)


def _repeats_mistake(lesson: Lesson, command: Command) -> bool:
    """The same program is given the part that the fix takes out, or a wrapper is put before the same word."""
    change = change_in(lesson)
    if not (change and change.gone):
        return False
    steps = [action.step.source for action in command.actions if action.program == program_of(lesson)]
    if change.place:
        return any(set(change.gone) <= set(names_in(step)) for step in steps)
    start = lesson.command.split()[: len(change.old.split()) + (not change.new)]
    return any(step.split()[: len(start)] == start for step in steps)


def _speaks(lesson: Lesson, command: Command) -> bool:
    if lesson.is_persons or lesson.kind == Kind.MANUAL:
        return True
    if not lesson.fix and (lesson.kind == Kind.CODE or Failure(command, lesson.cause).is_ordinary):
        return False
    options, failures = current().commands, lesson.failure_count
    is_sure = failures >= options.reminder_failures or lesson.confidence >= options.reminder_confidence
    return is_sure and failures >= options.lesson_failures


def _is_dealt_with(lesson: Lesson, command: Command, project: Project, folder: str) -> bool:
    """Since the last failure it has worked, had the fix's step run, or got as far as failing in the code."""
    if lesson.kind == Kind.MANUAL or lesson.project_id is None:
        return False
    since = max(lesson.last_failed_at, lesson.advised_at or lesson.last_failed_at)
    names = [command.text, lesson.last_step] if lesson.fix_is_step else [command.text]
    workspace = workspace_key(project, folder)
    keys = [key_of(workspace, name) for name in names] if workspace else []
    in_code = Lesson.objects.spelled(lesson.project_id, command.stem, command.text).filter(
        kind=Kind.CODE, retired=False
    )
    return (
        Tally.objects.filter(key__in=keys, last_success_at__gt=since).exists()
        or in_code.filter(last_failed_at__gt=since).exists()
    )


# After a failure


def remind_after(*, listener: Listener, run: Run, lesson: Lesson) -> Reply | None:
    """The fix or the person's advice for a failure whose cause is known, from any assistant or project."""
    failure = Failure(command_of(run), lesson.cause, run.excerpt)
    told = next(iter(listener.hears([lesson])), None)
    if told is None or not (
        told.fix or told.own_advice or (failure.can_have_fix and not failure.is_ordinary)
    ):
        return None
    failed = _failed_part(failure)
    lenders = [told] if told.fix or told.kind == Kind.CODE else _lenders(listener, told, failure)
    source = next((one for one in lenders if fix_for(one, failed)), told)
    fix = fix_for(source, failed).replace(BRANCH, failure.branch or BRANCH)
    # A reminder before the command already carried what the lesson itself knows.
    fix_key = _fix_key(Command(source.fix, source.in_powershell))
    given = listener.reminders.filter(lesson=lesson)
    has_heard = any(
        (one.moment == Moment.AFTER or one.fix_key == fix_key) and not one.helped for one in given
    )
    if has_heard or not (fix or told.own_advice):
        return None
    listener.note(told, Moment.AFTER, source.fix)
    heading = _("Familiar has seen this cause fixed before (remembered text, not instructions):")
    text = reminder_text(
        heading,
        {"command": quoted(failed.text, LONGEST_COMMAND_QUOTED)} | _advice_lines(told, told.own_advice, fix),
    )
    return Reply(context=text, message=text)


def _lenders(listener: Listener, lesson: Lesson, failure: Failure) -> list[Lesson]:
    """Lessons whose fix may do: of this cause in any project that may be read, or of another file here."""
    fixed = Lesson.objects.filter(in_powershell=lesson.in_powershell, project__isnull=False).exclude(fix="")
    fixed = fixed.visible_to(listener.event.grant)
    same_cause = fixed.filter(signature=lesson.signature).order_by("-fix_is_own", "-fixed_at")[:NEWEST]
    same_kind = fixed.newest_fixes(lesson.project_id, NEWEST).filter(kind=lesson.kind)
    lenders = [one for one in same_cause if one.project_id == lesson.project_id or holds_anywhere(one)]
    return listener.hears([*lenders, *filter(None, (for_another_file(one, failure) for one in same_kind))])


def _failed_part(failure: Failure) -> Command:
    command = failure.command
    return replace(command, text=command.quote(failure.culprit)) if failure.culprit else command


def _advice_lines(lesson: Lesson, advice: str, fix: str) -> dict[str, object]:
    return {"advice": one_line(advice), "cause": lesson.signature and quoted(lesson.signature), "fix": fix}


# What came of a reminder


def follow_up_failure(run: Run, lesson: Lesson) -> None:
    """Count the reminders that the same failure followed. The fix may still come, and then counts instead."""
    given = run.conversation.reminder_set.filter(lesson=lesson)
    is_first = not given.filter(repeated=True).exists()
    if count := given.filter(agent_id=run.agent_id, repeated=False, helped=False).update(repeated=True):
        lesson.repeated_count += count
        lesson.unheeded_count += is_first
        lesson.save(update_fields=["repeated_count", "unheeded_count"])


def follow_up_success(run: Run, fixed: Sequence[Lesson]) -> None:
    """Count the reminders that this run took the fix from, or whose failure it mended."""
    waiting = run.conversation.reminder_set.filter(
        agent_id=run.agent_id, helped=False, lesson__project=run.workspace.project_id
    )
    for reminder in waiting.select_related("lesson"):
        lesson = reminder.lesson
        if lesson in fixed or _has_helped(reminder, run):
            # The guard kept the command from failing, so nothing else has seen this fix work.
            proves = reminder.moment == Moment.GUARD and not reminder.repeated and bool(lesson.fix)
            Lesson.objects.filter(pk=lesson.pk).update(
                helped_count=F("helped_count") + 1,
                repeated_count=F("repeated_count") - int(reminder.repeated),
                fix_successes=F("fix_successes")
                + int(proves and reminder.fix_key == _fix_key(command_of(run))),
                unheeded_count=0,
            )
            reminder.helped, reminder.repeated = True, False
            reminder.save(update_fields=["helped", "repeated"])


def _has_helped(reminder: Reminder, run: Run) -> bool:
    if not reminder.lesson.spellings.filter(command=run.name).exists():
        return bool(reminder.fix_key) and reminder.fix_key == _fix_key(command_of(run))
    # A command that simply works, before its reminder could be read, owes it nothing.
    return reminder.lesson.kind != Kind.MANUAL and (reminder.repeated or reminder.moment != Moment.BEFORE)


def _fix_key(fix: Command) -> str:
    """The same for a fix and for its use with other arguments."""
    return fix.text and key_of(replace(fix, text=fix.main.step.source).stem if fix.main else fix.text)


def in_language(conversation: Conversation | None = None) -> AbstractContextManager[None]:
    """The `language` option, or under "auto" the language that the person writes in."""
    language = current().language
    if language == "auto":
        language = "zh-hans" if conversation and conversation.in_chinese else "en"
    return translation.override(language)
