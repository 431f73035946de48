"""The admin's page that makes a companion from a model, lets a phone in, and connects tool servers."""

from datetime import time, timedelta
from typing import Any

import segno
from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.timesince import timeuntil
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from config import llm
from config.server.discovery import is_loopback
from nudges import http
from nudges.chat.phones import create_phone_link
from nudges.chat.turns import start_conversation
from nudges.forms import BackendForm, ToolServerForm
from nudges.models import Backend, Nudge, Phone, ToolServer
from nudges.reasons import Obstacle
from nudges.services import free_name, save_backend, save_nudge
from nudges.tools import servers

TRIAL_SECONDS = 90  # a local model may have to be loaded first
KEPT_KEY, KEPT_FOR = "companion_key", "companion_key_host"
MANNERS = {
    "interval_min": 240,
    "interval_max": 480,
    "max_per_day": 2,
    "max_unanswered": 3,
    "quiet_start": time(22),
    "quiet_end": time(9),
}


class ModelForm(BackendForm):
    class Meta(BackendForm.Meta):
        model = Backend
        fields = ("url", "token", "model", "persona")
        labels = {"token": gettext_lazy("Key")}
        help_texts = {
            "url": gettext_lazy(
                "Any OpenAI-compatible address, such as https://api.openai.com/v1, "
                "or http://127.0.0.1:11434/v1 for Ollama."
            ),
            "token": gettext_lazy("It is never shown again. Ollama needs none."),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.stored:
            self.fields["forget"].label = _("Remove the saved key")
        else:
            del self.fields["forget"]
        self.order_fields(["url", "token", "forget"])
        for name in ("url", "model"):
            self.fields[name].required = True
            self.fields[name].widget = forms.TextInput({"autocapitalize": "off", "spellcheck": "false"})

    def answers(self) -> bool:
        """Try the model, once the form is valid."""
        backend = self.instance
        try:
            endpoint = llm.Endpoint(backend.url, backend.model, backend.token, TRIAL_SECONDS)
            for _reply in llm.stream(endpoint, [{"role": "user", "content": "Reply with one word: OK"}]):
                pass
        except llm.ModelError as error:
            self.add_error(None, error.message)
        return not self.errors


@transaction.atomic
def set_up_companion(*, backend: Backend, zone: str) -> None:
    """Save the backend, with a first conversation and a nudge if it is new."""
    is_new = backend.pk is None
    save_backend(backend=backend)
    if is_new:
        start_conversation(backend=backend)
        message = _(
            "I have been quiet for {{silence}}. Write to me first, if you have something to say or ask."
        )
        name = free_name(_("Companion"))
        save_nudge(nudge=Nudge(name=name, backend=backend, message=message, time_zone=zone, **MANNERS))


def set_up(request: HttpRequest) -> HttpResponse:
    """Show the page, after doing what one of its buttons asks."""
    backend = Backend.objects.filter(kind=Backend.Kind.CHAT).first()
    model_form, server_form = _model_form(request), ToolServerForm(auto_id="server_%s")
    if model_form.is_bound and _save_model(request, model_form):
        return redirect("admin:nudges_companion")
    if backend and "connect" in request.POST:
        server_form = ToolServerForm(request.POST, auto_id="server_%s")
        if _connect(request, server_form, backend):
            return _back_to("tools")
    if "server" in request.POST:
        _change_server(request, get_object_or_404(ToolServer, pk=_number(request, "server")))
        return _back_to("tools")
    if "log_out" in request.POST:
        Phone.objects.filter(pk=_number(request, "log_out")).delete()
        return _back_to("phone")

    nudge, now = backend and backend.pacing_nudge, timezone.now()
    is_reachable = bool(settings.PUBLIC_URL) and not is_loopback(settings.PUBLIC_URL)
    context = {
        "title": _("Companion"),
        "form": model_form,
        "backend": backend,
        "nudge": nudge,
        "silence": nudge and timeuntil(now + timedelta(minutes=nudge.interval_min), now),
        "server_form": server_form,
        "phones": Phone.objects.filter(joined=True),
        "public_url": settings.PUBLIC_URL if is_reachable else "",
        "port": request.META["SERVER_PORT"],
        "env_file": settings.DATA_DIR / ".env",
        **(_invitation(request) if "invite" in request.POST else {}),
    }
    return TemplateResponse(request, "nudges/companion.html", admin.site.each_context(request) | context)


def _number(request: HttpRequest, name: str) -> int:
    text = request.POST[name]
    return int(text[:18]) if text.isdecimal() else 0


def _back_to(step: str) -> HttpResponse:
    return redirect(f"{reverse('admin:nudges_companion')}#{step}")


def _model_form(request: HttpRequest) -> ModelForm:
    """After a failed try the key waits in the session, so that it is neither typed again nor shown."""
    stored = Backend.objects.filter(kind=Backend.Kind.CHAT).first()
    backend = stored or Backend(name=_("Companion"), kind=Backend.Kind.CHAT)
    kept_key, kept_for = request.session.pop(KEPT_KEY, ""), request.session.pop(KEPT_FOR, "")
    if "url" not in request.POST:
        return ModelForm(instance=backend)
    fields = request.POST.dict()
    if not fields.get("token") and not fields.get("forget"):
        fields["token"] = kept_key if _host_part(request) == kept_for else ""
    return ModelForm(fields, instance=backend)


def _host_part(request: HttpRequest) -> str:
    """Return the typed address up to its path. It need not be a valid one."""
    return "/".join(request.POST["url"].strip().split("/")[:3])


def _save_model(request: HttpRequest, form: ModelForm) -> bool:
    if form.is_valid() and form.answers():
        set_up_companion(backend=form.instance, zone=getattr(timezone.get_current_timezone(), "key", ""))
        messages.success(request, _("The model answered. Your companion is ready."))
        return True
    if form.data.get("token"):
        request.session.update({KEPT_KEY: form.data["token"], KEPT_FOR: _host_part(request)})
        form.fields["token"].widget.attrs["placeholder"] = _("(kept from your last try)")
    return False


def _connect(request: HttpRequest, form: ToolServerForm, backend: Backend) -> bool:
    """Save the server only if it lists its tools."""
    server = form.to_server(backend)
    if server is None:
        return False
    servers.list_tools(server=server)
    if server.last_error:
        form.add_error(None, _("The server listed no tools: %s") % server.last_error)
        return False
    with transaction.atomic():
        backend.tool_servers.filter(name=server.name).delete()
        server.save()
    messages.success(request, _("“%s” is connected. Tick the tools that may run without asking.") % server)
    return True


def _change_server(request: HttpRequest, server: ToolServer) -> None:
    if "disconnect" in request.POST:
        server.delete()
        messages.success(request, _("“%s” is disconnected.") % server)
        return
    server.allowed_tools = request.POST.getlist("allowed")
    server.save(update_fields=["allowed_tools"])
    if "check" in request.POST:
        servers.list_tools(server=server)
    else:
        messages.success(request, _("The tools of “%s” are saved.") % server)


def _invitation(request: HttpRequest) -> dict[str, str]:
    link, unreachable = request.build_absolute_uri(create_phone_link()), ""
    try:
        if settings.PUBLIC_URL:
            with http.request("GET", f"{settings.PUBLIC_URL}/healthz", label="GET /healthz", seconds=4):
                pass
    except Obstacle as error:
        unreachable = error.detail
    qr = segno.make(link).svg_inline(omitsize=True, light="#fff")
    return {"link": link, "qr": qr, "unreachable": unreachable}
