"""The kinds of record in an export, and the checks and redaction that every imported value passes."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db import models
from django.utils.translation import gettext as _

from config.importing import about_length
from config.models import Checkout
from config.privacy.redaction import scrub, scrub_json, storable, without_marks
from knowledge import limits
from knowledge import models as ours
from knowledge.checks.patterns import command_pattern, edit_pattern
from knowledge.language.reader import guess_kind
from knowledge.paths import is_path_in_repository
from knowledge.text import content_hash, domain_key, name_key
from knowledge.transfer.records import BrokenRecordError, Record, read_time

VERSION = 1
# Worked out afresh by the importing side, or work in progress that would spend its model calls.
_LEFT_OUT = {
    "id",
    "content_hash",
    "key",
    "keys_edition",
    "awaits_extraction",
    "awaits_model",
    "use_model",
    "due_at",
    "waits_because",
    "transcript_path",
    "is_local",
    "seen_at",
    "awaits_briefing",
}


@dataclass(frozen=True)
class Table:
    model: Any
    noun: str  # in reports
    identity: tuple[str, ...] = ("uid",)  # the columns by which a record is known again
    required: tuple[str, ...] = ("id",)

    @cached_property
    def fields(self) -> dict[str, "models.Field[Any, Any]"]:
        """By their names in the export, where `uid` is "id", and a checkout's project is its "name"."""
        renamed = {"uid": "id"} | ({"project": "name"} if self.model is Checkout else {})
        kept = (field for field in self.model._meta.concrete_fields if field.name not in _LEFT_OUT)
        return {renamed.get(field.name, field.name): field for field in kept}

    @cached_property
    def references(self) -> dict[str, "models.Field[Any, Any]"]:
        """The fields that name another record by its id. A project is named by its name."""
        return {
            name: field
            for name, field in self.fields.items()
            if field.is_relation and field.name != "project"
        }


TABLES = {
    "repository": Table(Checkout, "projects", ("path",), ("path", "name")),
    "session": Table(ours.Session, "conversations"),
    "event": Table(ours.Event, "events", required=("id", "session")),
    "changed_file": Table(ours.ChangedFile, "changed_files", ("session_id", "path"), ("session", "path")),
    "consolidation": Table(ours.Consolidation, "consolidations"),
    "fact": Table(ours.Fact, "facts", required=("id", "content")),
    "capture": Table(ours.Capture, "captures", required=("id", "content")),
    "citation": Table(ours.Citation, "citations", ("capture_id", "event_id"), ("capture", "event")),
    "entity": Table(ours.Entity, "entities", required=("id", "name")),
    "alias": Table(ours.Alias, "aliases", ("entity_id", "key"), ("entity", "name")),
    "mention": Table(ours.Mention, "mentions", ("fact_id", "entity_id"), ("fact", "entity")),
    "relationship": Table(
        ours.Relationship,
        "relationships",
        ("source_id", "target_id", "kind", "fact_id"),
        ("source", "target"),
    ),
    "conflict": Table(ours.Conflict, "conflicts", ("older_id", "newer_id"), ("older", "newer")),
    "thread": Table(ours.OpenThread, "open_threads", ("opened_at", "text", "fact_id"), ("text",)),
    "breach": Table(
        ours.Breach,
        "breaches",
        ("fact_id", "session_id", "agent_id", "outcome"),
        ("fact", "session", "outcome"),
    ),
    "unwanted": Table(ours.Unwanted, "not_useful", ("kind", "record_id"), ("kind", "record_id")),
}


# What earlier exports hold in place of a fact's kind.
_EARLIER_KINDS = {"rule": "instruction", "": "other"}
_LARGEST_COUNT = 2**30
_RANGES = {"confidence": (0, 1), "importance": (0, 1), "relevance": (0, 1), "utc_offset": (-1439, 1439)}


def clean(record: Record) -> dict[str, Any]:
    """The values by field name. References are still ids, and what is missing is left to its default."""
    table, values = TABLES[record.kind], {}
    for name, field in table.fields.items():
        value = record.values.get(name)
        if name == "kind" and record.kind in ("fact", "capture"):
            value = _EARLIER_KINDS.get(str(value), value)
        if name in table.required and (value is None or not str(value).strip()):
            raise BrokenRecordError(f"{name}: " + _("missing"))
        if value is not None:
            try:
                values[field.name] = _clean_value(field, value)
            except ValueError as error:
                raise BrokenRecordError(f"{name}: {error}") from error
    if record.kind in ("fact", "capture"):
        _check_content(values["content"])
        values["content_hash"] = content_hash(values["content"])
        values["kind"] = values.get("kind") or guess_kind(values["content"])
        values["files"] = [
            path for path in values.get("files", ()) if isinstance(path, str) and is_path_in_repository(path)
        ]
        _check_patterns(values)
        values |= {name: domain_key(values[name]) for name in ("domain", "domain_hint") if name in values}
    if record.kind in ("entity", "alias"):
        values["key"] = name_key(values["name"])
    return values


def _check_content(content: str) -> None:
    if len(content) > limits.FACT_LENGTH:
        raise BrokenRecordError(f"content: {about_length(limits.FACT_LENGTH)}")
    if not without_marks(content):
        raise BrokenRecordError(_("content: nothing is left once secrets and private text are removed"))


def _check_patterns(values: dict[str, Any]) -> None:
    for name, tidy in (("forbids_commands", command_pattern), ("forbids_edits", edit_pattern)):
        try:
            values[name] = [tidy(str(pattern)) for pattern in values.get(name, ())]
        except ValueError as error:
            raise BrokenRecordError(f"{name}: {_(str(error))}") from error


def _clean_value(field: "models.Field[Any, Any]", value: Any) -> Any:
    if isinstance(field, models.DateTimeField):
        if (moment := read_time(value)) is None and not field.null:
            raise ValueError(_("missing"))
        return moment
    if isinstance(field, models.JSONField):
        return _clean_json(value, type(field.get_default()))
    if isinstance(field, models.BooleanField):
        return bool(value)
    if isinstance(field, models.FloatField | models.IntegerField):
        least, most = _RANGES.get(field.name, (0, _LARGEST_COUNT))
        if not isinstance(value, int | float) or not least <= value <= most:
            raise ValueError(
                _("expected a number from %(least)s to %(most)s") % {"least": least, "most": f"{most:,}"}
            )
        return field.to_python(value)
    if not isinstance(value, str):
        raise ValueError(_("expected text"))
    if field.name == "project":
        text, longest = scrub(value, limits.EVENT_LENGTH), limits.PROJECT_LENGTH
    elif field.is_relation or field.name == "uid":
        text, longest = storable(value), limits.ID_LENGTH
    else:
        text, longest = scrub(value, limits.EVENT_LENGTH), field.max_length or 0
    if longest and len(text) > longest:
        raise ValueError(about_length(longest))
    # Other tools have their own types of entity, which are worth keeping.
    if field.choices and field.name != "type" and (text or not field.blank):
        allowed = [choice for choice, _label in field.flatchoices]
        if text not in allowed:
            raise ValueError(_("expected one of %(choices)s") % {"choices": ", ".join(allowed)})
    return text


def _clean_json(value: Any, expected: type) -> Any:
    if not isinstance(value, expected):
        raise ValueError(_("expected a list") if expected is list else _("expected an object"))
    json.dumps(value, allow_nan=False)  # databases refuse NaN
    return scrub_json(value, limits.METADATA_LENGTH)
