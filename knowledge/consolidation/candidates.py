"""Finds the few active facts that a telling could repeat or contradict, at a cost that stays level."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

from django.db import connection

from knowledge.consolidation.lease import writing
from knowledge.language.rules.comparison import EDITION, filing_keys
from knowledge.language.rules.statements import read_statement
from knowledge.models import Fact, MatchKey

NEWEST_PER_KEY = 8
KEYS_PER_QUERY = 200  # SQLite allows 500 terms in a union
BATCH = 500
_NEWEST = (
    'SELECT * FROM (SELECT "key", fact_id FROM knowledge_matchkey WHERE "key" = %s '
    f"ORDER BY fact_id DESC LIMIT {NEWEST_PER_KEY}) AS newest"
)


def hashed(project: str, keys: Iterable[str]) -> list[int]:
    """With the project in each, so that facts of different projects never meet."""
    digests = (hashlib.blake2b(f"{project}\0{key}".encode(), digest_size=8).digest() for key in keys)
    return [int.from_bytes(digest, signed=True) for digest in digests]


class Candidates:
    """The facts under some keys, read at once for a whole batch, and those that the batch adds."""

    def __init__(self, keys: Iterable[int]) -> None:
        rows = _newest_under(list(set(keys)))
        self.facts = Fact.objects.in_bulk({pk for _, pk in rows})
        self._under: dict[int, list[int]] = defaultdict(list)
        for key, pk in sorted(rows):
            self._under[key].append(pk)
        self._added: list[tuple[Fact, list[int]]] = []

    def under(self, keys: Iterable[int]) -> list[Fact]:
        found = dict.fromkeys(pk for key in keys for pk in reversed(self._under[key][-NEWEST_PER_KEY:]))
        return [fact for pk in found if (fact := self.facts.get(pk)) and fact.status == Fact.Status.ACTIVE]

    def share(self, fact: Fact) -> Fact:
        """The batch's one instance of this fact, so that a change to it is seen by the next capture."""
        return self.facts.setdefault(fact.pk, fact)

    def add(self, fact: Fact) -> None:
        keys = hashed(fact.project, filing_keys(read_statement(fact.content)))
        self._added.append((self.share(fact), keys))
        for key in keys:
            self._under[key].append(fact.pk)

    def save(self) -> None:
        rows = [
            (key, fact.pk) for fact, keys in self._added if fact.status == Fact.Status.ACTIVE for key in keys
        ]
        with connection.cursor() as cursor:
            # A dozen rows for each fact: model instances would cost more than the rest of filing it.
            cursor.executemany(
                'INSERT INTO knowledge_matchkey ("key", fact_id) VALUES (%s, %s)', sorted(rows)
            )


def _newest_under(keys: Sequence[int]) -> list[tuple[int, int]]:
    rows, remaining = [], iter(keys)
    with connection.cursor() as cursor:
        while some := list(islice(remaining, KEYS_PER_QUERY)):
            cursor.execute(" UNION ALL ".join([_NEWEST] * len(some)), some)
            rows += cursor.fetchall()
    return rows


def refresh_keys() -> bool:
    """File a batch of imported facts, or of those an earlier release filed. False when none was left."""
    outdated = Fact.objects.filter(keys_edition__lt=EDITION)
    if not outdated.exists():
        return False
    with writing():
        facts, candidates = list(outdated[:BATCH]), Candidates([])
        MatchKey.objects.filter(fact__in=facts).delete()
        for fact in facts:
            candidates.add(fact)
        candidates.save()
        Fact.objects.filter(pk__in=[fact.pk for fact in facts]).update(keys_edition=EDITION)
    return True
