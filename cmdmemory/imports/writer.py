"""Stores what the readers find, once. Nothing here counts towards an allow rule."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction

from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.causes import find_cause
from cmdmemory.lessons.failures import Failure
from cmdmemory.lessons.learning import add_spelling, lesson_of, refresh_global_lesson
from cmdmemory.limits import LONGEST_OUTPUT
from cmdmemory.models import Conversation, Lesson, NeverAllow, Run, Workspace, key_of
from cmdmemory.options import current
from cmdmemory.rules.decisions import never_allow, tidy_command
from cmdmemory.runs.outcome import Outcome, Result
from cmdmemory.runs.recording import find_run, record_run
from cmdmemory.workspaces import enter_workspace, open_conversation, place_of, project_in
from config.importing import ERASED_BEFORE, IN_IGNORED_FOLDERS, WHILE_PAUSED, Report
from config.privacy.pause import is_ignored, was_paused
from config.privacy.phrases import Erased
from config.privacy.redaction import scrub, storable
from config.projects.identity import identify_checkout
from config.shell import command_name

# A forked conversation's transcript repeats its parent's calls, with the same ids and times.
SAME_MOMENT = timedelta(seconds=2)
SAME_TURN = timedelta(minutes=5)


@dataclass(frozen=True)
class PastRun:
    """Not yet redacted."""

    session_id: str
    call_id: str
    launch_folder: str
    cwd: str
    command: str
    result: Result
    occurred_at: datetime
    assistant: str = "claude-code"
    in_powershell: bool = False


class Writer:
    """One short transaction for each record, so that hooks never wait behind an import."""

    def __init__(self, report: Report) -> None:
        self.report, self._erased = report, Erased()
        # Kept here too, so that a dry run can tell which lessons there would be.
        self._failures: Counter[str] = Counter()
        self._seen: set[str] = set()
        # A reader's own name for a lesson, and a command and output of it that were imported as a run.
        self.examples: dict[tuple[str, ...], tuple[str, str]] = {}

    def add_run(self, past: PastRun) -> None:
        session_id, call_id = storable(past.session_id), storable(past.call_id)
        folder = _folder(past.cwd, past.launch_folder)
        if folder and self._is_known(session_id, call_id, past):
            self.report.already_known["runs"] += 1
            return
        if self._leaves_out(past.occurred_at, folder, session_id):
            return
        command, output = (self._clean(text) for text in (past.command, past.result.output))
        result = replace(past.result, output=output, output_path="")
        self.report.added["runs"] += 1
        if result.outcome is Outcome.FAILURE:
            failure = _failure(Command(command, past.in_powershell), result.output, folder)
            self._raise_failures(folder, failure, self._failure_count(folder, failure) + 1)
        if not self.report.dry_run:
            with transaction.atomic():
                launch = storable(past.launch_folder)
                record_run(
                    conversation=open_conversation(
                        session_id=session_id, launch_folder=launch, now=past.occurred_at
                    ),
                    workspace=_workspace(folder),
                    tool_use_id=call_id,
                    command=command,
                    in_powershell=past.in_powershell,
                    result=result,
                    occurred_at=past.occurred_at,
                    assistant=past.assistant,
                )

    def add_lesson(
        self, *, cwd: str, command: str, output: str, failure_count: int, failed_at: datetime
    ) -> None:
        """A lesson whose runs may be gone. Its count is a floor, so runs already counted are not doubled."""
        folder = _folder(cwd, cwd)
        name = command_name(self._clean(command), folder)
        failure = _failure(Command(name), self._clean(output), folder)
        if self._leaves_out(failed_at, folder) or failure_count <= self._failure_count(folder, failure):
            return
        self._raise_failures(folder, failure, failure_count)
        if not self.report.dry_run:
            with transaction.atomic():
                lesson = lesson_of(_workspace(folder).project_id, name, failure)
                lesson.failure_count = failure_count
                lesson.last_failed_at = lesson.last_failed_at if lesson.pk else failed_at
                lesson.ordinary = lesson.ordinary and failure.is_ordinary
                lesson.save()
                add_spelling(lesson, name)
                refresh_global_lesson(lesson)

    def add_never_allowed(self, *, cwd: str, command: str) -> None:
        """Without a folder it holds in every project."""
        if cwd and not _folder(cwd, cwd):
            self.report.left_out[IN_IGNORED_FOLDERS] += 1
            return
        folder = place_of(storable(cwd), "", local=True, launch_is_certain=True).folder
        name, project = tidy_command(self._clean(command), folder), project_in(folder, local=True)
        key = key_of(project and project.pk, name)
        is_known = bool(project or not folder) and NeverAllow.objects.filter(key=key).exists()
        (self.report.already_known if is_known else self.report.added)["never_allowed"] += 1
        if not self.report.dry_run:
            with transaction.atomic():
                never_allow(command=name, project=_workspace(folder).project if folder else None)

    def _clean(self, text: str) -> str:
        return str(self._erased.blank(scrub(text, LONGEST_OUTPUT)))

    def _leaves_out(self, moment: datetime, folder: str, session_id: str = "") -> bool:
        """Count a record that the person has chosen not to keep. An ignored folder is given as none."""
        if not folder:
            reason = IN_IGNORED_FOLDERS
        elif was_paused(settings.DATA_DIR, moment):
            reason = WHILE_PAUSED
        elif self._erased.holds(folder, moment) or self._erased.has_id(session_id, moment):
            reason = ERASED_BEFORE
        else:
            return False
        self.report.left_out[reason] += 1
        return True

    def _is_known(self, session_id: str, call_id: str, past: PastRun) -> bool:
        mark = key_of(call_id, past.occurred_at, storable(past.cwd))
        if mark in self._seen:
            return True
        self._seen.add(mark)
        copies = Run.objects.filter(tool_use_id=call_id).values_list("occurred_at", flat=True)
        if any(abs(moment - past.occurred_at) < SAME_MOMENT for moment in copies):
            return True
        conversation = Conversation.objects.filter(key=key_of(session_id)).first()
        if conversation is None:
            return False
        was_pruned = conversation.pruned_until is not None and past.occurred_at < conversation.pruned_until
        # A hook that is given no call id stores its run under the event's.
        heard_by_hook = conversation.runs.filter(
            tool_use_id__regex="^[0-9a-f]{32}$",
            command=scrub(past.command, LONGEST_OUTPUT),
            occurred_at__range=(past.occurred_at - SAME_TURN, past.occurred_at + SAME_TURN),
        )
        return was_pruned or find_run(conversation, call_id) is not None or heard_by_hook.exists()

    def _failure_count(self, folder: str, failure: Failure) -> int:
        project = project_in(folder, local=True)
        stored = lesson_of(project.pk, failure.command.text, failure) if project else Lesson()
        return max(stored.failure_count, self._failures[key_of(folder, failure.cause.signature)])

    def _raise_failures(self, folder: str, failure: Failure, count: int) -> None:
        if self._failure_count(folder, failure) < current().commands.lesson_failures <= count:
            self.report.added["lessons"] += not failure.is_ordinary
        self._failures[key_of(folder, failure.cause.signature)] = count


def _workspace(folder: str) -> Workspace:
    return enter_workspace(identify_checkout(folder, local=True))


def _failure(command: Command, output: str, folder: str) -> Failure:
    return Failure(command, find_cause(command, output, folder), output)


def _folder(cwd: str, launch: str) -> str:
    """The project, or nothing if the person has chosen not to record there."""
    cwd, launch = storable(cwd), storable(launch)
    is_unwanted = is_ignored([cwd, launch], current().recording.ignored_folders)
    return "" if is_unwanted else place_of(cwd, launch, local=True, launch_is_certain=False).folder
