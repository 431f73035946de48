"""Stores records in short transactions, so that hooks never wait long and memory stays flat."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from django.db.models import F, Max
from django.utils.translation import gettext as _

from config.importing import Report
from config.privacy.places import in_batches
from config.privacy.redaction import storable
from knowledge.checks.keeping import add_to_check, index_checks
from knowledge.consolidation.lease import writing
from knowledge.memory.work import index_files
from knowledge.models import Alias, Capture, Conflict, Entity, Event, Fact, Origin, Session
from knowledge.transfer.limits import DISPENSABLE, Limits
from knowledge.transfer.projects import Projects
from knowledge.transfer.records import DERIVED_PREFIX, BrokenRecordError, Record, skipping
from knowledge.transfer.tables import TABLES, Table, clean

BATCH_RECORDS = 400
BATCH_CHARACTERS = 2_000_000

Waiting = list[tuple[str, dict[str, Any]]]


class Writer:
    """Under `report.dry_run` it decides the same things, and writes nothing."""

    def __init__(self, report: Report, *, extract: bool) -> None:
        self.report, self.extract = report, extract
        self.statements: list[Capture] = []  # new, and still to be sorted into facts
        self.spoken: list[str] = []  # the ids of the person's messages, if they are to be read for facts
        self.facts: list[str] = []  # the first few that came sorted
        self.transaction: Callable[[], AbstractContextManager[None]] = (
            nullcontext if report.dry_run else writing
        )
        self.waiting: dict[str, Waiting] = defaultdict(list)
        self.waiting_names: set[tuple[str, str]] = set()
        self.records = self.characters = 0
        self.last_earlier_fact = Fact.objects.aggregate(last=Max("pk"))["last"] or 0
        self.last_earlier_entity = Entity.objects.aggregate(last=Max("pk"))["last"] or 0
        self.stand_ins: dict[tuple[Any, str], int] = {}  # for records that we hold under another id
        self.matched_facts: set[int] = set()
        self.successors: list[tuple[str, str, str]] = []  # these may come later in the file
        self.pretended: set[int] = set()
        self.projects = Projects(report)
        self.limits = Limits(report)

    def add(self, record: Record) -> None:
        with skipping(self.report, record.position):
            values = clean(record)
            if not self.limits.let_in(record, values):
                return
            if record.kind == "repository":
                self.projects.add_checkout(values)
                return
            if "project" in TABLES[record.kind].fields:
                label = values.pop("project", "")
                values["project_id"] = self.projects.key_of(storable(record.folder) or label)
            if record.kind == "entity":
                # Names that differ only in case or accents are one entity, so the first must be stored.
                if (name := (values["key"], values.get("type", Entity.Type.OTHER))) in self.waiting_names:
                    self._flush()
                self.waiting_names.add(name)
            if successor := values.pop("superseded_by", None):
                self.successors.append((record.position, values["uid"], successor))
            self.waiting[record.kind].append((record.position, values))
            self.records += 1
            self.characters += len(values.get("content", ""))
        if self.records >= BATCH_RECORDS or self.characters >= BATCH_CHARACTERS:
            self._flush()

    def finish(self) -> None:
        self._flush()
        for batch in in_batches(self.successors):
            with self.transaction():
                self._link_successors(batch)
        if not self.report.dry_run:
            self._drop_unnamed_entities()

    def _drop_unnamed_entities(self) -> None:
        """Delete the new people and things that only left-out facts name. An export lists them first."""
        for uids in in_batches(self.limits.entities_of_left_out):
            with self.transaction():
                unnamed = Entity.objects.filter(uid__in=uids, pk__gt=self.last_earlier_entity, mentions=None)
                self.report.added["entities"] -= unnamed.delete()[1].get(Entity._meta.label, 0)

    def _flush(self) -> None:
        with self.transaction():
            self._write_waiting()
        self.waiting_names.clear()
        self.records = self.characters = 0

    def _write_waiting(self) -> None:
        for kind, table in TABLES.items():
            if waiting := self.waiting.pop(kind, None):
                rows = self._build(table, waiting)
                new = self._unknown(table, rows)
                self._count(table, new, known=len(rows) - len(new))
                if self.report.dry_run:
                    self.pretended.update(_pretend_key(table.model, *_identity(table, row)) for row in new)
                else:
                    self._store(table, rows, new)

    def _build(self, table: Table, waiting: Waiting) -> list[Any]:
        keys = {
            name: self._keys(
                field.related_model, {values[name] for _position, values in waiting if name in values}
            )
            for name, field in table.references.items()
        }
        rows = []
        for position, values in waiting:
            with skipping(self.report, position):
                for name in keys.keys() & values.keys():
                    key = values[f"{name}_id"] = keys[name].get(values.pop(name))
                    if key is None and (name in table.required or name not in DISPENSABLE):
                        raise BrokenRecordError(_("%(field)s: no such record was imported") % {"field": name})
                rows.append(table.model(**values))
        return rows

    def _keys(self, model: Any, uids: set[str]) -> dict[str, int]:
        keys = dict(model.objects.filter(uid__in=uids).values_list("uid", "pk"))
        for uid in uids - keys.keys():
            if (model, uid) in self.stand_ins:
                keys[uid] = self.stand_ins[model, uid]
            elif (key := _pretend_key(model, uid)) in self.pretended:
                keys[uid] = key
        return keys

    def _unknown(self, table: Table, rows: list[Any]) -> list[Any]:
        first = table.identity[0]
        candidates = table.model.objects.filter(**{f"{first}__in": {getattr(row, first) for row in rows}})
        known, new = set(candidates.values_list(*table.identity)), []
        for row in rows:
            identity = _identity(table, row)
            if identity not in known and _pretend_key(table.model, *identity) not in self.pretended:
                known.add(identity)
                new.append(row)
        matches = find_matches(new, self.last_earlier_fact) if new else {}
        if table.model is not Event:
            self.stand_ins.update({(table.model, uid): key for uid, key in matches.items()})
        if table.model is Fact:
            self.matched_facts.update(matches.values())
        return [row for row in new if getattr(row, "uid", None) not in matches]

    def _count(self, table: Table, new: list[Any], *, known: int) -> None:
        self.report.added[table.noun] += len(new)
        self.report.already_known[table.noun] += known
        if table.model is Fact and len(self.facts) < BATCH_RECORDS:
            self.facts += [row.content for row in new if row.status == Fact.Status.ACTIVE]
        if table.model is Capture:
            # A list's statements become facts before the import ends. Another tool's backlog stays one.
            waiting = [row for row in new if row.consolidated_at is None]
            self.statements += [row for row in waiting if row.origin == Origin.IMPORTED]
            self.report.added["pending_facts"] += sum(row.origin != Origin.IMPORTED for row in waiting)

    def _store(self, table: Table, rows: list[Any], new: list[Any]) -> None:
        if table.model is Event:
            number_events(new)
        if table.model is Capture:
            for capture in new:
                capture.use_model = False
            sources = Counter(row.fact_id for row in new if row.fact_id in self.matched_facts)
            for key, count in sources.items():
                Fact.objects.filter(pk=key).update(source_count=F("source_count") + count)
        table.model.objects.bulk_create(new)
        if table.model is Fact:
            index_checks([fact for fact in new if fact.forbidden])
            index_files([fact for fact in new if fact.files])
            for row in rows:  # its words were known here already, but perhaps not its check
                if row.forbidden and (key := self.stand_ins.get((Fact, row.uid))):
                    add_to_check(Fact.objects.get(pk=key), row.forbidden)
        if table.model is Event and self.extract:
            self.spoken += [row.uid for row in rows if row.role == Event.Role.USER]

    def _link_successors(self, links: list[tuple[str, str, str]]) -> None:
        keys = self._keys(Fact, {successor for *_link, successor in links})
        for position, uid, successor in links:
            if successor not in keys:
                self.report.skip(position, _("superseded_by: no such record was imported; the fact is kept"))
            elif not self.report.dry_run:
                unlinked = Fact.objects.filter(uid=uid, superseded_by=None).exclude(status=Fact.Status.ACTIVE)
                unlinked.exclude(pk=keys[successor]).update(superseded_by=keys[successor])


def _identity(table: Table, row: Any) -> tuple[Any, ...]:
    return tuple(getattr(row, column) for column in table.identity)


def _pretend_key(model: Any, *identity: Any) -> int:
    """The key that a row has in a dry run. Being negative, it is no real row's."""
    return -1 - abs(hash((model, *identity))) // 2


def find_matches(rows: list[Any], last_earlier_fact: int) -> dict[str, int]:
    """For rows of one model: the key of the stored row that stands for each, by its uid."""
    match rows[0]:
        case Fact():
            return _facts(rows, last_earlier_fact)
        case Entity():
            return _entities(rows)
        case Event():
            return _events(rows)
        case Conflict():
            # Merging one of its facts with ours changes the pair by which a conflict is known.
            return dict(Conflict.objects.filter(uid__in=[row.uid for row in rows]).values_list("uid", "pk"))
    return {}


def _facts(rows: list[Fact], last_earlier_fact: int) -> dict[str, int]:
    """The same sentence. One that was replaced or retracted here is not brought back to life."""
    current = [row for row in rows if row.status == Fact.Status.ACTIVE]
    earlier = Fact.objects.own().filter(
        content_hash__in={row.content_hash for row in current}, pk__lte=last_earlier_fact
    )
    # "active" sorts last here, and so wins.
    found = earlier.order_by("-status", "pk").values_list("content_hash", "project", "pk")
    keys = {(digest, project): key for digest, project, key in found}
    return {row.uid: keys[told] for row in current if (told := (row.content_hash, row.project_id)) in keys}


def _entities(rows: list[Entity]) -> dict[str, int]:
    """The same name and type, or a name that is another entity's alias, as after a merge."""
    names = {row.key for row in rows}
    merged = dict(Alias.objects.filter(key__in=names).values_list("key", "entity_id"))
    found = Entity.objects.filter(key__in=names).values_list("key", "type", "pk")
    keys = {(name, kind): key for name, kind, key in found}
    return {row.uid: key for row in rows if (key := keys.get((row.key, row.type)) or merged.get(row.key))}


def _events(rows: list[Event]) -> dict[str, int]:
    """A transcript's messages that the hooks recorded as they were said."""
    recorded = Event.objects.filter(
        session__in={row.session_id for row in rows}, event_type=Event.Type.MESSAGE
    ).exclude(uid__startswith=DERIVED_PREFIX)
    read = [row for row in rows if row.sequence is None]
    if not read:
        return {}
    keys = {
        (session, role, (content or "").strip()): key
        for session, role, content, key in recorded.values_list("session_id", "role", "content", "pk")
    }
    return {
        row.uid: keys[said]
        for row in read
        if (said := (row.session_id, row.role, (row.content or "").strip())) in keys
    }


def number_events(events: list[Event]) -> None:
    """An event keeps the number that it came with if that is free, and otherwise goes last."""
    keys = {event.session_id for event in events}
    sessions = Session.objects.select_for_update().order_by("pk").in_bulk(keys)
    stored = Event.objects.filter(session__in=keys).values_list("session")
    highest = dict(stored.annotate(Max("sequence")))
    for event in events:
        session = sessions[event.session_id]
        if (event.sequence or 0) <= highest.get(session.pk, 0):
            event.sequence = session.last_sequence + 1
            session.last_activity_at = max(session.last_activity_at, event.occurred_at)
        highest[session.pk] = event.sequence
        session.last_sequence = max(session.last_sequence, event.sequence)
    Session.objects.bulk_update(sessions.values(), ["last_sequence", "last_activity_at"])
