"""The Settings page, generated from the schema of config.json, and the switch that pauses recording."""

import json
from collections.abc import Iterator
from copy import deepcopy
from functools import reduce
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from config.admin.pages import submitted
from config.errors import FamiliarError
from config.options import (
    Options,
    about_unclear_folder,
    current,
    explain,
    likely_mistakes,
    limit_of,
    options_path,
    schema,
    unused_keys,
    update_options,
)
from config.privacy.pause import is_paused, is_whole_path, set_paused


class LinesField(forms.CharField):
    """A list of strings, one on each line."""

    widget = forms.Textarea(attrs={"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (self.prepare_value(value) or "").splitlines() if line.strip()]


class FoldersField(LinesField):
    def validate(self, value: list[str]) -> None:
        for folder in value:
            # config.json may hold a bare name, which must not keep other settings from being saved.
            if folder not in self.initial and not is_whole_path(folder):
                raise forms.ValidationError(about_unclear_folder(folder))


class TicksField(forms.MultipleChoiceField):
    widget = forms.CheckboxSelectMultiple


class IndentedJSON(json.JSONEncoder):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.indent = 2


class StructureField(forms.JSONField):
    """Whatever has no plainer form, such as a list of objects."""

    def __init__(self, *, empty: Any, **options: Any) -> None:
        super().__init__(encoder=IndentedJSON, widget=forms.Textarea(attrs={"rows": 8}), **options)
        self.empty = empty

    def clean(self, value: Any) -> Any:
        parsed = super().clean(value)
        return self.empty if parsed is None else parsed


def field_for(key: str, info: FieldInfo) -> forms.Field:
    kind, optional = info.annotation, False
    if get_origin(kind) in (Union, UnionType) and len(get_args(kind)) == 2 and NoneType in get_args(kind):
        kind, optional = next(one for one in get_args(kind) if one is not NoneType), True
    common: dict[str, Any] = {
        "label": _(info.title or key),
        "help_text": _(info.description) if info.description else "",
        "required": False,
    }
    item = get_args(kind)[0] if get_origin(kind) is list else None
    if kind is bool:
        return forms.BooleanField(**common)
    if kind in (int, float):
        number = forms.IntegerField if kind is int else forms.FloatField
        common["required"] = not optional
        return number(min_value=limit_of(info, "ge"), max_value=limit_of(info, "le"), **common)
    if kind is str:
        return forms.CharField(empty_value=None if optional else "", **common)
    if get_origin(kind) is Literal and not optional:
        return forms.ChoiceField(choices=_choices(kind, info), **common)
    if get_origin(item) is Literal:
        return TicksField(choices=_choices(item, info), **common)
    if item is str:
        return (FoldersField if _hints(info).get("folders") else LinesField)(**common)
    return StructureField(empty=None if optional else [] if item else {}, **common)


def _hints(info: FieldInfo) -> dict[str, Any]:
    """An option may give its choices `labels`, name `variables` that override it, or hold `folders`."""
    return info.json_schema_extra if isinstance(info.json_schema_extra, dict) else {}


def _override(info: FieldInfo) -> str:
    for name in _hints(info).get("variables", ()):
        if value := settings.ENV.ENVIRON.get(name):
            message = _(
                "“%(option)s” has no effect while the environment sets %(name)s=%(value)s. "
                "Remove that variable, and restart Familiar."
            )
            return message % {"option": _(info.title or ""), "name": name, "value": value}
    return ""


def _choices(literal: Any, info: FieldInfo) -> list[tuple[str, str]]:
    labels = dict(settings.LANGUAGES) | {
        value: _(label) for value, label in _hints(info).get("labels", {}).items()
    }
    return [(value, labels.get(value, value)) for value in get_args(literal)]


class SettingsForm(forms.Form):
    """Fields are named by their dotted keys."""

    def __init__(self, options: Options, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.values = options.model_dump(mode="json")
        self.titles: dict[str, list[str]] = {}
        self.overrides: dict[str, str] = {}
        for key, info, title in _leaves(schema(), "", _("General")):
            self.overrides[key] = _override(info)
            field = self.fields[key] = field_for(key, info)
            field.initial = _value_at(self.values, key)
            self.titles.setdefault(title, []).append(key)
        # Comparing with what was shown keeps a stale page from undoing changes made since.
        self.shown = _shown_values(data) or {key: field.initial for key, field in self.fields.items()}

    def sections(self) -> list[tuple[str, list[tuple[forms.BoundField, str]]]]:
        return [
            (title, [(self[key], self.overrides[key]) for key in keys]) for title, keys in self.titles.items()
        ]

    def shown_json(self) -> str:
        return json.dumps(self.shown)

    def changes(self) -> dict[str, Any]:
        """Only what the person changed, by dotted key."""
        changed: dict[str, Any] = {}
        for key, value in self.cleaned_data.items():
            shown = self.shown.get(key)
            same = (
                set(value) == set(shown or []) if isinstance(self.fields[key], TicksField) else value == shown
            )
            if not same:
                changed[key] = value
        return changed

    def clean(self) -> None:
        values = _nested(self.cleaned_data, deepcopy(self.values))
        try:
            options = schema().model_validate(values)
        except ValidationError as invalid:
            for error in invalid.errors():
                self._refuse(error["loc"], explain(error))
        else:
            for place, reason in likely_mistakes(values, options):
                self._refuse(place, reason)

    def _refuse(self, place: tuple[int | str, ...], reason: str) -> None:
        """Mark the field that holds this place, and say where in the field the fault is."""
        dotted = ".".join(map(str, place))
        field = next((key for key in self.fields if f"{dotted}.".startswith(f"{key}.")), None)
        inside = place[field.count(".") + 1 :] if field else place
        steps = [_("Entry %d") % (step + 1) if isinstance(step, int) else step for step in inside]
        self.add_error(field, " › ".join([*steps, reason]))


def _leaves(section: type[BaseModel], prefix: str, title: str) -> Iterator[tuple[str, FieldInfo, str]]:
    """Each option with its key and its section's title. A section's own options come before its parts'."""
    parts = {}
    for name, info in section.model_fields.items():
        if isinstance(info.annotation, type) and issubclass(info.annotation, BaseModel):
            parts[name] = info.annotation, _(info.title or name)
        else:
            yield prefix + name, info, title
    for name, (part, part_title) in parts.items():
        yield from _leaves(part, f"{prefix}{name}.", f"{title} › {part_title}" if prefix else part_title)


def _shown_values(data: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(data["shown"]))
    except (TypeError, ValueError, KeyError):
        return {}


def _value_at(values: Any, key: str) -> Any:
    for name in key.split("."):
        values = values[name]
    return values


def _nested(by_key: dict[str, Any], into: dict[str, Any]) -> dict[str, Any]:
    for key, value in by_key.items():
        *sections, last = key.split(".")
        reduce(lambda values, name: values.setdefault(name, {}), sections, into)[last] = value
    return into


def edit_settings(request: HttpRequest) -> HttpResponse:
    form = SettingsForm(current(), submitted(request))
    unused, problem = [], ""
    try:
        unused = unused_keys()
        if form.is_valid():
            changes = form.changes()
            update_options(_nested(changes, {}))
            _confirm(request, [form.overrides[key] for key in changes if form.overrides[key]])
            return redirect("admin:settings")
    except (FamiliarError, OSError) as error:
        problem = str(error)
    context = {
        "title": _("Settings"),
        "form": form,
        "file": options_path(),
        "unused": unused,
        "problem": problem,
        "paused": is_paused(settings.DATA_DIR),
    }
    return TemplateResponse(request, "config/settings.html", admin.site.each_context(request) | context)


def _confirm(request: HttpRequest, overrides: list[str]) -> None:
    """In the language of the next page, which may just have been changed."""
    language = current().language
    with translation.override(
        translation.get_language_from_request(request) if language == "auto" else language
    ):
        if overrides:
            messages.warning(request, " ".join([_("The settings are saved."), *overrides]))
        else:
            messages.success(request, _("The settings are saved, and already in force."))


@require_POST
def set_recording(request: HttpRequest) -> HttpResponse:
    paused = "pause" in request.POST
    set_paused(settings.DATA_DIR, paused)
    messages.success(request, _("Recording is paused.") if paused else _("Recording is on."))
    return redirect("admin:index" if "home" in request.POST else "admin:settings")
