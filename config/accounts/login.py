"""The ways into the admin: a one-time link, or a password that can be guessed only so often."""

import secrets
from datetime import timedelta
from urllib.parse import quote, unquote

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import login
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from config.accounts.tokens import digest
from config.models import LoginLink

MOST_FAILURES = 10
WINDOW_SECONDS = 300

# One count for all callers: behind a proxy they share an address, and a link still lets the owner in.
_KEY = "failed-logins"
_DESTINATION = "familiar_next"


def too_many_failures() -> bool:
    return cache.get(_KEY, 0) >= MOST_FAILURES


def count_failure(**signal_arguments: object) -> None:
    cache.set(_KEY, cache.get(_KEY, 0) + 1, WINDOW_SECONDS)


LINK_LIFE = timedelta(minutes=30)
LINK_PATH = "/admin/login/link"  # `reverse` would make `familiar open` load every page and route


def create_login_link(server_url: str) -> str:
    code = secrets.token_urlsafe(32)
    LoginLink.objects.create(digest=digest(code), expires_at=timezone.now() + LINK_LIFE)
    return f"{settings.PUBLIC_URL or server_url}{LINK_PATH}?code={code}"


def redeem_login_link(code: str) -> User | None:
    """The owner, if the code is good. Deleting is the claim: of two racing visits, one gets in."""
    deleted, _ = LoginLink.objects.filter(digest=digest(code), expires_at__gt=timezone.now()).delete()
    if not deleted:
        return None
    defaults = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username="owner", defaults=defaults)[0]


def has_logged_in() -> bool:
    return User.objects.filter(last_login__isnull=False).exists()


@require_GET
@never_cache
def log_in_by_link(request: HttpRequest) -> HttpResponse:
    """`code` may be a whole link, pasted into the login page."""
    owner = redeem_login_link(request.GET.get("code", "").rpartition("code=")[2].strip())
    if owner is not None:
        login(request, owner)
    elif not request.user.is_authenticated:
        messages.error(request, _("That link is used or expired. Run “familiar open” for a new one."))
        return redirect("admin:login")
    response = redirect(_destination(request))
    if _DESTINATION in request.COOKIES:
        response.delete_cookie(_DESTINATION, path=reverse("admin:login"))
    return response


def log_in_by_password(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and too_many_failures():
        refusal = _("Too many failed logins. Wait five minutes, or run “familiar open” for a link.")
        headers = {"Retry-After": str(WINDOW_SECONDS)}
        return HttpResponse(refusal, status=429, content_type="text/plain; charset=utf-8", headers=headers)
    if request.method == "GET" and admin.site.has_permission(request):
        return redirect(_destination(request))
    response = admin.site.login(request, {"destination": _destination(request)})
    if "next" in request.GET:
        # `familiar open` opens another tab, which should lead to the same page, such as a consent.
        destination = quote(_destination(request))
        response.set_cookie(
            _DESTINATION,
            destination,
            LINK_LIFE,
            path=reverse("admin:login"),
            httponly=True,
            samesite="Lax",
            secure=request.is_secure(),
        )
    return response


def _destination(request: HttpRequest) -> str:
    """The page that sent the browser to log in, if it is one of ours."""
    wanted = request.GET.get("next") or unquote(request.COOKIES.get(_DESTINATION, ""))
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    return wanted if is_ours else reverse("admin:index")
