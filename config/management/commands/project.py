from typing import Any

from django.core.management.base import CommandParser

from config.errors import FamiliarError
from config.management.base import FamiliarCommand
from config.models import Project
from config.projects.editing import existing_project, merge_projects, rename_project
from config.projects.folders import as_typed_in_shell

USAGE = {"list": "list", "rename": "rename PROJECT NEW_NAME", "merge": "merge PROJECT INTO_PROJECT"}


class Command(FamiliarCommand):
    help = "List the projects, rename one, or merge one into another."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=list(USAGE))
        parser.add_argument("names", nargs="*", metavar="PROJECT", help=" | ".join(USAGE.values()))

    def handle(self, *args: Any, action: str, names: list[str], **options: Any) -> None:
        if len(names) != len(USAGE[action].split()) - 1:
            raise FamiliarError(f"Write it as: familiar project {USAGE[action]}")
        if action == "list":
            rows = [_as_json(one) for one in Project.objects.prefetch_related("checkouts", "former_names")]
            self.report(rows, "\n".join(map(_describe, rows)) or "No projects yet.")
            return
        project = existing_project(as_typed_in_shell(names[0]))
        old_name = project.name
        if action == "rename":
            project = rename_project(project=project, name=names[1])
            self.report(_as_json(project), f"{old_name} is now called {project.name}.")
        else:
            project = merge_projects(project=project, into=existing_project(as_typed_in_shell(names[1])))
            self.report(_as_json(project), f"{old_name} is now part of {project.name}.")


def _as_json(project: Project) -> dict[str, Any]:
    places = {checkout.path: checkout.place for checkout in list(project.checkouts.all())[::-1]}
    return {
        "name": project.name,
        "remotes": project.remotes,
        "checkouts": [{"path": path, "place": places[path]} for path in sorted(places)],
        "former_names": sorted(map(str, project.former_names.all())),
    }


def _describe(row: dict[str, Any]) -> str:
    lines = [f"  remote    {remote}" for remote in row["remotes"]]
    for checkout in row["checkouts"]:
        remark = "" if checkout["place"] == "here" else f" ({checkout['place']})"
        lines.append(f"  checkout  {checkout['path']}{remark}")
    lines += [f"  formerly  {name}" for name in row["former_names"]]
    return "\n".join([row["name"], *lines])
