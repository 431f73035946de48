"""Which project a name or a path means.

Facts, captures and conversations hold their project as a label: a name, or a path. A project is all the
labels that mean one repository, so stored rows are never rewritten. The first repository with a folder name
is labelled with that name, and any other of that name with its path.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from django.db import connection
from django.db.models import Q

from config.accounts.grants import Grant, Scope
from config.database import sql
from config.errors import FamiliarError
from config.privacy.redaction import storable
from config.projects import is_home, is_inside, repository_at
from knowledge.limits import PROJECT_LENGTH
from knowledge.models import Capture, Fact, Repository, Session
from knowledge.text import name_key

MOST_LISTED = 40

# Hops from one label to the next in the index, where DISTINCT would read every row.
_HOPS = """{table}(label) AS (
    SELECT MIN(project) FROM knowledge_{table} WHERE project > ''
    UNION ALL
    SELECT (SELECT MIN(project) FROM knowledge_{table} WHERE project > label) FROM {table} WHERE label > ''
)"""
_TABLES = ("fact", "capture", "session")
_LABELS = f"""
    WITH RECURSIVE {", ".join(_HOPS.format(table=table) for table in _TABLES)}
    {" UNION ".join(f"SELECT label FROM {table} WHERE label > ''" for table in _TABLES)}
"""


@dataclass(frozen=True)
class Project:
    name: str  # what is shown, and the label of new rows
    path: str = ""  # empty until its repository is seen
    labels: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return _key(self.path or self.name)


PERSONAL = Project("")


class Directory:
    """The known projects at one moment. `names` has each repository's name by its path."""

    def __init__(self, names: Mapping[str, str], labels: Iterable[str]) -> None:
        groups = {path: [name] for path, name in names.items()}
        loose = sorted(set(labels).difference(names.values()))
        for label in filter(os.path.isabs, loose):
            groups.setdefault(repository_at(label), []).append(label)
        homes = {_key(name): path for path, name in names.items() if not os.path.isabs(name)}
        for label in (label for label in loose if not os.path.isabs(label)):
            if (key := _key(label)) not in homes:
                paths = [path for path in groups if _key(path) == key]
                homes[key] = paths[0] if len(paths) == 1 else label
            groups.setdefault(homes[key], []).append(label)
        self.projects = [
            Project(
                names.get(home) or min(group, key=os.path.isabs),
                home if os.path.isabs(home) else "",
                tuple(group),
            )
            for home, group in groups.items()
        ]

    def at(self, path: str) -> Project:
        """The project of a repository, seen before or not. A new one takes over what bears its name."""
        if not is_project_folder(path):
            return PERSONAL
        namesakes = [project for project in self.projects if project.key == _key(path)]
        if known := next((project for project in self.projects if project.path == path), None):
            return known
        if unplaced := next((project for project in namesakes if not project.path), None):
            return Project(unplaced.name, path, unplaced.labels)
        name = path if namesakes else PurePath(path).name
        return Project(name, path, (name,))

    def find(self, spelled: str, *, near: Project = PERSONAL, local: bool = True) -> Project | None:
        """`near` is the asker's project, which "." and its folder's name mean. Only `local` looks on disk."""
        spelled = storable(spelled).strip()
        spelled = os.path.expanduser(spelled) if local and spelled.startswith("~/") else spelled
        if near.name and (spelled == "." or (not os.path.isabs(spelled) and _key(spelled) == near.key)):
            return near
        if exact := self.holding(spelled):
            return exact
        projects = [*self.projects, near] if near.name else self.projects
        if not os.path.isabs(spelled):
            namesakes = [project for project in projects if project.key == _key(spelled)]
            named = [project for project in namesakes if not os.path.isabs(project.name)]
            return next(iter(named or (namesakes if len(namesakes) == 1 else ())), None)
        path = repository_at(spelled) if local else os.path.normpath(spelled)
        if not (local and os.path.exists(os.path.join(path, ".git"))):
            around = [project.path for project in projects if project.path and is_inside(path, project.path)]
            path = max(around, key=len, default=path)
        found = self.at(path)
        return found if found == near or self.holding(found.name) else None

    def holding(self, label: str) -> Project | None:
        return next((project for project in self.projects if label in project.labels), None)

    def labels_within(self, grant: Grant) -> set[str]:
        """What a token's limits cover. A limit to a subfolder does not grow to its repository."""
        labels = set(grant.projects)
        for limit in grant.projects:
            project = self.find(limit, local=False)
            if project and (not os.path.isabs(limit) or os.path.normpath(limit) == project.path):
                labels.update(project.labels)
        return labels

    def to_brief(self, grant: Grant, path: str) -> Project | None:
        """Outside the projects that a token is limited to, it is told of those, as it may see no other."""
        project, allowed = self.at(path), self.labels_within(grant)
        return None if allowed and allowed.isdisjoint(project.labels) else project

    def seen_by(self, grant: Grant) -> list[Project]:
        """A project's name tells something too, so a token gets only those in which it may read."""
        if allowed := self.labels_within(grant):
            return [project for project in self.projects if allowed.intersection(project.labels)]
        return [project for project in self.projects if _has_readable_rows(grant, project)]

    def require(self, grant: Grant, spelled: str, *, near: Project = PERSONAL) -> Project:
        """A project that the token may not see is as unknown as one that does not exist."""
        project = self.find(spelled, near=near, local=grant.local)
        if project and not grant.projects and (project == near or not grant.domains):
            return project
        seen = self.seen_by(grant)
        if project and self.holding(project.name) in seen:
            return project
        names = ", ".join(sorted(project.name for project in seen)[:MOST_LISTED])
        known = f"The known ones are: {names}." if names else "None is known yet."
        raise FamiliarError(f"No project has this name or path. {known}", "project")


def _has_readable_rows(grant: Grant, project: Project) -> bool:
    own = Q(project__in=project.labels)
    if grant.allows(Scope.EVENTS) and (not grant.domains or Session.objects.filter(own).exists()):
        return True
    own &= Q(domain__in=grant.domains) if grant.domains else Q()
    return Fact.objects.filter(own).exists() or Capture.objects.filter(own).exists()


def directory() -> Directory:
    with connection.cursor() as cursor:
        cursor.execute(_LABELS)
        labels = [label for (label,) in cursor.fetchall()]
    return Directory(dict(Repository.objects.order_by("pk").values_list("path", "name")), labels)


def in_project(project: Project | str | None, path: str = "", *, personal: bool = True) -> Q:
    """A filter on a project's rows, reached through `path` such as "session__". Without a project, on all.

    With `personal`, and always for PERSONAL itself, the rows that have no project pass too.
    """
    if not project:
        return Q()
    if isinstance(project, str):
        project = directory().find(project) or Project(project, labels=(storable(project),))
    labels = [*project.labels, ""] if personal or not project.name else project.labels
    return Q(**{f"{path}project__in": labels})


def register_repository(path: str) -> str:
    """The label for what is learned in the repository at this path."""
    if not is_project_folder(path):
        return ""
    if known := sql.select(Repository, "path = %s", path):
        return known[0].name
    # The second row stands in if another repository has taken the name meanwhile.
    rows = [Repository(path=path, name=name) for name in (directory().at(path).name, path)]
    Repository.objects.bulk_create(rows, ignore_conflicts=True)
    return Repository.objects.filter(path=path).values_list("name", flat=True).first() or path


def is_project_folder(path: str) -> bool:
    """What is said in the home folder, or in "/" where desktop apps start, is about no project."""
    is_folder = os.path.isabs(path) and bool(PurePath(path).name) and len(path) <= PROJECT_LENGTH
    return is_folder and not is_home(path)


def _key(label: str) -> str:
    """The same for billing-api, "Billing API", billing_api and /work/BillingAPI.git."""
    name = PurePath(label).name if os.path.isabs(label) else label.rstrip("/")
    return re.sub(r"[\s._-]+", "", name_key(name).removesuffix(".git")) or name
