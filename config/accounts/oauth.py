"""OAuth for `/mcp`: how a connector such as claude.ai finds, registers with and is let in by Familiar.

django-oauth-toolkit keeps the registrations, codes and access tokens. What the owner consented to is a
`Token` of ours, a connection, so it is listed, limited and revoked like any other.
"""

import re
import threading
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from oauth2_provider.generators import generate_client_secret
from oauth2_provider.models import AccessToken, Application, RefreshToken, clear_expired
from oauth2_provider.models import Grant as AuthorizationCode
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauth2_provider.settings import oauth2_settings
from oauth2_provider.views import OAuthProtectedResourceMetadataView, TokenView
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from config.accounts.grants import Grant, Scope
from config.accounts.tokens import digest, grant_for, live_tokens, new_secret, record_revocations, use_token
from config.models import Token
from config.privacy.redaction import storable

RESOURCE = "/mcp"
RESOURCE_METADATA = "/.well-known/oauth-protected-resource"

# Anyone may register, so these bound what strangers can store.
MOST_REGISTRATIONS_AN_HOUR = 30
UNUSED_REGISTRATION_LIFE = timedelta(days=1)
REPEAT_GRACE = timedelta(minutes=1)

# Of two requests with one refresh token, the second must see what the first has stored.
_one_exchange_at_a_time = threading.Lock()


def protected(view: Callable[[HttpRequest, Grant], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Guard the resource's view with a bearer token. It takes no cookies, so needs no CSRF check."""

    @csrf_exempt
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if grant := secret and (grant_for(secret) or _connection_grant(request, secret)):
            return view(request, grant)
        challenge = _challenge(request)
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
    connection = live_tokens().filter(client_id=access.application.client_id).first()
    return use_token(connection, scopes=access.scope.split()) if connection else None


def lacks_scope(request: HttpRequest, grant: Grant, scope: Scope) -> HttpResponse | None:
    """The refusal that tells a connector to ask for a wider consent. A plain token cannot, so gets none."""
    is_connection = live_tokens().filter(name=grant.name).exclude(client_id="")
    if grant.allows(scope) or not is_connection.exists():
        return None
    wanted = " ".join(name for name in Scope if name == scope or grant.allows(name))
    challenge = f'{_challenge(request)}, error="insufficient_scope", scope="{wanted}"'
    refusal = {
        "error": "insufficient_scope",
        "error_description": f"This token lacks the {scope} permission.",
    }
    return JsonResponse(refusal, status=403, headers={"WWW-Authenticate": challenge})


def _challenge(request: HttpRequest) -> str:
    return f'Bearer resource_metadata="{request.build_absolute_uri(RESOURCE_METADATA + RESOURCE)}"'


def is_cut_off(token: Token) -> bool:
    """Is this a connection whose client holds nothing that still works, so that it must connect again?"""
    if not token.client_id:
        return False
    now, own = timezone.now(), {"application__client_id": token.client_id}
    lapsed = now - timedelta(seconds=oauth2_settings.REFRESH_TOKEN_EXPIRE_SECONDS)
    return not (
        RefreshToken.objects.filter(revoked=None, access_token__expires__gt=lapsed, **own).exists()
        or AuthorizationCode.objects.filter(expires__gt=now, **own).exists()
    )


class Validator(OAuth2Validator):
    def validate_scopes(self, *args: Any, **kwargs: Any) -> bool:
        """Clients add scopes of their own, such as offline_access. The consent page offers only ours."""
        return True

    def is_within_original_scope(self, asked: list[str], refresh_token: str, request: Any) -> bool:
        """A client may repeat the scopes that it first asked for. It gets those that the owner allowed."""
        allowed = self.get_original_scopes(refresh_token, request).split()
        ours = [scope for scope in asked if scope in oauth2_settings.SCOPES] or allowed
        request.scopes = [scope for scope in allowed if scope in ours]
        return bool(request.scopes)

    def validate_refresh_token(
        self, refresh_token: str, client: Application, *args: Any, **kwargs: Any
    ) -> bool:
        if not live_tokens().filter(client_id=client.client_id).exists():
            return False
        _allow_a_repeat(refresh_token, client)
        return bool(super().validate_refresh_token(refresh_token, client, *args, **kwargs))


@transaction.atomic
def _allow_a_repeat(secret: str, client: Application) -> None:
    """Make a refresh token good once more if it was first used a moment ago, as claude.ai sends it twice.

    Both answers then work. The toolkit's own grace repeats the first answer, of which we keep only hashes.
    """
    uses = RefreshToken.objects.filter(token_checksum=digest(secret), application=client)
    first = uses.filter(revoked__isnull=False).order_by("revoked").first()
    if first is None or first.revoked < timezone.now() - REPEAT_GRACE or uses.filter(revoked=None).exists():
        return
    # A token that was given up, and not exchanged, has no successor.
    if successor := AccessToken.objects.filter(source_refresh_token__in=uses).first():
        shared = {"user": first.user, "application": client, "resource": first.resource}
        expired = AccessToken.objects.create(
            token_checksum=digest(new_secret()), scope=successor.scope, expires=timezone.now(), **shared
        )
        RefreshToken.objects.create(
            token_checksum=first.token_checksum,
            token_family=first.token_family,
            access_token=expired,
            **shared,
        )


def _is_safe_to_redirect_to(address: str) -> bool:
    # Browsers and urlsplit disagree on the host of an address that has a backslash or a user in it.
    if not re.fullmatch(r"https?://[\w.:\[\]-]+([/?][!-~]*)?", address, re.ASCII) or "#" in address:
        return False
    try:
        parts = urlsplit(address)
        is_loopback = parts.hostname in ("127.0.0.1", "::1", "localhost")
        return parts.port != 0 and (parts.scheme == "https" or is_loopback)
    except ValueError:
        return False


def _safe_addresses(addresses: list[str]) -> list[str]:
    """Cursor lists `cursor://…` beside a loopback address. The answer shows which were kept."""
    if safe := list(filter(_is_safe_to_redirect_to, addresses)):
        return safe
    raise ValueError("one must be https, or http to a loopback address, with no user or fragment")


class Registration(BaseModel):
    """What is kept of a client's metadata. The toolkit's own view refuses a client that lists two grants."""

    client_name: str | None = Field(None, max_length=100)
    redirect_uris: Annotated[
        list[Annotated[str, Field(max_length=1000)]], Field(max_length=10), AfterValidator(_safe_addresses)
    ]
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
    """The clients that never had consent. One that had it stays, since it keeps its id and may ask again."""
    return Application.objects.exclude(client_id__in=Token.objects.values("client_id"))


def prune_oauth() -> None:
    """Delete expired OAuth tokens, and registrations that never had consent."""
    record_revocations()
    clear_expired()
    _unused_registrations().filter(created__lt=timezone.now() - UNUSED_REGISTRATION_LIFE).delete()


class TokenEndpoint(TokenView):
    def post(self, request: HttpRequest) -> HttpResponse:
        if request.POST.get("grant_type") not in oauth2_settings.OAUTH2_GRANT_TYPES_SUPPORTED:
            return JsonResponse({"error": "unsupported_grant_type"}, status=400)
        with _one_exchange_at_a_time:
            response = super().post(request)
        response["Content-Type"] = "application/json"  # the toolkit labels some of its refusals as HTML
        return response


class ResourceMetadata(OAuthProtectedResourceMetadataView):
    def get_resource(self, request: HttpRequest) -> str:
        return request.build_absolute_uri(RESOURCE)
