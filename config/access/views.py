"""The ways into the admin."""

from django.contrib import admin, messages
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from config.access.attempts import WINDOW_SECONDS, too_many_failures
from config.access.login import redeem_login_link


@require_GET
@never_cache
def log_in_by_link(request: HttpRequest) -> HttpResponse:
    owner = redeem_login_link(request.GET.get("code", ""))
    if owner is not None:
        login(request, owner)
    elif not request.user.is_authenticated:
        messages.error(request, _("That link is used or expired. Run “familiar open” for a new one."))
        return redirect("admin:login")
    return redirect("admin:index")


def log_in_by_password(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and too_many_failures():
        refusal = _("Too many failed logins. Wait five minutes, or run “familiar open” for a link.")
        headers = {"Retry-After": str(WINDOW_SECONDS)}
        return HttpResponse(refusal, status=429, content_type="text/plain; charset=utf-8", headers=headers)
    return admin.site.login(request)
