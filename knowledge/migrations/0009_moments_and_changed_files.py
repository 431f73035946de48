from typing import Any

from django.db import migrations

PATH_LENGTH = 300


def name_moments(apps: Any, schema_editor: Any) -> None:
    handovers = apps.get_model("knowledge", "Handover").objects.using(schema_editor.connection.alias)
    handovers.filter(is_briefing=True).update(moment="start")


def list_changed_files(apps: Any, schema_editor: Any) -> None:
    """When each was edited is not known, so the conversation's end stands in."""
    alias, changed_file = schema_editor.connection.alias, apps.get_model("knowledge", "ChangedFile")
    sessions = apps.get_model("knowledge", "Session").objects.using(alias).exclude(files="")
    rows = [
        changed_file(session_id=key, path=path, changed_at=at)
        for key, files, at in sessions.values_list("pk", "files", "last_activity_at")
        for path in set(files.splitlines())
        if len(path) <= PATH_LENGTH
    ]
    changed_file.objects.using(alias).bulk_create(rows, batch_size=200)


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0008_context_by_file")]

    operations = [migrations.RunPython(name_moments), migrations.RunPython(list_changed_files)]
