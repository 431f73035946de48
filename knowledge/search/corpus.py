"""The records that one search may return, read in the shape that ranking needs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import reduce
from itertools import chain
from operator import or_
from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.fields.json import KT
from django.db.models.functions import Length, Substr

from config.zones import server_zone
from knowledge.models import Fact
from knowledge.search.arrays import Ids
from knowledge.search.engines import engine_for
from knowledge.search.engines.base import run
from knowledge.search.evidence import AGELESS_IMPORTANCE, REACH, Record

OPENING, LENGTH = Substr("content", 1, 600), Length("content")


class Corpus(ABC):
    """`scope` is given where `records` may leave out most of the table, so the index must filter as it goes.

    Rarity is then measured within it alone, and so tells nothing about the hidden records. Its every id is
    read, so it leaves to `records` what no index of the table can tell. All of those hold the term `marker`.
    """

    date_field: str

    def __init__(self, records: QuerySet[Any], scope: QuerySet[Any] | None = None, marker: str = "") -> None:
        self.records = records.order_by()
        self.model = records.model
        self.engine = engine_for(self.model)
        self.scope = None if scope is None else scope.order_by()
        self.marker = marker

    def holding(self, *groups: Sequence[str], limit: int) -> Ids:
        """The newest records that hold a term of each group."""
        return self.engine.matching([*groups, [self.marker]] if self.marker else groups, self.scope, limit)

    def size(self) -> int:
        return self.engine.count_within(self.scope) if self.scope is not None else self.engine.count_records()

    def allowed(self, ids: Iterable[int]) -> set[int]:
        return {pk for (pk,) in self.engine.pick(self.records.values_list("id"), ids)}

    def during(self, periods: Iterable[tuple[datetime, datetime]], limit: int) -> list[int]:
        """The latest ids in these periods."""
        spans = reduce(or_, (Q(**{f"{self.date_field}__range": period}) for period in periods))
        # As a subquery, so that the index on the date leads.
        dated = self.model.objects.filter(spans, Exists(self.records.filter(pk=OuterRef("pk"))))
        return list(dated.order_by(f"-{self.date_field}").values_list("pk", flat=True)[:limit])

    @abstractmethod
    def most_important(self, limit: int) -> Ids:
        """May name retired facts."""

    @abstractmethod
    def sizes(self, ids: Iterable[int]) -> list[tuple[Any, ...]]:
        """Id, length and importance."""

    @abstractmethod
    def read(self, ids: Iterable[int]) -> list[Record]: ...

    @abstractmethod
    def around(self, records: Sequence[Record]) -> list[int]:
        """The ids of what was said just before and after."""


class Facts(Corpus):
    date_field = "valid_from"

    def most_important(self, limit: int) -> Ids:
        facts = Fact.objects.filter(importance__gte=AGELESS_IMPORTANCE).order_by("-importance")
        if self.scope is not None:
            return self.engine.first_within(facts, self.scope, limit)
        return self.engine.column(facts.values_list("id")[:limit], "id")

    def sizes(self, ids: Iterable[int]) -> list[tuple[Any, ...]]:
        return self.engine.pick(self.records.values_list("id", LENGTH, "importance"), ids)

    def read(self, ids: Iterable[int]) -> list[Record]:
        dates = ("occurred_at", "valid_from", "date_precision", "confirmed_at")
        columns = self.records.values_list(
            "id", OPENING, LENGTH, "session_id", *dates, "importance", "domain"
        )
        zone, records = server_zone(), []
        for pk, opening, length, session, said, dated, precision, repeated, *rest in self.engine.pick(
            columns, ids
        ):
            # A date that the text names is a day of the person's calendar, stored as midnight in UTC.
            dated = dated.replace(tzinfo=zone) if precision else _utc(dated)
            records.append(
                Record(pk, opening, length, _utc(said), session, pk, dated, _utc(repeated or said), *rest)
            )
        return records

    def around(self, records: Sequence[Record]) -> list[int]:
        return [record.id + step for record in records for step in REACH]


class Events(Corpus):
    date_field = "occurred_at"

    def most_important(self, limit: int) -> Ids:
        return np.empty(0, dtype=np.int64)

    def sizes(self, ids: Iterable[int]) -> list[tuple[Any, ...]]:
        rows = self.engine.pick(self.records.values_list("id", LENGTH), ids)
        return [(pk, length or 0, 0.0) for pk, length in rows]

    def read(self, ids: Iterable[int]) -> list[Record]:
        columns = ("occurred_at", "session_id", "sequence", KT("metadata__speaker"))
        rows = self.engine.pick(self.records.values_list("id", OPENING, LENGTH, *columns), ids)
        return [
            Record(
                pk, opening, length, at := _utc(said), session, sequence, at, at, speaker=str(speaker or "")
            )
            for pk, opening, length, said, session, sequence, speaker in rows
            if opening
        ]

    def around(self, records: Sequence[Record]) -> list[int]:
        places = [(record.thread, record.position + step) for record in records for step in REACH]
        # One statement: through the ORM, a condition for each conversation costs ten times the look-up.
        wanted = f"(VALUES {', '.join(['(%s, %s)'] * len(places))}) AS wanted"
        found = "knowledge_event WHERE session_id = column1 AND sequence = column2"
        rows = run(f"SELECT id FROM {wanted} CROSS JOIN {found}", *chain(*places)) if places else []
        return [pk for (pk,) in rows]


def _utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC)
