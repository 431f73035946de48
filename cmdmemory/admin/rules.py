"""Allow rules and the never-allow list: approve, revoke and undo."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from cmdmemory.admin.base import (
    BY_PROJECT,
    CommandsAdmin,
    ProjectField,
    ProjectFilter,
    code,
    command_field,
    row_button,
)
from cmdmemory.models import NeverAllow, Rule
from cmdmemory.options import current
from cmdmemory.rules.decisions import (
    Revocation,
    approve_rule,
    remove_rule,
    revoke_command,
    rules_revoked_with,
    tidy_command,
    undo_entry,
)
from cmdmemory.rules.settings_file import LOCAL
from cmdmemory.rules.syncing import destination_of, file_for
from config.admin.pages import badge, refusals_on, submitted
from config.errors import FamiliarError
from config.projects.folders import last_name
from config.shell import LONGEST_COMMAND

State = Rule.State
_TONES = {State.ACTIVE: "ok", State.PENDING: "info", State.WAITING: "error"}


class RuleAdmin(CommandsAdmin):
    list_display = ["rule", "decide", "place", "risk", "success_count", "approval_count"]
    list_display_links = None
    list_filter = ["state", "risk", "too_wide", ("workspace__project", ProjectFilter)]
    list_select_related = ["workspace__project"]
    search_fields = ["command"]
    ordering = ["-changed_at"]
    actions = ["approve", "remove", "revoke"]
    change_list_template = "cmdmemory/rule_list.html"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rule]:
        """Commands that were run once and never again would bury the rest."""
        return Rule.objects.exclude(state=State.COUNTING, success_count=1, approval_count=0)

    @admin.action(description=_("Approve the selected rules"))
    def approve(self, request: HttpRequest, rules: QuerySet[Rule]) -> None:
        for rule in rules.select_related("workspace"):
            try:
                messages.success(request, _("%(rule)s is now allowed.") % {"rule": approve_rule(rule=rule)})
            except FamiliarError as error:
                messages.error(request, error.message)

    @admin.action(description=_("Remove the selected rules from their files"))
    def remove(self, request: HttpRequest, rules: QuerySet[Rule]) -> None:
        for rule in rules.select_related("workspace"):
            try:
                remove_rule(rule=rule)
                messages.success(request, _("%(rule)s is removed.") % {"rule": rule})
            except FamiliarError as error:
                messages.error(request, error.message)

    @admin.action(description=_("Revoke and never allow the selected rules"))
    def revoke(self, request: HttpRequest, rules: QuerySet[Rule]) -> HttpResponse | None:
        chosen = list(rules.select_related("workspace"))
        others = {other for rule in chosen for other in _revoked_with(rule) if other not in chosen}
        if others and "confirmed" not in request.POST:
            return self.ask_first(
                request,
                chosen,
                "revoke",
                title=_("Revoke these rules?"),
                explanation=_(
                    "Never allowing a command covers it with any further arguments, so all of these go."
                ),
                losses=[code(rule.text) for rule in [*chosen, *sorted(others, key=str)]],
                button=_("Revoke"),
            )
        for rule in chosen:
            report_revocation(request, revoke_command(command=rule.command, folder=rule.workspace.path))
        return None

    @admin.display(description=_("project"), ordering="workspace__path")
    def place(self, row: Rule) -> str:
        return format_html('<span title="{}">{}</span>', row.workspace.path, last_name(row.workspace.path))

    @admin.display(description=_("rule"), ordering="command")
    def rule(self, rule: Rule) -> str:
        state = badge(rule.get_state_display(), _TONES.get(State(rule.state), ""))
        return format_html(
            '{}<div class="muted">{} {}</div>', code(rule.text), state, rule.note or _whereabouts(rule)
        )

    @admin.display(description="", empty_value="")
    def decide(self, rule: Rule) -> str:
        buttons = []
        if rule.state in {State.COUNTING, State.PENDING, State.WAITING, State.DELETED}:
            buttons.append(
                row_button(rule, "approve", _("Approve"), "primary" * (rule.state == State.PENDING))
            )
        if rule.too_wide:
            buttons += [row_button(rule, "approve", _("Keep")), row_button(rule, "remove", _("Remove"))]
        if rule.state != State.REVOKED:
            label = _("Revoke") if rule.state == State.ACTIVE else _("Never allow")
            buttons.append(row_button(rule, "revoke", label, "danger"))
        return format_html_join(" ", "{}", zip(buttons))


def _revoked_with(rule: Rule) -> list[Rule]:
    rules = rules_revoked_with(
        command=tidy_command(rule.command, rule.workspace.path), workspace=rule.workspace
    )
    return [other for other in rules if other.state == State.ACTIVE]


def _whereabouts(rule: Rule) -> str:
    if rule.state != State.ACTIVE:
        return ""
    options, file = current().commands, f".claude/{rule.file_name}"
    if rule.was_ignored and rule.file_name == LOCAL:
        return _("It was moved to %(file)s, because Claude Code went on asking you.") % {"file": file}
    if destination_of(rule.risk, options) == "off" or file_for(rule.risk, options) != rule.file_name:
        return _("It is still in %(file)s, although the settings would not put it there now.") % {
            "file": file
        }
    return file


def report_revocation(request: HttpRequest, revocation: Revocation) -> None:
    named = {"command": revocation.command}
    if revocation.problems:
        messages.warning(
            request, _("“%(command)s” is on the never-allow list, but its rule is not removed yet.") % named
        )
    else:
        messages.success(request, _("“%(command)s” is now never allowed.") % named)
    for rule in dict.fromkeys(revocation.removed):
        messages.success(request, _("%(rule)s is removed.") % {"rule": rule})
    for folder in revocation.in_worktrees:
        messages.success(
            request, _("Its copy in the worktree %(folder)s is removed too.") % {"folder": folder}
        )
    for rule in revocation.kept:
        messages.warning(request, _("Your own rule %(rule)s still allows it.") % {"rule": rule})
    for problem in revocation.problems:
        messages.error(request, problem)


class NeverAllowForm(forms.Form):
    command = command_field(
        label=_("Command"),
        max_length=LONGEST_COMMAND,
        help_text=_("It covers any further arguments too, and each part of a && b."),
    )
    folder = ProjectField(none=_("All projects"))


class NeverAllowAdmin(CommandsAdmin):
    list_display = ["what", "decide", "place", "created_at"]
    list_display_links = None
    list_filter = [BY_PROJECT]
    search_fields = ["command"]
    ordering = ["-pk"]
    actions = ["undo"]
    change_list_template = "cmdmemory/never_allow_list.html"

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        form = NeverAllowForm(submitted(request), label_suffix="")
        if form.is_valid():
            folder = form.cleaned_data["folder"] or None
            with refusals_on(form):
                report_revocation(
                    request, revoke_command(command=form.cleaned_data["command"], folder=folder)
                )
                return self.to_list()
        return self.render_page(request, "new", title=_("Never allow a command"), form=form)

    @admin.action(description=_("Undo the selected entries"))
    def undo(self, request: HttpRequest, entries: QuerySet[NeverAllow]) -> None:
        for entry in entries.select_related("project"):
            others = undo_entry(entry=entry, folder=entry.project.path if entry.project else "")
            named = {"command": entry.command, "others": ", ".join(others)}
            if others:
                messages.warning(
                    request, _("Undone, but other entries still hold “%(command)s” back: %(others)s") % named
                )
            else:
                messages.success(request, _("“%(command)s” can earn a rule again.") % named)

    @admin.display(description=_("command"), ordering="command")
    def what(self, entry: NeverAllow) -> str:
        return code(entry.command)

    @admin.display(description="")
    def decide(self, entry: NeverAllow) -> str:
        return row_button(entry, "undo", _("Undo"))
