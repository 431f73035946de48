"""What command memory has learned, in one project or in all."""

from typing import Any

from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from cmdmemory.api.serializers import LessonSerializer, NeverAllowSerializer, RuleSerializer
from cmdmemory.models import Lesson, NeverAllow, Rule, Tally
from cmdmemory.models.keys import key_of
from cmdmemory.options import current
from cmdmemory.rules.habits import lacks_rule

LISTED = 50


def summarise(*, folder: str = "") -> dict[str, Any]:
    here = Q(project__key=key_of(folder)) if folder else Q()
    applies = here | Q(project=None) if folder else Q()
    lessons = Lesson.objects.filter(applies).select_related("project").order_by("retired", "-last_failed_at")
    rules = Rule.objects.filter(here).exclude(state=Rule.State.COUNTING).select_related("project")
    tallies = Tally.objects.filter(here)
    habits = tallies.filter(could_have_rule=True, success_count__gte=current().commands.habit_successes)
    never_allowed = NeverAllow.objects.filter(applies).select_related("project").order_by("pk")
    return {
        "project": folder or None,
        "runs": tallies.aggregate(
            successes=Sum("success_count", default=0), failures=Sum("failure_count", default=0)
        ),
        "reminders": Lesson.objects.filter(here).aggregate(
            given=Sum("reminder_count", default=0), followed_by_success=Sum("helped_count", default=0)
        ),
        "lessons": LessonSerializer(lessons.learned()[:LISTED], many=True).data,
        "fixes": list(
            lessons.filter(project__isnull=False)
            .exclude(fix="")
            .values("command", "signature", "fix", "fix_is_step")[:LISTED]
        ),
        "habits": [
            {"project": tally.project.path, "command": tally.command, "success_count": tally.success_count}
            for tally in habits.select_related("project").order_by("-success_count")[: LISTED * 4]
            if lacks_rule(tally.project, tally.command)
        ][:LISTED],
        "rules": RuleSerializer(rules.order_by("project__path", "command"), many=True).data,
        "never_allow": NeverAllowSerializer(never_allowed, many=True).data,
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
    }
    lines = [
        _("Runs: %(successes)d succeeded, %(failures)d failed.") % summary["runs"],
        _("Reminders: %(given)d given, %(followed_by_success)d followed by a success.")
        % summary["reminders"],
    ]
    for title, rows in sections.items():
        lines += ["", title, *("  " + " ".join(row.split()) for row in rows or [_("None yet.")])]
    return "\n".join(lines)
