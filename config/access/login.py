"""One-time links into the admin, whose owner has no password."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.urls import reverse
from django.utils import timezone

from config.access.tokens import digest
from config.models import LoginLink

LINK_LIFE = timedelta(minutes=30)


def create_login_link(server_url: str) -> str:
    code = secrets.token_urlsafe(32)
    LoginLink.objects.create(digest=digest(code), expires_at=timezone.now() + LINK_LIFE)
    return f"{settings.PUBLIC_URL or server_url}{reverse('login-link')}?code={code}"


def redeem_login_link(code: str) -> User | None:
    """The owner, if the code is good. Deleting is the claim: of two racing visits, one gets in."""
    deleted, _ = LoginLink.objects.filter(digest=digest(code), expires_at__gt=timezone.now()).delete()
    if not deleted:
        return None
    defaults = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username="owner", defaults=defaults)[0]


def has_logged_in() -> bool:
    return User.objects.filter(last_login__isnull=False).exists()
