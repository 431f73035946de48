import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cmdmemory", "0004_without_upgrade_marks")]

    operations = [
        migrations.RenameField(model_name="lesson", old_name="spellings", new_name="old_spellings"),
        migrations.RemoveField(model_name="lesson", name="suspects"),
        migrations.AddField(model_name="lesson", name="suspects", field=models.JSONField(default=dict)),
        migrations.AddField(
            model_name="lesson", name="fix_successes", field=models.PositiveIntegerField(default=0)
        ),
        migrations.AddField(
            model_name="lesson", name="in_powershell", field=models.BooleanField(default=False)
        ),
        migrations.AddField(model_name="run", name="in_powershell", field=models.BooleanField(default=False)),
        migrations.AddField(model_name="rule", name="was_ignored", field=models.BooleanField(default=False)),
        migrations.CreateModel(
            name="Spelling",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("stem", models.CharField(max_length=200)),
                ("command", models.TextField()),
                (
                    "lesson",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="spellings",
                        to="cmdmemory.lesson",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="cmdmemory.project"
                    ),
                ),
            ],
            options={"indexes": [models.Index(fields=["project", "stem"], name="spelling_project_stem")]},
        ),
    ]
