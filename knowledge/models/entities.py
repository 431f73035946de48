"""The graph. Every link names the fact it came from, so hiding or erasing that fact takes the link along."""

from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import Grant
from knowledge.limits import NAME_LENGTH
from knowledge.models.base import Identified, within
from knowledge.models.facts import Fact


class EntityQuerySet(models.QuerySet["Entity"]):
    def visible_to(self, grant: Grant) -> Self:
        """Those that a visible fact names."""
        if not grant.is_limited:
            return self.all()
        return self.filter(
            models.Exists(Mention.objects.visible_to(grant).filter(entity=models.OuterRef("pk")))
        )


class Entity(Identified):
    class Type(models.TextChoices):
        PERSON = "person", _("Person")
        ORGANISATION = "organisation", _("Organisation")
        PLACE = "place", _("Place")
        PROJECT = "project", _("Project")
        PRODUCT = "product", _("Product")
        OTHER = "other", _("Other")

    name = models.CharField(_("name"), max_length=NAME_LENGTH)
    # knowledge.text.name_key(name)
    key = models.CharField(max_length=NAME_LENGTH, editable=False)
    type = models.CharField(_("type"), max_length=32, choices=Type, default=Type.OTHER)
    metadata = models.JSONField(_("details"), default=dict, blank=True)
    created_at = models.DateTimeField(_("learned"), default=timezone.now)

    objects = EntityQuerySet.as_manager()

    class Meta:
        verbose_name = _("person or thing")
        verbose_name_plural = _("people and things")
        constraints = (models.UniqueConstraint(fields=["key", "type"], name="entity_once"),)

    def __str__(self) -> str:
        return self.name


class AliasQuerySet(models.QuerySet["Alias"]):
    def visible_to(self, grant: Grant) -> Self:
        if not grant.is_limited:
            return self.all()
        known = models.Q(fact=None) | within(grant, "fact__")
        return self.filter(known, entity__in=Entity.objects.visible_to(grant))


class Alias(models.Model):
    """Another name for an entity. `fact` is empty when the owner gave it."""

    entity = models.ForeignKey(Entity, models.CASCADE, related_name="aliases")
    name = models.CharField(_("name"), max_length=NAME_LENGTH)
    key = models.CharField(max_length=NAME_LENGTH, editable=False)
    fact = models.ForeignKey(Fact, models.CASCADE, null=True, blank=True, related_name="+")

    objects = AliasQuerySet.as_manager()

    class Meta:
        verbose_name = _("other name")
        verbose_name_plural = _("other names")
        constraints = (models.UniqueConstraint(fields=["key", "entity"], name="alias_once"),)

    def __str__(self) -> str:
        return self.name


class MentionQuerySet(models.QuerySet["Mention"]):
    def visible_to(self, grant: Grant) -> Self:
        return self.filter(within(grant, "fact__"))


class Mention(models.Model):
    """A fact names an entity. `relationship` is what the entity is to the user there, such as "sister"."""

    MENTIONED = "mentioned"

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="mentions")
    entity = models.ForeignKey(Entity, models.CASCADE, related_name="mentions", db_index=False)
    relationship = models.CharField(_("relationship"), max_length=64, default=MENTIONED)

    objects = MentionQuerySet.as_manager()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["entity", "fact"], name="mention_once"),)

    def __str__(self) -> str:
        return f"{self.fact_id} mentions {self.entity_id}"


class RelationshipQuerySet(models.QuerySet["Relationship"]):
    def visible_to(self, grant: Grant) -> Self:
        """A limited grant sees none that no fact explains."""
        return self.filter(within(grant, "fact__"))

    def current(self) -> Self:
        return self.filter(models.Q(fact__status=Fact.Status.ACTIVE) | models.Q(fact=None))


class Relationship(models.Model):
    """One fact's evidence that two entities are related.

    Group the rows by (source, target, kind) and pass their total weight to `strength`. `fact` is empty only
    for an imported link that no fact explains.
    """

    CO_MENTIONED = "co_mentioned"
    DOUBT_LEFT_BY_A_TELLING = 0.7

    source = models.ForeignKey(Entity, models.CASCADE, related_name="outgoing")
    target = models.ForeignKey(Entity, models.CASCADE, related_name="incoming")
    kind = models.CharField(_("relationship"), max_length=64, default=CO_MENTIONED)
    fact = models.ForeignKey(Fact, models.CASCADE, null=True, blank=True, related_name="relationships")
    # How many times it was told.
    weight = models.FloatField(default=1.0)

    objects = RelationshipQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.source_id} {self.kind} {self.target_id}"

    @classmethod
    def strength(cls, total_weight: float) -> float:
        """0.3 after one telling, 0.51 after two, and towards 1 from there."""
        return round(1 - float(cls.DOUBT_LEFT_BY_A_TELLING**total_weight), 4)
