"""Keeps the nudges permission from becoming a way round a token's other limits."""

from collections.abc import Iterable

from rest_framework.exceptions import PermissionDenied

from config.accounts.grants import Grant, Scope
from nudges.models import Backend, Nudge


def sees_all_memory(grant: Grant) -> bool:
    return grant.allows(Scope.READ) and grant.allows(Scope.COMMANDS) and not (grant.domains or grant.projects)


def require_memory(grant: Grant, nudges: Iterable[Nudge]) -> None:
    """Whoever can preview or redirect a nudge can read what its placeholders hold."""
    if not sees_all_memory(grant) and any(nudge.uses_memory for nudge in nudges):
        raise PermissionDenied(
            "A nudge that has memory placeholders, or follows a gateway's settings, needs a token "
            "with the read and commands permissions and no domain or project limit."
        )


def require_owner_for_live(grant: Grant, backend: Backend) -> None:
    if backend.kind == Backend.Kind.CLAUDE_CODE and not grant.local:
        raise PermissionDenied("Only the owner can set up nudges that wake Claude Code on this machine.")
