"""Finding the rows of projects and conversations."""

import os
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath

from cmdmemory.models import Conversation, Project, key_of
from cmdmemory.rules.settings_file import project_files
from config.projects import checkout_of, git_root, is_home, project_of, tidy


@dataclass(frozen=True)
class Place:
    """Where a command runs."""

    project: str
    worktree: str  # empty in the main checkout
    in_subfolder: bool  # neither the checkout's root, nor where the assistant was started


def place_of(cwd: str, launch: str, *, local: bool, launch_is_certain: bool) -> Place:
    checkout = checkout_of(cwd, launch, local=local, launch_is_certain=launch_is_certain)
    project = project_of(checkout, local=local)
    here = tidy(cwd, local=local) if cwd and cwd not in {launch, checkout} else checkout
    # An assistant keeps its subagents' worktrees inside the checkout that it was started in.
    if local and here != checkout and (root := git_root(here)) and project_of(root, local=True) == project:
        checkout = root
    return Place(project, checkout if checkout != project else "", in_subfolder=here != checkout)


def worktrees_of(project: str) -> list[str]:
    with suppress(OSError, ValueError):
        links = sorted(Path(project, ".git", "worktrees").glob("*/gitdir"))
        return [os.path.normpath(link.parent / link.read_text().strip() / "..") for link in links]
    return []


def lock_project(path: str) -> Project:
    """The project, made if need be, and locked until the transaction ends."""
    projects = Project.objects.select_for_update(no_key=True)
    return projects.get_or_create(key=key_of(path), defaults={"path": path})[0]


def find_project(path: str) -> Project | None:
    return Project.objects.filter(key=key_of(path)).first()


def resolve_project(folder: str, *, local: bool) -> str:
    """The project that a person means by a folder: itself, its repository, or a known project above it."""
    if not (known := find_project(folder)):
        folder = tidy(os.path.abspath(os.path.expanduser(folder)) if local else folder, local=local)
    if not local or known or find_project(folder):
        return project_of(folder, local=local)
    if any(file.records for file in project_files(folder).values()):
        return project_of(folder, local=True)  # ai-memory-plugin wrote its rules wherever the command ran
    above = (str(parent) for parent in PurePath(folder).parents[:-1])
    root = git_root(folder) or next(
        (path for path in above if not is_home(path) and find_project(path)), folder
    )
    return project_of(root, local=True)


def open_conversation(*, session_id: str, launch_folder: str, now: datetime) -> Conversation:
    new = {"launch_folder": launch_folder, "started_at": now}
    return Conversation.objects.get_or_create(key=key_of(session_id), defaults=new)[0]
