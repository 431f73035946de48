"""The records that one search may return, read in the shape that ranking needs."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Length, Substr

from knowledge.models import Fact
from knowledge.search.engines import engine_for
from knowledge.search.ranking.records import REACH, Record
from knowledge.search.text.dates import Period

OPENING_LENGTH = 600


class Corpus(ABC):
    """`narrow` says that `records` may leave out most of the table, so the index must filter as it goes.

    Rarity is then measured among those records alone, and so tells nothing about the hidden ones.
    """

    date_fields: tuple[str, ...]

    def __init__(self, records: QuerySet[Any], *, narrow: bool) -> None:
        self.records = records.order_by()
        self.model = records.model
        self.engine = engine_for(self.model)
        self.scope = self.records if narrow else None

    def size(self) -> int:
        return self.scope.count() if self.scope is not None else self.engine.count_records()

    def among(self, ids: Iterable[int]) -> QuerySet[Any]:
        return self.records.filter(pk__in=self.engine.among(ids))

    def during(self, periods: Sequence[Period]) -> Q:
        spans = (Q(**{f"{field}__range": (p.start, p.end)}) for p in periods for field in self.date_fields)
        return reduce(or_, spans)

    @abstractmethod
    def sizes(self, ids: Iterable[int]) -> list[tuple[int, int, float]]:
        """Id, length and importance."""

    @abstractmethod
    def read(self, ids: Iterable[int]) -> list[Record]: ...

    @abstractmethod
    def around(self, records: Sequence[Record]) -> list[int]:
        """The ids of what was said just before and after."""


class Facts(Corpus):
    date_fields = ("valid_from",)

    def sizes(self, ids: Iterable[int]) -> list[tuple[int, int, float]]:
        return list(self.among(ids).values_list("pk", Length("content"), "importance"))

    def read(self, ids: Iterable[int]) -> list[Record]:
        rows = self.among(ids).values_list(
            *("pk", Substr("content", 1, OPENING_LENGTH), Length("content"), "occurred_at", "session_id"),
            *("valid_from", "confirmed_at", "importance", "domain"),
        )
        return [
            Record(pk, opening, length, said, session, pk, dated, repeated or said, importance, domain)
            for pk, opening, length, said, session, dated, repeated, importance, domain in rows
        ]

    def around(self, records: Sequence[Record]) -> list[int]:
        return [record.id + step for record in records for step in REACH]


class Events(Corpus):
    date_fields = ("occurred_at",)

    def sizes(self, ids: Iterable[int]) -> list[tuple[int, int, float]]:
        return [(pk, length or 0, 0.0) for pk, length in self.among(ids).values_list("pk", Length("content"))]

    def read(self, ids: Iterable[int]) -> list[Record]:
        rows = self.among(ids).values_list(
            *("pk", Substr("content", 1, OPENING_LENGTH), Length("content"), "occurred_at", "session_id"),
            *("sequence", "metadata__speaker"),
        )
        return [
            Record(pk, opening, length, said, session, sequence, said, said, speaker=str(speaker or ""))
            for pk, opening, length, said, session, sequence, speaker in rows
            if opening
        ]

    def around(self, records: Sequence[Record]) -> list[int]:
        wanted = defaultdict(set)
        for record in records:
            wanted[record.thread].update(record.position + step for step in REACH)
        places = [Q(session_id=session, sequence__in=sequences) for session, sequences in wanted.items()]
        return (
            list(self.model.objects.filter(Q(*places, _connector=Q.OR)).values_list("pk", flat=True))
            if places
            else []
        )


def corpus_of(records: QuerySet[Any], *, narrow: bool) -> Corpus:
    return (Facts if records.model is Fact else Events)(records, narrow=narrow)
