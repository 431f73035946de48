"""Stores the entities that a batch of facts names, and how they are related."""

from collections.abc import Sequence
from itertools import combinations

from knowledge.language.meaning import HEURISTIC, Graph, Name
from knowledge.limits import NAME_LENGTH
from knowledge.models import Alias, Entity, Fact, Mention, Relationship
from knowledge.text import name_key

MOST_CO_MENTIONED = 5


def link_entities(graphs: Sequence[tuple[Fact, Graph]]) -> tuple[int, int]:
    """Returns how many entities were made, and how many mentions."""
    directory = _Directory({name_key(name.text) for _, graph in graphs for name in graph.names})
    mentions, relationships = [], []
    for fact, graph in graphs:
        entities = {name.text: entity for name in graph.names if (entity := directory.resolve(name, fact))}
        roles = {entities[name.text]: name.role for name in graph.names if name.text in entities}
        mentions += [
            Mention(fact=fact, entity=entity, relationship=role or Mention.MENTIONED)
            for entity, role in roles.items()
        ]
        kinds = {
            (entities[link.source], entities[link.target]): link.kind
            for link in graph.links
            if link.source in entities
            and link.target in entities
            and entities[link.source] != entities[link.target]
        }
        for pair in combinations(sorted(list(roles)[:MOST_CO_MENTIONED], key=lambda entity: entity.pk), 2):
            if pair[::-1] not in kinds:
                kinds.setdefault(pair, Relationship.CO_MENTIONED)
        relationships += [
            Relationship(fact=fact, source=source, target=target, kind=kind)
            for (source, target), kind in kinds.items()
        ]
    Mention.objects.bulk_create(mentions, ignore_conflicts=True)
    Relationship.objects.bulk_create(relationships)
    return directory.created, len(mentions)


class _Directory:
    def __init__(self, keys: set[str]) -> None:
        self.created = 0
        self._named: dict[str, list[Entity]] = {key: [] for key in keys}
        for entity in Entity.objects.filter(key__in=keys).order_by("pk"):
            self._named[entity.key].append(entity)
        aliases = Alias.objects.filter(key__in=keys).select_related("entity", "fact")
        self._aliases = {alias.key: alias for alias in aliases}

    def resolve(self, name: Name, fact: Fact) -> Entity | None:
        entity = self._find(name, fact)
        if entity is None and name.certain:
            entity = Entity.objects.create(
                name=name.text[:NAME_LENGTH], key=name_key(name.text), type=name.type
            )
            self._named[entity.key].append(entity)
            self.created += 1
        if entity is not None:
            for other in name.aliases:
                if (key := name_key(other)) and key != entity.key:
                    details = {"name": other[:NAME_LENGTH], "fact": fact}
                    self._aliases[key], _ = Alias.objects.get_or_create(
                        entity=entity, key=key, defaults=details
                    )
        return entity

    def _find(self, name: Name, fact: Fact) -> Entity | None:
        key = name_key(name.text)
        namesakes = self._named[key]
        for entity in namesakes:
            if entity.type == name.type:
                return entity
        for entity in namesakes:
            if entity.type == Entity.Type.OTHER:
                entity.type = name.type
                entity.save(update_fields=["type"])
                return entity
        # The heuristic guesses types, so only a model may part Jordan the country from Jordan the person.
        if namesakes and (fact.decided_by == HEURISTIC or name.type == Entity.Type.OTHER):
            return namesakes[0]
        alias = self._aliases.get(key)
        return alias.entity if alias else None
