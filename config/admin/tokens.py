"""The tokens' pages. A token is made and revoked, never edited."""

from contextlib import suppress
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import OWNER, Scope
from config.accounts.tokens import create_token, revoke_token
from config.admin.pages import badge, refusals_on, submitted
from config.admin.settings import LinesField, TicksField
from config.errors import NotFoundError
from config.models import Token

SCOPES = {
    Scope.READ: _("Read facts, and search them"),
    Scope.WRITE: _("Capture and correct facts"),
    Scope.EVENTS: _("Read whole conversations"),
    Scope.HOOKS: _("Send hook events"),
    Scope.COMMANDS: _("Read command lessons and rules"),
    Scope.NUDGES: _("Manage nudges"),
}


class TokenForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("Whose it is, such as “laptop”."))
    scopes = TicksField(
        label=_("Permissions"),
        choices=[(scope.value, SCOPES[scope]) for scope in Scope],
        initial=[Scope.READ, Scope.WRITE],
        help_text=_("Claude Code on another machine needs “Send hook events” too."),
    )
    domains = LinesField(
        label=_("Only these domains"), required=False, help_text=_("One on each line. Leave empty for all.")
    )
    projects = LinesField(
        label=_("Only these projects"), required=False, help_text=_("One on each line. Leave empty for all.")
    )

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if name == OWNER.name or Token.objects.filter(name=name, revoked_at=None).exists():
            raise forms.ValidationError(
                _("A token with this name is in use. Revoke it, or choose another name.")
            )
        return name


class TokenAdmin(admin.ModelAdmin):
    list_display = fields = readonly_fields = ("name", "state", "may", "reach", "last_used", "created_at")
    search_fields = ["name"]
    actions = ["revoke"]
    change_list_template = "config/token_list.html"
    change_form_template = "config/token.html"

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """The secret goes straight into the page: a message would be stored in the session."""
        form = TokenForm(submitted(request), label_suffix="")
        context = self.admin_site.each_context(request) | {"title": _("New token"), "form": form}
        context["address"] = settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"
        if form.is_valid():
            with refusals_on(form):
                context["token"], context["secret"] = create_token(**form.cleaned_data)
        return TemplateResponse(request, "config/token_new.html", context)

    @admin.action(description=_("Revoke the selected tokens"))
    def revoke(self, request: HttpRequest, tokens: QuerySet[Token]) -> HttpResponse:
        for token in tokens.filter(revoked_at=None):
            with suppress(NotFoundError):
                revoke_token(name=token.name)
                messages.success(request, _("Revoked “%(name)s”.") % {"name": token.name})
        return redirect("admin:config_token_changelist")

    @admin.display(description=_("State"), ordering="revoked_at")
    def state(self, token: Token) -> str:
        return badge(_("Revoked")) if token.revoked_at else badge(_("In use"), "ok")

    @admin.display(description=_("Permissions"))
    def may(self, token: Token) -> str:
        granted = [(text,) for scope, text in SCOPES.items() if scope in token.scopes]
        return format_html_join(" ", '<span class="badge">{}</span>', granted)

    @admin.display(description=_("Limited to"))
    def reach(self, token: Token) -> str:
        return ", ".join([*token.domains, *token.projects]) or str(_("No limit"))

    @admin.display(description=_("Last used"), ordering="last_used_at")
    def last_used(self, token: Token) -> Any:
        return naturaltime(token.last_used_at) if token.last_used_at else _("Never used")
