"""The kinds of record in an export, each after those that it refers to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Field

from knowledge import models

VERSION = 1
# Worked out afresh by the importing side, or work in progress that would spend its model calls.
_LEFT_OUT = {"id", "content_hash", "key", "keys_edition", "awaits_extraction", "awaits_model", "use_model"}


@dataclass(frozen=True)
class Table:
    model: Any
    noun: str  # in reports
    identity: tuple[str, ...] = ("uid",)  # the columns by which a record is known again
    required: tuple[str, ...] = ("id",)

    @cached_property
    def fields(self) -> dict[str, "Field[Any, Any]"]:
        """By their names in the export, where `uid` is "id"."""
        kept = (field for field in self.model._meta.concrete_fields if field.name not in _LEFT_OUT)
        return {"id" if field.name == "uid" else field.name: field for field in kept}


TABLES = {
    "session": Table(models.Session, "conversations"),
    "event": Table(models.Event, "events", required=("id", "session")),
    "consolidation": Table(models.Consolidation, "consolidations"),
    "fact": Table(models.Fact, "facts", required=("id", "content")),
    "capture": Table(models.Capture, "captures", required=("id", "content")),
    "citation": Table(models.Citation, "citations", ("capture_id", "event_id"), ("capture", "event")),
    "entity": Table(models.Entity, "entities", required=("id", "name")),
    "alias": Table(models.Alias, "aliases", ("entity_id", "key"), ("entity", "name")),
    "mention": Table(models.Mention, "mentions", ("fact_id", "entity_id"), ("fact", "entity")),
    "relationship": Table(
        models.Relationship,
        "relationships",
        ("source_id", "target_id", "kind", "fact_id"),
        ("source", "target"),
    ),
    "conflict": Table(models.Conflict, "conflicts", ("older_id", "newer_id"), ("older", "newer")),
    "thread": Table(models.OpenThread, "open_threads", ("opened_at", "text", "fact_id"), ("text",)),
}
