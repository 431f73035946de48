"""What knowledge adds to the home page and to the form for tokens."""

from datetime import date, datetime

from django.db.models import Count
from django.db.models.functions import TruncDate
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from config.accounts.grants import OWNER
from config.admin.home import Decision, Overview
from knowledge import visibility
from knowledge.models import Entity, Fact, Origin, Session
from knowledge.options import current
from knowledge.projects import directory

LATEST = 5


def knowledge_overview(since: datetime) -> Overview:
    facts, waiting = visibility.active_facts(OWNER), visibility.pending_captures(OWNER)
    counts = {
        "facts": facts.count(),
        "entities": Entity.objects.count(),
        "conversations": Session.objects.count(),
        "waiting": waiting.count(),
    }
    unsorted = list(waiting.order_by("-pk")[:LATEST])
    unreviewed = facts.filter(kept_at=None, created_at__gte=since).exclude(origin=Origin.IMPORTED)
    decisions = []
    if conflicts := visibility.open_conflicts(OWNER).count():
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


def project_choices() -> list[tuple[str, str]]:
    """By path where it is known, as command memory names projects."""
    return [(project.path or project.name, project.name) for project in directory().projects]
