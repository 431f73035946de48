"""OAuth for `/mcp`: how a connector such as claude.ai finds, registers with and is let in by Familiar.

django-oauth-toolkit keeps the registrations, codes and access tokens. What the owner consented to is a
`Token` of ours, a connection, so it is listed, limited and revoked like any other.
"""

import re
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from oauth2_provider.generators import generate_client_secret
from oauth2_provider.models import AccessToken, Application, clear_expired
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauth2_provider.settings import oauth2_settings
from oauth2_provider.views import OAuthProtectedResourceMetadataView, TokenView
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from config.accounts.grants import Grant
from config.accounts.tokens import digest, grant_for, use_token
from config.models import Token
from config.privacy.redaction import storable

RESOURCE = "/mcp"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource"

# Anyone may register, so these bound what strangers can store.
MOST_REGISTRATIONS_AN_HOUR = 30
UNUSED_REGISTRATION_LIFE = timedelta(days=1)


def protected(view: Callable[[HttpRequest, Grant], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """For the resource's view. It takes no cookies, so it needs no CSRF check."""

    @csrf_exempt
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if grant := secret and (grant_for(secret) or _connection_grant(request, secret)):
            return view(request, grant)
        challenge = f'Bearer resource_metadata="{request.build_absolute_uri(RESOURCE_METADATA + RESOURCE)}"'
        detail = "Send one of Familiar's tokens, or connect through OAuth."
        if secret:
            challenge += ', error="invalid_token"'
            detail = "The token is unknown, expired, revoked or meant for another address."
        return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": challenge})

    return guarded


def _connection_grant(request: HttpRequest, secret: str) -> Grant | None:
    access = AccessToken.objects.filter(token_checksum=digest(secret), expires__gt=timezone.now()).first()
    # The toolkit lets a token that names no audience go anywhere.
    if not (access and access.resource and access.allows_audience(request.build_absolute_uri(RESOURCE))):
        return None
    connection = Token.objects.filter(client_id=access.application.client_id, revoked_at=None).first()
    return use_token(connection, scopes=access.scope.split()) if connection else None


class Validator(OAuth2Validator):
    def validate_scopes(self, *args: Any, **kwargs: Any) -> bool:
        """Clients add scopes of their own, such as offline_access. The consent page offers only ours."""
        return True

    def validate_refresh_token(
        self, refresh_token: str, client: Application, *args: Any, **kwargs: Any
    ) -> bool:
        is_connected = Token.objects.filter(client_id=client.client_id, revoked_at=None).exists()
        return is_connected and super().validate_refresh_token(refresh_token, client, *args, **kwargs)


def _safe_to_redirect_to(address: str) -> str:
    parts = urlsplit(address)
    is_loopback = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "::1", "localhost")
    # Browsers and urlsplit disagree on the host of an address that has a backslash or a user in it.
    is_plain = re.fullmatch(r"https?://[\w.:\[\]-]+([/?][!-~]*)?", address, re.ASCII) and "#" not in address
    if not (is_plain and parts.port != 0 and (parts.scheme == "https" or is_loopback)):
        raise ValueError("it must be https, or http to a loopback address, with no user or fragment")
    return address


class Registration(BaseModel):
    """What is kept of a client's metadata. The toolkit's own view refuses a client that lists two grants."""

    client_name: str | None = Field(None, max_length=100)
    redirect_uris: list[Annotated[str, Field(max_length=1000), AfterValidator(_safe_to_redirect_to)]] = Field(
        min_length=1, max_length=10
    )
    token_endpoint_auth_method: Literal["none", "client_secret_basic", "client_secret_post"] = (
        "client_secret_basic"
    )


@csrf_exempt
@require_POST
@never_cache
def register(request: HttpRequest) -> JsonResponse:
    """RFC 7591. A registration opens nothing: it only lets a client ask for consent."""
    try:
        asked = Registration.model_validate_json(request.body)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        field = fault["loc"][0] if fault["loc"] else "body"
        code = "invalid_redirect_uri" if field == "redirect_uris" else "invalid_client_metadata"
        return JsonResponse({"error": code, "error_description": f"{field}: {fault['msg']}"}, status=400)
    recent = _unused_registrations().filter(created__gt=timezone.now() - timedelta(hours=1))
    if recent.count() >= MOST_REGISTRATIONS_AN_HOUR:
        reason = f"At most {MOST_REGISTRATIONS_AN_HOUR} clients an hour may register and get no consent."
        refusal = {"error": "temporarily_unavailable", "error_description": reason}
        return JsonResponse(refusal, status=429, headers={"Retry-After": "3600"})
    secret = "" if asked.token_endpoint_auth_method == "none" else generate_client_secret()
    client = Application.objects.create(
        name=storable(asked.client_name or ""),
        redirect_uris=" ".join(asked.redirect_uris),
        client_type=Application.CLIENT_CONFIDENTIAL if secret else Application.CLIENT_PUBLIC,
        client_secret=secret,
        hash_client_secret=bool(secret),
        authorization_grant_type=Application.GRANT_AUTHORIZATION_CODE,
        registration_source=Application.RegistrationSource.DCR,
    )
    answer = asked.model_dump(exclude_none=True) | {
        "client_id": client.client_id,
        "client_id_issued_at": int(client.created.timestamp()),
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
    }
    if secret:
        answer |= {"client_secret": secret, "client_secret_expires_at": 0}
    return JsonResponse(answer, status=201)


def _unused_registrations() -> Any:
    """One that once had consent stays, since a connector keeps its id and may ask again."""
    return Application.objects.exclude(client_id__in=Token.objects.values("client_id"))


def prune_oauth() -> None:
    clear_expired()
    _unused_registrations().filter(created__lt=timezone.now() - UNUSED_REGISTRATION_LIFE).delete()


class TokenEndpoint(TokenView):
    def post(self, request: HttpRequest) -> HttpResponse:
        if request.POST.get("grant_type") not in oauth2_settings.OAUTH2_GRANT_TYPES_SUPPORTED:
            return JsonResponse({"error": "unsupported_grant_type"}, status=400)
        response = super().post(request)
        response["Content-Type"] = "application/json"  # the toolkit labels some of its refusals as HTML
        return response


class ResourceMetadata(OAuthProtectedResourceMetadataView):
    def get_resource(self, request: HttpRequest) -> str:
        return request.build_absolute_uri(RESOURCE)
