"""Plain, translated words for stored values."""

import re
from datetime import datetime
from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop, pgettext_lazy

from config.assistants import ASSISTANTS
from config.projects.folders import last_name
from config.zones import day_of
from knowledge.models import Entity, Fact
from knowledge.text import shorten

_REASONS = (
    gettext_noop("A conflict was settled."),
    gettext_noop("An import of unknown date disagrees with it."),
    gettext_noop("It names another person."),
    gettext_noop("It says the same."),
    gettext_noop("One denies what the other says."),
    gettext_noop("One may have replaced the other."),
    gettext_noop("The change is dated long before the other fact was told."),
    gettext_noop("The later one may replace the earlier."),
    gettext_noop("The later one may tell how it ended."),
    gettext_noop("The later one says that it was changed."),
    gettext_noop("The later one says that this has ended."),
    gettext_noop("The later one tells of a change to the same thing."),
    gettext_noop("The model judged so."),
    gettext_noop("The preference is reversed."),
    gettext_noop("They are opposites."),
    gettext_noop("They name two of a kind."),
)
LABELS: dict[str, dict[str, Any]] = {
    "client": {name: assistant.title for name, assistant in ASSISTANTS.items()} | {"chat": _("Companion")},
    "domain": {
        "general": pgettext_lazy("domain", "General"),
        "medical": pgettext_lazy("domain", "Health"),
        "people": _("People"),
        "preferences": _("Preferences"),
        "profile": _("Profile"),
        "work": _("Work"),
    },
    "provider": {
        "api": _("A model's endpoint"),
        "cli": _("Your assistant"),
        "heuristic": _("Built-in rules"),
        "openmemory": "OpenMemory",
    },
    "purpose": {
        "consolidation": _("Sorting facts"),
        "extraction": _("Noticing facts"),
        "reading": _("Reading a conversation"),
        "summary": _("Summarising a conversation"),
    },
    "reason": {reason: _(reason) for reason in _REASONS},
    "signal": {
        "context": _("The exchange fits"),
        "conversation": _("Its conversation fits"),
        "date": _("Date"),
        "dispute": _("Disputes an earlier result"),
        "domain": _("Domain"),
        "entities": _("People and things"),
        "exact": _("Exact match"),
        "fusion": _("Found several ways"),
        "importance": _("Important"),
        "keywords": _("Words"),
        "meaning": _("Meaning"),
        "neighbours": _("Said nearby"),
        "recency": _("Recent"),
        "reply": _("Answers a similar question"),
        "subject": _("About whom you asked"),
        "substance": _("Says something"),
        "time": _("Says when"),
    },
    "trigger": {
        "compaction": _("A conversation was compacted"),
        "import": _("An import"),
        "manual": _("A request"),
        "schedule": _("The timer"),
        "session_start": _("A conversation began"),
        "shutdown": _("A conversation ended"),
        "threshold": _("Enough was waiting"),
    },
    "type": dict(Entity.Type.choices),
    "relationship": {"co_mentioned": _("named together"), "mentioned": _("mentioned")},
}


def label(value: str, kind: str) -> str:
    """A value that has no label, such as a domain of the person's own, is shown as it is."""
    if kind == "reason" and (differing := re.fullmatch(r"The (\w+) differs\.", value)):
        return _("The %(what)s differs.") % {"what": differing[1]}
    return str(
        LABELS[kind].get(value) or (value.replace("_", " ") if kind in ("relationship", "signal") else value)
    )


def day(moment: datetime) -> str:
    return date_format(day_of(moment))


def true_from(fact: Fact) -> str:
    """A date that the fact's text names is a calendar date, the same in every time zone."""
    if not fact.date_precision:
        return day(fact.valid_from)
    formats: dict[str, str] = {Fact.Precision.YEAR: "Y", Fact.Precision.MONTH: "YEAR_MONTH_FORMAT"}
    return date_format(fact.valid_from.date(), formats.get(fact.date_precision))


def project_name(project: object) -> str:
    """A namesake's name is often a long path, of which the end tells most."""
    return shorten(last_name(str(project)) or str(project), 24)
