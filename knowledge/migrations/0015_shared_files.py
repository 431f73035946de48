import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0014_without_project_labels"),
    ]

    operations = [
        migrations.AddField(
            model_name="followedcheckout",
            name="shared_mark",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AlterField(
            model_name="capture",
            name="origin",
            field=models.CharField(
                choices=[
                    ("explicit", "Captured on purpose"),
                    ("inferred", "Noticed in a conversation"),
                    ("repeated", "Said again and again"),
                    ("imported", "Imported"),
                    ("shared", "Shared in the repository"),
                ],
                default="explicit",
                max_length=16,
                verbose_name="origin",
            ),
        ),
        migrations.AlterField(
            model_name="fact",
            name="origin",
            field=models.CharField(
                choices=[
                    ("explicit", "Captured on purpose"),
                    ("inferred", "Noticed in a conversation"),
                    ("repeated", "Said again and again"),
                    ("imported", "Imported"),
                    ("shared", "Shared in the repository"),
                ],
                default="explicit",
                max_length=16,
                verbose_name="origin",
            ),
        ),
        migrations.CreateModel(
            name="SharedFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("mark", models.CharField(max_length=64)),
                ("problem", models.TextField(blank=True)),
                (
                    "checkout",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shared_files",
                        to="knowledge.followedcheckout",
                    ),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="shared_files",
                        to="knowledge.fact",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "shared files",
                "constraints": [models.UniqueConstraint(fields=("checkout", "key"), name="shared_file_once")],
            },
        ),
    ]
