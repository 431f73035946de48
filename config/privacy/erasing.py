"""Erasing: plan what would change, show it, and carry it out.

Words are found by walking every place. Each app adds only what a walk cannot know: which of its rows
belong to a fact, a conversation or a project, and which rows make no sense without their words.
"""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import CASCADE, QuerySet
from django.utils.module_loading import import_string
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from config.database.engines import wipe_deleted
from config.errors import FamiliarError, NotFoundError
from config.folder import write_atomically
from config.models import FoundSecret
from config.privacy import places
from config.privacy.phrases import Erased, Phrases, bury, texts_in
from config.privacy.places import Table
from config.privacy.recheck import distinctive, found_secrets
from config.privacy.redaction import MARK, scrub_json, storable

logger = logging.getLogger(__name__)

LONGEST_WORDS = 10_000
MANY_ROWS = 50
EXCERPT = 160


@dataclass(frozen=True)
class Target:
    """What the person asks to be rid of."""

    words: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    conversation: str = ""
    project: str = ""


@dataclass(frozen=True)
class Paraphrase:
    kind: str  # "fact" or "message"
    id: str
    text: str


@dataclass(frozen=True)
class Place:
    name: str
    is_deleted: bool  # or else it stays, without the words
    count: int
    excerpts: list[str]


@dataclass
class Plan:
    target: Target
    wordings: list[str] = field(default_factory=list)  # sought everywhere
    wholes: list[str] = field(default_factory=list)  # ids, and texts too short to seek: only remembered
    conversations: set[str] = field(default_factory=set)
    emptied: set[tuple[str, str]] = field(default_factory=set)  # messages: each one's conversation and text
    reminded: set[str] = field(default_factory=set)  # the conversations that recalled something that goes
    folder: str = ""  # the project's
    phrases: Phrases = field(default_factory=Phrases)
    redaction: Callable[[Any], Any] | None = None  # set when secrets are redacted, and nothing is erased
    # By table and primary key: the columns' new values, and the rows to delete.
    changed: dict[Table, dict[Any, dict[str, Any]]] = field(default_factory=lambda: defaultdict(dict))
    deleted: dict[Table, set[Any]] = field(default_factory=lambda: defaultdict(set))
    files: dict[Path, str] = field(default_factory=dict)  # with their new content, if any
    settled: dict[Table, Any] = field(default_factory=dict)  # where a second search may start

    def rewrite(self, value: Any) -> Any:
        return self.redaction(value) if self.redaction else self.phrases.blank(value)

    def holding(self, model: Table, *columns: str) -> list[Any]:
        """The rows with the words in any of these columns."""
        return [key for key, values in self.changed[model].items() if not values.keys().isdisjoint(columns)]

    def overwrite(self, model: Table, keys: Iterable[Any], **values: Any) -> None:
        for key in keys:
            self.changed[model].setdefault(key, {}).update(values)

    def delete_all(self, rows: QuerySet[Any]) -> None:
        self.delete(rows.model, rows.values_list("pk", flat=True))

    def delete(self, model: Table, keys: Iterable[Any]) -> None:
        """With the rows that would go with them, so that those are shown too."""
        new = set(keys) - self.deleted[model]
        self.deleted[model] |= new
        links: Iterable[Any] = model._meta.get_fields(include_hidden=True)
        for link in links:
            if link.auto_created and getattr(link, "on_delete", None) is CASCADE:
                dependants, name = link.related_model._base_manager, link.field.name
                for batch in places.in_batches(new):
                    self.delete_all(dependants.filter(**{f"{name}__in": batch}))

    def kept(self, model: Table) -> dict[Any, dict[str, Any]]:
        return {key: values for key, values in self.changed[model].items() if key not in self.deleted[model]}

    @property
    def size(self) -> int:
        return sum(len(self.deleted[model]) + len(self.kept(model)) for model in places.tables())

    @property
    def looks_common(self) -> bool:
        """Do the given words reach further than the person may think?"""
        words = self.target.words
        is_short = any(len(text.encode()) < 4 for text in words)
        return bool(words) and self.size > (0 if is_short else MANY_ROWS)

    def backups(self) -> list[Path]:
        if self.redaction:
            return places.backups_holding(
                lambda texts: (
                    (likely := self.phrases.likely_in(texts)).are_in(texts)
                    and any(likely.are_in(text) and self.rewrite(text) != text for text in texts)
                )
            )
        wholes = set(self.wholes)
        return places.backups_holding(
            lambda texts: not wholes.isdisjoint(texts) or self.phrases.are_in(texts)
        )


class Keeper:
    """One app's part in erasing. The steps run in this order."""

    names: dict[Table, Any] = {}  # what to call the tables that have no translated name

    def select(self, plan: Plan) -> None:
        """Add the rows that the target names, and the words to seek."""

    def follow(self, plan: Plan) -> None:
        """Add what follows from the rows that hold the words."""

    def other_places(self, plan: Plan) -> list[Place]:
        return []

    def paraphrases(self, plan: Plan) -> list[Paraphrase]:
        return []

    def prepare(self, plan: Plan) -> None:
        """Do what must be done while the rows still exist."""

    def finish(self, plan: Plan) -> None:
        """Clear what was derived from them."""


_keepers: list[str] = []


def register(keeper: str) -> None:
    """By dotted name, since few commands need it."""
    _keepers.append(keeper)


def keepers() -> list[Keeper]:
    return [import_string(name)() for name in _keepers]


def plan_erasure(*, target: Target, earlier: Plan | None = None) -> Plan:
    plan = Plan(target, wordings=[_checked(text) for text in target.words])
    if target == Target():
        raise FamiliarError(_("Name the words, the fact, the conversation or the project to erase."))
    if target.conversation:
        plan.conversations.add(target.conversation)
    for keeper in keepers():
        keeper.select(plan)
    _refuse_unknown(plan)
    plan.wholes += [*plan.conversations, *filter(None, [plan.folder, target.project])]
    plan.phrases = Phrases(plan.wordings)
    return _find_places(plan, earlier)


def _checked(words: str) -> str:
    words = storable(words).strip().rstrip(".!。！")
    if not re.search(r"[^\W_]", words):
        raise FamiliarError(_("Give at least one word to erase."), "words")
    if len(words) > LONGEST_WORDS:
        raise FamiliarError(_("These words are longer than any fact. Give a part of them."), "words")
    return words


def _refuse_unknown(plan: Plan) -> None:
    """What was erased before is not unknown: an interrupted erase has to be finished."""
    target = plan.target
    if not any(plan.deleted.values()):
        if target.conversation and not Erased().has_id(target.conversation):
            raise NotFoundError(_("No conversation has this id."), "conversation")
        if target.project and not Erased().has_id(target.project):
            raise NotFoundError(_("No project has this name or path."), "project")


def _find_places(plan: Plan, earlier: Plan | None) -> Plan:
    """After an `earlier` search for the same words, only what that found and the newer rows are read."""
    if earlier and not plan.phrases.texts <= earlier.phrases.texts:
        earlier = None
    for model in places.tables() if plan.phrases else ():
        plan.settled[model] = places.last_settled(model)
        known = places.in_batches(places.read_rows(model, earlier.changed[model] if earlier else ()))
        for rows in chain(known, places.walk(model, earlier.settled[model] if earlier else None)):
            likely = plan.phrases.likely_in([list(values.values()) for _key, values in rows])
            for key, values in rows if likely else ():
                for name, value in values.items():
                    if likely.are_in(value) and (new := plan.rewrite(value)) != value:
                        plan.changed[model].setdefault(key, {}).setdefault(name, new)
    owners = [json.dumps(name) for name in (*plan.conversations, plan.folder) if name]
    for path, text in places.text_files():
        if path.suffix == ".json" and any(owner in text for owner in owners):
            plan.files[path] = ""
        # A spooled event is JSON, which only the plain replacement is sure to leave whole.
        elif (new := plan.phrases.blank(text)) != text and plan.rewrite(text) != text:
            plan.files[path] = new
    for keeper in keepers():
        keeper.follow(plan)
    return plan


def describe(plan: Plan, *, most: int | None) -> list[Place]:
    """Every place that would change, each with up to `most` excerpts."""
    names = {model: name for keeper in keepers() for model, name in keeper.names.items()}
    names[apps.get_model("django_q.Task")] = _("results of background jobs")
    found, unnamed = [], 0
    for model in places.tables():
        for keys, is_deleted in ((plan.deleted[model], True), (plan.kept(model), False)):
            if model not in names and isinstance(model._meta.verbose_name, str):
                unnamed += len(keys)
            elif keys:
                rows = places.read_rows(model, sorted(keys)[:most])
                excerpts = [_excerpt(plan, values) for _key, values in rows]
                name = capfirst(str(names.get(model, model._meta.verbose_name_plural)))
                found.append(Place(name or "", is_deleted, len(keys), list(filter(None, excerpts))))
    if unnamed:
        found.append(Place(_("Links and other bookkeeping"), True, unnamed, []))
    if plan.files:
        found.append(Place(_("Spool and log files"), False, len(plan.files), [*map(str, plan.files)][:most]))
    return found + [place for keeper in keepers() for place in keeper.other_places(plan)]


def _excerpt(plan: Plan, values: dict[str, Any]) -> str:
    """Around the words, or else the start of the row's longest text. A secret is not shown."""
    texts = sorted(texts_in(list(values.values())), key=len, reverse=True)
    text = next((text for text in texts if plan.phrases.are_in(text)), texts[0] if texts else "")
    blanked = plan.phrases.blank(text)
    first = next((at for at, (old, new) in enumerate(zip(text, blanked, strict=False)) if old != new), 0)
    start = max(0, first - EXCERPT // 3)
    shown = blanked if plan.redaction else text
    return (
        "…" * (start > 0)
        + " ".join(shown[start : start + EXCERPT].split())
        + "…" * (len(shown) > start + EXCERPT)
    )


def find_paraphrases(plan: Plan) -> list[Paraphrase]:
    return [paraphrase for keeper in keepers() for paraphrase in keeper.paraphrases(plan)]


def erase(*, target: Target) -> Plan:
    """Returns what was done."""
    return _carry_out(partial(plan_erasure, target=target))


def plan_redaction(*, earlier: Plan | None = None) -> Plan:
    secrets = found_secrets()
    everywhere = distinctive(secrets)
    plan = Plan(Target(), phrases=Phrases(secrets, MARK))
    plan.redaction = lambda value: everywhere.blank(scrub_json(value))
    return _find_places(plan, earlier)


def redact_found() -> Plan:
    return _carry_out(plan_redaction)


def _carry_out(make_plan: Callable[..., Plan]) -> Plan:
    """All rows change in one transaction, and every other step can be repeated."""
    from config.hooks.route import drain_spool  # with DRF, which no other command needs

    earlier = make_plan()  # the long search, outside the write lock that hooks need
    drain_spool()  # or the server might store an event that it had already read
    with transaction.atomic():
        plan = make_plan(earlier=earlier)
        for keeper in keepers():
            keeper.prepare(plan)
        for path, text in plan.files.items():
            if text:
                write_atomically(path, text.encode(errors="surrogateescape"))
            else:
                path.unlink(missing_ok=True)
        _write_rows(plan)
        if not plan.redaction:
            bury(phrases=plan.wordings, wholes=plan.wholes)
        _drop_found_secrets()
        for keeper in keepers():
            keeper.finish(plan)
    if not wipe_deleted():
        raise FamiliarError(
            _("Another program is reading the database. Close it, and erase again to finish.")
        )
    logger.info("%s %d records", "Redacted" if plan.redaction else "Erased from", plan.size)
    return plan


def _write_rows(plan: Plan) -> None:
    for model in list(plan.changed):
        for key, values in plan.kept(model).items():
            fitted = {name: _fitted(model, name, key, value) for name, value in values.items()}
            model._base_manager.filter(pk=key).update(**fitted)
    for model, keys in plan.deleted.items():
        for batch in places.in_batches(keys):
            model._base_manager.filter(pk__in=batch).delete()


def _fitted(model: Table, name: str, key: Any, value: Any) -> Any:
    """A mark may be longer than the words, and may make two names the same."""
    column = places.columns_of(model).get(name)
    if column is None or not column.max_length:
        return value
    suffix = f" {key}" if column.unique else ""
    return value[: column.max_length - len(suffix)] + suffix


def _drop_found_secrets() -> None:
    """The note of a secret must not outlive the text that held it."""
    for label in set(FoundSecret.objects.values_list("table", flat=True)):
        notes = list(FoundSecret.objects.filter(table=label))
        keys = {note.row for note in notes}
        rows = {str(key): values for key, values in places.read_rows(apps.get_model(label), keys)}
        gone = [note.pk for note in notes if not Phrases([note.text]).are_in(rows.get(note.row))]
        for batch in places.in_batches(gone):
            FoundSecret.objects.filter(pk__in=batch).delete()
