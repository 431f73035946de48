"""Reading by project: its rows, and which projects a caller may know of."""

from django.db.models import Q, QuerySet

from config.accounts.grants import Grant, Scope
from config.errors import FamiliarError
from config.models import Project
from config.projects.directory import find_project, project_at
from config.projects.identity import Repository
from knowledge.models import Capture, Fact, Session

MOST_LISTED = 40


def in_project(project: Project | None, path: str = "", *, personal: bool = True) -> Q:
    """A filter on a project's rows, reached through `path` such as "session__". Without a project, on all.

    With `personal`, and always for PERSONAL itself, the rows that have no project pass too.
    """
    if project is None:
        return Q()
    own = Q(**{f"{path}project__in": project.ids})
    return own | Q(**{f"{path}project": None}) if personal or not project.name else own


def as_filter(spelled: str | None, *, local: bool) -> Project | None:
    """For a list's `?project=`. Nothing given means all, and an unknown one has no rows."""
    if not spelled:
        return None
    return find_project(spelled, local=local) or Project(name=spelled)


def project_to_brief(grant: Grant, repository: Repository) -> Project | None:
    """Outside the projects that a token is limited to, it is told of those, as it may see no other."""
    project = project_at(repository)
    return project if grant.reaches(project.pk) else None


def visible_projects(grant: Grant) -> QuerySet[Project]:
    """A project's name tells something too, so a token gets only those in which it may read."""
    if grant.projects:
        return Project.objects.filter(pk__in=grant.projects)
    if grant.allows(Scope.EVENTS) and not grant.domains:
        return Project.objects.all()
    readable = (
        Fact.objects.visible_to(grant),
        Capture.objects.visible_to(grant),
        Session.objects.visible_to(grant),
    )
    facts, captures, sessions = (Q(pk__in=rows.values("project")) for rows in readable)
    return Project.objects.filter(facts | captures | sessions)


def require_project(grant: Grant, spelled: str, *, near: Project) -> Project:
    """A project that the token may not see is as unknown as one that does not exist."""
    project = find_project(spelled, near=near, local=grant.local)
    if project and not grant.projects and (project is near or not grant.domains):
        return project
    visible = visible_projects(grant)
    if project and visible.filter(pk=project.pk).exists():
        return project
    names = ", ".join(visible.values_list("name", flat=True)[:MOST_LISTED])
    known = f"The known ones are: {names}." if names else "None is known yet."
    raise FamiliarError(f"No project has this name or path. {known}", "project")
