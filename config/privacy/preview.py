"""A plan for erasing, in words: what would change, what is spared, and where the words will remain."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.apps import apps
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from config.database.backups import known_backups
from config.privacy import places
from config.privacy.erasing import Paraphrase, Place, Plan, is_unfinished, keepers
from config.privacy.phrases import texts_in
from config.privacy.places import Table
from config.privacy.redaction import storable

EXCERPT = 160


def describe(plan: Plan, *, most: int | None) -> list[Place]:
    """Every place that would change, each with up to `most` excerpts."""
    names, found, unnamed = _table_names(), [], 0
    for model in places.tables():
        for keys, is_deleted in ((plan.deleted[model], True), (set(plan.kept(model)), False)):
            if model not in names:
                unnamed += len(keys)
            elif keys:
                found.append(_place(plan, model, keys, name=names[model], is_deleted=is_deleted, most=most))
    if unnamed:
        found.append(Place(_("Links and other bookkeeping"), True, unnamed, []))
    if plan.files:
        found.append(Place(_("Spool and log files"), False, len(plan.files), _shown(plan.files)[:most]))
    found += [place for keeper in keepers() for place in keeper.other_places(plan)]
    if is_unfinished():
        name = _("The database's file, which an interrupted erase did not rewrite")
        found.append(Place(name, False, 1, []))
    return found


def describe_spared(plan: Plan) -> list[Place]:
    """The rows that the person chose to keep, and that do stay."""
    found = []
    for model, name in _table_names().items():
        staying = plan.spared[model] - plan.deleted[model]
        if keys := {key for key in staying if places.name_of_row(model, key) in plan.target.spared}:
            found.append(_place(plan, model, keys, name=name, is_deleted=False, most=None))
    return found


def _table_names() -> dict[Table, str]:
    """What the person knows each table as. One with no translated name is bookkeeping."""
    named = [model for model in places.tables() if not isinstance(model._meta.verbose_name, str)]
    names: dict[Table, Any] = {model: model._meta.verbose_name_plural for model in named}
    names[apps.get_model("django_q.Task")] = _("results of background jobs")
    for keeper in keepers():
        names |= keeper.names
    return {model: capfirst(str(name)) or "" for model, name in names.items()}


def _place(
    plan: Plan, model: Table, keys: set[Any], *, name: str, is_deleted: bool, most: int | None
) -> Place:
    excerpts, rows = [], []
    for key, values in places.read_rows(model, sorted(keys)[:most]):
        if excerpt := _title(plan, model, key, values) or _excerpt(plan, values):
            excerpts.append(excerpt)
            can_be_spared = key not in plan.tied[model] and not plan.redaction
            rows.append(places.name_of_row(model, key) if can_be_spared else "")
    return Place(name, is_deleted, len(keys), excerpts, rows)


def _title(plan: Plan, model: Table, key: Any, values: dict[str, Any]) -> str:
    """An app's own name for the row, unless the row has the words to show."""
    if plan.redaction or plan.phrases.are_in(list(values.values())):
        return ""
    return "".join(keeper.title_of(model, key) for keeper in keepers())


def _excerpt(plan: Plan, values: dict[str, Any]) -> str:
    """The text around the words, or else the start of the row's longest text. A secret is not shown."""
    texts = sorted(texts_in(list(values.values())), key=len, reverse=True)
    text = next((text for text in texts if plan.phrases.are_in(text)), texts[0] if texts else "")
    blanked = plan.phrases.blank(text)
    first_change = next(
        (at for at, (old, new) in enumerate(zip(text, blanked, strict=False)) if old != new), 0
    )
    start = max(0, first_change - EXCERPT // 3)
    shown = blanked if plan.redaction else text
    before = "…" if start else ""
    after = "…" if len(shown) > start + EXCERPT else ""
    return before + " ".join(shown[start : start + EXCERPT].split()) + after


def find_paraphrases(plan: Plan) -> list[Paraphrase]:
    return [paraphrase for keeper in keepers() for paraphrase in keeper.paraphrases(plan)]


@dataclass(frozen=True)
class Copies:
    """The files that hold the words, and that erasing leaves to the person."""

    backups: list[str]
    files: list[str]  # shared in a repository, or in the data folder, as config.json is


def find_copies(plan: Plan) -> Copies:
    backups = known_backups()
    others = [path for keeper in keepers() for path in keeper.shared_files()]
    others += [path for path in places.other_files() if path.resolve() not in backups]
    return Copies(
        backups=_shown(places.files_holding(backups, plan.is_in)),
        files=_shown(places.files_holding(others, plan.is_in)),
    )


def _shown(paths: Iterable[Path]) -> list[str]:
    return [storable(str(path)) for path in paths]
