"""Answering a waiter."""

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from config.privacy.pause import is_paused
from nudges.models import Backend, LiveConversation, Timer


@transaction.atomic
def take_offer(*, session_id: str) -> str | None:
    """The nudge to wake this conversation with; "" if there is none yet, None if there will be none."""
    live = LiveConversation.objects.select_for_update().filter(session_id=session_id).first()
    if live is None:
        return None
    if is_paused(settings.DATA_DIR):
        # The person may speak unheard from now on, so this silence cannot be trusted again.
        live.delete()
        return None
    now, message = timezone.now(), ""
    if live.offer and not live.busy and live.offer_until and live.offer_until > now:
        message, live.offer, live.nudged_at = live.offer, "", now
    elif not live.listening:
        check_soon(live.project)
    live.waiter_seen_at = now
    live.save()
    return message


def check_soon(project: str) -> None:
    backends = Backend.objects.filter(kind=Backend.Kind.CLAUDE_CODE, project=project)
    timers = Timer.objects.filter(nudge__backend__in=backends, nudge__enabled=True)
    timers.update(run_at=timezone.now(), failures=0)
