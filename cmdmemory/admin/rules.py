"""Allow rules: approve and revoke."""

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from cmdmemory.admin.base import BY_PROJECT, CommandsAdmin, code, report_revocation, row_button
from cmdmemory.models import Rule
from config.admin.pages import badge
from config.errors import FamiliarError

State = Rule.State
_TONES = {State.ACTIVE: "ok", State.PENDING: "info", State.WAITING: "error"}


class RuleAdmin(CommandsAdmin):
    list_display = ["rule", "decide", "place", "risk", "success_count", "approval_count"]
    list_display_links = None
    list_filter = ["state", "risk", BY_PROJECT]
    search_fields = ["command"]
    ordering = ["-changed_at"]
    actions = ["approve", "revoke"]
    fields = ["text", "project", "state", "reason", "file_name", "risk", "success_count", "approval_count"]
    change_list_template = "cmdmemory/rule_list.html"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rule]:
        """Commands that were run once and never again would bury the rest."""
        return Rule.objects.exclude(state=State.COUNTING, success_count=1, approval_count=0)

    @admin.action(description=_("Approve the selected rules"))
    def approve(self, request: HttpRequest, rules: QuerySet[Rule]) -> None:
        from cmdmemory.rules.decisions import approve_rule

        for rule in rules.select_related("project"):
            try:
                messages.success(request, _("%(rule)s is now allowed.") % {"rule": approve_rule(rule=rule)})
            except FamiliarError as error:
                messages.error(request, error.message)

    @admin.action(description=_("Revoke and never allow the selected rules"))
    def revoke(self, request: HttpRequest, rules: QuerySet[Rule]) -> None:
        from cmdmemory.rules.decisions import revoke_command

        for rule in rules.select_related("project"):
            report_revocation(request, revoke_command(command=rule.command, folder=rule.project.path))

    @admin.display(description=_("rule"), ordering="command")
    def rule(self, rule: Rule) -> str:
        note = rule.reason or (f".claude/{rule.file_name}" if rule.state == State.ACTIVE else "")
        state = badge(rule.get_state_display(), _TONES.get(State(rule.state), ""))
        return format_html('{}<div class="muted">{} {}</div>', code(rule.text), state, note)

    @admin.display(description="")
    def decide(self, rule: Rule) -> str:
        buttons = []
        if rule.state in {State.COUNTING, State.PENDING, State.WAITING, State.DELETED}:
            buttons.append(
                row_button(rule, "approve", _("Approve"), "primary" * (rule.state == State.PENDING))
            )
        if rule.state != State.REVOKED:
            label = _("Revoke") if rule.state == State.ACTIVE else _("Never allow")
            buttons.append(row_button(rule, "revoke", label, "danger"))
        return format_html_join(" ", "{}", zip(buttons))
