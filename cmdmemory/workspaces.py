"""Finding the rows of workspaces and conversations."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath

from django.db import connection
from django.utils import timezone

from cmdmemory.models import Conversation, NeverAllow, Rule, Workspace, key_of
from cmdmemory.rules.settings_file import project_files
from config.models import Project
from config.projects.directory import find_project, recognise, register
from config.projects.folders import checkout_of, git_root, is_absolute, is_home, main_checkout_of, tidy
from config.projects.identity import Repository, identify_checkout


@dataclass(frozen=True)
class Place:
    """Where a command runs."""

    folder: str  # of its workspace
    worktree: str  # empty in the main checkout
    in_subfolder: bool  # neither the checkout's root, nor where the assistant was started


def place_of(cwd: str, launch: str, *, local: bool, launch_is_certain: bool) -> Place:
    checkout = checkout_of(cwd, launch, local=local, launch_is_certain=launch_is_certain)
    main = main_checkout_of(checkout, local=local)
    here = tidy(cwd, local=local) if cwd and cwd not in {launch, checkout} else checkout
    # An assistant keeps its subagents' worktrees inside the checkout that it was started in.
    if local and here != checkout and (root := git_root(here)) and main_checkout_of(root, local=True) == main:
        checkout = root
    return Place(main, checkout if checkout != main else "", in_subfolder=here != checkout)


def worktrees_of(folder: str) -> list[str]:
    with suppress(OSError, ValueError):
        links = sorted(Path(folder, ".git", "worktrees").glob("*/gitdir"))
        return [os.path.normpath(link.parent / link.read_text().strip() / "..") for link in links]
    return []


def lock_project(project_id: int) -> None:
    """Until the transaction ends."""
    if connection.features.has_select_for_update:  # SQLite's transaction locks the whole store
        Project.objects.select_for_update(no_key=True).filter(pk=project_id).values_list("pk").first()


def enter_workspace(repository: Repository) -> Workspace:
    """The repository's workspace, made if need be, with its project locked."""
    project, path = register(repository), repository.path
    lock_project(project.pk)
    new = {"path": path, "project": project}
    workspace = Workspace.objects.get_or_create(key=key_of(path), defaults=new)[0]
    if workspace.project_id == project.pk:
        return workspace
    if not repository.local:  # another machine has another repository at the same path
        return Workspace.objects.get_or_create(key=key_of(path, project.pk), defaults=new)[0]
    # Another repository has taken the folder. What was revoked there must not be written there again.
    NeverAllow.objects.filter(project=workspace.project_id).copy_to(project)
    # Nor do the runs and approvals of the old one count towards a rule for the new.
    unwritten = workspace.rule_set.filter(
        state__in=[Rule.State.COUNTING, Rule.State.PENDING, Rule.State.WAITING]
    )
    unwritten.update(
        state=Rule.State.COUNTING,
        success_count=0,
        approval_count=0,
        clicked=False,
        counted_since=timezone.now(),
    )
    workspace.project = project
    workspace.save(update_fields=["project"])
    return workspace


def lock_workspace(path: str) -> Workspace:
    """As `enter_workspace`, for a folder of this machine."""
    if (workspace := find_workspace(path)) is None:
        return enter_workspace(identify_checkout(path, local=True)._replace(path=path))
    lock_project(workspace.project_id)
    return workspace


def find_workspace(path: str) -> Workspace | None:
    return Workspace.objects.filter(key=key_of(path)).first()


def workspace_key(project: Project, folder: str) -> int | None:
    return project.workspaces.filter(path=folder).values_list("pk", flat=True).first()


def project_in(folder: str, *, local: bool) -> Project | None:
    """The project of a folder that `resolve_folder` gave, or of a name."""
    if not is_absolute(folder):
        return find_project(folder, local=local)
    return recognise(identify_checkout(folder, local=local))


def resolve_folder(folder: str, *, local: bool) -> str:
    """The workspace that a person means by a folder: itself, its repository, or a known one above it."""
    if not (known := find_workspace(folder)):
        folder = tidy(os.path.abspath(os.path.expanduser(folder)) if local else folder, local=local)
    if not local or known or find_workspace(folder):
        return main_checkout_of(folder, local=local)
    if any(file.records for file in project_files(folder).values()):
        return main_checkout_of(
            folder, local=True
        )  # ai-memory-plugin wrote its rules wherever the command ran
    above = (str(parent) for parent in PurePath(folder).parents[:-1])
    root = git_root(folder) or next(
        (path for path in above if not is_home(path) and find_workspace(path)), folder
    )
    return main_checkout_of(root, local=True)


def open_conversation(*, session_id: str, launch_folder: str, now: datetime) -> Conversation:
    new = {"launch_folder": launch_folder, "started_at": now}
    return Conversation.objects.get_or_create(key=key_of(session_id), defaults=new)[0]
