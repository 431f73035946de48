"""Which project here a record means, when it names one by a name or a path from somewhere else."""

import os
from typing import Any

from config.accounts.grants import NO_PROJECT
from config.importing import Report
from config.models import Checkout, Project
from config.projects.directory import find_exactly, find_or_begin, recognise, register
from config.projects.folders import is_absolute, is_project_folder
from config.projects.identity import Repository, identify, identify_checkout, without_credentials


class Projects:
    """For one import. Under `report.dry_run` it stores none, and a new one has a negative key."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.keys: dict[str, int | None] = {"": None}

    def key_of(self, label: str) -> int | None:
        label = label.strip()
        if label not in self.keys:
            self.keys[label] = self._look_up(label)
        return self.keys[label]

    def _look_up(self, label: str) -> int | None:
        dry_run = self.report.dry_run
        if not (os.path.isabs(label) and os.path.isdir(label)):
            # A folder that is gone must not take the name from the one that it moved to.
            found = find_exactly(label) or self._named_after(label)
            return self._key(found if found or dry_run else find_or_begin(label))
        seen = identify(label, local=True)
        if not is_project_folder(seen.path):
            return None
        return self._key(recognise(seen) if dry_run else register(seen))

    def _named_after(self, path: str) -> Project | None:
        """The first release held one project under both its name and its path. Only one path can claim it."""
        project = recognise(Repository(path)) if is_absolute(path) else None
        if project is None or project.path or project.checkouts.exists():
            return None
        if not self.report.dry_run:
            Project.objects.filter(pk=project.pk).update(path=path)
        return project

    def _key(self, project: Project | None) -> int:
        return project.pk if project else -len(self.keys)

    def add_checkout(self, values: dict[str, Any]) -> None:
        """An export's record of where a project was. It decides what its name means in the rest."""
        name, seen = values["project"], _as_seen(values)
        is_known = Checkout.objects.filter(path=seen.path).exists()
        (self.report.already_known if is_known else self.report.added)["projects"] += 1
        project = (
            recognise(seen)
            or Project.objects.filter(pk=self.keys.get(name) or NO_PROJECT).first()
            or _namesake(name, seen)
        )
        if not self.report.dry_run:
            project = register(seen, project=project, name=name)
        self.keys.setdefault(name, self._key(project))


def _as_seen(values: dict[str, Any]) -> Repository:
    """As it was then, or as it is now if the export tells no more than its path."""
    path, remote, first_commit = values["path"], values.get("remote", ""), values.get("first_commit", "")
    if remote or first_commit:
        return Repository(path, path, True, without_credentials(remote), first_commit)
    return identify_checkout(path, local=os.path.isdir(path))


def _namesake(name: str, seen: Repository) -> Project | None:
    """Without a remote on both sides to tell them apart, one name is one project."""
    project = Project.objects.filter(name=name).first()
    return None if project and project.remotes and seen.remote else project
