"""What knowledge adds to the home page."""

from datetime import date, datetime

from django.db.models import Count
from django.db.models.functions import TruncDate
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from config.accounts.grants import OWNER
from config.admin.home import Decision, Overview
from knowledge.models import Capture, Conflict, Entity, Fact, Origin, Session
from knowledge.options import current

LATEST = 5


def knowledge_overview(since: datetime) -> Overview:
    facts, waiting = Fact.objects.visible_to(OWNER).active(), Capture.objects.visible_to(OWNER).pending()
    counts = {
        "facts": facts.count(),
        "entities": Entity.objects.count(),
        "conversations": Session.objects.count(),
        "waiting": waiting.count(),
    }
    unsorted = list(waiting.order_by("-pk")[:LATEST])
    unreviewed = facts.filter(kept_at=None, created_at__gte=since).own().exclude(origin=Origin.IMPORTED)
    decisions = []
    if conflicts := Conflict.objects.visible_to(OWNER).open().count():
        text = ngettext("%(count)d conflict between facts", "%(count)d conflicts between facts", conflicts)
        decisions.append(
            Decision(text % {"count": conflicts}, reverse("admin:knowledge_conflict_changelist"))
        )
    if not current().recall.per_prompt:
        decisions.append(Decision(_("Recall on each prompt is off. Turn it on?"), reverse("admin:settings")))
    return Overview(
        title=_("Learned lately"),
        template="knowledge/panel.html",
        context={
            "counts": counts,
            "unsorted": unsorted,
            "latest": unreviewed.order_by("-pk")[:LATEST],
        },
        # A conversation alone is no proof yet that remembering works, so the first steps stay.
        empty=not (counts["facts"] or counts["waiting"]),
        decisions=decisions,
        activity={_("facts learned"): _facts_by_day(since)},
    )


def _facts_by_day(since: datetime) -> dict[date, int]:
    recent = Fact.objects.filter(created_at__gte=since)
    return dict(recent.values_list(TruncDate("created_at")).annotate(Count("pk")))
