"""The admin's pages for nudges, their history, backends and channels."""

from collections.abc import Iterable
from datetime import time
from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils import formats, timezone
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from config.admin.pages import LookOnly, PlainPages
from config.errors import FamiliarError
from nudges import reminders
from nudges.addresses import origin
from nudges.environment import channel_address
from nudges.forms import BackendForm, ChannelForm, NudgeForm
from nudges.models import (
    Attempt,
    Backend,
    Channel,
    ChatConversation,
    LiveConversation,
    Nudge,
    Reminder,
    ToolCall,
    ToolServer,
)
from nudges.placeholders import NAMES
from nudges.pushes import send_test_push
from nudges.services import (
    delete_backend,
    delete_nudge,
    refuse_deleting,
    request_nudge,
    save_backend,
    save_channel,
    save_nudge,
    snooze_nudge,
)

SUGGESTED = {"quiet_start": time(22), "quiet_end": time(8), "max_unanswered": 3}
SNOOZES = {"60": _("1 hour"), "480": _("8 hours"), "1440": _("1 day"), "10080": _("1 week")}


def title_of(conversation_id: str) -> str:
    """Return what the person calls a conversation. A gateway's has no other name here than its id."""
    chat = ChatConversation.objects.filter(pk=conversation_id).first()
    live = LiveConversation.objects.filter(session_id=conversation_id).first()
    return str(chat or live or "")


class Editable(PlainPages):
    """Pages that are headed by the thing's own name."""

    change_list_template = "nudges/list.html"
    view_on_site = False
    when_new: Any

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        context |= {"title": str(context["original"] or self.when_new), "subtitle": None}
        return super().render_change_form(request, context, *args, **kwargs)


class NudgeAdmin(Editable):
    when_new = _("Make a nudge")
    form = NudgeForm
    extra_pages = ((_("Companion"), "admin:nudges_companion"),)
    change_form_template = "nudges/nudge_form.html"
    when_empty = _("A nudge lets your assistant write first, after you have been silent for a while.")
    list_display = ("name", "status", "backend")
    list_select_related = ("backend", "timer")
    actions = ("send_now", "snooze_for_a_day", "end_snooze")
    fieldsets = (
        (None, {"fields": ("name", "enabled", "backend", "follow_settings", "conversation", "message")}),
        (_("Timing"), {"fields": ("interval_min", "interval_max", "vary_first_wait")}),
        (
            _("Manners"),
            {
                "fields": (
                    "time_zone",
                    "quiet_start",
                    "quiet_end",
                    "quiet_days",
                    "max_unanswered",
                    "max_per_day",
                )
            },
        ),
        (_("Memory and data"), {"fields": ("domains", "data_url", "forget"), "classes": ("collapse",)}),
    )

    class Media:
        css = {"all": ("nudges/nudges.css",)}
        js = ("nudges/form.js", "nudges/status.js")

    @admin.display(description=_("next nudge"), ordering="timer__due_at")
    def status(self, nudge: Nudge) -> str:
        return render_to_string("nudges/status.html", {"timer": nudge.timer})

    def get_queryset(self, request: HttpRequest) -> QuerySet[Nudge]:
        return super().get_queryset(request).filter(repeat="")

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return super().formfield_for_foreignkey(db_field, request, empty_label=_("Choose one"), **kwargs)

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        backends = list(Backend.objects.values_list("pk", flat=True)[:2])
        only = {"backend": backends[0]} if len(backends) == 1 else {}
        return {**SUGGESTED, **only, **super().get_changeform_initial_data(request)}

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        context |= {"snoozes": SNOOZES, "placeholders": ["{{" + name + "}}" for name in NAMES]}
        context |= {"kinds": dict(Backend.objects.values_list("pk", "kind"))}
        if nudge := context["original"]:
            context["conversation"] = title_of(nudge.timer.conversation)
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: Nudge, form: Any, change: bool) -> None:
        save_nudge(nudge=obj)

    def response_change(self, request: HttpRequest, obj: Nudge) -> HttpResponse:
        """“Send now” saves the form first, so that what was previewed is what is sent."""
        if "_send" not in request.POST:
            return super().response_change(request, obj)
        self.send_now(request, [obj])
        return redirect("admin:nudges_nudge_change", obj.pk)

    def get_deleted_objects(self, objs: Iterable[Nudge], request: HttpRequest) -> Any:
        """Name only the nudges. The stock page would list every attempt and delivery."""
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
        from nudges.chat.setup import set_up  # late: it brings httpx, and every command loads the admin

        def posted(view: Any) -> Any:
            return self.admin_site.admin_view(require_POST(view))

        return [
            path("companion/", self.admin_site.admin_view(set_up), name="nudges_companion"),
            path("preview/", posted(self.preview_view), name="nudges_nudge_preview"),
            path("<int:pk>/preview/", posted(self.preview_view), name="nudges_nudge_preview"),
            path("<int:pk>/act/", posted(self.act_view), name="nudges_nudge_act"),
            *super().get_urls(),
        ]

    def act_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        """Act on the buttons above a nudge's form."""
        if not self.has_change_permission(request):
            raise PermissionDenied
        nudges, snooze = (
            [get_object_or_404(self.get_queryset(request), pk=pk)],
            request.POST.get("snooze", ""),
        )
        if "send" in request.POST:
            self.send_now(request, nudges)
        elif snooze in (*SNOOZES, "0"):
            self._snooze(request, nudges, int(snooze))
        return redirect("admin:nudges_nudge_change", pk)

    def preview_view(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        """Return the message that the form, as it now stands, would send."""
        from nudges.status import preview_message  # late: it brings httpx, and every command loads the admin

        if not self.has_change_permission(request):
            raise PermissionDenied
        stored = get_object_or_404(self.get_queryset(request), pk=pk) if pk else None
        form = self.get_form(request, stored)(request.POST, instance=stored)
        faults = [
            f"{field.label}: {error}" for field in form if field.name != "name" for error in field.errors
        ]
        if faults:
            return JsonResponse({"message": "", "notes": faults})
        draft = preview_message(nudge=form.instance)
        return JsonResponse({"message": draft.message, "notes": draft.notes})


class ReminderAdmin(LookOnly):
    """Reminders are set in the chat. Here they are listed and cancelled."""

    change_list_template = "nudges/list.html"
    when_empty = _("No reminders. Ask for one in the chat, such as “Remind me at five to call Sam”.")
    list_display = ("text", "next_time", "rhythm", "cancel")
    list_display_links = None
    sortable_by = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Reminder]:
        return reminders.coming_reminders()

    @admin.display(description=_("reminder"))
    def text(self, reminder: Reminder) -> str:
        return format_html('{}<div class="muted">{}</div>', reminder.message, reminder.look_up)

    @admin.display(description=_("due"))
    def next_time(self, reminder: Reminder) -> str:
        moment = timezone.localtime(reminder.remind_at, reminder.zone)
        return f"{formats.date_format(moment, 'DATETIME_FORMAT')} ({reminder.zone})"

    @admin.display(description=_("repeats"))
    def rhythm(self, reminder: Reminder) -> str:
        return reminder.rhythm

    @admin.display(description="")
    def cancel(self, reminder: Reminder) -> str:
        address = reverse("admin:nudges_reminder_cancel", args=[reminder.pk])
        return format_html(
            '<button class="btn small danger" formaction="{}">{}</button>', address, _("Cancel")
        )

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.cancel_view))
        return [path("<int:pk>/cancel/", view, name="nudges_reminder_cancel"), *super().get_urls()]

    def cancel_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        try:
            reminder = reminders.cancel_reminder(reminder_id=pk)
            messages.success(request, _("“%s” is cancelled.") % reminder)
        except FamiliarError as error:
            messages.warning(request, error.message)
        return redirect("admin:nudges_reminder_changelist")


class AttemptAdmin(LookOnly):
    """History is read, never edited."""

    change_form_template = "nudges/attempt.html"
    change_list_template = "nudges/list.html"
    when_empty = _("Each nudge will appear here, with its reply and where it was pushed.")
    list_display = ("started_at", "summary", "pushes")
    list_filter = ("outcome", "nudge")
    sortable_by = ()
    fields = ("nudge",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Attempt]:
        return super().get_queryset(request).select_related("nudge").prefetch_related("deliveries")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        attempt = context["original"]
        # A reminder's row is written once its calls are over.
        since = attempt.due_at if attempt.nudge.is_reminder else attempt.started_at
        during = (since, attempt.finished_at or timezone.now())
        calls = ToolCall.objects.filter(turn__nudge=attempt.nudge, created_at__range=during)
        context |= {"title": str(attempt), "subtitle": None, "calls": calls}
        context["conversation"] = title_of(attempt.conversation)
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("outcome"))
    def summary(self, attempt: Attempt) -> str:
        return render_to_string("nudges/summary.html", {"attempt": attempt})

    @admin.display(description=_("deliveries"))
    def pushes(self, attempt: Attempt) -> str:
        return ", ".join(f"{push}: {push.get_state_display()}" for push in attempt.deliveries.all())


class BackendAdmin(Editable):
    form = BackendForm
    change_form_template = "nudges/backend_form.html"
    when_new = _("Add a chat backend")
    when_empty = _("A backend is where you chat: Familiar's own page, your gateway, opencode or Claude Code.")
    list_display = ("name", "kind", "place")
    readonly_fields = ("place",)

    class Media:
        css = {"all": ("nudges/nudges.css",)}
        js = ("nudges/backend.js",)

    @admin.display(description=_("address"))
    def place(self, backend: Backend) -> str:
        if backend.from_environment:
            return str(_("set by CHAT_API"))
        return backend.project if backend.kind == Backend.Kind.CLAUDE_CODE else backend.url

    def get_fields(self, request: HttpRequest, obj: Backend | None = None) -> Any:
        if obj and obj.from_environment:
            return ("name", "place")
        return (
            "name",
            "kind",
            "url",
            "token",
            *(["forget"] if obj and obj.token else []),
            "project",
            *("model", "persona", "context_tokens"),
        )

    def save_model(self, request: HttpRequest, obj: Backend, form: Any, change: bool) -> None:
        save_backend(backend=obj)

    def get_deleted_objects(self, objs: Iterable[Backend], request: HttpRequest) -> Any:
        """Give the reasons that a backend must stay. The stock page would list every conversation."""
        obstacles = []
        for backend in objs:
            try:
                refuse_deleting(backend)
            except FamiliarError as error:
                obstacles.append(f"{backend}: {error.message}")
        servers = ToolServer.objects.filter(backend__in=objs)
        going = [*map(str, objs), *(_("Tool server “%(name)s”") % {"name": server} for server in servers)]
        return going, {}, set(), obstacles

    def delete_model(self, request: HttpRequest, obj: Backend) -> None:
        delete_backend(backend=obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Backend]) -> None:
        for backend in queryset:
            delete_backend(backend=backend)


class ChannelAdmin(Editable):
    when_new = _("Add a channel")
    form = ChannelForm
    change_form_template = "nudges/channel_form.html"
    change_list_template = "nudges/channel_list.html"
    when_empty = _("The start of each reply is pushed to every device and channel listed here.")
    list_display = ("name", "kind", "service", "enabled", "trouble")
    actions = ("send_test",)

    class Media:
        css = {"all": ("nudges/nudges.css",)}

    def get_deleted_objects(self, objs: Iterable[Channel], request: HttpRequest) -> Any:
        return list(map(str, objs)), {}, set(), []

    @admin.display(description=_("service"))
    def service(self, channel: Channel) -> str:
        return origin(channel_address(channel))

    @admin.display(description=_("last error"))
    def trouble(self, channel: Channel) -> str:
        return channel.trouble

    def get_fields(self, request: HttpRequest, obj: Channel | None = None) -> Any:
        typed_in = obj is None or not (obj.from_environment or obj.kind == Channel.Kind.WEB_PUSH)
        faults = ["trouble"] if obj and (obj.last_error or obj.paused) else []
        return ("name", "kind", "address" if typed_in else "service", "enabled", *faults)

    def get_readonly_fields(self, request: HttpRequest, obj: Channel | None = None) -> Any:
        return ("kind", "service", "trouble") if obj else ()

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> Any:
        """Apprise and the test stay outside the stock transaction, which locks SQLite and so hooks."""
        if request.method == "POST" and self.has_change_permission(request):
            stored = self.get_object(request, object_id) if object_id else None
            self.get_form(request, stored)(request.POST, instance=stored).is_valid()  # its answer is kept
        return super().changeform_view(request, object_id, form_url, extra_context)

    def save_model(self, request: HttpRequest, obj: Channel, form: Any, change: bool) -> None:
        save_channel(channel=obj)
        if "test" in request.POST:
            transaction.on_commit(partial(self.send_test, request, Channel.objects.filter(pk=obj.pk)))

    @admin.action(description=_("Send a test notification"), permissions=["change"])
    def send_test(self, request: HttpRequest, channels: QuerySet[Channel]) -> None:
        for channel in channels:
            try:
                send_test_push(channel=channel)
                messages.success(request, _("A test was sent to “%(name)s”.") % {"name": channel})
            except FamiliarError as error:
                messages.error(request, f"{channel}: {error}")

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.subscribe_view)
        return [path("subscribe/", view, name="nudges_channel_subscribe"), *super().get_urls()]

    def subscribe_view(self, request: HttpRequest) -> HttpResponse:
        from nudges.channels.web_push import public_key  # late: every command loads the admin

        if not self.has_add_permission(request):
            raise PermissionDenied
        context = {"title": _("Notifications on this device"), "public_key": public_key()}
        return TemplateResponse(
            request, "nudges/subscribe.html", self.admin_site.each_context(request) | context
        )


admin.site.register(Nudge, NudgeAdmin)
admin.site.register(Reminder, ReminderAdmin)
admin.site.register(Attempt, AttemptAdmin)
admin.site.register(Backend, BackendAdmin)
admin.site.register(Channel, ChannelAdmin)
