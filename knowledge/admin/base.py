"""What the Knowledge pages share."""

from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from config.admin.pages import LookOnly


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
            path(route, self.admin_site.admin_view(view), name=f"knowledge_{self.opts.model_name}_{name}")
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
