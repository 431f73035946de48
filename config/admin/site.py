"""The admin site: Django's own, with our home page, menu and Settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import tzinfo
from functools import wraps
from typing import Any

from django.apps import apps as installed
from django.contrib.admin import AdminSite, ModelAdmin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path, reverse
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from config.zones import zone_named

APP_ORDER = ("knowledge", "cmdmemory", "nudges")
# These stand at the top of the menu. Every other page is folded into its app's group.
DAILY_PAGES = (
    "index",
    "knowledge_fact_changelist",
    "knowledge_fact_search",
    "config_project_changelist",
    "knowledge_session_changelist",
    "cmdmemory_lesson_changelist",
    "nudges_companion",
    "settings",
)


@dataclass
class Item:
    title: str
    url: str
    current: bool = False


@dataclass(frozen=True)
class Group:
    title: str
    items: list[Item]

    @property
    def is_open(self) -> bool:
        return any(item.current for item in self.items)


def build_menu(admins: Iterable["ModelAdmin[Any]"], path: str) -> list[Group]:
    home = Item(_("Home"), reverse("admin:index"))
    pages = {"settings": _("Settings"), "erase": _("Erase"), "secrets": _("Secrets")}
    system = Group(_("System"), [Item(title, reverse(f"admin:{name}")) for name, title in pages.items()])
    apps: dict[str, Group] = {}
    for admin in admins:
        app = installed.get_app_config(getattr(admin, "menu_group", admin.opts.app_label))
        group = (
            apps.setdefault(app.label, Group(str(app.verbose_name), [])) if app.label in APP_ORDER else system
        )
        group.items.extend(_items(admin))
    groups = [*(apps[label] for label in APP_ORDER if label in apps), system]
    above = [item for group in groups for item in group.items if path.startswith(item.url)]
    if above or path == home.url:
        max(above, key=lambda item: len(item.url), default=home).current = True
    return _daily_first(home, groups)


def _daily_first(home: Item, groups: list[Group]) -> list[Group]:
    by_url = {item.url: item for group in groups for item in group.items} | {home.url: home}
    daily = [by_url[reverse(f"admin:{name}")] for name in DAILY_PAGES]
    others = [Group(group.title, [item for item in group.items if item not in daily]) for group in groups]
    return [Group("", daily), *others]


def _items(admin: "ModelAdmin[Any]") -> list[Item]:
    pages = list(getattr(admin, "extra_pages", []))
    if getattr(admin, "in_menu", True):
        opts = admin.opts
        pages.insert(0, (opts.verbose_name_plural, f"admin:{opts.app_label}_{opts.model_name}_changelist"))
    return [Item(capfirst(str(title)) or "", reverse(name)) for title, name in pages]


COOKIE = "familiar_zone"


def zone_of(request: HttpRequest) -> tzinfo:
    return zone_named(request.COOKIES.get(COOKIE, "")) or timezone.get_current_timezone()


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
        from config.admin.home import home_context  # like the views below, it needs the apps loaded

        return super().index(request, home_context(request) | (extra_context or {}))

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        """The menu stands in for Django's list of an app's tables."""
        return redirect("admin:index")

    def get_urls(self) -> list[URLResolver | URLPattern]:
        from config.admin.privacy import erase_page, secrets_page
        from config.admin.settings import edit_settings, set_recording

        return [
            path("settings/", self.admin_view(edit_settings), name="settings"),
            path("settings/recording/", self.admin_view(set_recording), name="recording"),
            path("erase/", self.admin_view(erase_page), name="erase"),
            path("secrets/", self.admin_view(secrets_page), name="secrets"),
            *super().get_urls(),
        ]


def _render(response: TemplateResponse) -> HttpResponse:
    """A list is headed "Facts", where Django would say "Select fact to change"."""
    context = response.context_data or {}
    listing = context.get("cl")
    if listing and not listing.is_popup and context.get("title") == listing.title:
        context["title"] = capfirst(listing.opts.verbose_name_plural)
    return response.render()
