from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

# A built-in domain could be stored under the name that the admin shows for it.
KEYS = {
    "health": "medical",
    "健康": "medical",
    "工作": "work",
    "人际": "people",
    "偏好": "preferences",
    "个人资料": "profile",
    "一般": "general",
}


def rename_domains(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    facts = apps.get_model("knowledge", "Fact").objects.using(alias)
    captures = apps.get_model("knowledge", "Capture").objects.using(alias)
    for shown, key in KEYS.items():
        facts.filter(domain=shown).update(domain=key)
        captures.filter(domain=shown).update(domain=key)
        captures.filter(domain_hint=shown).update(domain_hint=key)
    for pk, limits in list(captures.filter(consolidated_at=None).values_list("pk", "domain_limits")):
        if KEYS.keys() & set(limits):
            captures.filter(pk=pk).update(domain_limits=[KEYS.get(name, name) for name in limits])


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0004_index_pending_captures")]

    operations = [migrations.RunPython(rename_domains, migrations.RunPython.noop)]
