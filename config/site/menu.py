"""The admin's menu. A ModelAdmin may set `in_menu = False`, and add `extra_pages` of (title, URL name)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.contrib.admin import ModelAdmin
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _

APP_ORDER = ("knowledge", "cmdmemory", "nudges")


@dataclass
class Item:
    title: str
    url: str
    current: bool = False


@dataclass(frozen=True)
class Group:
    title: str
    items: list[Item]


def build_menu(admins: Iterable["ModelAdmin[Any]"], path: str) -> list[Group]:
    home = Item(_("Home"), reverse("admin:index"))
    system = Group(_("System"), [Item(_("Settings"), reverse("admin:settings"))])
    apps: dict[str, Group] = {}
    for admin in admins:
        app = admin.opts.app_config
        group = (
            apps.setdefault(app.label, Group(str(app.verbose_name), [])) if app.label in APP_ORDER else system
        )
        group.items.extend(_items(admin))
    groups = [*(apps[label] for label in APP_ORDER if label in apps), system]
    above = [item for group in groups for item in group.items if path.startswith(item.url)]
    if above or path == home.url:
        max(above, key=lambda item: len(item.url), default=home).current = True
    return [Group("", [home]), *groups]


def _items(admin: "ModelAdmin[Any]") -> list[Item]:
    pages = list(getattr(admin, "extra_pages", []))
    if getattr(admin, "in_menu", True):
        opts = admin.opts
        pages.insert(0, (opts.verbose_name_plural, f"admin:{opts.app_label}_{opts.model_name}_changelist"))
    return [Item(capfirst(str(title)) or "", reverse(name)) for title, name in pages]
