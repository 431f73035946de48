"""What the Knowledge pages share: lists, filters and the choice of a domain."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import OWNER
from config.admin.pages import LookOnly
from config.models import Project
from knowledge.admin.labels import LABELS, label
from knowledge.projects import as_filter, in_project


class ListAdmin(LookOnly):
    """A list with pages of its own: a stock form would rewrite history."""

    introduction: Any = ""
    when_empty: Any = ""
    change_list_template = "knowledge/list.html"
    ordering = ("-pk",)

    def pages(self) -> dict[str, tuple[str, Any]]:
        """Route and view by name. A row links to the page named "change"."""
        return {}

    def get_urls(self) -> list[URLPattern]:
        pages = {"changelist": ("", self.changelist_view), **self.pages()}
        return [
            path(
                route,
                self.admin_site.admin_view(view),
                name=f"{self.opts.app_label}_{self.opts.model_name}_{name}",
            )
            for name, (route, view) in pages.items()
        ]

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, self.list_context(request))


def page(
    request: HttpRequest, template: str, title: Any, under: type[Model] | None = None, **context: Any
) -> TemplateResponse:
    """`under` is the model whose list the breadcrumbs lead back to."""
    context |= admin.site.each_context(request) | {"title": title, "under": under and under._meta}
    return TemplateResponse(request, f"knowledge/{template}.html", context)


def selection(request: HttpRequest) -> list[tuple[str, str]]:
    """The hidden fields by which a confirmation repeats an action on the same rows."""
    kept = ("action", "select_across", "_selected_action")
    return [("confirmed", "yes"), *((name, value) for name in kept for value in request.POST.getlist(name))]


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


class ProjectFilter(admin.SimpleListFilter):
    title = _("project")
    parameter_name = "project"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        names = [name for name, _title in project_choices()[:MOST_CHOICES]]
        return [(name, name) for name in dict.fromkeys([*names, self.value()]) if name]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(in_project(as_filter(self.value(), local=True), personal=False))


def project_choices() -> list[tuple[str, str]]:
    return list(Project.objects.values_list("name", "name"))


def domain_choices(also: str = "") -> list[tuple[str, str]]:
    """The domains that are configured or in use."""
    from knowledge.memory.stats import get_schemas  # too slow to load for every command

    names = [domain["name"] for domain in get_schemas(OWNER)["domains"]]
    return [(name, label(name, "domain")) for name in dict.fromkeys([*names, also]) if name]


class DomainForm(forms.Form):
    no_domain: Any = None  # the title of the empty choice, if there is one

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        choices = domain_choices(self.initial.get("domain", ""))
        self.fields["domain"].choices = [("", self.no_domain), *choices] if self.no_domain else choices  # type: ignore[attr-defined]
