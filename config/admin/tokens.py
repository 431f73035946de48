"""The tokens' pages, and the consent that makes one for an OAuth client. A token is never edited."""

import re
from contextlib import suppress
from itertools import chain, count
from typing import Any, cast
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from oauth2_provider.exceptions import OAuthToolkitError
from oauth2_provider.models import Application
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauth2_provider.oauth2_validators import validate_resource_as_url_prefix
from oauth2_provider.settings import oauth2_settings
from oauthlib.common import add_params_to_uri
from oauthlib.oauth2 import (
    InvalidClientIdError,
    InvalidRequestError,
    MismatchingRedirectURIError,
    OAuth2Error,
)

from config.accounts.grants import OWNER, Scope, domain_named
from config.accounts.oauth import RESOURCE, is_cut_off
from config.accounts.tokens import create_token, revoke_token
from config.admin.pages import LookOnly, badge, refusals_on, submitted
from config.admin.settings import TicksField
from config.errors import FamiliarError, NotFoundError
from config.extending import additions
from config.models import Project, Token

SCOPES = {
    Scope.READ: _("Read facts, and search them"),
    Scope.WRITE: _("Capture and correct facts"),
    Scope.EVENTS: _("Read whole conversations"),
    Scope.HOOKS: _("Send hook events"),
    Scope.COMMANDS: _("Read command lessons and rules"),
    Scope.NUDGES: _("Manage nudges"),
}
DEFAULT_SCOPES = [Scope.READ, Scope.WRITE]


def domain_choices() -> list[tuple[str, str]]:
    return [choice for offer in additions().domains for choice in offer()]


def project_choices() -> list[tuple[str, str]]:
    return list(Project.objects.values_list("name", "name"))


def known_domains() -> list[str]:
    return [value for value, _label in domain_choices()]


class TokenForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("Whose it is, such as “laptop”."))
    scopes = TicksField(
        label=_("Permissions"),
        choices=[(scope.value, SCOPES[scope]) for scope in Scope],
        initial=DEFAULT_SCOPES,
        help_text=_("Claude Code on another machine needs “Send hook events” too."),
    )
    domains = TicksField(
        label=_("Only these domains"),
        choices=domain_choices,
        required=False,
        help_text=_("Tick none for all."),
    )
    projects = TicksField(
        label=_("Only these projects"),
        choices=project_choices,
        required=False,
        help_text=_("Tick none for all. If you tick any, facts that belong to no project are hidden too."),
    )


class ConsentForm(TokenForm):
    """Starts from the earlier consent, if there was one, so that a plain Allow widens nothing."""

    def __init__(self, data: Any, *, client: Application, asked: list[str]) -> None:
        super().__init__(data, label_suffix="", initial={"name": _name_for(client)})
        ours = list(oauth2_settings.SCOPES)
        offered = [scope for scope in ours if scope in asked] or ours
        self.fields["name"].help_text = _("It is listed among your tokens under this name.")
        self.fields["scopes"] = TicksField(
            label=_("Permissions"),
            choices=[(scope, SCOPES[scope]) for scope in offered],
            initial=DEFAULT_SCOPES,
        )
        self.earlier = _earlier_consent(client)
        if self.earlier:
            self._start_from(self.earlier, is_same_client=self.earlier.client_id == client.client_id)

    def _start_from(self, earlier: Token, *, is_same_client: bool) -> None:
        # Anyone can register under a known name, so a namesake inherits limits and no extra permission.
        self.initial["scopes"] = [
            scope for scope in earlier.scopes if is_same_client or scope in DEFAULT_SCOPES
        ]
        if is_same_client and not earlier.revoked_at:
            self.initial["name"] = earlier.name
        limits = {"domains": list(map(domain_named, earlier.domains)), "projects": earlier.projects}
        for name, ticked in limits.items():
            # A limit that is no longer offered must not silently become no limit.
            choices = dict(domain_choices() if name == "domains" else project_choices())
            choices |= {value: value for value in ticked if value not in choices}
            cast(TicksField, self.fields[name]).choices = list(choices.items())
            self.initial[name] = ticked


def _earlier_consent(client: Application) -> Token | None:
    """This client's last consent, or else a namesake's: claude.ai registers anew each time."""
    namesakes = Application.objects.filter(name=client.name, redirect_uris=client.redirect_uris)
    own = Token.objects.filter(client_id=client.client_id).last()
    return own or Token.objects.filter(client_id__in=namesakes.values("client_id")).last()


def _name_for(client: Application) -> str:
    """The client's own name, with a number if another token in use has it."""
    others = Token.objects.filter(revoked_at=None).exclude(client_id=client.client_id)
    taken, name = {OWNER.name, *others.values_list("name", flat=True)}, client.name[:90].strip() or "MCP"
    return next(one for one in chain([name], (f"{name} {n}" for n in count(2))) if one not in taken)


def ask_for_consent(request: HttpRequest) -> HttpResponse:
    """OAuth's authorization endpoint. It asks every time, and only the owner's answer redirects."""
    context = admin.site.each_context(request) | {"title": _("Connect an assistant")}
    toolkit = get_oauthlib_core()
    try:
        asked, credentials = _authorization_request(request, toolkit)
    except FamiliarError as error:
        return TemplateResponse(request, "config/consent.html", context | {"problem": error}, status=400)
    if "deny" in request.POST:
        issuer = oauth2_settings.oauth2_authorization_server_issuer(request)
        answer = {"error": "access_denied", "state": credentials["state"], "iss": issuer}
        given = [(name, value) for name, value in answer.items() if value]
        return HttpResponseRedirect(add_params_to_uri(credentials["redirect_uri"], given))
    client = Application.objects.get(client_id=credentials["client_id"])
    form = ConsentForm(submitted(request), client=client, asked=asked)
    if form.is_valid():
        with refusals_on(form):
            connection, _unused = create_token(client_id=client.client_id, **form.cleaned_data)
            address = toolkit.create_authorization_response(
                request, connection.scopes, credentials, allow=True
            )[0]
            return HttpResponseRedirect(address)
    context |= {"form": form, "client": client.name, "host": urlsplit(credentials["redirect_uri"]).netloc}
    return TemplateResponse(request, "config/consent.html", context)


def _authorization_request(request: HttpRequest, toolkit: Any) -> tuple[list[str], dict[str, Any]]:
    """The scopes that the client asks for, and what its code will be bound to."""
    ours = request.build_absolute_uri(RESOURCE)
    resources = request.GET.getlist("resource") or [ours]
    try:
        asked, credentials = toolkit.validate_authorization_request(request)
        is_for_us = all(validate_resource_as_url_prefix(ours, [resource]) for resource in resources)
    except OAuthToolkitError as error:
        raise FamiliarError(_explain(error.oauthlib_error)) from error
    except ValueError as error:  # a query or an address that does not parse
        raise FamiliarError(_explain(InvalidRequestError(str(error)))) from error
    is_a_hash = re.fullmatch(r"[\w-]{43}", credentials.get("code_challenge", ""), re.ASCII)
    if credentials.get("code_challenge_method") != "S256" or not is_a_hash:
        raise FamiliarError(gettext("The assistant must use PKCE with the method S256."))
    if not is_for_us:
        message = gettext("The assistant asks for access to another address. Give it %(address)s.")
        raise FamiliarError(message % {"address": ours})
    return asked, credentials | {"resource": resources}


def _explain(error: OAuth2Error) -> str:
    if isinstance(error, InvalidClientIdError):
        return gettext(
            "This assistant is not registered, or waited over a day. Remove the connector, and add it again."
        )
    if isinstance(error, MismatchingRedirectURIError):
        return gettext("The assistant asks to send you to an address that it did not register.")
    return gettext("The assistant's request is malformed: %(reason)s") % {
        "reason": error.description or error.error
    }


class TokenAdmin(LookOnly):
    list_display = fields = readonly_fields = ("name", "state", "may", "reach", "last_used", "created_at")
    search_fields = ["name"]
    actions = ["revoke"]
    change_list_template = "config/token_list.html"
    change_form_template = "config/token.html"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        context |= {"title": context["original"].name, "subtitle": None}
        return super().render_change_form(request, context, *args, **kwargs)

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
        if token.revoked_at:
            return badge(_("Revoked"))
        if is_cut_off(token):
            return badge(_("Cut off: connect it again"), "warning")
        return badge(_("Connected through OAuth") if token.client_id else _("In use"), "ok")

    @admin.display(description=_("Permissions"))
    def may(self, token: Token) -> str:
        granted = [(text,) for scope, text in SCOPES.items() if scope in token.scopes]
        return format_html_join(" ", '<span class="badge">{}</span>', granted)

    @admin.display(description=_("Limited to"))
    def reach(self, token: Token) -> str:
        labels = dict(domain_choices()) if token.domains else {}
        domains = [str(labels.get(domain_named(domain), domain)) for domain in token.domains]
        limits = ", ".join([*domains, *token.projects])
        if domains and Scope.EVENTS in token.scopes:
            return format_html("{} {}", limits, badge(_("Conversations stay open"), "warning"))
        return limits or str(_("No limit"))

    @admin.display(description=_("Last used"), ordering="last_used_at")
    def last_used(self, token: Token) -> Any:
        return naturaltime(token.last_used_at) if token.last_used_at else _("Never used")
