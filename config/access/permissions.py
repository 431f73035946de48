"""DRF permission classes over grants."""

from typing import TYPE_CHECKING, cast

from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from config.access.grants import Grant, Scope

if TYPE_CHECKING:  # DRF's views import this module
    from rest_framework.views import APIView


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
