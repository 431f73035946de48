"""Finds the few active facts that a telling could repeat or contradict, at a cost that stays level."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta, timezone
from itertools import zip_longest

from django.db import connection

from config.zones import server_zone
from knowledge.consolidation.lease import writing
from knowledge.language.meaning import Claim, Related
from knowledge.language.reader import EDITION, USER_NAME_KEY, find_disclosures, keys_of, names_given
from knowledge.models import Capture, Event, Fact, MatchKey

MOST_RELATED = 5
BACKGROUND = 30
PENDING_READ = 50
NEWEST_PER_KEY = 8
KEYS_PER_QUERY = 50
BATCH = 500
_NEWEST = (
    'SELECT * FROM (SELECT "key", fact_id FROM knowledge_matchkey WHERE "key" = %s '
    f"ORDER BY fact_id DESC LIMIT {NEWEST_PER_KEY}) AS newest"
)


def hashed(project: str, keys: Iterable[str]) -> list[int]:
    """With the project in each, so that facts of different projects never meet."""
    digests = (hashlib.blake2b(f"{project}\0{key}".encode(), digest_size=8).digest() for key in keys)
    return [int.from_bytes(digest, signed=True) for digest in digests]


def user_names(projects: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """What the user is called in each project, by the facts and by what still waits to become one."""
    projects = {"", *projects}
    keys = [key for project in projects for key in hashed(project, [USER_NAME_KEY])]
    told = [
        *MatchKey.objects.filter(key__in=keys).order_by("pk").values_list("fact__project", "fact__content"),
        *Capture.objects.filter(consolidated_at=None)
        .order_by("pk")
        .values_list("project", "content")[:PENDING_READ],
    ]
    unread = Event.objects.filter(awaits_extraction=True, role=Event.Role.USER).order_by("-pk")
    for message in unread.values_list("content", flat=True)[:PENDING_READ]:
        if message and names_given(message):
            told += [("", text) for text in find_disclosures(message[:2000])]
    given = [(project, name) for project, text in told for name in names_given(text)]
    return {
        project: tuple(dict.fromkeys(name for where, name in given if where in ("", project)))
        for project in projects
    }


class Claims:
    """Makes captures and facts, of the projects of these, into what a reader takes."""

    def __init__(self, tellings: Iterable[Capture | Fact]) -> None:
        self._names = user_names(telling.project for telling in tellings)

    def of(self, telling: Capture | Fact, source: Capture | None = None) -> Claim:
        """`source` is the capture that a fact was made from."""
        source = telling if isinstance(telling, Capture) else source
        offset = source.utc_offset if source else None
        zone = server_zone() if offset is None else timezone(timedelta(minutes=offset))
        names = self._names.get(telling.project, self._names[""])
        claim = Claim(
            telling.uid, telling.content, telling.occurred_at.astimezone(zone), telling.project, names
        )
        if source is None:
            return claim
        return claim._replace(
            domain=source.domain_hint, importance=source.importance, domain_limits=tuple(source.domain_limits)
        )

    def related_to(self, batch: Sequence[Claim], *, background: bool = False) -> Related:
        """The facts and earlier claims that share the most, and the rarest, of each claim's keys.

        The `background` is the weightiest and newest facts, which a change may bear on without naming them.
        """
        keys = {claim.id: hashed(claim.project, keys_of(claim).loose) for claim in batch}
        under: dict[int, list[int | Claim]] = defaultdict(list)
        for key, pk in sorted(_newest_under(list({key for some in keys.values() for key in some}))):
            under[key].append(pk)
        best = {}
        for claim in batch:
            scores: dict[int | Claim, float] = defaultdict(float)
            for key in keys[claim.id]:
                for other in reversed(newest := under[key][-NEWEST_PER_KEY:]):
                    scores[other] += 1 + 1 / len(newest)
                under[key].append(claim)
            best[claim.id] = sorted(scores, key=scores.__getitem__, reverse=True)[:MOST_RELATED]
        active = Fact.objects.filter(status=Fact.Status.ACTIVE)
        facts = Fact.objects.in_bulk({pk for some in best.values() for pk in some if isinstance(pk, int)})
        known: dict[int | Claim, Claim] = {pk: self.of(fact) for pk, fact in facts.items()}
        known |= {claim: claim for claim in batch}
        behind = {
            project: [
                self.of(fact)
                for order in (("-importance", "-pk"), ("-pk",))
                for fact in active.filter(project=project).order_by(*order)[:BACKGROUND]
            ]
            for project in {claim.project for claim in batch if background}
        }
        related = {}
        for claim in batch:
            found = [known[other] for other in best[claim.id] if other in known] + behind.get(
                claim.project, []
            )
            related[claim.id] = list({other.id: other for other in found if other.id != claim.id}.values())
        return related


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

    def add(self, fact: Fact, claim: Claim) -> None:
        keys = hashed(fact.project, keys_of(claim).filed)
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
    """The last query is padded with NULLs: a connection would keep a prepared statement for each length."""
    rows = []
    with connection.cursor() as cursor:
        for some in zip_longest(*[iter(keys)] * KEYS_PER_QUERY):
            cursor.execute(" UNION ALL ".join([_NEWEST] * KEYS_PER_QUERY), some)
            rows += cursor.fetchall()
    return rows


def refresh_keys() -> bool:
    """File a batch of imported facts, or of those an earlier release filed. False when none was left."""
    facts = list(Fact.objects.filter(keys_edition__lt=EDITION)[:BATCH])
    if not facts:
        return False
    claims, candidates = Claims(facts), Candidates([])
    for fact in facts:  # the slow part, which keeps no writer waiting
        candidates.add(fact, claims.of(fact))
    with writing():
        batch = Fact.objects.filter(pk__in=candidates.facts)
        statuses = dict(batch.values_list("pk", "status"))
        for fact in facts:
            fact.status = statuses.get(fact.pk, Fact.Status.RETRACTED)  # it may have been erased meanwhile
        MatchKey.objects.filter(fact__in=facts).delete()
        candidates.save()
        batch.update(keys_edition=EDITION)
        outdate_keys(facts)
    return True


def outdate_keys(new: Iterable[Fact]) -> None:
    """Once the user's name is known, the facts that use it are about the user, and are filed again."""
    for fact in new:
        for name in names_given(fact.content):
            using = Fact.objects.filter(status=Fact.Status.ACTIVE, content__contains=name)
            using = using.filter(project=fact.project) if fact.project else using
            naming = MatchKey.objects.filter(key__in=hashed(fact.project, [USER_NAME_KEY])).values("fact")
            using.exclude(pk__in=naming).update(keys_edition=0)
