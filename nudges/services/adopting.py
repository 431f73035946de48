"""Turning CHAT_API and PUSH_ENDPOINT into rows, which the admin then shows like any others."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from nudges.environment import number, variable
from nudges.models import Backend, Channel, Nudge, Timer
from nudges.reasons import Reason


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
            nudge = Nudge.objects.create(name=_free_name(), backend=backend, follow_settings=True)
            Timer.objects.create(nudge=nudge)
        if starting:
            first_check = timezone.now() + timedelta(milliseconds=number("FIRST_CHECK_MS"))
            timers = Timer.objects.filter(nudge__backend=backend, nudge__follow_settings=True)
            timers.filter(nudge__enabled=True).update(
                run_at=first_check, reason=Reason.UNCHECKED, detail="", due_at=None, failures=0
            )


def _free_name() -> str:
    taken = set(Nudge.objects.values_list("name", flat=True))
    names = ("CHAT_API", *(f"CHAT_API {count}" for count in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
