"""Mending a wrong guess: renaming a project, and merging two that are one."""

from typing import Any, Protocol, runtime_checkable

from django.db import transaction
from django.utils.translation import gettext as _

from config.errors import FamiliarError, NotFoundError
from config.models import PROJECT_LENGTH, FormerName, Project
from config.privacy.redaction import storable
from config.projects.directory import find_project
from config.projects.folders import is_absolute, name_key


@runtime_checkable
class Movable(Protocol):
    """The queryset of rows for which a merge is more than another key in one column."""

    def move_to(self, project: Project) -> None: ...


def existing_project(spelled: str) -> Project:
    if project := find_project(spelled, local=True):
        return project
    message = _("No project has the name or path “%(name)s”. See `familiar project list`.")
    raise NotFoundError(message % {"name": spelled})


@transaction.atomic
def rename_project(*, project: Project, name: str) -> Project:
    """Its old name goes on finding it, until another project is given that name."""
    name = " ".join(storable(name).split())
    if not name.strip("./~") or is_absolute(name) or len(name) > PROJECT_LENGTH:
        raise FamiliarError(
            _("Give a name of 1 to %d characters that is not a path.") % PROJECT_LENGTH, "name"
        )
    for other in Project.objects.exclude(pk=project.pk):
        if not is_absolute(other.name) and name_key(other.name) == name_key(name):
            message = _("Another project is called “%(name)s”. If the two are one, merge them.")
            raise FamiliarError(message % {"name": other.name}, "name")
    FormerName.objects.update_or_create(name=project.name, defaults={"project": project})
    FormerName.objects.filter(name=name).delete()
    project.name = name
    project.save(update_fields=["name"])
    return project


@transaction.atomic
def merge_projects(*, project: Project, into: Project) -> Project:
    """All that points to `project` comes to point to `into`, tokens' limits included."""
    if project == into:
        raise FamiliarError(_("These are one project already."), "into")
    if len(Project.objects.select_for_update().filter(pk__in=[project.pk, into.pk]).order_by("pk")) < 2:
        raise NotFoundError(_("No project has this name or path."))
    links: list[Any] = [link for link in Project._meta.get_fields(include_hidden=True) if link.one_to_many]
    for link in links:
        rows = link.related_model._default_manager.filter(**{link.field.name: project})
        if isinstance(rows, Movable):
            rows.move_to(into)
        else:
            rows.update(**{link.field.name: into})
    FormerName.objects.update_or_create(name=project.name, defaults={"project": into})
    into.path = into.path or project.path
    into.save(update_fields=["path"])
    project.delete()
    return into
