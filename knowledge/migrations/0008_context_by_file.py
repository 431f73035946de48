import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0007_kinds_and_unread_conversations"),
    ]

    operations = [
        migrations.CreateModel(
            name="FollowedCheckout",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.CharField(max_length=500, unique=True)),
                ("project", models.CharField(max_length=500)),
                ("head", models.CharField(blank=True, max_length=64)),
                ("last_move", models.CharField(blank=True, max_length=100)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="fact",
            name="drift",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", ""),
                    ("changed", "Its file has changed much since"),
                    ("gone", "Its file is gone"),
                ],
                editable=False,
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="agent_id",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="handover",
            name="created_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="handover",
            name="moment",
            field=models.CharField(
                choices=[
                    ("start", "As it began"),
                    ("subagent", "As a subagent began"),
                    ("prompt", "For a prompt"),
                    ("file", "As a file was opened"),
                ],
                default="prompt",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="handover",
            name="path",
            field=models.CharField(blank=True, max_length=300),
        ),
        migrations.AddField(
            model_name="handover",
            name="size",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="session",
            name="awaits_briefing",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.CreateModel(
            name="CommitReason",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("project", models.CharField(max_length=500)),
                ("path", models.CharField(max_length=300)),
                ("sha", models.CharField(max_length=64)),
                ("message", models.TextField()),
                ("committed_at", models.DateTimeField()),
            ],
            options={
                "verbose_name_plural": "commit messages",
                "indexes": [
                    models.Index(fields=["project", "path", "committed_at"], name="commit_reason_by_path")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("project", "path", "sha"), name="commit_reason_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="FactFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("stem", models.CharField(db_index=True, max_length=300)),
                (
                    "fact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knowledge.fact"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Unwanted",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=16)),
                ("record_id", models.CharField(max_length=200)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("record_id", "kind"), name="unwanted_once")],
            },
        ),
        migrations.CreateModel(
            name="ChangedFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.CharField(max_length=300)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changed_files",
                        to="knowledge.session",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "changed files",
                "indexes": [models.Index(fields=["path", "changed_at"], name="changed_file_by_path")],
                "constraints": [
                    models.UniqueConstraint(fields=("session", "path"), name="changed_file_once")
                ],
            },
        ),
    ]
