"""Making, checking and revoking API tokens."""

import hashlib
import hmac
import secrets
from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from oauth2_provider import models as oauth

from config.accounts.grants import OWNER, Grant, Scope, domain_named
from config.errors import FamiliarError, NotFoundError
from config.folder import generated_secret
from config.models import Token

PREFIX = "fam_"  # lets the redactor recognise our own tokens
LAST_USE_PRECISION = timedelta(minutes=1)


def digest(secret: str) -> str:
    """A fast hash is enough: the secrets are 256 random bits, not passwords."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def owner_token() -> str:
    """The token in the data folder. It is in no database, so no other server that shares one accepts it."""
    return _owner_token(settings.DATA_DIR)


@cache
def _owner_token(folder: Path) -> str:
    return generated_secret(folder / "token", PREFIX)


def new_secret(request: object = None) -> str:
    """OAuth's tokens are made here too, and oauthlib passes its request."""
    return PREFIX + secrets.token_hex(32)


@transaction.atomic
def create_token(
    *,
    name: str,
    scopes: Iterable[str],
    domains: Iterable[str] = (),
    projects: Iterable[str] = (),
    client_id: str = "",
) -> tuple[Token, str]:
    """Return the token and its secret, which cannot be shown again.

    With a `client_id` it replaces that client's connection, whose access tokens must not gain its rights.
    """
    name, wanted = name.strip(), set(scopes)
    if unknown := wanted - set(Scope):
        raise FamiliarError(f"{min(unknown)!r} is not one of {', '.join(Scope)}.", "scopes")
    if client_id:
        Token.objects.filter(client_id=client_id, revoked_at=None).update(revoked_at=timezone.now())
        for model in (oauth.Grant, oauth.RefreshToken, oauth.AccessToken):
            model.objects.filter(application__client_id=client_id).delete()
    if name == OWNER.name or Token.objects.filter(name=name, revoked_at=None).exists():
        taken = _("A token named “%(name)s” exists. Revoke it, or choose another name.")
        raise FamiliarError(taken % {"name": name}, "name")
    secret = new_secret()
    token = Token(
        name=name,
        digest=digest(secret),
        scopes=[scope.value for scope in Scope if scope in wanted],
        domains=sorted(set(map(domain_named, domains))),
        projects=sorted(set(projects)),
        client_id=client_id,
    )
    token.full_clean()
    token.save()
    return token, secret


def revoke_token(*, name: str) -> None:
    if not Token.objects.filter(name=name, revoked_at=None).update(revoked_at=timezone.now()):
        raise NotFoundError(f"No token in use is named {name!r}. See `familiar token list`.")


def grant_for(secret: str) -> Grant | None:
    if hmac.compare_digest(digest(secret), digest(owner_token())):
        return OWNER
    token = Token.objects.filter(digest=digest(secret), revoked_at=None).first()
    return use_token(token, scopes=token.scopes) if token else None


def use_token(token: Token, *, scopes: Iterable[str]) -> Grant:
    """Note the use, and grant those of `scopes` that the token has."""
    now = timezone.now()
    if token.last_used_at is None or abs(now - token.last_used_at) > LAST_USE_PRECISION:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    domains = tuple(dict.fromkeys(map(domain_named, token.domains)))
    return Grant(token.name, frozenset(token.scopes).intersection(scopes), domains, tuple(token.projects))
