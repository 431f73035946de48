"""The admin site: Django's own, with our home page, menu and Settings."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path
from django.utils import timezone
from django.utils.text import capfirst

from config.site.menu import build_menu
from config.site.zone import zone_of


class FamiliarAdminSite(AdminSite):
    site_header = "Familiar"
    site_title = "Familiar"
    site_url = None
    index_template = "config/home.html"
    login_template = "config/login.html"

    def has_permission(self, request: HttpRequest) -> bool:
        """The admin shows a person's whole memory and makes tokens for it, so it has no lesser roles."""
        return super().has_permission(request) and request.user.is_superuser

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def in_the_browsers_zone(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            with timezone.override(zone_of(request)):
                response = view(request, *args, **kwargs)
                return _render(response) if isinstance(response, TemplateResponse) else response

        return super().admin_view(in_the_browsers_zone, cacheable)

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        menu = build_menu(self._registry.values(), request.path) if self.has_permission(request) else []
        return super().each_context(request) | {"menu": menu}

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> TemplateResponse:
        from config.site.home import home_context  # like the views below, it needs the apps loaded

        return super().index(request, home_context(request) | (extra_context or {}))

    def get_urls(self) -> list[URLResolver | URLPattern]:
        from config.site.settings_page import edit_settings, set_recording

        return [
            path("settings/", self.admin_view(edit_settings), name="settings"),
            path("settings/recording/", self.admin_view(set_recording), name="recording"),
            *super().get_urls(),
        ]


def _render(response: TemplateResponse) -> HttpResponse:
    """A list is headed "Facts", where Django would say "Select fact to change"."""
    context = response.context_data or {}
    listing = context.get("cl")
    if listing and not listing.is_popup and context.get("title") == listing.title:
        context["title"] = capfirst(listing.opts.verbose_name_plural)
    return response.render()
