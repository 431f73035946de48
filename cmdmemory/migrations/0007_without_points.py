from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cmdmemory", "0006_fill_spellings")]

    operations = [
        migrations.RemoveField(model_name="lesson", name="old_spellings"),
        migrations.RemoveField(model_name="lesson", name="stem_key"),
        migrations.RemoveField(model_name="lesson", name="fix_evidence"),
        migrations.RemoveField(model_name="lesson", name="fix_trust"),
        migrations.AlterField(model_name="lesson", name="ordinary", field=models.BooleanField(default=False)),
        migrations.AlterField(
            model_name="lesson",
            name="key",
            field=models.CharField(blank=True, max_length=32, null=True, unique=True),
        ),
    ]
