"""What command memory tells people: `summary`, `explain`, the home page and `doctor`."""

import os
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from django.db.models import Exists, OuterRef, Q, Sum
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

from cmdmemory.imports import ai_memory
from cmdmemory.imports.importing import imported_mark
from cmdmemory.kinds import advise
from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.advice import as_told
from cmdmemory.lessons.causes import describe_cause, find_cause
from cmdmemory.limits import LONGEST_OUTPUT
from cmdmemory.models import Lesson, NeverAllow, Rule, Run, Tally, Workspace, key_of
from cmdmemory.options import current
from cmdmemory.rules.risk import classify
from cmdmemory.rules.settings_file import forbids, holds_back, project_files, user_file
from cmdmemory.rules.syncing import destination_of, file_for, lacks_rule, never_allowed_in, stuck_rules
from cmdmemory.rules.usage import Permission, Reason
from cmdmemory.serializers import LessonSerializer, NeverAllowSerializer, RuleSerializer
from cmdmemory.workspaces import find_workspace, project_in
from config.admin.home import Decision, Overview
from config.extending import additions
from config.health.findings import Finding, Level
from config.models import Project
from config.privacy.redaction import scrub

LISTED = 50
_FIX_FIELDS = ("command", "signature", "fix", "fix_is_step", "fix_successes", "assistant")


def summarise(*, folder: str = "") -> dict[str, Any]:
    project = project_in(folder, local=True) if folder else None
    here = Q(project__in=[project] if project else []) if folder else Q()
    in_workspace = Q(workspace__key=key_of(folder)) if folder else Q()
    applies = here | Q(project=None) if folder else Q()
    lessons = Lesson.objects.filter(applies).select_related("project").order_by("retired", "-last_failed_at")
    rules = Rule.objects.filter(in_workspace).exclude(state=Rule.State.COUNTING).select_related("workspace")
    tallies = Tally.objects.filter(in_workspace)
    habits = tallies.filter(could_have_rule=True, success_count__gte=current().commands.habit_successes)
    never_allowed = NeverAllow.objects.filter(applies).select_related("project").order_by("pk")
    return {
        "project": folder or None,
        "runs": tallies.aggregate(
            successes=Sum("success_count", default=0), failures=Sum("failure_count", default=0)
        ),
        "reminders": Lesson.objects.filter(here).aggregate(
            given=Sum("reminder_count", default=0),
            followed_by_success=Sum("helped_count", default=0),
            followed_by_same_failure=Sum("repeated_count", default=0),
        ),
        "lessons": LessonSerializer(as_told(lessons.learned()[:LISTED]), many=True).data,
        "fixes": [
            {name: getattr(lesson, name) for name in _FIX_FIELDS}
            for lesson in as_told(lessons.filter(project__isnull=False).exclude(fix="")[:LISTED])
            if lesson.fix
        ],
        "habits": [
            {"project": tally.workspace.path, "command": tally.command, "success_count": tally.success_count}
            for tally in habits.select_related("workspace").order_by("-success_count")[: LISTED * 4]
            if lacks_rule(tally.workspace, tally.command)
        ][:LISTED],
        "rules": RuleSerializer(rules.order_by("workspace__path", "command"), many=True).data,
        "never_allow": NeverAllowSerializer(never_allowed, many=True).data,
        "repeats": [
            {"week": str(monday), "count": count}
            for source in additions().repeat_sources
            for monday, count in source(project or (Project(name=folder) if folder else None)).items()
        ],
    }


def summary_text(summary: dict[str, Any]) -> str:
    def place(row: dict[str, Any]) -> str:
        folder = row["project"] or _("All projects")
        return "" if folder == summary["project"] else f"  [{folder}]"

    sections = {
        _("Lessons"): [
            f"{row['command']} ×{row['failure_count']} ({Lesson.State(row['state']).label}): "
            f"{row['advice']}{place(row)}"
            for row in summary["lessons"]
        ],
        _("Fixes"): [
            f"{row['command']} → {row['fix']}" + (f" && {row['command']}" if row["fix_is_step"] else "")
            for row in summary["fixes"]
        ],
        _("Habits"): [f"{row['command']} ×{row['success_count']}{place(row)}" for row in summary["habits"]],
        _("Rules"): [
            f"{row['rule']} ({Rule.State(row['state']).label}){place(row)} {row['reason']}"
            for row in summary["rules"]
        ],
        _("Never allowed"): [f"{row['command']}{place(row)}" for row in summary["never_allow"]],
        _("Times you repeated yourself, week by week"): [
            f"{row['week']}: {row['count']}" for row in summary["repeats"]
        ],
    }
    lines = [
        _("Runs: %(successes)d succeeded, %(failures)d failed.") % summary["runs"],
        _(
            "Reminders: %(given)d given, %(followed_by_success)d followed by the fix, "
            "%(followed_by_same_failure)d by the same failure."
        )
        % summary["reminders"],
    ]
    for title, rows in sections.items():
        lines += ["", title, *("  " + " ".join(row.split()) for row in rows or [_("None yet.")])]
    return "\n".join(lines)


_REASONS = {
    Reason.READS: gettext_noop("It only reads."),
    Reason.PLAIN_READER: gettext_noop("It is a plain reader, which needs no rule and gets none."),
    Reason.RUNS_CHECKS: gettext_noop("It runs the project's own tests, build or checks."),
    Reason.NO_EXACT_RULE: gettext_noop("No rule can allow exactly `%(part)s`, so it gets none."),
    Reason.HIDDEN_TEXT: gettext_noop("It holds a secret or private text, so it is never promoted."),
    Reason.TOO_LARGE: gettext_noop("It is too long or too deeply nested to judge, so it is never promoted."),
    Reason.SYNTAX: gettext_noop("It uses shell syntax beyond plain commands, so it is never promoted."),
    Reason.REDIRECTION: gettext_noop("It redirects to or from a file or a heredoc, so it is never promoted."),
    Reason.EXPANSION: gettext_noop(
        "The shell computes part of it, which could be anything, so it is never promoted."
    ),
    Reason.ENVIRONMENT: gettext_noop(
        "It sets `%(part)s`, which can change what runs, so it is never promoted."
    ),
    Reason.UNKNOWN_COMMAND: gettext_noop("`%(part)s` is not known to be harmless, so it is never promoted."),
    Reason.UNKNOWN_ARGUMENT: gettext_noop(
        "The argument `%(part)s` is not known to be harmless, so it is never promoted."
    ),
    Reason.PRIVATE_PATH: gettext_noop(
        "`%(part)s` may hold secrets or lie outside the project, so it is never promoted."
    ),
}


def explain_command(
    *, command: str, folder: str = "", output: str | None = None, local: bool
) -> dict[str, Any]:
    """`folder` is a project. Its settings files are read only if it is `local`."""
    command = scrub(command)
    verdict = classify(command, folder)
    sentences, rules = [_(_REASONS[verdict.reason]) % {"part": verdict.detail[:200]}], []
    for permission in verdict.permissions:
        obstacle = _obstacle(permission, folder, local)
        sentences.append(f"{permission.rule}: {obstacle or _prospect(permission, folder)}")
        rules += [] if obstacle else [permission.rule]
    explanation = {"risk": verdict.risk.value, "rules": rules, "reason": " ".join(sentences)}
    if output is not None:
        cause = find_cause(Command(command), scrub(output, LONGEST_OUTPUT), folder)
        explanation |= {"signature": cause.signature, "advice": advise(cause.kind, cause.subject)}
    return explanation


def _stored(permission: Permission, folder: str) -> Rule | None:
    workspace = find_workspace(folder)
    return Rule.objects.filter(key=key_of(workspace.pk, permission.command)).first() if workspace else None


def _obstacle(permission: Permission, folder: str, local: bool) -> str:
    project = project_in(folder, local=local)
    if any(
        forbids(never, permission.rule, permission.command)
        for never in never_allowed_in(project.pk if project else None, folder)
    ):
        return _("the command is on the never-allow list.")
    if destination_of(permission.risk, current().commands) == "off":
        return _("such rules are turned off in the settings.")
    if local and folder:
        for file in (*project_files(folder).values(), user_file()):
            if holds_back(file, permission.command):
                return _("your own ask or deny rule in %(file)s comes first.") % {"file": file.path}
    if (rule := _stored(permission, folder)) and rule.state == Rule.State.DELETED:
        return _("it was deleted by hand, and stays deleted unless you approve it in the admin.")
    return ""


def _prospect(permission: Permission, folder: str) -> str:
    options, rule = current().commands, _stored(permission, folder)
    if rule and rule.state != Rule.State.COUNTING:
        return f"{rule.get_state_display()}. {rule.reason}".strip()
    if destination_of(permission.risk, options) == "ask":
        wording = _("offered in the admin after %(needed)d successful runs (%(count)d so far).")
    elif permission.risk == "read_only":
        wording = _("written to .claude/%(file)s after %(needed)d successful runs (%(count)d so far).")
    else:
        wording = _("written to .claude/%(file)s after %(needed)d approvals by you (%(count)d so far).")
    count = rule.approved_count if rule else 0
    return wording % {
        "file": file_for(permission.risk, options),
        "needed": options.promotion_count,
        "count": count,
    }


SHOWN = 4


def describe(since: datetime) -> Overview:
    lessons = Lesson.objects.noteworthy()
    newest = as_told(lessons.select_related("project").order_by("-last_failed_at")[:SHOWN])
    context = {
        "lesson_count": lessons.count(),
        "rule_count": Rule.objects.filter(state=Rule.State.ACTIVE).count(),
        "helped_count": Lesson.objects.aggregate(total=Sum("helped_count", default=0))["total"],
        "lessons": [(lesson, describe_cause(lesson.signature)) for lesson in newest],
        "guard": current().commands.guard,
    }
    return Overview(
        title=_("Commands"),
        template="cmdmemory/panel.html",
        context=context,
        empty=not (context["lesson_count"] or Tally.objects.exists()),
        decisions=_decisions(),
        activity={_("Commands"): _runs_by_day(since)},
    )


def _decisions() -> list[Decision]:
    pending = Rule.objects.filter(state=Rule.State.PENDING).count()
    wide = Rule.objects.filter(state=Rule.State.ACTIVE, too_wide=True).count()
    to_approve = ngettext("%(count)d allow rule to approve", "%(count)d allow rules to approve", pending)
    to_review = ngettext(
        "%(count)d allow rule allows more than you approved",
        "%(count)d allow rules allow more than you approved",
        wide,
    )
    return [
        Decision(text % {"count": count}, f"{reverse('admin:cmdmemory_rule_changelist')}?{query}")
        for count, text, query in (
            (pending, to_approve, "state__exact=pending"),
            (wide, to_review, "too_wide__exact=1"),
        )
        if count
    ]


def _runs_by_day(since: datetime) -> dict[date, int]:
    """One indexed count for each day: grouping by local date would convert the time of every row."""
    counts, day = {}, timezone.localdate(since)
    while day <= timezone.localdate():
        start, end = (
            timezone.make_aware(datetime.combine(d, time())) for d in (day, day + timedelta(days=1))
        )
        counts[day] = Run.objects.filter(occurred_at__gte=start, occurred_at__lt=end).count()
        day += timedelta(days=1)
    return counts


MAX_PROJECTS = 200


def check_command_memory() -> Iterator[Finding]:
    yield from _settings_files()
    for rule in Rule.objects.filter(state=Rule.State.ACTIVE, too_wide=True).select_related("workspace")[
        :MAX_PROJECTS
    ]:
        detail = f"{rule.text} ({rule.workspace}): {rule.note}"
        yield Finding(
            _("Allow rules"), Level.WARNING, detail, _("Keep or remove it in the admin, under Allow rules.")
        )
    folder = Path.home() / ai_memory.FOLDER
    if os.path.isfile(folder / ai_memory.EVENTS) and not imported_mark().exists():
        detail = _("ai-memory-plugin's lessons are in %(folder)s.") % {"folder": folder}
        yield Finding("ai-memory", Level.OFFER, detail, _("Bring them in with `familiar import-commands`."))


def _settings_files() -> Iterator[Finding]:
    # Only the owner's own runs make rules, so these are paths of this machine.
    ruled = Workspace.objects.filter(Exists(Rule.objects.filter(workspace=OuterRef("pk")))).order_by("-pk")
    files = [file for workspace in ruled[:MAX_PROJECTS] for file in project_files(workspace.path).values()]
    reasons = [
        why
        for why, folder in stuck_rules().values_list("reason", "workspace__path")[:MAX_PROJECTS]
        if os.path.isdir(folder)
    ]
    for problem in sorted({*reasons, *(file.problem for file in files)} - {""}):
        cure = _("Mend the file. Waiting rules are then written by themselves.")
        yield Finding(_("Project settings"), Level.WARNING, problem, cure)
