from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("cmdmemory", "0003_first_release_data")]

    operations = [
        migrations.RemoveField(model_name="project", name="may_be_worktree"),
        migrations.RemoveField(model_name="project", name="outdated"),
    ]
