from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import knowledge.models.facts
from knowledge.language.cues import kind_of


def fill_kinds(apps: Any, schema_editor: Any) -> None:
    facts = apps.get_model("knowledge", "Fact").objects.using(schema_editor.connection.alias)
    rows = [
        (kind, pk) for pk, text in facts.values_list("pk", "content").iterator() if (kind := kind_of(text))
    ]
    with schema_editor.connection.cursor() as cursor:
        cursor.executemany("UPDATE knowledge_fact SET kind = %s WHERE id = %s", rows)


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Handover",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_briefing", models.BooleanField(default=False)),
                ("given_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("records", models.JSONField(default=list)),
                ("lessons", models.TextField(blank=True)),
                ("held", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="Repository",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.CharField(max_length=500, unique=True, verbose_name="folder")),
                ("name", models.CharField(max_length=500, unique=True, verbose_name="name")),
            ],
            options={
                "verbose_name": "project",
                "verbose_name_plural": "projects",
            },
        ),
        migrations.RemoveIndex(
            model_name="fact",
            name="fact_by_project",
        ),
        migrations.AddField(
            model_name="fact",
            name="kind",
            field=knowledge.models.facts.KindField(
                blank=True, db_default="", default="", editable=False, max_length=16
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="files",
            field=models.TextField(blank=True, db_default="", default="", editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="summarised_through",
            field=models.PositiveIntegerField(db_default=0, default=0, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="summary",
            field=models.TextField(blank=True, db_default="", default="", verbose_name="summary"),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["project"], name="capture_by_project"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["project", "status", "occurred_at"], name="fact_by_project"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                fields=["project", "status", "kind", "importance", "occurred_at"], name="fact_by_worth"
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["project", "last_activity_at"], name="session_by_project"),
        ),
        migrations.AddField(
            model_name="handover",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="handovers", to="knowledge.session"
            ),
        ),
        migrations.RunPython(fill_kinds, migrations.RunPython.noop),
    ]
