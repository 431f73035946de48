"""The never-allow list, and its undo."""

from contextlib import suppress
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from cmdmemory.admin.base import (
    BY_PROJECT,
    CommandsAdmin,
    code,
    command_field,
    folder_field,
    report_revocation,
    row_button,
)
from cmdmemory.limits import LONGEST_COMMAND
from cmdmemory.models import NeverAllow
from config.admin.pages import refusals_on, submitted
from config.errors import NotFoundError


class NeverAllowForm(forms.Form):
    command = command_field(
        label=_("Command"), max_length=LONGEST_COMMAND, help_text=_("It covers any further arguments too.")
    )
    folder = folder_field(required=False, help_text=_("Leave empty for all projects."))


class NeverAllowAdmin(CommandsAdmin):
    list_display = ["what", "decide", "place", "created_at"]
    list_display_links = None
    list_filter = [BY_PROJECT]
    search_fields = ["command"]
    ordering = ["-pk"]
    actions = ["undo"]
    change_list_template = "cmdmemory/never_allow_list.html"

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        from cmdmemory.rules.decisions import revoke_command
        from cmdmemory.runs.projects import resolve_project

        form = NeverAllowForm(submitted(request), label_suffix="")
        if form.is_valid():
            named = form.cleaned_data["folder"]
            folder = resolve_project(named, local=True) if named else None
            with refusals_on(form):
                report_revocation(
                    request, revoke_command(command=form.cleaned_data["command"], folder=folder)
                )
                return self.to_list()
        return self.render_page(request, "new", title=_("Never allow a command"), form=form)

    @admin.action(description=_("Undo the selected entries"))
    def undo(self, request: HttpRequest, entries: QuerySet[NeverAllow]) -> None:
        from cmdmemory.rules.decisions import undo_revocation

        for entry in entries.select_related("project"):
            with suppress(NotFoundError):
                undo_revocation(command=entry.command, folder=entry.project.path if entry.project else None)
                messages.success(
                    request, _("“%(command)s” can earn a rule again.") % {"command": entry.command}
                )

    @admin.display(description=_("command"), ordering="command")
    def what(self, entry: NeverAllow) -> str:
        return code(entry.command)

    @admin.display(description="")
    def decide(self, entry: NeverAllow) -> str:
        return row_button(entry, "undo", _("Undo"))
