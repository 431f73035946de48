"""The form field for each kind of option in config.json."""

import json
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from django import forms
from django.conf import settings
from django.utils.translation import gettext
from pydantic.fields import FieldInfo


class LinesField(forms.CharField):
    """A list of strings, one on each line."""

    widget = forms.Textarea(attrs={"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (self.prepare_value(value) or "").splitlines() if line.strip()]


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
        "label": gettext(info.title or key),
        "help_text": gettext(info.description) if info.description else "",
        "required": False,
    }
    item = get_args(kind)[0] if get_origin(kind) is list else None
    if kind is bool:
        return forms.BooleanField(**common)
    if kind in (int, float):
        limits = {
            name: getattr(rule, name)
            for rule in info.metadata
            for name in ("ge", "le")
            if hasattr(rule, name)
        }
        number = forms.IntegerField if kind is int else forms.FloatField
        common["required"] = not optional
        return number(min_value=limits.get("ge"), max_value=limits.get("le"), **common)
    if kind is str:
        return forms.CharField(empty_value=None if optional else "", **common)
    if get_origin(kind) is Literal and not optional:
        return forms.ChoiceField(choices=_choices(kind), **common)
    if get_origin(item) is Literal:
        return TicksField(choices=_choices(item), **common)
    if item is str:
        return LinesField(**common)
    return StructureField(empty=None if optional else [] if item else {}, **common)


def _choices(literal: Any) -> list[tuple[str, str]]:
    return [(value, dict(settings.LANGUAGES).get(value, value)) for value in get_args(literal)]
