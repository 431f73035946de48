"""Changing nudges, backends and channels, for the admin, the API and the command."""

import os
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.errors import FamiliarError
from config.privacy.redaction import scrub
from nudges.backends.claude_code import publish_projects
from nudges.channels import pusher_for
from nudges.environment import number, variable
from nudges.models import Attempt, Backend, Channel, Delivery, Nudge, Timer
from nudges.models.nudge import validate_minutes
from nudges.reasons import Reason


@transaction.atomic
def save_nudge(*, nudge: Nudge) -> Nudge:
    nudge.full_clean()
    nudge.save()
    Timer.objects.get_or_create(nudge_id=nudge.pk)
    _plan_afresh(Nudge.objects.filter(pk=nudge.pk))
    # A late reminder may be waiting for the end of the old quiet hours.
    held_back = Timer.objects.filter(nudge__backend=nudge.backend_id, nudge__remind_at__lt=timezone.now())
    held_back.update(run_at=timezone.now())
    nudge.refresh_from_db()
    return nudge


@transaction.atomic
def snooze_nudge(*, nudge: Nudge, minutes: float) -> Nudge:
    """Hold the nudge back for so long from now. 0 ends a snooze."""
    if minutes:
        validate_minutes(minutes)
    row = Nudge.objects.filter(pk=nudge.pk)
    row.update(snoozed_until=timezone.now() + timedelta(minutes=minutes) if minutes else None)
    _plan_afresh(row)
    _wake(Delivery.objects.filter(attempt__nudge=nudge))
    nudge.refresh_from_db()
    return nudge


def delete_nudge(*, nudge: Nudge) -> None:
    nudge.delete()
    transaction.on_commit(publish_projects, robust=True)


@transaction.atomic
def save_backend(*, backend: Backend) -> Backend:
    backend.persona = scrub(backend.persona)
    backend.full_clean()
    if backend.kind == Backend.Kind.CLAUDE_CODE:
        backend.project = os.path.realpath(os.path.expanduser(backend.project))
    backend.fitting_tokens, backend.tool_trouble, backend.no_tools_until = None, "", None
    backend.save()
    _plan_afresh(backend.nudges.after_silence())
    return backend


def refuse_deleting(backend: Backend) -> None:
    """Raise the reason, if something still needs this backend."""
    if names := ", ".join(backend.nudges.after_silence().values_list("name", flat=True)):
        raise FamiliarError(_("Delete the nudges that use this backend first: %(names)s.") % {"names": names})
    if backend.chats.exists():
        raise FamiliarError(_("Delete this backend's conversations first."))
    if backend.nudges.exclude(remind_at=None).exists():
        raise FamiliarError(_("Cancel this backend's reminders first."))


@transaction.atomic
def delete_backend(*, backend: Backend) -> None:
    refuse_deleting(backend)
    backend.nudges.all().delete()  # the reminders that have come
    backend.delete()


def validate_channel(channel: Channel) -> None:
    """Call it outside any transaction: asking Apprise takes a second."""
    if not channel.from_environment:
        pusher_for(channel).validate(channel)


def save_channel(*, channel: Channel) -> Channel:
    channel.full_clean()
    validate_channel(channel)
    if channel.pk is None and channel.kind == Channel.Kind.WEB_PUSH:
        # A device that subscribes again is the same device, and must not get each reply twice.
        channel.pk = Channel.objects.filter(address=channel.address).values_list("pk", flat=True).first()
    moved = not Channel.objects.filter(pk=channel.pk, address=channel.address).exists()
    if moved or not channel.paused:  # a pause is the old address's, and stays in view while it lasts
        channel.last_error, channel.paused_until = "", None
    channel.save()
    _wake(Delivery.objects.filter(channel=channel))
    return channel


def _wake(deliveries: QuerySet[Delivery]) -> None:
    """Have pushes that wait look again at what holds them."""
    deliveries.filter(run_at__gt=timezone.now()).update(run_at=timezone.now())


def _plan_afresh(nudges: QuerySet[Nudge]) -> None:
    """Moving `run_at` also stops a check that is about to send by the old settings."""
    for enabled, reason in ((True, Reason.UNCHECKED), (False, Reason.DISABLED)):
        Timer.objects.filter(nudge__in=nudges.filter(enabled=enabled)).update(
            run_at=timezone.now(), reason=reason, detail="", due_at=None, failures=0
        )
    transaction.on_commit(publish_projects, robust=True)


@transaction.atomic
def request_nudge(*, nudge: Nudge) -> Attempt:
    """Have the nudge's next check, which is due at once, send it whatever its timing says."""
    timer, now = Timer.objects.select_for_update().get(nudge=nudge), timezone.now()
    under_way = Q(outcome=Attempt.Outcome.REQUESTED, started_at__gt=now - Attempt.REQUEST_LIFETIME)
    if timer.holder and timer.leased_until > now:  # or else whoever was sending is gone
        under_way |= Q(outcome=Attempt.Outcome.SENDING)
    if nudge.attempts.filter(under_way).exists():
        raise FamiliarError(_("“%(name)s” is already on its way.") % {"name": nudge})
    Timer.objects.filter(nudge=nudge).update(run_at=now)
    return Attempt.objects.create(
        nudge=nudge, backend=nudge.backend, manual=True, outcome=Attempt.Outcome.REQUESTED
    )


def adopt_environment(*, starting: bool = False) -> None:
    """A server that is `starting` also holds back the nudge's first check by FIRST_CHECK_MS."""
    if variable("PUSH_ENDPOINT"):
        defaults = {"name": "PUSH_ENDPOINT", "kind": Channel.Kind.ENDPOINT}
        Channel.objects.get_or_create(from_environment=True, defaults=defaults)
    if not variable("CHAT_API"):
        return
    with transaction.atomic():
        backend, _made = Backend.objects.select_for_update().get_or_create(
            from_environment=True, defaults={"name": "CHAT_API"}
        )
        if not backend.nudges.exists():
            nudge = Nudge.objects.create(name=free_name("CHAT_API"), backend=backend, follow_settings=True)
            Timer.objects.create(nudge=nudge)
        if starting:
            first_check = timezone.now() + timedelta(milliseconds=number("FIRST_CHECK_MS"))
            timers = Timer.objects.filter(nudge__backend=backend, nudge__follow_settings=True)
            timers.filter(nudge__enabled=True).update(
                run_at=first_check, reason=Reason.UNCHECKED, detail="", due_at=None, failures=0
            )


def free_name(wanted: str) -> str:
    taken = set(Nudge.objects.values_list("name", flat=True))
    names = (wanted, *(f"{wanted} {count}" for count in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
