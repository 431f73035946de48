"""The filters beside the lists."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from knowledge.admin.labels import LABELS, label

MOST_CHOICES = 40


class StateFilter(admin.SimpleListFilter):
    """Chooses one of `states`. With none chosen the list shows the first, not everything."""

    title = _("status")
    parameter_name = "show"
    states: dict[str, tuple[Any, Q]]

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(name, title) for name, (title, _condition) in self.states.items()]

    def value(self) -> str:
        chosen = super().value()
        return chosen if chosen in self.states else next(iter(self.states))

    def choices(self, changelist: Any) -> Iterator[Any]:
        _everything, *choices = super().choices(changelist)
        return iter(choices)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(self.states[self.value()][1])


def value_filter(field: str, heading: Any) -> type[admin.SimpleListFilter]:
    """The values that a text column holds, under their labels."""

    class ValueFilter(admin.SimpleListFilter):
        title = heading
        parameter_name = field

        def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
            held = (
                model_admin.model.objects.exclude(**{field: ""}).order_by(field).values_list(field, flat=True)
            )
            values = dict.fromkeys([*held.distinct()[:MOST_CHOICES], *filter(None, [self.value()])])
            return [(value, label(value, field) if field in LABELS else value) for value in values]

        def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
            chosen = self.value()
            return queryset.filter(**{field: chosen}) if chosen else queryset

    return ValueFilter
