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
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from filelock import FileLock
from oauth2_provider import models as oauth

from config.accounts.grants import NO_PROJECT, OWNER, Grant, Scope, domain_named
from config.errors import FamiliarError, NotFoundError
from config.folder import generated_secret, write_atomically
from config.models import Token
from config.privacy.redaction import storable
from config.projects.directory import find_exactly, find_or_begin

PREFIX = "fam_"  # lets the redactor recognise our own tokens
REVOKED = "revoked"  # a file in the data folder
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
    projects = [storable(spelled).strip() for spelled in projects]
    if not all(projects):
        raise FamiliarError("A project's name cannot be empty.", "projects")
    if client_id:
        Token.objects.filter(client_id=client_id, revoked_at=None).update(revoked_at=timezone.now())
        transaction.on_commit(record_revocations)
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
        client_id=client_id,
    )
    token.full_clean()
    token.save()
    for spelled in sorted(set(projects)):
        token.project_limits.create(project=find_or_begin(spelled), spelled=spelled)
    return token, secret


def revoke_token(*, name: str) -> None:
    if not Token.objects.filter(name=name, revoked_at=None).update(revoked_at=timezone.now()):
        raise NotFoundError(f"No token in use is named {name!r}. See `familiar token list`.")
    record_revocations()


def record_revocations() -> None:
    """Bring the database and the file of revoked digests up to date with each other.

    The file outlasts a damaged database, so no backup can make a revoked token work again.
    """
    with FileLock(settings.DATA_DIR / "revoked.lock"):
        recorded = revoked_digests()
        Token.objects.filter(digest__in=recorded, revoked_at=None).update(revoked_at=timezone.now())
        revoked = set(Token.objects.exclude(revoked_at=None).values_list("digest", flat=True))
        if not revoked <= recorded:
            write_atomically(settings.DATA_DIR / REVOKED, "\n".join(sorted(revoked | recorded)) + "\n")


def revoked_digests() -> set[str]:
    try:
        return set((settings.DATA_DIR / REVOKED).read_text(encoding="ascii", errors="replace").split())
    except FileNotFoundError:
        return set()


def live_tokens() -> QuerySet[Token]:
    return Token.objects.filter(revoked_at=None).exclude(digest__in=revoked_digests())


def grant_for(secret: str) -> Grant | None:
    if hmac.compare_digest(digest(secret), digest(owner_token())):
        return OWNER
    token = live_tokens().filter(digest=digest(secret)).first()
    return use_token(token, scopes=token.scopes) if token else None


def use_token(token: Token, *, scopes: Iterable[str]) -> Grant:
    """Note the use, and grant those of `scopes` that the token has."""
    now = timezone.now()
    if token.last_used_at is None or abs(now - token.last_used_at) > LAST_USE_PRECISION:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    domains = tuple(dict.fromkeys(map(domain_named, token.domains)))
    return Grant(token.name, frozenset(token.scopes).intersection(scopes), domains, _project_keys(token))


def _project_keys(token: Token) -> tuple[int, ...]:
    """A limit whose project was erased holds for the next one of that name."""
    limits = list(token.project_limits.order_by("pk"))
    for limit in limits:
        if limit.project_id is None and (heir := find_exactly(limit.spelled)):
            limit.project = heir
            limit.save(update_fields=["project"])
    return tuple(dict.fromkeys(limit.project_id or NO_PROJECT for limit in limits))
