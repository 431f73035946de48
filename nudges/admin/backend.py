from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from nudges.admin.forms import BackendForm
from nudges.models import Backend
from nudges.services.editing import save_backend


class BackendAdmin(admin.ModelAdmin):
    form = BackendForm
    change_list_template = "nudges/list.html"
    when_empty = _("A backend is where you chat: your own gateway, opencode or Claude Code.")
    list_display = ("name", "kind", "place")
    readonly_fields = ("place",)

    @admin.display(description=_("address"))
    def place(self, backend: Backend) -> str:
        if backend.from_environment:
            return str(_("set by CHAT_API"))
        return backend.project if backend.kind == Backend.Kind.CLAUDE_CODE else backend.url

    def get_fields(self, request: HttpRequest, obj: Backend | None = None) -> Any:
        if obj and obj.from_environment:
            return ("name", "place")
        return ("name", "kind", "url", "token", *(["forget"] if obj and obj.token else []), "project")

    def save_model(self, request: HttpRequest, obj: Backend, form: Any, change: bool) -> None:
        save_backend(backend=obj)
