"""What no import may bring in, whatever its format: erased records, and those of ignored folders."""

import os
from functools import cache
from typing import Any

from config.importing import ERASED_BEFORE, IN_IGNORED_FOLDERS, Report
from config.models import Project
from config.privacy.pause import is_ignored
from config.privacy.phrases import Erased
from config.privacy.places import columns_of
from knowledge.options import current
from knowledge.transfer.records import Record
from knowledge.transfer.tables import TABLES

# A record can do without these. Without any other that it names, it would mean something else.
DISPENSABLE = {"session", "consolidation"}
# Records that erased words take with them. Any other keeps its place without the words.
_STATEMENTS = {
    "repository": "path",
    "fact": "content",
    "capture": "content",
    "entity": "name",
    "alias": "name",
    "thread": "text",
}


class Limits:
    """Judges the records of one import in order. What depends on one that is left out is left out too."""

    def __init__(self, report: Report) -> None:
        self.report, self.erased = report, Erased()
        ignored_folders = current().recording.ignored_folders
        self.is_ignored = cache(lambda path: os.path.isabs(path) and is_ignored([path], ignored_folders))
        self.ignored_labels = {
            name for name, path in Project.objects.values_list("name", "path") if self.is_ignored(path)
        }
        self.left_out: dict[str, str] = {}  # why, by the record's id
        self.entities_of_left_out: set[str] = set()
        self.counted: set[str] = set()

    def let_in(self, record: Record, values: dict[str, Any]) -> bool:
        """Count a record that must stay out. From any other, take the erased words out of `values`."""
        if reason := self._why_not(record, values):
            self.report.left_out[reason] += 1
            if "uid" in values:
                self.left_out[values["uid"]] = reason
            if record.kind == "mention":
                self.entities_of_left_out.add(values["entity"])
            if record.kind == "repository" and reason == IN_IGNORED_FOLDERS:
                self.ignored_labels.add(values["project"])
            return False
        self._count_hidden(record, values)
        texts = columns_of(TABLES[record.kind].model).keys() - {"uid", "content_hash"} | {"project"}
        for column in values.keys() & texts:
            values[column] = self.erased.blank(values[column])
        return True

    def _why_not(self, record: Record, values: dict[str, Any]) -> str:
        if self._is_from_ignored_folder(record, values):
            return IN_IGNORED_FOLDERS
        for uid in _ids_needed(record.kind, values):
            if uid in self.left_out:
                return self.left_out[uid]
            if self.erased.has_id(uid):
                return ERASED_BEFORE
        if record.kind in _STATEMENTS and self.erased.holds(values[_STATEMENTS[record.kind]]):
            return ERASED_BEFORE
        if record.kind == "event" and self.erased.has_message(values["session"], values.get("content", "")):
            return ERASED_BEFORE
        return ""

    def _is_from_ignored_folder(self, record: Record, values: dict[str, Any]) -> bool:
        project = values.get("project", "")
        if project in self.ignored_labels or any(map(self.is_ignored, [record.folder, project])):
            return True
        if record.kind == "repository":
            return bool(self.is_ignored(values["path"]))
        return any(self.left_out.get(values.get(name, "")) == IN_IGNORED_FOLDERS for name in DISPENSABLE)

    def _count_hidden(self, record: Record, values: dict[str, Any]) -> None:
        """Count what redaction took out. A fact and its first capture share an id, and count once."""
        given, kept = record.values.get("content"), values.get("content")
        if given and kept and given != kept and values["uid"] not in self.counted:
            self.counted.add(values["uid"])
            self.report.count_hidden(given, kept)


def _ids_needed(kind: str, values: dict[str, Any]) -> list[str]:
    """The record's own id, and those of the records without which it makes no sense."""
    table = TABLES[kind]
    return [
        values[field.name]
        for name, field in table.fields.items()
        if (name in table.references or field.name == "uid") and field.name in values
        if name in table.required or name not in {*DISPENSABLE, "superseded_by"}
    ]
