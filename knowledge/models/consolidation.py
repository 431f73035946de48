from datetime import timedelta
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import Grant
from knowledge.models.base import Identified, within
from knowledge.models.conversation import Session
from knowledge.models.facts import Fact


class Consolidation(Identified):
    """One run that had something to do."""

    trigger = models.CharField(_("started by"), max_length=32, default="manual")
    session = models.ForeignKey(Session, models.SET_NULL, null=True, blank=True, related_name="+")
    provider = models.CharField(_("sorted by"), max_length=16, default="heuristic")
    # Why the heuristic stood in for the model, if it did.
    fallback_reason = models.TextField(_("why the model was not used"), blank=True)
    facts_in = models.PositiveIntegerField(_("captures"), default=0)
    facts_graduated = models.PositiveIntegerField(_("new facts"), default=0)
    facts_rejected = models.PositiveIntegerField(_("duplicates"), default=0)
    entities_created = models.PositiveIntegerField(_("new people and things"), default=0)
    entities_linked = models.PositiveIntegerField(_("links"), default=0)
    supersessions = models.PositiveIntegerField(_("facts replaced"), default=0)
    summary = models.TextField(_("summary"), blank=True)
    started_at = models.DateTimeField(_("started"), default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(_("finished"), null=True, blank=True)

    class Meta:
        verbose_name = _("consolidation")
        verbose_name_plural = _("consolidations")

    def __str__(self) -> str:
        return f"{self.started_at:%Y-%m-%d %H:%M}"


class ConflictQuerySet(models.QuerySet["Conflict"]):
    def visible_to(self, grant: Grant) -> Self:
        return self.filter(within(grant, "older__"), within(grant, "newer__"))

    def open(self) -> Self:
        return self.filter(
            settled_at=None, older__status=Fact.Status.ACTIVE, newer__status=Fact.Status.ACTIVE
        )


class Conflict(Identified):
    """Two facts that may not both be true. It is open while unsettled and both are active."""

    older = models.ForeignKey(Fact, models.CASCADE, related_name="+", verbose_name=_("earlier fact"))
    newer = models.ForeignKey(Fact, models.CASCADE, related_name="+", verbose_name=_("later fact"))
    reason = models.TextField(_("reason"), blank=True)
    created_at = models.DateTimeField(_("noticed"), default=timezone.now)
    settled_at = models.DateTimeField(_("settled"), null=True, blank=True)

    objects = ConflictQuerySet.as_manager()

    class Meta:
        verbose_name = _("conflict")
        verbose_name_plural = _("conflicts")
        constraints = (models.UniqueConstraint(fields=["older", "newer"], name="conflict_once"),)

    def __str__(self) -> str:
        return f"{self.older} / {self.newer}"


class OpenThread(models.Model):
    """Something left unfinished. It closes with its fact, or with age."""

    text = models.TextField(_("content"))
    fact = models.ForeignKey(Fact, models.CASCADE, null=True, blank=True, related_name="threads")
    consolidation = models.ForeignKey(
        Consolidation, models.SET_NULL, null=True, blank=True, related_name="threads"
    )
    opened_at = models.DateTimeField(_("said"), default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.text


class ModelCall(models.Model):
    """One request to a language model, counted against the daily cap."""

    provider = models.CharField(_("provider"), max_length=16)
    purpose = models.CharField(_("purpose"), max_length=16)
    started_at = models.DateTimeField(_("started"), default=timezone.now, db_index=True)
    duration_ms = models.PositiveIntegerField(_("milliseconds"), null=True, blank=True)
    error = models.TextField(_("problem"), blank=True)

    class Meta:
        verbose_name = _("model call")
        verbose_name_plural = _("model calls")

    def __str__(self) -> str:
        return f"{self.provider} {self.purpose}"

    @classmethod
    def count_today(cls) -> int:
        """In the last 24 hours, which needs no time zone and allows no double burst at midnight."""
        return cls.objects.filter(started_at__gt=timezone.now() - timedelta(days=1)).count()


class MatchKey(models.Model):
    """A hash of something a fact is about, by which a new capture finds the few facts to compare with."""

    key = models.BigIntegerField()
    fact = models.ForeignKey(Fact, models.CASCADE, related_name="+")

    class Meta:
        indexes = (models.Index(fields=["key", "fact"], name="match_key"),)

    def __str__(self) -> str:
        return str(self.key)


class Lease(models.Model):
    """The right to consolidate: a single row, which one run holds at a time."""

    holder = models.CharField(max_length=36, blank=True)
    host = models.CharField(max_length=255, blank=True)
    pid = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"
