from importlib import import_module
from typing import Any

from django.db import migrations
from django.db.models import F

KINDS = {"rule": "instruction", "decision": "decision", "": "other"}


def name_kinds(apps: Any, schema_editor: Any) -> None:
    """A capture that still waits gets the kind that its fact would have had."""
    facts = apps.get_model("knowledge", "Fact").objects.using(schema_editor.connection.alias)
    captures = apps.get_model("knowledge", "Capture").objects.using(schema_editor.connection.alias)
    kind_of = import_module("knowledge.migrations.0002_projects_and_summaries").kind_of
    for old, new in KINDS.items():
        facts.filter(kind=old).update(kind=new)
        captures.filter(fact__kind=new).update(kind=new)
    for key, text in captures.filter(consolidated_at=None).values_list("pk", "content"):
        captures.filter(pk=key).update(kind=KINDS[kind_of(text)])


def keep_unread_conversations_due(apps: Any, schema_editor: Any) -> None:
    sessions = apps.get_model("knowledge", "Session").objects.using(schema_editor.connection.alias)
    sessions.filter(events__awaits_extraction=True).update(due_at=F("last_activity_at"), summarised_through=0)


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0006_learning_from_conversations")]

    operations = [migrations.RunPython(name_kinds), migrations.RunPython(keep_unread_conversations_due)]
