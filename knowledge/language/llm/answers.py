"""The shapes that a model's answers must have."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from knowledge.limits import DOMAIN_LENGTH, NAME_LENGTH

Label = Annotated[str, Field(max_length=DOMAIN_LENGTH)]
EntityName = Annotated[str, Field(max_length=NAME_LENGTH)]
Sentence = Annotated[str, Field(max_length=1000)]


class Answer(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    @classmethod
    def plain_schema(cls) -> dict[str, Any]:
        """JSON Schema with its references written out, since small local servers do not all follow them."""
        schema = cls.model_json_schema()
        return dict(_inlined(schema, schema.pop("$defs", {})))


def _inlined(part: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(part, list):
        return [_inlined(item, definitions) for item in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        return _inlined(definitions[part["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(value, definitions) for key, value in part.items() if key != "title"}


class NamedThing(Answer):
    name: EntityName
    type: Literal["person", "organisation", "place", "project", "product", "other"]
    role: Label = ""
    aliases: list[EntityName] = Field(default=[], max_length=10)


class NamedLink(Answer):
    source: EntityName
    kind: Label
    target: EntityName


class RelatedFact(Answer):
    number: int
    relation: Literal["duplicate", "replaces", "unsure"]


class SortedFact(Answer):
    number: int
    domain: Label
    subdomain: Label = ""
    importance: float = Field(ge=0, le=1)
    date: Label = ""
    entities: list[NamedThing] = Field(default=[], max_length=20)
    links: list[NamedLink] = Field(default=[], max_length=20)
    relations: list[RelatedFact] = Field(default=[], max_length=10)
    open_thread: Sentence = ""

    def day(self) -> "Day | None":
        try:
            day = Day.fromisoformat(self.date)
        except ValueError:
            return None
        return day if 1000 <= day.year <= 9000 else None


Day = date


class Sorted(Answer):
    facts: list[SortedFact]
    summary: Sentence

    def covers(self, new: int, shown: int) -> bool:
        """Is there one item for each new fact, and does none speak of a fact that was not shown?"""
        related = (related.number for fact in self.facts for related in fact.relations)
        return sorted(fact.number for fact in self.facts) == list(range(1, new + 1)) and all(
            1 <= number <= shown for number in related
        )


class NoticedFact(Answer):
    message: int
    content: Sentence


class Noticed(Answer):
    facts: list[NoticedFact] = Field(max_length=200)
