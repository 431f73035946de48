"""A schedule names its function, and these have moved since the first release."""

from typing import Any

from django.db import migrations

RENAMED = {
    "config.backups.create.back_up_daily": "config.database.backups.back_up_daily",
    "config.store.housekeeping.prune_bookkeeping": "config.database.housekeeping.prune_bookkeeping",
    "cmdmemory.runs.pruning.prune_runs": "cmdmemory.runs.recording.prune_runs",
    "knowledge.recording.pruning.prune": "knowledge.memory.conversations.prune",
    "nudges.services.pruning.prune_history": "nudges.attempts.prune_history",
}


def rename_jobs(apps: Any, schema_editor: Any) -> None:
    schedules = apps.get_model("django_q", "Schedule").objects.using(schema_editor.connection.alias)
    for old, new in RENAMED.items():
        schedules.filter(name=f"familiar:{old}").update(name=f"familiar:{new}")
        schedules.filter(func=old).update(func=new)


class Migration(migrations.Migration):
    dependencies = [
        ("config", "0003_token_client_id"),
        ("django_q", "0018_task_success_index"),
    ]

    operations = [migrations.RunPython(rename_jobs, migrations.RunPython.noop)]
