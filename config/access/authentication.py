"""Who is calling the API. Either way `request.auth` is a Grant."""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from config.access.grants import OWNER, Grant
from config.access.tokens import grant_for


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Grant] | None:
        scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        grant = grant_for(secret.strip())
        if grant is None:
            raise AuthenticationFailed("The token is unknown or revoked.")
        return AnonymousUser(), grant

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class AdminAuthentication(SessionAuthentication):
    """Lets the admin's pages call the API."""

    def authenticate(self, request: Request) -> tuple[Any, Grant] | None:
        found = super().authenticate(request)
        return (found[0], OWNER) if found and found[0].is_superuser else None
