"""Lessons and revocations were a folder's. They go to that folder's project, which knowledge may have made."""

import hashlib
import os
import re
import unicodedata
from pathlib import PurePath
from typing import Any

from django.db import migrations
from django.db.models import F, Max


def name_key(label: str) -> str:
    name = PurePath(label).name if os.path.isabs(label) else label.rstrip("/")
    letters = unicodedata.normalize("NFKD", name.casefold()).removesuffix(".git")
    return re.sub(r"[\s._\-\u0300-\u036f]+", "", letters) or name


def key_of(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=16).hexdigest()


def project_at(path: str, projects: Any) -> Any:
    """The one at this path, or one that has only this folder's name so far, or a new one."""
    if known := projects.filter(path=path).first():
        return known
    is_nameless = not PurePath(path).name or path == os.path.realpath(os.path.expanduser("~"))
    namesakes = [one for one in projects.all() if name_key(one.name) == name_key(path) and not is_nameless]
    if unplaced := next((one for one in namesakes if not one.path), None):
        unplaced.path = path
        unplaced.save()
        project = unplaced
    else:
        name = path if namesakes or is_nameless else PurePath(path).name
        project = projects.get_or_create(name=name, defaults={"path": path})[0]
    project.checkouts.get_or_create(path=path, defaults={"is_local": os.path.isdir(path)})
    return project


def move_to_projects(apps: Any, schema_editor: Any) -> None:
    def rows(app: str, model: str) -> Any:
        # A restore migrates a copy, not the live database.
        return apps.get_model(app, model).objects.using(schema_editor.connection.alias)

    # Of two folders with one name, the one that is still in use takes what was stored under that name.
    workspaces = rows("cmdmemory", "Workspace").annotate(used=Max("run__occurred_at"))
    for workspace in workspaces.order_by(F("used").desc(nulls_last=True), "pk"):
        path = workspace.path
        if len(path) > 490:
            path = f"{path[:470]}…{hashlib.sha256(path.encode()).hexdigest()[:16]}"
        project = project_at(path, rows("config", "Project"))
        rows("cmdmemory", "Workspace").filter(pk=workspace.pk).update(new_project=project)
        for model in ("Lesson", "Spelling", "NeverAllow"):
            rows("cmdmemory", model).filter(project=workspace).update(new_project=project)
    # In two steps, since one entry's new key may be another's old one.
    entries = rows("cmdmemory", "NeverAllow").exclude(project=None)
    listed = list(entries)
    entries.delete()
    for entry in listed:
        entry.key = key_of(entry.new_project_id, entry.command)
    rows("cmdmemory", "NeverAllow").bulk_create({entry.key: entry for entry in listed}.values())


class Migration(migrations.Migration):
    dependencies = [("cmdmemory", "0008_workspaces"), ("knowledge", "0013_labels_to_projects")]
    run_before = [("config", "0006_limits_by_key")]

    operations = [migrations.RunPython(move_to_projects)]
