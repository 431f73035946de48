import re
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


def _pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE | re.ASCII)


_RULE = _pattern(
    r"\b(?:never|always|must|mustn't|shouldn't|should|do not|don't|dont|avoid|forbidden|prohibited)\b",
    r"\b(?:not allowed|may only|can only|only ever|make sure|ha(?:s|ve) to be|(?:does not|doesn't) want)\b",
    r"\b(?:rule|policy|convention)\s*:|^(?:no|use|run|keep|ask|write|answer|reply|prefer|only)\b",
    r"`[^`]+ [^`]+`",  # a command: how something is done here
    r"不许|不准|不要|不得|不能|不可以|不允许|禁止|严禁|切勿|必须|务必|一定要|一律|统一|只能|只许|永远|总是|要求|要先",
    r"(?:^|[，。；：]|千万)别",
)
_DECISION = _pattern(
    r"\b(?:decid\w+|decision|chose|chosen|picked|agreed|settled on|went with|going with|migrated|because)\b",
    r"\b(?:instead of|rather than|in favou?r of|switch(?:ed|ing)|dropp(?:ed|ing)|replac(?:ed|ing))\b",
    r"决定|选了|选用|选择|定了|改[成用为]|换[成用]|因为|弃用|放弃|而不是",
)
_PLACE = r"(?:repos?|repositor(?:y|ies)|projects?|codebases?)"
_EVERYWHERE = _pattern(
    rf"\b(?:any|all|every|across)(?: of)?(?: \w+)? {_PLACE}\b",
    r"(?:所有|任何|每个|全部|哪个)的?(?:仓库|项目)",
)


def kind_of(fact: str) -> str:
    text = fact[:2000].strip().replace("’", "'")
    if _RULE.search(text) or _EVERYWHERE.search(text):
        return "rule"
    return "decision" if _DECISION.search(text) else ""


def fill_kinds(apps: Any, schema_editor: Any) -> None:
    facts = apps.get_model("knowledge", "Fact").objects.using(schema_editor.connection.alias)
    rows = [
        (kind, pk) for pk, text in facts.values_list("pk", "content").iterator() if (kind := kind_of(text))
    ]
    with schema_editor.connection.cursor() as cursor:
        cursor.executemany("UPDATE knowledge_fact SET kind = %s WHERE id = %s", rows)


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Handover",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_briefing", models.BooleanField(default=False)),
                ("given_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("records", models.JSONField(default=list)),
                ("lessons", models.TextField(blank=True)),
                ("held", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="Repository",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", models.CharField(max_length=500, unique=True, verbose_name="folder")),
                ("name", models.CharField(max_length=500, unique=True, verbose_name="name")),
            ],
            options={
                "verbose_name": "project",
                "verbose_name_plural": "projects",
            },
        ),
        migrations.RemoveIndex(
            model_name="fact",
            name="fact_by_project",
        ),
        migrations.AddField(
            model_name="fact",
            name="kind",
            field=models.CharField(blank=True, db_default="", default="", editable=False, max_length=16),
        ),
        migrations.AddField(
            model_name="session",
            name="files",
            field=models.TextField(blank=True, db_default="", default="", editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="summarised_through",
            field=models.PositiveIntegerField(db_default=0, default=0, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="summary",
            field=models.TextField(blank=True, db_default="", default="", verbose_name="summary"),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["project"], name="capture_by_project"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["project", "status", "occurred_at"], name="fact_by_project"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                fields=["project", "status", "kind", "importance", "occurred_at"], name="fact_by_worth"
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["project", "last_activity_at"], name="session_by_project"),
        ),
        migrations.AddField(
            model_name="handover",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="handovers", to="knowledge.session"
            ),
        ),
        migrations.RunPython(fill_kinds, migrations.RunPython.noop),
    ]
