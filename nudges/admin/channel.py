from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from config.errors import FamiliarError
from nudges.addresses import origin
from nudges.admin.forms import ChannelForm
from nudges.environment import channel_address
from nudges.models import Channel
from nudges.services.delivering import send_test_push
from nudges.services.editing import save_channel


class ChannelAdmin(admin.ModelAdmin):
    form = ChannelForm
    change_form_template = "nudges/channel_form.html"
    change_list_template = "nudges/channel_list.html"
    when_empty = _("The start of each reply is pushed to every device and channel listed here.")
    list_display = ("name", "kind", "service", "enabled", "last_error")
    actions = ("send_test",)

    @admin.display(description=_("service"))
    def service(self, channel: Channel) -> str:
        return origin(channel_address(channel))

    def get_fields(self, request: HttpRequest, obj: Channel | None = None) -> Any:
        typed_in = obj is None or not (obj.from_environment or obj.kind == Channel.Kind.WEB_PUSH)
        faults = ["last_error"] if obj and obj.last_error else []
        return ("name", "kind", "address" if typed_in else "service", "enabled", *faults)

    def get_readonly_fields(self, request: HttpRequest, obj: Channel | None = None) -> Any:
        return ("kind", "service", "last_error") if obj else ()

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> Any:
        """Without the stock transaction, which would lock SQLite, and so hooks, while Apprise is asked."""
        return self._changeform_view(request, object_id, form_url, extra_context)  # type: ignore[attr-defined]

    def save_model(self, request: HttpRequest, obj: Channel, form: Any, change: bool) -> None:
        save_channel(channel=obj)
        if "test" in request.POST:
            self.send_test(request, Channel.objects.filter(pk=obj.pk))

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
