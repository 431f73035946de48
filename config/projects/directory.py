"""From a folder, a name or a path to its project. Past these functions, a project is a row."""

import hashlib
import os
from itertools import chain, count

from django.db import IntegrityError, transaction
from django.utils import timezone

from config.models import PROJECT_LENGTH, Checkout, FormerName, Project
from config.privacy.redaction import storable
from config.projects.folders import folders_above, is_absolute, is_project_folder, last_name, name_key
from config.projects.identity import Repository, identify, identify_checkout, with_first_commit
from config.projects.matching import Match, match

# Stands for "about the person" where None would mean "in every project". It is never stored.
PERSONAL = Project(name="")
PATIENT_SECONDS = 60


# By the repository


def project_at(repository: Repository) -> Project:
    """The project to read in a repository, and PERSONAL in the home folder. A new one is not stored."""
    if not is_project_folder(repository.path):
        return PERSONAL
    project = recognise(repository) or Project(name=_name_for(repository.path), path=repository.path)
    if repository.parent:
        outer = project_at(repository.parent)
        project.enclosing = outer.ids
    return project


def recognise(repository: Repository) -> Project | None:
    return match(_storable(repository)).project


def project_for(repository: Repository) -> Project | None:
    """The project to write to in a repository, stored if it is new. None in the home folder."""
    return register(repository) if is_project_folder(repository.path) else None


def register(repository: Repository, *, project: Project | None = None, name: str = "") -> Project:
    """The project of any folder, with the folder noted as its checkout.

    One that is not recognised joins `project`, or else begins a new one, called `name` if that is free.
    """
    found = match(_storable(repository))
    if found.project and (found.is_on_record or _would_widen(found.project, found.seen)):
        return found.project
    try:
        return _record(found._replace(project=found.project or project), name)
    except IntegrityError:  # another hook was first
        return _record(match(found.seen), name)


def _would_widen(project: Project, seen: Repository) -> bool:
    """Would hearsay give the project a remote or a first commit, by which other repositories then join it?"""
    if not (seen.is_hearsay and seen.is_git):
        return False
    commits = project.checkouts.filter(remote=seen.remote).values_list("first_commit", flat=True)
    return not any(seen.first_commit in ("", commit) for commit in commits)


@transaction.atomic
def _record(found: Match, name: str) -> Project:
    seen, checkout = found.seen, found.checkout
    project = found.project or Project(name=_name_for(seen.path, name))
    is_here = seen.local and os.path.isdir(seen.path)
    if not project.path or (is_here and not os.path.isdir(project.path)):
        project.path = seen.path
    project.save()
    # Another machine may have the same path, so it changes nothing that is known of this one.
    if checkout is None or (checkout.is_local and not seen.local):
        checkout = Checkout(path=seen.path)
    if seen.is_git:
        checkout.remote, checkout.first_commit = seen.remote, seen.first_commit or checkout.first_commit
    checkout.project, checkout.is_local, checkout.seen_at = project, is_here, timezone.now()
    checkout.save()
    if is_here:
        _take_folder_from_others(project, seen.path)
    return project


def _take_folder_from_others(project: Project, path: str) -> None:
    for other in Project.objects.filter(path=path).exclude(pk=project.pk):
        other.path = other.checkouts.exclude(path=path).values_list("path", flat=True).first() or ""
        other.save(update_fields=["path"])


def _storable(repository: Repository) -> Repository:
    path = storable(repository.path)
    if len(path) > PROJECT_LENGTH - 10:
        path = f"{path[: PROJECT_LENGTH - 30]}…{hashlib.sha256(path.encode()).hexdigest()[:16]}"
    return repository._replace(path=path, remote=storable(repository.remote))


def _name_for(path: str, wish: str = "") -> str:
    """The first repository with a folder's name is called that, and any other by its path."""
    taken = {
        *Project.objects.values_list("name", flat=True),
        *FormerName.objects.values_list("name", flat=True),
    }
    short = wish or (last_name(path) if is_project_folder(path) else path)
    is_free = name_key(short) not in {name_key(name) for name in taken if not is_absolute(name)}
    names = chain([short] if is_free else [], [path], (f"{path} ({number})" for number in count(2)))
    return next(name for name in names if name not in taken)


def look_at_checkouts() -> None:
    """Learn what no hook had the time or the chance to, so that these are known again after a move."""
    for checkout in Checkout.objects.filter(is_local=True, first_commit=""):
        seen = identify_checkout(checkout.path, local=True)
        if seen.is_git and seen.path == checkout.path:
            register(with_first_commit(seen, PATIENT_SECONDS))


# By what a person or an assistant calls it


def find_project(spelled: str, *, near: Project = PERSONAL, local: bool) -> Project | None:
    """`near` is the asker's project, which "." and its folder's name mean. Only `local` looks on disk."""
    spelled = storable(spelled).strip()
    spelled = os.path.expanduser(spelled) if local and spelled.startswith("~/") else spelled
    if not is_absolute(spelled):
        is_near = spelled == "." or name_key(spelled) in (name_key(near.name), name_key(near.path))
        return near if near.name and spelled and is_near else _by_name(spelled)
    found = _called(spelled) or _by_path(spelled, local=local)
    if near.name and (found == near or (found is None and near.path in folders_above(spelled))):
        return near
    return found


def _called(name: str) -> Project | None:
    return (
        Project.objects.filter(name=name).first() or Project.objects.filter(former_names__name=name).first()
    )


def _by_name(spelled: str) -> Project | None:
    """A name in any spelling; else a former one; else a folder's name, if only one project has it."""
    if not spelled:
        return None
    if exact := _called(spelled):
        return exact
    key = name_key(spelled)
    names = [
        *Project.objects.order_by("pk").values_list("name", "pk"),
        *FormerName.objects.values_list("name", "project"),
        *Checkout.objects.values_list("path", "project"),
    ]
    alike = [(name, project) for name, project in names if name_key(name) == key]
    named = [project for name, project in alike if not is_absolute(name)]
    if named or len({project for _name, project in alike}) == 1:
        return Project.objects.filter(pk=named[0] if named else alike[0][1]).first()
    return None


def _by_path(path: str, *, local: bool) -> Project | None:
    repository = identify(path, local=local)
    if not repository.is_git:
        above = [folder for folder in folders_above(repository.path) if is_project_folder(folder)]
        known = {
            *Checkout.objects.filter(path__in=above).values_list("path", flat=True),
            *Project.objects.filter(path__in=above).values_list("path", flat=True),
        }
        repository = Repository(max(known, key=len, default=repository.path))
    project = project_at(repository)
    return project if project.pk else None


def project_named(spelled: str, *, near: Project = PERSONAL, local: bool) -> Project | None:
    """The project to write to under a name or a path. An unknown one begins a new project."""
    spelled = storable(spelled).strip()
    found = find_project(spelled, near=near, local=local)
    if found and found.pk:
        return found
    if local and os.path.isabs(spelled) and os.path.isdir(spelled):
        return project_for(identify(spelled, local=True))
    return _unplaced(found.name if found else spelled) if spelled else None


def find_exactly(spelled: str) -> Project | None:
    """By a name or a checkout's own path: a token's limit to a subfolder must not grow to the whole."""
    found = find_project(spelled, local=False)
    if found is None or not is_absolute(spelled):
        return found
    path = os.path.normpath(spelled)
    is_whole = path in (found.name, found.path) or found.checkouts.filter(path=path).exists()
    return found if is_whole else None


def find_or_begin(spelled: str) -> Project:
    """A token's limit or an imported fact may name a project before any assistant has worked there."""
    if found := find_exactly(spelled):
        return found
    repository = identify_checkout(spelled, local=True)
    return register(repository) if repository.is_git else _unplaced(spelled)


def _unplaced(spelled: str) -> Project:
    """One that is known by name alone, until a repository of that name or path takes it over."""
    name = spelled[:PROJECT_LENGTH]
    path = os.path.normpath(name) if is_absolute(name) else ""
    return Project.objects.get_or_create(name=name, defaults={"path": path})[0]
