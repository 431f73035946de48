"""Keeps the history from growing for ever."""

from datetime import timedelta

from django.utils import timezone

from nudges.models import Attempt, LiveConversation, Nudge

# Counted apart, so that a backend that refuses for weeks cannot push out the nudges that were sent.
KEPT_SENT = 1000
KEPT_UNSENT = 200
FORGET_CONVERSATION_AFTER = timedelta(days=30)
BATCH = 500


def prune_history() -> None:
    for nudge in Nudge.objects.all():
        for arrived, kept in ((True, KEPT_SENT), (False, KEPT_UNSENT)):
            ended = nudge.attempts.filter(arrived=arrived).exclude(outcome__in=Attempt.OPEN)
            while batch := list(ended.order_by("-id").values_list("pk", flat=True)[kept : kept + BATCH]):
                Attempt.objects.filter(pk__in=batch).delete()
    long_ago = timezone.now() - FORGET_CONVERSATION_AFTER
    LiveConversation.objects.filter(active_at__lt=long_ago).exclude(waiter_seen_at__gte=long_ago).delete()
