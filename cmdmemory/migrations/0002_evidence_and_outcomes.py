from typing import Any

from django.db import migrations, models


def mark_earlier_rows(apps: Any, schema_editor: Any) -> None:
    def rows(name: str) -> Any:  # a restore migrates a copy, not the live database
        return apps.get_model("cmdmemory", name).objects.using(schema_editor.connection.alias)

    rows("Project").update(outdated=True, may_be_worktree=True)
    rows("Conversation").exclude(reminder=None).update(reminded=True)
    lessons, when = rows("Lesson"), models.F("last_failed_at")
    lessons.exclude(fix="", own_advice="").update(fixed_at=when)
    lessons.exclude(fix_is_own=False, own_advice="").update(advised_at=when)


class Migration(migrations.Migration):
    dependencies = [
        ("cmdmemory", "0001_initial"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="reminder",
            name="failure_count",
        ),
        migrations.AddField(
            model_name="conversation",
            name="reminded",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="lesson",
            name="advised_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="lesson",
            name="assistant",
            field=models.CharField(blank=True, max_length=32, verbose_name="assistant"),
        ),
        migrations.AddField(
            model_name="lesson",
            name="fix_evidence",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="lesson",
            name="fix_trust",
            field=models.PositiveSmallIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="lesson",
            name="fixed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="lesson",
            name="ordinary",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="lesson",
            name="repeated_count",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="lesson",
            name="suspects",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="lesson",
            name="unheeded_count",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="project",
            name="outdated",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="reminder",
            name="agent_id",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="reminder",
            name="fix_key",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="reminder",
            name="forgotten",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="reminder",
            name="repeated",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="rule",
            name="too_wide",
            field=models.BooleanField(default=False, verbose_name="allows more than was approved"),
        ),
        migrations.AddField(
            model_name="run",
            name="agent_id",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="run",
            name="assistant",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="run",
            name="edited",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="run",
            name="in_subfolder",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="project", name="may_be_worktree", field=models.BooleanField(default=False)
        ),
        migrations.AddIndex(
            model_name="lesson",
            index=models.Index(fields=["project", "fixed_at"], name="lesson_project_fixed"),
        ),
        migrations.AddIndex(
            model_name="lesson",
            index=models.Index(fields=["fixed_at"], name="lesson_fixed"),
        ),
        migrations.RunPython(mark_earlier_rows, migrations.RunPython.noop),
    ]
