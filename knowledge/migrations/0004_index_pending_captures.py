from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0003_undated_imports"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="capture",
            name="capture_by_project",
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["project", "consolidated_at"], name="capture_by_project"),
        ),
    ]
