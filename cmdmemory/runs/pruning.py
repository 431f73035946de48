"""Delete old runs. Lessons and counts stay."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from cmdmemory.models import Conversation, Reminder, Run
from cmdmemory.options import current

BATCH = 500  # few enough that a hook never waits long for the write lock


def prune_runs() -> None:
    days = current().commands.keep_days
    if not days:
        return
    cutoff = timezone.now() - timedelta(days=days)
    old = Run.objects.filter(occurred_at__lt=cutoff).values_list("pk", "conversation_id")
    while batch := dict(old[:BATCH]):
        with transaction.atomic():
            conversations = Conversation.objects.filter(pk__in=set(batch.values()))
            conversations.exclude(pruned_until__gt=cutoff).update(pruned_until=cutoff)
            Run.objects.filter(pk__in=batch).delete()
    Reminder.objects.filter(given_at__lt=cutoff).delete()
