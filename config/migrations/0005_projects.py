import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

CASCADE = django.db.models.deletion.CASCADE


def key() -> tuple[str, "models.BigAutoField[int, int]"]:
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


class Migration(migrations.Migration):
    dependencies = [("config", "0004_renamed_jobs")]

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                key(),
                ("name", models.CharField(max_length=500, unique=True, verbose_name="name")),
                ("path", models.CharField(blank=True, max_length=500, verbose_name="folder")),
            ],
            options={"ordering": ["name"], "verbose_name": "project", "verbose_name_plural": "projects"},
        ),
        migrations.CreateModel(
            name="Checkout",
            fields=[
                key(),
                ("project", models.ForeignKey("config.project", CASCADE, related_name="checkouts")),
                ("path", models.CharField(max_length=500, verbose_name="folder")),
                ("remote", models.CharField(blank=True, db_index=True, max_length=200)),
                ("first_commit", models.CharField(blank=True, db_index=True, max_length=64)),
                ("is_local", models.BooleanField(default=False)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["-is_local", "-seen_at"],
                "verbose_name_plural": "checkouts",
                "constraints": [
                    models.UniqueConstraint(fields=["path", "remote", "first_commit"], name="checkout_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="FormerName",
            fields=[
                key(),
                ("project", models.ForeignKey("config.project", CASCADE, related_name="former_names")),
                ("name", models.CharField(max_length=500, unique=True)),
            ],
            options={"verbose_name_plural": "former names"},
        ),
        migrations.CreateModel(
            name="ProjectLimit",
            fields=[
                key(),
                ("token", models.ForeignKey("config.token", CASCADE, related_name="project_limits")),
                (
                    "project",
                    models.ForeignKey("config.project", models.SET_NULL, null=True, related_name="+"),
                ),
                ("spelled", models.TextField()),
            ],
        ),
    ]
