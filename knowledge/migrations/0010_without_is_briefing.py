from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0009_moments_and_changed_files")]

    operations = [migrations.RemoveField(model_name="handover", name="is_briefing")]
