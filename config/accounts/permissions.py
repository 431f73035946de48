"""Who is calling the API, and whether they may. Either way `request.auth` is a Grant."""

from typing import TYPE_CHECKING, Any, cast

from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from config.accounts.grants import OWNER, Grant, Scope
from config.accounts.tokens import grant_for

if TYPE_CHECKING:  # DRF's views import this module
    from rest_framework.views import APIView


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


class HasGrant(BasePermission):
    def has_permission(self, request: Request, view: "APIView") -> bool:
        return isinstance(request.auth, Grant)


def requires(scope: Scope) -> type[BasePermission]:
    class HasScope(HasGrant):
        message = f"This token lacks the {scope} permission."

        def has_permission(self, request: Request, view: "APIView") -> bool:
            return super().has_permission(request, view) and grant_of(request).allows(scope)

    return HasScope


def grant_of(request: Request) -> Grant:
    """The caller's grant, in a view that one of these classes guards."""
    return cast(Grant, request.auth)
