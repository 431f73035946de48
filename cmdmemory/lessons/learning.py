"""What a failure or a success teaches. Whoever learns from a run holds its project's lock."""

from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta
from typing import cast

from django.db.models import Count, Max, Q, QuerySet, Sum

from cmdmemory.kinds import Kind
from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.advice import change_in, has_harmful_fix, program_of
from cmdmemory.lessons.causes import find_cause
from cmdmemory.lessons.failures import Failure
from cmdmemory.lessons.fixes import Episode, Ran, counterpart, find_fixes
from cmdmemory.models import PROVEN, Lesson, Run, key_of
from cmdmemory.options import current
from config.shell import without_cd_to

# A success later than this, or after more commands than this, is not taken for the failure's fix.
FIX_WINDOW = timedelta(hours=2)
MAX_RUNS_BETWEEN = 80
MAX_OPEN_FAILURES = 10
MAX_SUSPECTS = 10
NEWEST = 50  # of a project's lessons, those that are searched for the same mistake


def command_of(run: Run) -> Command:
    return Command(without_cd_to(run.workspace.path, run.command), run.in_powershell)


def lesson_of(project_id: int, name: str, failure: Failure) -> Lesson:
    """The lesson that the failure belongs to; unsaved if it is the first of its cause."""
    cause, in_powershell = failure.cause, failure.command.in_powershell
    same_cause = Lesson.objects.filter(
        project_id=project_id, signature=cause.signature, in_powershell=in_powershell
    )
    known = list(same_cause.order_by("-last_failed_at"))
    if len(known) > 1:  # stored when each command had a lesson of its own
        known = list(same_cause.filter(spellings__stem=failure.command.stem)) or known
    if known:
        return known[0]
    if cause.kind is Kind.OTHER:
        for lesson in Lesson.objects.newest_fixes(project_id, NEWEST).filter(
            kind=Kind.OTHER, fix_is_step=False
        ):
            if _is_same_mistake(lesson, failure):
                return lesson
    return Lesson(
        project_id=project_id,
        in_powershell=in_powershell,
        command=name,
        signature=cause.signature,
        kind=cause.kind,
        subject=cause.subject,
        ordinary=True,
    )


def _is_same_mistake(lesson: Lesson, failure: Failure) -> bool:
    """Whether the error names the lesson's wrong value, or matches the wording of its proven error."""
    change = change_in(lesson)
    if not (
        change and change.swaps_a_value and failure.culprit and failure.culprit.program == program_of(lesson)
    ):
        return False
    wrong = change.gone[0]
    if failure.blames(wrong) and wrong in failure.command.text:
        return True
    before_it, found, _ = lesson.signature.partition(wrong)
    wording = before_it.split()[-6:]
    return bool(found) and lesson.is_proven and len(wording) == 6 and " ".join(wording) in failure.error


def add_spelling(lesson: Lesson, name: str) -> None:
    stem = Command(name, lesson.in_powershell).stem
    if not lesson.spellings.filter(stem=stem, command=name).exists():
        lesson.spellings.create(project_id=cast(int, lesson.project_id), stem=stem, command=name)


def learn_from_failure(*, run: Run, failure: Failure, worked_at: datetime | None) -> Lesson:
    """`worked_at` is when the command last worked, which a spool or an import may bring first."""
    lesson = lesson_of(run.workspace.project_id, run.name, failure)
    if has_harmful_fix(lesson):
        lesson.drop_fix()
    if lesson.pk is None or run.occurred_at >= lesson.last_failed_at:
        _doubt_fixes(lesson, run)
        lesson.last_failed_at = run.occurred_at
        lesson.retired = bool(worked_at and worked_at > run.occurred_at)
        if not lesson.fix:  # a fix stays beside the command that it mended
            lesson.command, lesson.assistant = run.name, run.assistant
    lesson.ordinary = lesson.ordinary and failure.is_ordinary
    lesson.failure_count += 1
    lesson.save()
    add_spelling(lesson, run.name)
    refresh_global_lesson(lesson)
    return lesson


def _doubt_fixes(lesson: Lesson, run: Run) -> None:
    """A fix has failed if the same cause followed it, or if it no longer runs at all."""
    if lesson.fix == run.name or (lesson.fix_is_step and _follows_its_step(lesson, run)):
        lesson.doubt_fix()
    if lesson.kind in {Kind.TOOL, Kind.SCRIPT, Kind.USAGE}:
        for other in (
            Lesson.objects.newest_fixes(run.workspace.project_id, NEWEST)
            .filter(fix=run.name)
            .exclude(pk=lesson.pk)
        ):
            other.doubt_fix()
            other.save()
            refresh_global_lesson(other)


def _follows_its_step(lesson: Lesson, run: Run) -> bool:
    for past in _runs_before(run).filter(conversation=run.conversation, agent_id=run.agent_id)[
        :MAX_RUNS_BETWEEN
    ]:
        if past.lesson_id == lesson.pk or past.name == run.name:
            return False
        if past.name == lesson.last_step:
            return True
    return False


def _runs_before(run: Run) -> QuerySet[Run]:
    """The workspace's runs that may have led to this one, newest first."""
    window = (run.occurred_at - FIX_WINDOW, run.occurred_at)
    return (
        run.workspace.run_set.filter(occurred_at__range=window)
        .exclude(pk=run.pk)
        .order_by("-occurred_at", "-pk")
    )


def learn_from_success(*, run: Run, masked: bool = False) -> list[Lesson]:
    """Return the lessons that the run gave a fix. If a pipe `masked` its exit status, it retires none."""
    fixed = []
    for failed in _open_failures(run):
        episode = _episode(failed, run, masked=masked)
        # Read afresh, since learning from the last failure may have joined two lessons.
        lesson = episode and Lesson.objects.get(runs=failed)
        if episode and lesson and (taught := _learn(lesson, episode, failed, run)):
            fixed.append(taught)
    working = Lesson.objects.spelled(
        run.workspace.project_id, Command(run.name, run.in_powershell).stem, run.name
    )
    working = working.filter(retired=False, last_failed_at__lte=run.occurred_at)
    retired = [] if masked else list(working.exclude(kind=Kind.MANUAL))
    if retired:
        Lesson.objects.filter(pk__in=[lesson.pk for lesson in retired]).update(retired=True)
    # In one order, so that two projects cannot each hold a global lesson that the other wants.
    for lesson in sorted([*fixed, *retired], key=lambda lesson: lesson.signature):
        refresh_global_lesson(lesson)
    return fixed


def _open_failures(run: Run) -> list[Run]:
    """The latest failure of each lesson that is still in force, by preference in the run's own context."""
    failures = _runs_before(run).filter(
        lesson__retired=False, lesson__fix_is_own=False, in_powershell=run.in_powershell
    )
    latest: dict[int | None, Run] = {}
    recent = failures.select_related("lesson")[:MAX_OPEN_FAILURES]
    for failed in sorted(recent, key=lambda failed: failed.context != run.context):
        latest.setdefault(failed.lesson_id, failed)
    return list(latest.values())


def _episode(failed: Run, run: Run, *, masked: bool) -> Episode | None:
    """What other conversations ran meanwhile is no part of it, but what they edited is."""
    lesson = cast(Lesson, failed.lesson)
    failure, worked = Failure(command_of(failed), lesson.cause, failed.excerpt), command_of(run)
    is_mended = lesson.is_mended_since(failed.occurred_at) and failed.name != run.name
    went_to_the_top = _ran_in_subfolder(failed) and not _ran_in_subfolder(run)
    if is_mended or went_to_the_top or counterpart(failure, worked) is None:
        return None
    history = list(_runs_before(run).filter(occurred_at__gte=failed.occurred_at)[:MAX_RUNS_BETWEEN])[::-1]
    if failed not in history:
        return None
    since = history[history.index(failed) :]
    between = [past for past in since[1:] if past.context in {failed.context, run.context}]
    if lesson.fix and lesson.kind == Kind.OTHER:  # its failures may be worded in several ways
        failure = replace(failure, cause=find_cause(failure.command, failed.excerpt, run.workspace.path))
    return Episode(
        failure,
        [Ran(command_of(past), past.excerpt) for past in between if past.outcome != "failure"],
        Ran(worked, run.excerpt),
        edited=[name for past in since for name in past.edited],
        together=failed.context == run.context,
        masked=masked,
    )


def _ran_in_subfolder(run: Run) -> bool:
    return run.in_subfolder and command_of(run).text == run.command


def _learn(lesson: Lesson, episode: Episode, failed: Run, run: Run) -> Lesson | None:
    """Give the lesson the fix that the episode shows. Returns the lesson that then has it."""
    fixes = find_fixes(episode)
    if lesson.is_mended_since(failed.occurred_at):
        # It now works unchanged, so the words that were added to it were not what mended it.
        change = change_in(lesson)
        if lesson.is_proven or not change or change.old or not change.place:
            return None
        lesson.drop_fix()
    for fix in fixes:
        candidate = copy(lesson)
        candidate.command, candidate.fix, candidate.fix_is_step = fix.failed, fix.command, fix.is_step
        gist = _gist(candidate)
        lesson = _join_twin(lesson, candidate)
        recurs = lesson.suspects.get(gist, failed.pk) != failed.pk
        if lesson.fix and _gist(lesson) == gist:
            lesson.fix_successes += 1
        elif (recurs or fix.is_sure) and not lesson.is_proven:
            lesson.command, lesson.fix, lesson.fix_is_step = fix.failed, fix.command, fix.is_step
            lesson.fix_successes, lesson.suspects = PROVEN if recurs else 1, {}
        else:
            lesson.suspects = dict([*lesson.suspects.items(), (gist, failed.pk)][-MAX_SUSPECTS:])
            continue
        lesson.fixed_at, lesson.assistant, lesson.unheeded_count = run.occurred_at, run.assistant, 0
        lesson.save()
        return lesson
    lesson.save()
    return None


def _gist(lesson: Lesson) -> str:
    """The same for one fix, whichever command it mended."""
    change = change_in(lesson)
    if change is None:
        return key_of(lesson.fix)
    return key_of(program_of(lesson), change.gist) if change.place else key_of(change.gist)


def _join_twin(lesson: Lesson, candidate: Lesson) -> Lesson:
    """Failures that one value cures have one cause, however their errors are worded. Returns their lesson."""
    change = change_in(candidate)
    if not (change and change.swaps_a_value):
        return lesson
    gist = _gist(candidate)
    others = Lesson.objects.filter(Q(project_id=lesson.project_id), in_powershell=lesson.in_powershell)
    for other in others.exclude(pk=lesson.pk).order_by("-last_failed_at")[:NEWEST]:
        if other.fix and not other.fix_is_own and _gist(other) == gist and lesson.can_be_absorbed:
            return other.absorb(lesson)
        if gist in other.suspects and other.can_be_absorbed:
            return lesson.absorb(other)
    return lesson


def refresh_global_lesson(lesson: Lesson) -> None:
    """Sum up the lesson's cause across projects, if it has appeared in several."""
    if lesson.kind in {Kind.CODE, Kind.MANUAL} or (lesson.ordinary and not lesson.fix):
        return
    kin = Lesson.objects.filter(signature=lesson.signature, project__isnull=False).exclude(
        ordinary=True, fixed_at=None
    )
    totals = kin.aggregate(
        projects=Count("project", distinct=True),
        failures=Sum("failure_count"),
        active=Count("pk", filter=Q(retired=False)),
        latest=Max("last_failed_at"),
    )
    if totals["projects"] < current().commands.global_lesson_projects:
        return
    cause = {"signature": lesson.signature, "kind": lesson.kind, "subject": lesson.subject}
    shared, _ = Lesson.objects.select_for_update().get_or_create(key=key_of(lesson.signature), defaults=cause)
    shared.failure_count, shared.last_failed_at = totals["failures"], totals["latest"]
    shared.retired, shared.ordinary = not totals["active"], False
    if not shared.fix_is_own:
        best = kin.exclude(fix="").order_by("-fixed_at").first() or lesson
        shared.command, shared.fix, shared.fix_is_step = best.command, best.fix, best.fix_is_step
        shared.assistant, shared.in_powershell = best.assistant, best.in_powershell
    shared.save()
