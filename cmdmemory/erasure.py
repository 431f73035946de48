"""Command memory's part in erasing."""

from collections import Counter
from pathlib import Path

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from cmdmemory.kinds import Kind
from cmdmemory.models import Conversation, Lesson, NeverAllow, Project, Rule, Run, Spelling, Tally, key_of
from cmdmemory.projects import resolve_project
from cmdmemory.rules.decisions import remove_rule
from config.privacy.erasing import Keeper, Place, Plan
from config.privacy.places import in_batches
from config.projects import project_of


class CommandKeeper(Keeper):
    names = {
        Run: gettext_lazy("commands and their output"),
        Spelling: gettext_lazy("failed commands"),
        Tally: gettext_lazy("counts of commands"),
        Project: gettext_lazy("projects, with all their commands"),
    }

    def select(self, plan: Plan) -> None:
        for batch in in_batches(map(key_of, plan.conversations)):
            plan.delete_all(Conversation.objects.filter(key__in=batch))
        if plan.target.project:
            projects = _projects(plan)
            plan.wholes += [project.path for project in projects]
            plan.delete(Project, [project.pk for project in projects])
            plan.delete_all(Conversation.objects.filter(launch_folder__in=[one.path for one in projects]))
        _select_leftovers(plan)

    def follow(self, plan: Plan) -> None:
        plan.delete(Project, plan.holding(Project, "path"))
        plan.delete(Rule, plan.holding(Rule, "command", "text"))
        plan.delete(Tally, plan.holding(Tally, "command"))
        plan.delete(Spelling, plan.holding(Spelling, "command"))
        plan.overwrite(Lesson, plan.holding(Lesson, "fix"), fix="", fix_is_own=False)  # it would not run
        # An entry goes on forbidding without its words, unless that makes it the twin of another.
        for entry in NeverAllow.objects.filter(pk__in=plan.holding(NeverAllow, "command")):
            key = key_of(entry.project_id, plan.changed[NeverAllow][entry.pk]["command"])
            taken = [values.get("key") for values in plan.changed[NeverAllow].values()]
            if key not in taken and not NeverAllow.objects.filter(key=key).exists():
                plan.overwrite(NeverAllow, [entry.pk], key=key)
            else:
                plan.delete(NeverAllow, [entry.pk])

    def other_places(self, plan: Plan) -> list[Place]:
        paths = sorted({str(Path(rule.project.path, ".claude", rule.file_name)) for rule in _written(plan)})
        return [Place(_("Settings files with such an allow rule"), False, len(paths), paths)] if paths else []

    def prepare(self, plan: Plan) -> None:
        for rule in _written(plan):
            remove_rule(rule=rule)


def _projects(plan: Plan) -> list[Project]:
    """A repository's worktrees too. Knowledge may know nothing of a project that only ran commands."""
    known, asked = list(Project.objects.all()), plan.target.project
    namesakes = [project.path for project in known if project.name == asked]
    if not plan.folder and (len(namesakes) == 1 or asked.startswith(("/", "~", "."))):
        plan.folder = project_of(
            namesakes[0] if namesakes else resolve_project(asked, local=True), local=True
        )
    return [
        project for project in known if plan.folder in (project.path, project_of(project.path, local=True))
    ]


def _select_leftovers(plan: Plan) -> None:
    """Counts and lessons quote their command, and go if they come from the deleted runs alone."""
    runs, failures = Counter[str](), Counter[int]()
    for batch in in_batches(plan.deleted[Run]):
        for run in Run.objects.filter(pk__in=batch).select_related("project").defer("excerpt"):
            runs[key_of(run.project_id, run.name)] += 1
            failures[run.lesson_id or 0] += 1
    for keys in in_batches(runs):
        tallies = Tally.objects.filter(key__in=keys)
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
        plan.delete_all(Lesson.objects.filter(project=None, own_advice="", command__in=commands))


def _select_spellings(plan: Plan, tallies: list[Tally]) -> None:
    """A lesson that other commands uphold stays, and quotes one of those instead."""
    gone = {(tally.project_id, tally.command) for tally in tallies if tally.failure_count}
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
        for rule in Rule.objects.filter(pk__in=batch).exclude(file_name="").select_related("project")
        if Path(rule.project.path).is_dir()
    ]
