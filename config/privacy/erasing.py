"""Erasing: plan what would change, and carry it out. `preview` puts a plan into words.

Words are found by walking every place. Each app adds only what a walk cannot know: which of its rows
belong to a fact, a conversation or a project, and which rows make no sense without their words.
"""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import OperationalError, transaction
from django.db.models import CASCADE, QuerySet
from django.utils.translation import gettext as _

from config.database.backups import clear_working_copies
from config.database.engines import wipe_deleted
from config.errors import FamiliarError, NotFoundError
from config.extending import additions
from config.models import Checkout, FormerName, FoundSecret, Project
from config.privacy import places
from config.privacy.phrases import Erased, Phrases, bury, said_in
from config.privacy.places import Table
from config.privacy.recheck import distinctive, found_secrets
from config.privacy.redaction import MARK, scrub_json, storable
from config.projects.directory import find_project

logger = logging.getLogger(__name__)

LONGEST_WORDS = 10_000
MANY_ROWS = 50
UNFINISHED = "erasing"  # this file exists from before the rows change until the database is rewritten


@dataclass(frozen=True)
class Target:
    """What the person asks to be rid of."""

    words: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    messages: tuple[str, ...] = ()
    conversation: str = ""
    project: str = ""
    spared: tuple[str, ...] = ()  # rows to leave as they are, each as `places.name_of_row` gives it

    def __bool__(self) -> bool:
        return bool(self.words or self.facts or self.messages or self.conversation or self.project)


@dataclass(frozen=True)
class Paraphrase:
    kind: str  # "fact" or "message"
    id: str
    text: str


@dataclass(frozen=True)
class Place:
    """A table or a kind of file that would change, as the person is shown it."""

    name: str
    is_deleted: bool  # or else it stays, without the words
    count: int
    excerpts: list[str]
    rows: list[str] = field(default_factory=list)  # for each excerpt, the name to spare it by, if it can be


def _by_table() -> dict[Table, set[Any]]:
    return defaultdict(set)


@dataclass
class Plan:
    """All that one erase, or one redaction, would change."""

    target: Target
    earlier: "Plan | None" = None  # a search for the same target, after which only newer rows need reading
    statements: list[str] = field(default_factory=list)  # what is erased also where it is said another way
    wordings: list[str] = field(default_factory=list)  # sought everywhere
    wholes: list[str] = field(default_factory=list)  # ids, and texts too short to seek: only remembered
    conversations: set[str] = field(default_factory=set)
    emptied: set[tuple[str, str]] = field(default_factory=set)  # messages: each one's conversation and text
    reminded: set[str] = field(default_factory=set)  # the conversations that recalled something that goes
    gone: set[str] = field(default_factory=set)  # the ids of the records that go, or lose a whole message
    prompted: set[tuple[str, datetime]] = field(default_factory=set)  # where and when a prompt recalled one
    restated: set[tuple[str, str]] = field(default_factory=set)  # replies written from one, as in `emptied`
    project: Project | None = None  # the one that the target names
    folders: list[str] = field(default_factory=list)  # its checkouts
    phrases: Phrases = field(default_factory=Phrases)
    redaction: Callable[[Any], Any] | None = None  # set when secrets are redacted, and nothing is erased
    # By table and primary key: the columns' new values, and the rows to delete.
    changed: dict[Table, dict[Any, dict[str, Any]]] = field(default_factory=lambda: defaultdict(dict))
    deleted: dict[Table, set[Any]] = field(default_factory=_by_table)
    tied: dict[Table, set[Any]] = field(default_factory=_by_table)  # deleted with the row that they belong to
    spared: dict[Table, set[Any]] = field(default_factory=_by_table)
    files: dict[Path, str] = field(default_factory=dict)  # with their new content, if any
    settled: dict[Table, Any] = field(default_factory=dict)  # where a second search may start

    def rewrite(self, value: Any) -> Any:
        return self.redaction(value) if self.redaction else self.phrases.blank(value)

    def holding(self, model: Table, *columns: str) -> list[Any]:
        """The rows with the words in any of these columns."""
        return [key for key, values in self.changed[model].items() if not values.keys().isdisjoint(columns)]

    def overwrite(self, model: Table, keys: Iterable[Any], **values: Any) -> None:
        for key in set(keys) - self.spared[model]:
            self.changed[model].setdefault(key, {}).update(values)

    def delete_all(self, rows: QuerySet[Any]) -> None:
        self.delete(rows.model, rows.values_list("pk", flat=True))

    def delete(self, model: Table, keys: Iterable[Any]) -> None:
        """Plan to delete these rows, unless they are spared, and those that the database takes with them."""
        self._delete(model, set(keys) - self.spared[model])

    def _delete(self, model: Table, keys: set[Any]) -> None:
        new = keys - self.deleted[model]
        self.deleted[model] |= new
        links: Iterable[Any] = model._meta.get_fields(include_hidden=True)
        for link in links:
            if link.auto_created and getattr(link, "on_delete", None) is CASCADE:
                for batch in places.in_batches(new):
                    dependants = link.related_model._base_manager.filter(**{f"{link.field.name}__in": batch})
                    tied = set(dependants.values_list("pk", flat=True))
                    self.tied[link.related_model] |= tied
                    self._delete(link.related_model, tied)

    def kept(self, model: Table) -> dict[Any, dict[str, Any]]:
        """The rows that are edited and not deleted, with their new values."""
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

    def is_in(self, texts: list[str]) -> bool:
        """Do these texts, from a backup or another file, hold something that this plan removes?"""
        if not self.redaction:
            return not set(self.wholes).isdisjoint(texts) or self.phrases.are_in(texts)
        likely = self.phrases.likely_in(texts)
        return bool(likely) and any(likely.are_in(text) and self.rewrite(text) != text for text in texts)


class Keeper:
    """One app's part in erasing. The steps run in this order."""

    names: dict[Table, Any] = {}  # what to call the tables that have no translated name

    def select(self, plan: Plan) -> None:
        """Add the rows that the target names, and the words to seek."""

    def follow(self, plan: Plan) -> None:
        """Add what follows from the rows that hold the words. It may be called again."""

    def title_of(self, model: Table, key: Any) -> str:
        """What the preview calls a row whose own columns hold little but ids and paths."""
        return ""

    def other_places(self, plan: Plan) -> list[Place]:
        return []

    def paraphrases(self, plan: Plan) -> list[Paraphrase]:
        return []

    def shared_files(self) -> list[Path]:
        """The files in people's repositories that may hold the words. They are named, and not changed."""
        return []

    def prepare(self, plan: Plan) -> None:
        """Do what must be done while the rows still exist."""

    def finish(self, plan: Plan) -> None:
        """Clear what was derived from them."""


def keepers() -> list[Keeper]:
    return [keeper() for keeper in additions().keepers]


def plan_erasure(*, target: Target, earlier: Plan | None = None) -> Plan:
    if not target:
        raise FamiliarError(_("Name the words, the fact, the conversation or the project to erase."))
    plan = Plan(target, earlier, wordings=[_checked(text) for text in target.words])
    for name in target.spared:
        _spare(plan, name)
    if target.conversation:
        plan.conversations.add(target.conversation)
    if target.project:
        _select_project(plan)
    for keeper in keepers():
        keeper.select(plan)
    _refuse_unknown(plan)
    plan.wholes += [*plan.conversations, *plan.folders, *filter(None, [target.project])]
    plan.phrases = Phrases(plan.wordings)
    return _find_places(plan)


def _select_project(plan: Plan) -> None:
    """Its own row stays while a row that the person spares may point to it."""
    plan.project = project = find_project(plan.target.project, local=True)
    if project:
        plan.folders = sorted({project.path, *project.checkouts.values_list("path", flat=True)} - {""})
        plan.delete_all(project.checkouts.all())
        plan.delete(Project, [] if plan.target.spared else [project.pk])


def _spare(plan: Plan, name: str) -> None:
    label, _colon, key = name.partition(":")
    try:
        model = {model._meta.label_lower: model for model in places.tables()}[label]
        plan.spared[model].add(model._meta.pk.to_python(key))
    except (KeyError, ValidationError):
        raise FamiliarError(_("“%(name)s” names no row of the preview.") % {"name": name}, "spare") from None


def _checked(words: str) -> str:
    words = storable(words).strip().rstrip(".!。！")
    if not re.search(r"[^\W_]", words):
        raise FamiliarError(_("Give at least one word to erase."), "words")
    if len(words) > LONGEST_WORDS:
        raise FamiliarError(_("These words are longer than any fact. Give a part of them."), "words")
    return words


def _refuse_unknown(plan: Plan) -> None:
    """Refuse a conversation or a project that does not exist, unless an earlier run erased it."""
    target = plan.target
    if not (any(plan.deleted.values()) or target.spared):
        if target.conversation and not Erased().has_id(target.conversation):
            raise NotFoundError(_("No conversation has this id."), "conversation")
        if target.project and not Erased().has_id(target.project):
            raise NotFoundError(_("No project has this name or path."), "project")


def _find_places(plan: Plan) -> Plan:
    if plan.earlier and not plan.phrases.texts <= plan.earlier.phrases.texts:
        plan.earlier = None  # it did not seek all these words
    for model in places.tables() if plan.phrases else ():
        _find_rows(plan, model)
    _find_files(plan)
    # With a hole in them these would find nothing. A project keeps its rows, under a name without the words.
    plan.delete(Checkout, plan.holding(Checkout, "path", "remote"))
    plan.delete(FormerName, plan.holding(FormerName, "name"))
    plan.overwrite(Project, plan.holding(Project, "path"), path="")
    _follow(plan)
    return plan


def _follow(plan: Plan) -> None:
    """A reply that restates what goes is itself a record, from which later replies may have been written."""
    known = len(plan.restated)
    for keeper in keepers():
        keeper.follow(plan)
    if len(plan.restated) > known:
        _follow(plan)


def _find_rows(plan: Plan, model: Table) -> None:
    """After an earlier search, only the rows that it found and the newer ones are read."""
    plan.settled[model] = places.last_settled(model)
    batches: Iterable[list[places.Row]] = places.walk(model)
    if earlier := plan.earlier:
        found_before = places.in_batches(places.read_rows(model, earlier.changed[model]))
        batches = chain(found_before, places.walk(model, earlier.settled[model]))
    for rows in batches:
        likely = plan.phrases.likely_in([list(values.values()) for _key, values in rows])
        if not likely:
            continue
        for key, values in rows:
            for name, value in values.items():
                is_planned = name in plan.changed[model].get(key, {})
                if not is_planned and likely.are_in(value) and (new := plan.rewrite(value)) != value:
                    plan.overwrite(model, [key], **{name: new})


def _find_files(plan: Plan) -> None:
    owners = [json.dumps(name) for name in (*plan.conversations, *plan.folders) if name]
    for path, text in places.text_files():
        if path.suffix == ".json" and any(owner in text for owner in owners):
            plan.files[path] = ""
        # A spooled event is JSON, which only the plain replacement is sure to leave whole.
        elif (new := plan.phrases.blank(text)) != text and plan.rewrite(text) != text:
            plan.files[path] = new


def erase(*, target: Target) -> Plan:
    """Erase the target, and return the plan that was carried out."""
    return _carry_out(partial(plan_erasure, target=target))


def plan_redaction(*, earlier: Plan | None = None) -> Plan:
    secrets = found_secrets()
    everywhere = distinctive(secrets)
    plan = Plan(Target(), earlier, phrases=Phrases(secrets, MARK))
    plan.redaction = lambda value: everywhere.blank(scrub_json(value))
    return _find_places(plan)


def redact_found() -> Plan:
    return _carry_out(plan_redaction)


def _carry_out(make_plan: Callable[..., Plan]) -> Plan:
    """All rows change in one transaction, and every other step can be repeated."""
    from config.hooks.route import drain_spool  # with DRF, which no other command needs

    earlier = make_plan()  # the long search, outside the write lock that hooks need
    try:
        drain_spool()  # or the server might store an event that it had already read
        with transaction.atomic():
            plan = make_plan(earlier=earlier)
            (settings.DATA_DIR / UNFINISHED).touch()
            _apply(plan)
    except (OperationalError, OSError) as error:
        message = _("The database was not changed: %(reason)s. Mend that, and erase again.")
        raise FamiliarError(message % {"reason": error}) from error
    finish_erasing()
    logger.info("%s %d records", "Redacted" if plan.redaction else "Erased from", plan.size)
    return plan


def _apply(plan: Plan) -> None:
    for keeper in keepers():
        keeper.prepare(plan)
    for path, text in plan.files.items():
        places.rewrite_file(path, text)
    _write_rows(plan)
    if not plan.redaction:
        messages = [said_in(conversation, text) for conversation, text in plan.emptied]
        bury(phrases=plan.wordings, wholes=[*plan.wholes, *messages])
    _drop_found_secrets()
    for keeper in keepers():
        keeper.finish(plan)


def is_unfinished() -> bool:
    """May the database's file still hold text that an erase took out of its rows?"""
    return bool((settings.DATA_DIR / UNFINISHED).exists())


def finish_erasing() -> None:
    """Rewrite the database's file without the deleted text that lingers in it."""
    clear_working_copies()
    try:
        is_wiped = wipe_deleted()
    except OperationalError as error:
        message = _(
            "The erase is not finished: the text is still in the database's file, which could not be "
            "rewritten (%(reason)s). Free as much disk as that file takes, and erase again."
        )
        raise FamiliarError(message % {"reason": error}) from error
    if not is_wiped:
        raise FamiliarError(
            _("Another program is reading the database. Close it, and erase again to finish.")
        )
    (settings.DATA_DIR / UNFINISHED).unlink(missing_ok=True)


def _write_rows(plan: Plan) -> None:
    for model in list(plan.changed):
        for key, values in plan.kept(model).items():
            fitted = {name: _fitted(model, name, key, value) for name, value in values.items()}
            model._base_manager.filter(pk=key).update(**fitted)
    for model, keys in plan.deleted.items():
        for batch in places.in_batches(keys):
            model._base_manager.filter(pk__in=batch).delete()


def _fitted(model: Table, name: str, key: Any, value: Any) -> Any:
    """Fit a new value to its column: a mark may be longer than the words, or make two names the same."""
    column = places.columns_of(model).get(name)
    if column is None or not column.max_length:
        return value
    suffix = f" {key}" if column.unique else ""
    return value[: column.max_length - len(suffix)] + suffix


def _drop_found_secrets() -> None:
    """The note of a secret must not outlive the text that held it."""
    for model in places.tables():
        notes = list(FoundSecret.objects.filter(table=model._meta.label))
        keys = {note.row for note in notes}
        rows = {str(key): values for key, values in places.read_rows(model, keys)}
        gone = [note.pk for note in notes if not Phrases([note.text], MARK).are_in(rows.get(note.row))]
        for batch in places.in_batches(gone):
            FoundSecret.objects.filter(pk__in=batch).delete()
