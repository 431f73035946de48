from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("config", "0005_projects"), ("knowledge", "0011_checks")]

    operations = [
        migrations.AddField(
            model,
            "new_project",
            models.ForeignKey(
                "config.project",
                models.DO_NOTHING,
                blank=True,
                db_index=False,
                null=True,
                related_name="+",
                verbose_name="project",
            ),
        )
        for model in ("fact", "capture", "session")
    ]
