"""“Send now”."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from config.errors import FamiliarError
from nudges.models import Attempt, Nudge, Timer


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
