"""What the Commands pages share."""

import os
from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from cmdmemory.options import current
from cmdmemory.workspaces import resolve_folder
from config.models import Project


class ProjectFilter(admin.RelatedOnlyFieldListFilter):
    include_empty_choice = False


BY_PROJECT = ("project", ProjectFilter)


class CommandsAdmin(admin.ModelAdmin):
    list_select_related = ["project"]
    list_per_page = 50
    show_facets = admin.ShowFacets.NEVER

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # no stock form: every change goes through a service

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"options": current().commands})

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        return self.to_list()  # rows have no page of their own

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        raise Http404

    def render_page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        common = self.admin_site.each_context(request) | {"opts": self.opts}
        return TemplateResponse(request, f"cmdmemory/{template}.html", common | context)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.act_on_row))
        name = f"cmdmemory_{self.opts.model_name}_act"
        return [path("<int:pk>/do/<str:action>/", view, name=name), *super().get_urls()]

    def act_on_row(self, request: HttpRequest, pk: int, action: str) -> HttpResponse:
        """One of the list's actions, for one row and with one click."""
        if action not in (self.actions or []):
            raise Http404
        if question := getattr(self, action)(request, self.model.objects.filter(pk=pk)):
            return question
        back = request.headers.get("Referer", "")
        return redirect(back) if url_has_allowed_host_and_scheme(back, request.get_host()) else self.to_list()

    def ask_first(
        self, request: HttpRequest, rows: Iterable[Model], action: str, **context: Any
    ) -> HttpResponse:
        """Say what an action will take away. The page's button sends it again, as `confirmed`."""
        return self.render_page(request, "confirm", rows=rows, action=action, **context)

    def to_list(self) -> HttpResponse:
        return redirect(f"admin:cmdmemory_{self.opts.model_name}_changelist")

    @admin.display(description=_("project"), ordering="project__name")
    def place(self, row: Any) -> str:
        if row.project is None:
            return str(_("All projects"))
        return format_html('<span title="{}">{}</span>', row.project.path, row.project.name)


class ProjectField(forms.ChoiceField):
    """One of the known projects, by its path."""

    def __init__(self, *, none: object = "", **options: Any) -> None:
        def choices() -> list[tuple[str, Any]]:
            return [
                ("", none or _("Choose a project")),
                *Project.objects.exclude(path="").values_list("path", "name"),
            ]

        missing = _("Pick a project from the list. One appears there once an assistant has worked in it.")
        errors = {"invalid_choice": missing, "required": missing}
        super().__init__(
            label=_("Project"), choices=choices, required=not none, error_messages=errors, **options
        )

    def to_python(self, value: Any) -> str:
        path = super().to_python(value) or ""
        return resolve_folder(path, local=True) if _is_folder(path) else path

    def valid_value(self, value: Any) -> bool:
        return super().valid_value(value) or _is_folder(value)


def _is_folder(path: str) -> bool:
    return os.path.isabs(path) and os.path.isdir(path)


def command_field(**options: Any) -> forms.CharField:
    return forms.CharField(
        widget=forms.TextInput({"class": "vLargeTextField", "spellcheck": "false"}), **options
    )


def code(text: str) -> str:
    return format_html("<code>{}</code>", Truncator(text).chars(120))


def row_button(row: Model, action: str, label: object, tone: str = "") -> str:
    url = reverse(f"admin:cmdmemory_{row._meta.model_name}_act", args=[row.pk, action])
    return format_html(
        '<button class="btn small {}" formaction="{}" formnovalidate>{}</button>', tone, url, label
    )
