"""Setting, listing and cancelling reminders. `nudges.chat.reminding` delivers them."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.errors import FamiliarError, NotFoundError
from config.privacy.redaction import scrub
from nudges.models import ChatConversation, Reminder, Timer
from nudges.models.chat import new_id
from nudges.reasons import Reason
from nudges.timing import next_time

MOST_REMINDERS = 200


def coming_reminders() -> QuerySet[Reminder]:
    return Reminder.objects.exclude(remind_at=None).order_by("remind_at", "id")


@transaction.atomic
def set_reminder(
    *,
    conversation: ChatConversation,
    text: str,
    first_at: datetime,
    repeat: str = Reminder.Repeat.ONCE,
    every: int = 1,
    look_up: str = "",
) -> Reminder:
    """Set a reminder in the person's zone. One that is already set in the same way is returned instead."""
    zone, now = conversation.backend.zone, timezone.now()
    if abs(first_at.year - now.year) > 10:
        raise FamiliarError(_("Enter a time within ten years."))
    first_at = first_at.astimezone(zone)
    if repeat == Reminder.Repeat.WEEKDAYS:
        every = 1
    remind_at = next_time(first_at, repeat, every, after=now)
    if remind_at is None:
        raise FamiliarError(f"That time has passed. It is now {now.astimezone(zone):%Y-%m-%d %H:%M}.")
    fields = {
        "backend": conversation.backend,
        "message": scrub(text),
        "look_up": scrub(look_up),
        "remind_at": remind_at,
        "repeat": repeat,
        "every": every,
    }
    if same := coming_reminders().filter(**fields).first():
        return same
    if coming_reminders().count() >= MOST_REMINDERS:
        raise FamiliarError(f"There are {MOST_REMINDERS} reminders already. Cancel one first.")
    reminder = Reminder(
        name=new_id(),
        conversation=conversation.pk,
        time_zone=getattr(zone, "key", ""),
        first_at=first_at,
        **fields,
    )
    reminder.save()
    Timer.objects.create(nudge_id=reminder.pk, run_at=remind_at, due_at=remind_at, reason=Reason.SET)
    return reminder


def cancel_reminder(*, reminder_id: int) -> Reminder:
    reminder = coming_reminders().filter(pk=reminder_id).first()
    if reminder is None:
        raise NotFoundError(_("There is no such reminder. It may have come, or been cancelled."))
    Reminder.objects.filter(pk=reminder.pk).delete()
    return reminder
