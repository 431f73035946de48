from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cmdmemory", "0007_without_points"), ("config", "0005_projects")]

    operations = [
        migrations.RenameModel("Project", "Workspace"),
        migrations.AlterModelOptions("workspace", {"ordering": ["path"]}),
        migrations.RemoveIndex("run", "run_project_time"),
        *(
            migrations.RenameField(model, "project", "workspace")
            for model in ("conversation", "run", "tally", "rule")
        ),
        migrations.AddIndex(
            "run", models.Index(fields=["workspace", "occurred_at"], name="run_workspace_time")
        ),
        *(
            migrations.AddField(
                model,
                "new_project",
                models.ForeignKey(
                    "config.project", models.CASCADE, db_index=False, null=True, related_name="+"
                ),
            )
            for model in ("workspace", "lesson", "spelling", "neverallow")
        ),
    ]
