"""Finding the rows of projects and conversations."""

import os
from datetime import datetime
from pathlib import PurePath

from cmdmemory.models import Conversation, Project, key_of
from cmdmemory.rules.settings_file import project_files
from config.projects import git_root, is_home, tidy


def lock_project(path: str) -> Project:
    """The project, made if need be, and locked until the transaction ends."""
    projects = Project.objects.select_for_update(no_key=True)
    return projects.get_or_create(key=key_of(path), defaults={"path": path})[0]


def find_project(path: str) -> Project | None:
    return Project.objects.filter(key=key_of(path)).first()


def resolve_project(folder: str, *, local: bool) -> str:
    """The project that a person means by a folder: itself, its git root, or a known project above it."""
    if find_project(folder):
        return folder
    folder = tidy(os.path.abspath(os.path.expanduser(folder)) if local else folder, local=local)
    if find_project(folder) or not local:
        return folder
    if any(file.records for file in project_files(folder).values()):
        return folder  # ai-memory-plugin wrote its rules wherever the command ran
    above = (str(parent) for parent in PurePath(folder).parents[:-1])
    return git_root(folder) or next(
        (path for path in above if not is_home(path) and find_project(path)), folder
    )


def open_conversation(*, session_id: str, launch_folder: str, now: datetime) -> Conversation:
    defaults = {"launch_folder": launch_folder, "started_at": now}
    return Conversation.objects.get_or_create(key=key_of(session_id), defaults=defaults)[0]
