from django.db import migrations, models

INDEXES = {
    "fact_by_project": ("fact", ["project", "status", "occurred_at"]),
    "fact_by_worth": ("fact", ["project", "status", "kind", "importance", "occurred_at"]),
    "capture_by_project": ("capture", ["project", "consolidated_at"]),
    "session_by_project": ("session", ["project", "last_activity_at"]),
    "commit_reason_by_path": ("commitreason", ["project", "path", "committed_at"]),
}
LABELLED = ("fact", "capture", "session")


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0013_labels_to_projects")]

    operations = [
        *(migrations.RemoveIndex(model, name) for name, (model, _fields) in INDEXES.items()),
        migrations.RemoveConstraint("commitreason", "commit_reason_once"),
        *(
            migrations.RemoveField(model, "project")
            for model in (*LABELLED, "commitreason", "followedcheckout")
        ),
        *(migrations.RenameField(model, "new_project", "project") for model in LABELLED),
        migrations.AddField(
            "commitreason",
            "project",
            models.ForeignKey("config.project", models.CASCADE, db_index=False, related_name="+"),
        ),
        migrations.AddField(
            "followedcheckout",
            "project",
            models.ForeignKey("config.project", models.CASCADE, related_name="+"),
        ),
        migrations.AddConstraint(
            "commitreason",
            models.UniqueConstraint(fields=("project", "path", "sha"), name="commit_reason_once"),
        ),
        *(
            migrations.AddIndex(model, models.Index(fields=fields, name=name))
            for name, (model, fields) in INDEXES.items()
        ),
        migrations.DeleteModel("Repository"),
    ]
