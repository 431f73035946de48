"""The admin's page that turns a model's address and key into a companion, and lets a phone in."""

from datetime import time, timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.timesince import timeuntil
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from config import llm
from config.server.discovery import is_loopback
from nudges import http
from nudges.chat.phones import create_phone_link
from nudges.chat.turns import start_conversation
from nudges.forms import BackendForm
from nudges.models import Backend, Nudge, Phone
from nudges.reasons import Obstacle
from nudges.services import free_name, save_backend, save_nudge

TRIAL_SECONDS = 90  # a local model may have to be loaded first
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
        if not self.stored:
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
    stored = Backend.objects.filter(kind=Backend.Kind.CHAT)
    backend = stored.first()
    tried = request.method == "POST" and "url" in request.POST
    form = ModelForm(
        request.POST if tried else None,
        instance=stored.first() or Backend(name=_("Companion"), kind=Backend.Kind.CHAT),
    )
    if tried and form.is_valid() and form.answers():
        set_up_companion(backend=form.instance, zone=getattr(timezone.get_current_timezone(), "key", ""))
        messages.success(request, _("The model answered. Your companion is ready."))
        return redirect("admin:nudges_companion")
    if (phone := request.POST.get("log_out", "")).isdecimal():
        Phone.objects.filter(pk=phone[:18]).delete()
        return redirect("admin:nudges_companion")
    reachable = bool(settings.PUBLIC_URL) and not is_loopback(settings.PUBLIC_URL)
    nudge, now = backend.nudges.first() if backend else None, timezone.now()
    context = {
        "title": _("Companion"),
        "form": form,
        "backend": backend,
        "nudge": nudge,
        "silence": nudge and timeuntil(now + timedelta(minutes=nudge.interval_min), now),
        "phones": Phone.objects.filter(joined=True),
        "public_url": settings.PUBLIC_URL if reachable else "",
        "port": request.META["SERVER_PORT"],
        "env_file": settings.DATA_DIR / ".env",
        **(_invitation(request) if "invite" in request.POST else {}),
    }
    return TemplateResponse(request, "nudges/companion.html", admin.site.each_context(request) | context)


def _invitation(request: HttpRequest) -> dict[str, str]:
    import segno

    link, unreachable = request.build_absolute_uri(create_phone_link()), ""
    try:
        if settings.PUBLIC_URL:
            with http.request("GET", f"{settings.PUBLIC_URL}/healthz", label="GET /healthz", seconds=4):
                pass
    except Obstacle as error:
        unreachable = error.detail
    qr = segno.make(link).svg_inline(omitsize=True, light="#fff")
    return {"link": link, "qr": qr, "unreachable": unreachable}
