"""Where each app may hold a fact's words, so that erasing the fact reaches them all."""

import json
import re

from django.apps import apps
from django.db.models import Q

ERASED = "[erased]"

_fields: dict[str, tuple[str, ...]] = {}


def register(model: str, *fields: str) -> None:
    """Each field holds a text or a list of texts."""
    _fields[model] = fields


def spellings_of(wording: str) -> set[str]:
    """As it is, and as each engine stores it inside JSON."""
    return {wording, json.dumps(wording)[1:-1], json.dumps(wording, ensure_ascii=False)[1:-1]}


def erase_quotations(wording: str) -> None:
    pattern = re.compile(re.escape(wording), re.IGNORECASE)

    def erased(value: str | list[str]) -> object:
        return pattern.sub(ERASED, value) if isinstance(value, str) else list(map(erased, value))

    for model, fields in _fields.items():
        rows = apps.get_model(model)._default_manager
        holds = [(f"{field}__icontains", text) for field in fields for text in spellings_of(wording)]
        quotes = Q(*holds, _connector=Q.OR)
        for pk, *values in list(rows.filter(quotes).values_list("pk", *fields)):
            rows.filter(pk=pk).update(**dict(zip(fields, map(erased, values), strict=True)))
