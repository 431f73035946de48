"""The Settings page, which edits config.json, and the switch that pauses recording."""

from django.conf import settings
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from config.errors import FamiliarError
from config.options.file import current, options_path, unused_keys, update_options
from config.privacy.recording import is_paused, set_paused
from config.site.pieces import submitted
from config.site.settings_form import SettingsForm


def edit_settings(request: HttpRequest) -> HttpResponse:
    form = SettingsForm(current(), submitted(request))
    unused, problem = [], ""
    try:
        unused = unused_keys()
        if form.is_valid():
            update_options(form.changes())
            _confirm(request)
            return redirect("admin:settings")
    except (FamiliarError, OSError) as error:
        problem = str(error)
    context = {
        "title": _("Settings"),
        "form": form,
        "file": options_path(),
        "unused": unused,
        "problem": problem,
        "paused": is_paused(settings.DATA_DIR),
    }
    return TemplateResponse(request, "config/settings.html", admin.site.each_context(request) | context)


def _confirm(request: HttpRequest) -> None:
    """In the language of the next page, which may just have been changed."""
    language = current().language
    with translation.override(
        translation.get_language_from_request(request) if language == "auto" else language
    ):
        messages.success(request, _("The settings are saved, and already in force."))


@require_POST
def set_recording(request: HttpRequest) -> HttpResponse:
    paused = "pause" in request.POST
    set_paused(settings.DATA_DIR, paused)
    messages.success(request, _("Recording is paused.") if paused else _("Recording is on."))
    return redirect("admin:index" if "home" in request.POST else "admin:settings")
