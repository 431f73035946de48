"""Rows held their project as a label: a name, or a path. Those of one repository become one row."""

import os
import re
import unicodedata
from pathlib import Path, PurePath
from typing import Any

from django.db import migrations

LABELLED = ("Fact", "Capture", "Session")


def name_key(label: str) -> str:
    name = PurePath(label).name if os.path.isabs(label) else label.rstrip("/")
    letters = unicodedata.normalize("NFKD", name.casefold()).removesuffix(".git")
    return re.sub(r"[\s._\-\u0300-\u036f]+", "", letters) or name


def repository_at(folder: str) -> str:
    """The main checkout of the repository that a folder is in, or else the folder."""
    real = Path(os.path.realpath(folder))
    top = next((one for one in (real, *real.parents[:-1]) if os.path.exists(one / ".git")), None)
    if top is None or str(top) == os.path.realpath(os.path.expanduser("~")):
        return str(real)
    try:
        own = top / (top / ".git").read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        common = (own / (own / "commondir").read_text(encoding="utf-8").strip()).resolve()
    except (OSError, ValueError):
        return str(top)
    return str(common.parent if common.name == ".git" else common)


def group_labels(names: dict[str, str], labels: set[str], limits: set[str]) -> dict[str, list[str]]:
    """Each project's labels, by its path or else its name. `names` has the known repositories' names."""
    groups = {path: [name] for path, name in names.items()}
    loose = sorted(labels.difference(names.values()))
    for label in filter(os.path.isabs, loose):
        # A token that is limited to a subfolder must go on reading that and no more.
        groups.setdefault(os.path.normpath(label) if label in limits else repository_at(label), []).append(
            label
        )
    homes = {name_key(name): path for path, name in names.items() if not os.path.isabs(name)}
    for label in (label for label in loose if not os.path.isabs(label)):
        if (key := name_key(label)) not in homes:
            paths = [path for path in groups if name_key(path) == key]
            homes[key] = paths[0] if len(paths) == 1 else label
        groups.setdefault(homes[key], []).append(label)
    return groups


def make_projects(apps: Any, schema_editor: Any) -> None:
    def rows(app: str, model: str) -> Any:
        # A restore migrates a copy, not the live database.
        return apps.get_model(app, model).objects.using(schema_editor.connection.alias)

    tables = [rows("knowledge", model) for model in LABELLED]
    labels = {label for table in tables for label in table.values_list("project", flat=True).distinct()} - {
        ""
    }
    names = dict(rows("knowledge", "Repository").order_by("pk").values_list("path", "name"))
    limits = {limit for token in rows("config", "Token").filter(revoked_at=None) for limit in token.projects}
    for home, group in group_labels(names, labels, limits).items():
        path = home[:500] if os.path.isabs(home) else ""
        name = names.get(home) or min(group, key=os.path.isabs)
        project = rows("config", "Project").create(name=name, path=path)
        if path:
            project.checkouts.create(path=path, is_local=os.path.isdir(path))
        for table in tables:
            table.filter(project__in=group).update(new_project=project)
    # A fact's keys hold its project, and commits are read again at the next start.
    rows("knowledge", "Fact").exclude(project="").update(keys_edition=0)
    rows("knowledge", "CommitReason").all().delete()
    rows("knowledge", "FollowedCheckout").all().delete()


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0012_project_keys")]
    run_before = [("config", "0006_limits_by_key")]

    operations = [migrations.RunPython(make_projects)]
