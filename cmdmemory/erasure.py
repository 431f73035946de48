"""Command memory's part in erasing."""

from collections import Counter
from pathlib import Path

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from cmdmemory.kinds import Kind
from cmdmemory.models import Conversation, Lesson, NeverAllow, Rule, Run, Spelling, Tally, Workspace, key_of
from cmdmemory.rules.decisions import remove_rule
from config.privacy.erasing import Keeper, Place, Plan
from config.privacy.places import in_batches


class CommandKeeper(Keeper):
    names = {
        Run: gettext_lazy("commands and their output"),
        Spelling: gettext_lazy("failed commands"),
        Tally: gettext_lazy("counts of commands"),
        Workspace: gettext_lazy("folders, with all their commands"),
    }

    def select(self, plan: Plan) -> None:
        for batch in in_batches(map(key_of, plan.conversations)):
            plan.delete_all(Conversation.objects.filter(key__in=batch))
        if plan.project:
            workspaces = plan.project.workspaces.all()
            plan.folders += workspaces.values_list("path", flat=True)
            plan.delete_all(Conversation.objects.filter(launch_folder__in=workspaces.values("path")))
            for model in (Workspace, Lesson, NeverAllow):
                plan.delete_all(model.objects.filter(project=plan.project))
        _select_leftovers(plan)

    def follow(self, plan: Plan) -> None:
        plan.delete(Workspace, plan.holding(Workspace, "path"))
        plan.delete(Rule, plan.holding(Rule, "command", "text"))
        plan.delete(Tally, plan.holding(Tally, "command"))
        plan.delete(Spelling, plan.holding(Spelling, "command"))
        plan.overwrite(Lesson, plan.holding(Lesson, "fix"), fix="", fix_is_own=False)  # it would not run
        # An entry goes on forbidding without its words, unless that makes it the twin of another.
        for entry in NeverAllow.objects.filter(pk__in=plan.holding(NeverAllow, "command")):
            key = key_of(entry.project_id, plan.changed[NeverAllow][entry.pk]["command"])
            taken = [values.get("key") for pk, values in plan.changed[NeverAllow].items() if pk != entry.pk]
            if key not in taken and not NeverAllow.objects.filter(key=key).exists():
                plan.overwrite(NeverAllow, [entry.pk], key=key)
            else:
                plan.delete(NeverAllow, [entry.pk])

    def other_places(self, plan: Plan) -> list[Place]:
        paths = sorted({str(Path(rule.workspace.path, ".claude", rule.file_name)) for rule in _written(plan)})
        return [Place(_("Settings files with such an allow rule"), False, len(paths), paths)] if paths else []

    def prepare(self, plan: Plan) -> None:
        for rule in _written(plan):
            remove_rule(rule=rule)


def _select_leftovers(plan: Plan) -> None:
    """Counts and lessons quote their command, and go if they come from the deleted runs alone."""
    runs, failures = Counter[str](), Counter[int]()
    for batch in in_batches(plan.deleted[Run]):
        for run in Run.objects.filter(pk__in=batch).select_related("workspace").defer("excerpt"):
            runs[key_of(run.workspace_id, run.name)] += 1
            failures[run.lesson_id or 0] += 1
    for keys in in_batches(runs):
        tallies = Tally.objects.filter(key__in=keys).select_related("workspace")
        gone = [one for one in tallies if one.success_count + one.failure_count <= runs[one.key]]
        plan.delete(Tally, [tally.pk for tally in gone])
        plan.delete_all(Rule.objects.filter(key__in=[tally.key for tally in gone], state=Rule.State.COUNTING))
        _select_spellings(plan, gone)
    for ids in in_batches(failures):
        learned = Lesson.objects.filter(pk__in=ids, own_advice="", fix_is_own=False)
        plan.delete(Lesson, [one.pk for one in learned if one.failure_count <= failures[one.pk]])
    for ids in in_batches(list(plan.deleted[Lesson])):
        commands = Lesson.objects.filter(pk__in=ids).values("command")
        # A lesson across projects quotes one of theirs, and is made again from those that remain.
        quoting = Lesson.objects.filter(project=None, command__in=commands)
        plan.delete_all(quoting.filter(own_advice="", fix_is_own=False, muted=False))
        for shared in quoting.exclude(own_advice="", fix_is_own=False, muted=False):
            plan.overwrite(Lesson, [shared.pk], command="", fix=shared.fix if shared.fix_is_own else "")


def _select_spellings(plan: Plan, tallies: list[Tally]) -> None:
    """A lesson that other commands uphold stays, and quotes one of those instead."""
    gone = {(tally.workspace.project_id, tally.command) for tally in tallies if tally.failure_count}
    spellings = Spelling.objects.filter(
        project__in={project for project, _ in gone}, command__in=[command for _, command in gone]
    )
    spellings = spellings.exclude(lesson__kind=Kind.MANUAL).select_related("lesson")
    leaving = [one for one in spellings if (one.project_id, one.command) in gone]
    plan.delete(Spelling, [one.pk for one in leaving])
    for spelling in leaving:
        lesson = spelling.lesson
        other = lesson.spellings.exclude(pk__in=[one.pk for one in leaving]).first()
        if other and lesson.command == spelling.command and not lesson.is_persons:
            plan.overwrite(
                Lesson, [lesson.pk], command=other.command, fix=lesson.fix if lesson.fix_is_step else ""
            )


def _written(plan: Plan) -> list[Rule]:
    """The rules that go and are in a settings file. A folder that is gone holds none."""
    return [
        rule
        for batch in in_batches(plan.deleted[Rule])
        for rule in Rule.objects.filter(pk__in=batch).exclude(file_name="").select_related("workspace")
        if Path(rule.workspace.path).is_dir()
    ]
