from typing import Any

from django.db import migrations, models

INDEXES = {
    "lesson_project_time": ("lesson", ["project", "last_failed_at"]),
    "lesson_project_fixed": ("lesson", ["project", "fixed_at"]),
    "spelling_project_stem": ("spelling", ["project", "stem"]),
}
KEYS: dict[str, dict[str, Any]] = {
    "workspace": {"related_name": "workspaces"},
    "lesson": {"db_index": False, "null": True, "verbose_name": "project"},
    "spelling": {"db_index": False},
    "neverallow": {"blank": True, "null": True, "verbose_name": "project"},
}


class Migration(migrations.Migration):
    dependencies = [("cmdmemory", "0009_lessons_to_projects")]

    operations = [
        *(migrations.RemoveIndex(model, name) for name, (model, _fields) in INDEXES.items()),
        *(migrations.RemoveField(model, "project") for model in ("lesson", "spelling", "neverallow")),
        *(migrations.RenameField(model, "new_project", "project") for model in KEYS),
        *(
            migrations.AlterField(
                model, "project", models.ForeignKey("config.project", models.CASCADE, **options)
            )
            for model, options in KEYS.items()
        ),
        *(
            migrations.AddIndex(model, models.Index(fields=fields, name=name))
            for name, (model, fields) in INDEXES.items()
        ),
    ]
