from collections.abc import Iterable
from datetime import time
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from config.errors import FamiliarError
from nudges.admin.forms import NudgeForm
from nudges.models import Backend, Nudge
from nudges.rules.placeholders import NAMES
from nudges.services.editing import delete_nudge, save_nudge, snooze_nudge
from nudges.services.requesting import request_nudge

SUGGESTED = {"quiet_start": time(22), "quiet_end": time(8), "max_unanswered": 3}
SNOOZES = {"60": _("1 hour"), "480": _("8 hours"), "1440": _("1 day"), "10080": _("1 week")}


class NudgeAdmin(admin.ModelAdmin):
    form = NudgeForm
    change_form_template = "nudges/nudge_form.html"
    change_list_template = "nudges/list.html"
    when_empty = _("A nudge lets your assistant write first, after you have been silent for a while.")
    list_display = ("name", "status", "backend")
    list_select_related = ("backend", "timer")
    actions = ("send_now", "snooze_for_a_day", "end_snooze")
    fieldsets = (
        (None, {"fields": ("name", "enabled", "backend", "follow_settings", "conversation", "message")}),
        (_("Timing"), {"fields": ("interval_min", "interval_max", "vary_first_wait")}),
        (_("Manners"), {"fields": ("time_zone", "quiet_start", "quiet_end", "quiet_days", "max_unanswered")}),
        (_("Memory and data"), {"fields": ("domains", "data_url", "forget"), "classes": ("collapse",)}),
    )

    class Media:
        css = {"all": ("nudges/nudges.css",)}
        js = ("nudges/form.js",)

    @admin.display(description=_("next nudge"), ordering="timer__due_at")
    def status(self, nudge: Nudge) -> str:
        return render_to_string("nudges/status.html", {"timer": nudge.timer})

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        backends = list(Backend.objects.values_list("pk", flat=True)[:2])
        only = {"backend": backends[0]} if len(backends) == 1 else {}
        return {**SUGGESTED, **only, **super().get_changeform_initial_data(request)}

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        context |= {"snoozes": SNOOZES, "placeholders": ["{{" + name + "}}" for name in NAMES]}
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Nudge, form: Any, change: bool) -> None:
        save_nudge(nudge=obj)

    def get_deleted_objects(self, objs: Iterable[Nudge], request: HttpRequest) -> Any:
        """The stock page would list every attempt and delivery."""
        return [_("%(name)s, with its history") % {"name": nudge} for nudge in objs], {}, set(), []

    def delete_model(self, request: HttpRequest, obj: Nudge) -> None:
        delete_nudge(nudge=obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Nudge]) -> None:
        for nudge in queryset:
            delete_nudge(nudge=nudge)

    @admin.action(description=_("Send now"), permissions=["change"])
    def send_now(self, request: HttpRequest, nudges: Iterable[Nudge]) -> None:
        for nudge in nudges:
            try:
                request_nudge(nudge=nudge)
                messages.success(
                    request, _("Sending “%(name)s”. The history will show the reply.") % {"name": nudge}
                )
            except FamiliarError as error:
                messages.warning(request, str(error))

    @admin.action(description=_("Snooze for a day"), permissions=["change"])
    def snooze_for_a_day(self, request: HttpRequest, nudges: Iterable[Nudge]) -> None:
        self._snooze(request, nudges, 24 * 60)

    @admin.action(description=_("End the snooze"), permissions=["change"])
    def end_snooze(self, request: HttpRequest, nudges: Iterable[Nudge]) -> None:
        self._snooze(request, nudges, 0)

    def _snooze(self, request: HttpRequest, nudges: Iterable[Nudge], minutes: int) -> None:
        for nudge in nudges:
            snooze_nudge(nudge=nudge, minutes=minutes)
        messages.success(request, _("Snoozed.") if minutes else _("The snooze has ended."))

    def get_urls(self) -> list[URLPattern]:
        def posted(view: Any) -> Any:
            return self.admin_site.admin_view(require_POST(view))

        return [
            path("preview/", posted(self.preview_view), name="nudges_nudge_preview"),
            path("<int:pk>/preview/", posted(self.preview_view), name="nudges_nudge_preview"),
            path("<int:pk>/act/", posted(self.act_view), name="nudges_nudge_act"),
            *super().get_urls(),
        ]

    def act_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        """The buttons above a nudge's form."""
        if not self.has_change_permission(request):
            raise PermissionDenied
        nudges, snooze = [get_object_or_404(Nudge, pk=pk)], request.POST.get("snooze", "")
        if "send" in request.POST:
            self.send_now(request, nudges)
        elif snooze in (*SNOOZES, "0"):
            self._snooze(request, nudges, int(snooze))
        return redirect("admin:nudges_nudge_change", pk)

    def preview_view(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        """The message that the form, as it now stands, would send."""
        # Imported late: every command loads the admin, and this brings httpx with it.
        from nudges.services.composing import preview_message

        if not self.has_change_permission(request):
            raise PermissionDenied
        stored = get_object_or_404(Nudge, pk=pk) if pk else None
        form = self.get_form(request, stored)(request.POST, instance=stored)
        faults = [
            f"{field.label}: {error}" for field in form if field.name != "name" for error in field.errors
        ]
        if faults:
            return JsonResponse({"message": "", "notes": faults})
        return JsonResponse(vars(preview_message(nudge=form.instance)))
