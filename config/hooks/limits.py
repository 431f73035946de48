"""Whose rights a hook event has, when the assistant that sent it was given a limited token."""

from config.accounts.grants import OWNER, Grant, Scope
from config.accounts.tokens import digest, owner_token, use_token
from config.models import Token


def grant_of_spooled(token_digest: str) -> Grant | None:
    """What the event would have been granted had it arrived now. None if it would have been refused."""
    if token_digest in ("", digest(owner_token())):
        return OWNER
    token = Token.objects.filter(digest=token_digest, revoked_at=None).first()
    if token is None or Scope.HOOKS not in token.scopes:
        return None
    return use_token(token, scopes=token.scopes)
