from typing import Any

from django.db import migrations
from django.db.models import Max


def describe_old_turns(apps: Any, schema_editor: Any) -> None:
    """Fill in what earlier releases read from a turn's words, or did not keep."""
    turns = apps.get_model("nudges", "Turn").objects.using(schema_editor.connection.alias)
    backends = apps.get_model("nudges", "Backend").objects.using(schema_editor.connection.alias)
    turns.filter(message__regex=r"^\[nudge\]").update(origin="nudge")  # SQLite's LIKE ignores letter case
    turns.filter(state="failed", error__contains="HTTP 400").update(left_out=True)
    for backend in backends.filter(kind="chat"):
        typed = turns.filter(conversation__backend=backend, origin="person")
        backends.filter(pk=backend.pk).update(**typed.aggregate(spoken_at=Max("asked_at")))


class Migration(migrations.Migration):
    dependencies = [("nudges", "0003_tools_and_reminders")]

    operations = [migrations.RunPython(describe_old_turns, migrations.RunPython.noop)]
