from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("config", "0006_limits_by_key")]

    operations = [migrations.RemoveField("token", "projects")]
