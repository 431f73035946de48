"""Time and queries of every admin list at 100,000 rows in each growing table, beside the same at 100.

python -m benchmarks.admin_lists [--rows 100000] [--postgres]
"""

import argparse
import os
import random
import statistics
import time
from datetime import timedelta
from typing import Any

import django
from django.apps import apps
from django.contrib import admin
from django.db import connection, models
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from benchmarks.harness import WORDS, verdict

TARGET_MS = 1000
BASELINE_ROWS = 100
# Tables are filled in this order. People make these by hand, or have one for each folder they work in.
FEW = {
    "nudges.Backend": 5,
    "nudges.Channel": 5,
    "nudges.Nudge": 10,
    "nudges.Timer": 10,
    "config.Project": 100,
    "cmdmemory.Workspace": 100,
}
MANY = {
    "knowledge": "Session Event Consolidation Fact Capture Conflict Entity Mention Relationship ModelCall",
    "cmdmemory": "Conversation Lesson Rule NeverAllow Run",
    "nudges": "Attempt Delivery",
}
# Values that repeat, and those that a constraint or a list's default filter depends on.
CHOICES: dict[str, list[Any]] = {
    "knowledge.Fact.status": ["active"] * 9 + ["superseded"],
    "knowledge.Fact.domain": ["general", "work", "people", "profile"],
    "knowledge.Session.client": ["claude-code", "cursor"],
    "nudges.Attempt.outcome": ["replied", "failed"],
}


def value_of(field: Any, number: int, chance: random.Random) -> Any:
    if options := CHOICES.get(str(field)):
        return chance.choice(options)
    if field.choices:
        return chance.choice(field.flatchoices)[0]
    if isinstance(field, models.DateTimeField) and not field.null:
        return timezone.now() - timedelta(minutes=chance.randrange(2 * 365 * 24 * 60))
    if field.unique or field.name in ("key", "sequence", "tool_use_id"):
        return number if isinstance(field, models.IntegerField) else f"{number:032x}"
    if (
        isinstance(field, models.TextField | models.CharField)
        and not field.has_default()
        and (not field.blank or field.name == "content")
    ):
        return " ".join([str(number), *chance.choices(WORDS, k=12)])[: field.max_length]
    return field.get_default()


def fill(label: str, rows: int) -> None:
    model, chance = apps.get_model(label), random.Random(label)
    fields = [field for field in model._meta.concrete_fields if field.name != "id"]
    linked = {
        field: list(field.related_model._default_manager.values_list("pk", flat=True))
        for field in fields
        if field.is_relation and field.related_model is not model
    }

    def row(number: int) -> Any:
        values = {field.name: value_of(field, number, chance) for field in fields if not field.is_relation}
        for field, keys in linked.items():
            # Skewed, so that a few entities or projects have thousands of rows.
            skewed = int(len(keys) * chance.random() ** 4)
            values[field.attname] = keys[number if field.unique else skewed] if keys else None
        return model(**values)

    # A row that breaks a unique constraint is dropped, so this goes on until there are enough.
    made = model.objects.count()
    while (missing := rows - model.objects.count()) > 0:
        batch = range(made, made := made + min(missing, 5000))
        model.objects.bulk_create(map(row, batch), ignore_conflicts=True)
        assert made < 10 * rows, f"{label} cannot be filled"


def measure(client: Client, rows: int) -> dict[str, tuple[float, int]]:
    many = {f"{app}.{name}": rows for app, names in MANY.items() for name in names.split()}
    for label, count in (FEW | many).items():
        fill(label, count)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE" if connection.vendor == "postgresql" else "PRAGMA optimize")
    admin.autodiscover()
    lists = [model._meta for model in admin.site._registry if model._meta.label in FEW | many]
    pages = [reverse(f"admin:{opts.app_label}_{opts.model_name}_changelist") for opts in lists]
    pages += [
        "/admin/knowledge/entity/?q=ada",
        "/admin/knowledge/entity/graph/",
        "/admin/knowledge/entity/1/change/",
        "/admin/",
    ]
    results = {}
    for url in pages:
        times = []
        for _ in range(3):
            started = time.perf_counter()
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url, headers={"host": "localhost"}).status_code == 200, url
            times.append((time.perf_counter() - started) * 1000)
        results[url] = statistics.median(times), len(queries)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true", help="run on a temporary PostgreSQL server")
    rows = parser.parse_args().rows
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # a temporary home folder; it reads --postgres
    django.setup()
    from config.database.upgrades import prepare_store

    prepare_store()
    client = Client()
    client.force_login(apps.get_model("auth.User").objects.create_superuser("benchmark"))
    small, large = measure(client, BASELINE_ROWS), measure(client, rows)
    print(f"{'median of 3':<44}{BASELINE_ROWS:>15,} rows{rows:>17,} rows")
    for url in large:
        print(
            f"{url:<44}"
            + "".join(f"{ms:>8.0f} ms{count:>3} queries" for ms, count in (small[url], large[url]))
        )
    print(verdict(max(ms for ms, _ in large.values()) < TARGET_MS, f"each under {TARGET_MS} ms"))
    print(verdict(all(large[url][1] <= small[url][1] for url in large), "no more queries with more rows"))


if __name__ == "__main__":
    main()
