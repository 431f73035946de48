"""A token's projects were names and paths. The apps have made their projects by now."""

import os
import re
import unicodedata
from pathlib import PurePath
from typing import Any

from django.db import migrations


def name_key(label: str) -> str:
    name = PurePath(label).name if os.path.isabs(label) else label.rstrip("/")
    letters = unicodedata.normalize("NFKD", name.casefold()).removesuffix(".git")
    return re.sub(r"[\s._\-\u0300-\u036f]+", "", letters) or name


def link_limits(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias  # a restore migrates a copy, not the live database
    projects = apps.get_model("config", "Project").objects.using(alias)
    for token in apps.get_model("config", "Token").objects.using(alias):
        for spelled in token.projects:
            project = meant_by(spelled.strip(), list(projects.order_by("pk")))
            if project is None and spelled.strip() and not token.revoked_at:
                name = spelled.strip()[:500]
                path = os.path.normpath(name) if os.path.isabs(name) else ""
                project = projects.get_or_create(name=name, defaults={"path": path})[0]
            token.project_limits.create(project=project, spelled=spelled)


def meant_by(spelled: str, projects: list[Any]) -> Any:
    if exact := [project for project in projects if project.name == spelled]:
        return exact[0]
    if os.path.isabs(spelled):
        return next((project for project in projects if project.path == os.path.normpath(spelled)), None)
    namesakes = [project for project in projects if name_key(project.name) == name_key(spelled)]
    named = [project for project in namesakes if not os.path.isabs(project.name)]
    return next(iter(named or (namesakes if len(namesakes) == 1 else ())), None)


class Migration(migrations.Migration):
    dependencies = [("config", "0005_projects")]

    operations = [migrations.RunPython(link_limits)]
