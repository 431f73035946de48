"""Letting a phone in, by a one-time link, to the chat and nothing else."""

import re
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request

from config.accounts.tokens import digest
from nudges.models import Phone

COOKIE = "familiar_phone"
COOKIE_LIFE = timedelta(days=400)  # the longest that browsers allow; each visit renews it
LINK_LIFE = timedelta(minutes=30)


def create_phone_link() -> str:
    Phone.objects.filter(joined=False, created_at__lt=timezone.now() - LINK_LIFE).delete()
    code = secrets.token_urlsafe(32)
    Phone.objects.create(digest=digest(code))
    return f"{settings.PUBLIC_URL}{reverse('chat-login')}?code={code}"


def redeem_phone_link(*, code: str, user_agent: str) -> str | None:
    """The phone's secret, if the code is good. Of two racing visits, one gets in."""
    secret, now = secrets.token_urlsafe(32), timezone.now()
    device = re.search("iPhone|iPad|Android|Mac|Windows", user_agent)
    link = Phone.objects.filter(digest=digest(code), joined=False, created_at__gt=now - LINK_LIFE)
    joined = link.update(digest=digest(secret), joined=True, created_at=now, name=device[0] if device else "")
    return secret if joined else None


def phone_of(request: HttpRequest) -> Phone | None:
    secret = request.COOKIES.get(COOKIE)
    return Phone.objects.filter(digest=digest(secret), joined=True).first() if secret else None


def remember_phone(response: HttpResponseBase, secret: str) -> None:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(COOKIE, secret, COOKIE_LIFE, secure=secure, httponly=True, samesite="Lax")


class PhoneAuthentication(SessionAuthentication):
    """`request.auth` is then the Phone. It is no Grant, so no other route could accept it."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, Phone] | None:
        if phone := phone_of(request):
            self.enforce_csrf(request)
            return AnonymousUser(), phone
        return None


class PhoneScheme(OpenApiAuthenticationExtension):
    target_class = PhoneAuthentication
    name = "phoneAuth"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "apiKey", "in": "cookie", "name": COOKIE}
