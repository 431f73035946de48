from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0005_one_name_for_each_domain"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="event",
            name="extracted_by",
        ),
        migrations.AddField(
            model_name="capture",
            name="files",
            field=models.JSONField(blank=True, default=list, verbose_name="files"),
        ),
        migrations.AddField(
            model_name="capture",
            name="kind",
            field=models.CharField(
                choices=[
                    ("instruction", "Instruction"),
                    ("decision", "Decision"),
                    ("gotcha", "Gotcha"),
                    ("environment", "Environment"),
                    ("other", "Other"),
                ],
                default="other",
                max_length=16,
                verbose_name="kind",
            ),
        ),
        migrations.AddField(
            model_name="capture",
            name="quote",
            field=models.TextField(blank=True, verbose_name="the words that it rests on"),
        ),
        migrations.AddField(
            model_name="fact",
            name="files",
            field=models.JSONField(blank=True, default=list, verbose_name="files"),
        ),
        migrations.AddField(
            model_name="fact",
            name="kept_at",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="fact",
            name="quote",
            field=models.TextField(blank=True, verbose_name="the words that it rests on"),
        ),
        migrations.AddField(
            model_name="session",
            name="branch",
            field=models.CharField(blank=True, max_length=200, verbose_name="branch"),
        ),
        migrations.AddField(
            model_name="session",
            name="commits",
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="due_at",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="ended_at",
            field=models.DateTimeField(blank=True, editable=False, null=True, verbose_name="ended"),
        ),
        migrations.AddField(
            model_name="session",
            name="is_scripted",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="limits",
            field=models.JSONField(blank=True, default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="transcript_path",
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="waits_because",
            field=models.TextField(blank=True, editable=False),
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
                ],
                default="explicit",
                max_length=16,
                verbose_name="origin",
            ),
        ),
        migrations.AlterField(
            model_name="fact",
            name="kind",
            field=models.CharField(
                choices=[
                    ("instruction", "Instruction"),
                    ("decision", "Decision"),
                    ("gotcha", "Gotcha"),
                    ("environment", "Environment"),
                    ("other", "Other"),
                ],
                default="other",
                max_length=16,
                verbose_name="kind",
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
                ],
                default="explicit",
                max_length=16,
                verbose_name="origin",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="session_due"
            ),
        ),
    ]
