"""Telling Familiar that two names are one person or thing."""

from collections.abc import Iterable

from config.errors import FamiliarError
from config.privacy.redaction import scrub
from knowledge.consolidation.lease import writing
from knowledge.limits import NAME_LENGTH
from knowledge.models import Alias, Entity, Mention, Relationship
from knowledge.text import name_key


def add_alias(*, entity: Entity, name: str) -> None:
    name = scrub(name).strip()
    if not name or len(name) > NAME_LENGTH:
        raise FamiliarError(f"It must have 1 to {NAME_LENGTH} characters.", "name")
    if name_key(name) != entity.key:
        Alias.objects.get_or_create(entity=entity, key=name_key(name), defaults={"name": name})


def merge_entities(*, keep: Entity, others: Iterable[Entity]) -> Entity:
    """The others' names become aliases of `keep`, which takes over their facts and relationships."""
    with writing():
        for other in Entity.objects.filter(pk__in=[entity.pk for entity in others]).exclude(pk=keep.pk):
            if other.key != keep.key:
                # Tied to a fact, so that a token which cannot see that fact does not learn the name.
                fact_id = other.mentions.values_list("fact", flat=True).first()
                Alias.objects.get_or_create(
                    entity=keep, key=other.key, defaults={"name": other.name, "fact_id": fact_id}
                )
            other.aliases.exclude(key__in=keep.aliases.values("key")).exclude(key=keep.key).update(
                entity=keep
            )
            Mention.objects.filter(entity=other).exclude(fact__in=keep.mentions.values("fact")).update(
                entity=keep
            )
            Relationship.objects.filter(source=other).exclude(target=keep).update(source=keep)
            Relationship.objects.filter(target=other).exclude(source=keep).update(target=keep)
            other.delete()
    return keep
