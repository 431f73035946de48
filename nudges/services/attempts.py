"""Recording how an attempt ends."""

from contextlib import suppress

from django.db import transaction
from django.utils import timezone

from config.privacy.redaction import scrub
from config.privacy.secrets import MARK
from nudges.environment import address_and_token
from nudges.models import Attempt, Backend
from nudges.reasons import Obstacle
from nudges.rules.replies import LONGEST_REPLY, declines, whole_characters
from nudges.services.delivering import queue_deliveries

LONGEST_DETAIL = 500


def storable(text: str, backend: Backend | None, longest: int = LONGEST_DETAIL) -> str:
    """A backend's words, fit to keep. An error page or a model may well repeat the token."""
    with suppress(Obstacle):
        token = address_and_token(backend)[1] if backend else ""
        # A token of a few letters would turn up inside ordinary words.
        if len(token) >= 6:
            text = text.replace(token, MARK)
    return scrub(whole_characters(text[: 2 * longest]))[:longest]


def record_reply(attempt: Attempt, reply: str) -> None:
    reply = storable(reply.strip(), attempt.backend, LONGEST_REPLY)
    outcome = Attempt.Outcome.NO_REPLY if declines(reply) else Attempt.Outcome.REPLIED
    with transaction.atomic():
        if _move(attempt, outcome, reply=reply, arrived=True, reason="") and not declines(reply):
            queue_deliveries(attempt)


def record_obstacle(attempt: Attempt, outcome: Attempt.Outcome, obstacle: Obstacle) -> None:
    arrival = {"arrived": True} if outcome == Attempt.Outcome.FAILED else {}
    detail = storable(obstacle.detail, attempt.backend)
    _move(attempt, outcome, reason=obstacle.reason, detail=detail, **arrival)


def _move(attempt: Attempt, outcome: Attempt.Outcome, **fields: object) -> bool:
    """A stalled worker and the one that took over may both get here. Only the first ends the attempt."""
    still_open = Attempt.objects.filter(pk=attempt.pk, outcome__in=Attempt.OPEN)
    return bool(still_open.update(outcome=outcome, finished_at=timezone.now(), **fields))
