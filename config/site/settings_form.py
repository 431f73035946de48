"""The Settings form, generated from the schema of config.json."""

import json
from collections.abc import Iterator
from typing import Any

from django import forms
from django.utils.translation import gettext
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from config.options.schema import Options
from config.site.option_fields import TicksField, field_for


class SettingsForm(forms.Form):
    """Fields are named by their dotted keys."""

    def __init__(self, options: Options, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.values = options.model_dump(mode="json")
        self.titles: dict[str, list[str]] = {}
        for key, info, title in _leaves(Options, "", gettext("General")):
            field = self.fields[key] = field_for(key, info)
            field.initial = _value_at(self.values, key)
            self.titles.setdefault(title, []).append(key)
        # Comparing with what was shown keeps a stale page from undoing changes made since.
        self.shown = _shown_values(data) or {key: field.initial for key, field in self.fields.items()}

    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(title, [self[key] for key in keys]) for title, keys in self.titles.items()]

    def shown_json(self) -> str:
        return json.dumps(self.shown)

    def changes(self) -> dict[str, Any]:
        """Only what the person changed, nested as in the file."""
        changed: dict[str, Any] = {}
        for key, value in self.cleaned_data.items():
            shown = self.shown.get(key)
            same = (
                set(value) == set(shown or []) if isinstance(self.fields[key], TicksField) else value == shown
            )
            if not same:
                _put(changed, key, value)
        return changed

    def clean(self) -> None:
        proposed = json.loads(json.dumps(self.values))
        for key, value in self.cleaned_data.items():
            _put(proposed, key, value)
        try:
            Options.model_validate(proposed)
        except ValidationError as invalid:
            for error in invalid.errors():
                place = ".".join(map(str, error["loc"]))
                field = next((key for key in self.fields if f"{place}.".startswith(f"{key}.")), None)
                self.add_error(field, error["msg"] if place == field else f"{place}: {error['msg']}")


def _leaves(section: type[BaseModel], prefix: str, title: str) -> Iterator[tuple[str, FieldInfo, str]]:
    """Each option with its key and its section's title. A section's own options come before its parts'."""
    parts = {}
    for name, info in section.model_fields.items():
        if isinstance(info.annotation, type) and issubclass(info.annotation, BaseModel):
            parts[name] = info.annotation, gettext(info.title or name)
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


def _put(values: dict[str, Any], key: str, value: Any) -> None:
    *sections, last = key.split(".")
    for name in sections:
        values = values.setdefault(name, {})
    values[last] = value
