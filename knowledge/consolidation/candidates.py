"""Finds the few active facts that a telling could repeat or contradict, at a cost that stays level."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta, timezone

from config.models import Project
from config.privacy.places import in_batches
from config.zones import server_zone
from knowledge.consolidation.lease import writing
from knowledge.language.meaning import Claim, Related
from knowledge.language.reader import EDITION, USER_NAME_KEY, keys_of, names_given
from knowledge.memory.work import index_files
from knowledge.models import Capture, Fact, MatchKey

MOST_RELATED = 5
BACKGROUND = 30
PENDING_READ = 50
# A key keeps only its newest facts. One that many share says little, and would cost more every year.
NEWEST_PER_KEY = 8
BATCH = 100


def hashed(project_id: int | None, keys: Iterable[str]) -> list[int]:
    """With the project in each, so that facts of different projects never meet."""
    project = project_id or ""
    digests = (hashlib.blake2b(f"{project}\0{key}".encode(), digest_size=8).digest() for key in keys)
    return [int.from_bytes(digest, signed=True) for digest in digests]


def user_names(projects: Iterable[int | None]) -> dict[int | None, tuple[str, ...]]:
    """What the user is called in each project, by the facts and by what still waits to become one."""
    projects = {None, *projects}
    keys = [key for project in projects for key in hashed(project, [USER_NAME_KEY])]
    told = [
        *MatchKey.objects.filter(key__in=keys).order_by("pk").values_list("fact__project", "fact__content"),
        *Capture.objects.filter(consolidated_at=None)
        .order_by("pk")
        .values_list("project", "content")[:PENDING_READ],
    ]
    given = [(project, name) for project, text in told for name in names_given(text)]
    return {
        project: tuple(dict.fromkeys(name for where, name in given if where in (None, project)))
        for project in projects
    }


class Claims:
    """Makes captures and facts, of the projects of these, into what a reader takes."""

    def __init__(self, tellings: Iterable[Capture | Fact]) -> None:
        projects = {telling.project_id for telling in tellings}
        self._names = user_names(projects)
        named = Project.objects.filter(pk__in=filter(None, projects)).values_list("pk", "name")
        self._project_names: dict[int | None, str] = dict(named)

    def of(self, telling: Capture | Fact, source: Capture | None = None) -> Claim:
        """`source` is the capture that a fact was made from."""
        source = telling if isinstance(telling, Capture) else source
        offset = source.utc_offset if source else None
        zone = server_zone() if offset is None else timezone(timedelta(minutes=offset))
        names = self._names.get(telling.project_id, self._names[None])
        said = telling.occurred_at.astimezone(zone)
        project = self._project_names.get(telling.project_id, "")
        claim = Claim(
            telling.uid,
            telling.content,
            said,
            project,
            names,
            kind=telling.kind,
            project_id=telling.project_id,
        )
        if source is None:
            return claim
        return claim._replace(
            domain=source.domain_hint, importance=source.importance, domain_limits=tuple(source.domain_limits)
        )

    def related_to(self, batch: Sequence[Claim]) -> Related:
        """What a model is shown beside each claim: the likeliest facts, then the weightiest and the newest.

        A change may bear on those without naming them. Private life is shown only among the likeliest, and
        nothing that the token which wrote the claim may not read.
        """
        candidates = Candidates(batch)
        active = Fact.objects.own().filter(~Fact.PRIVATE, status=Fact.Status.ACTIVE)
        background = {
            project: [
                fact
                for order in (("-importance", "-pk"), ("-pk",))
                for fact in active.filter(project=project).order_by(*order)[:BACKGROUND]
            ]
            for project in {claim.project_id for claim in batch}
        }
        related = {}
        for claim in batch:
            facts = dict.fromkeys(candidates.likeliest(claim) + background[claim.project_id])
            allowed = [
                fact for fact in facts if not claim.domain_limits or fact.domain in claim.domain_limits
            ]
            related[claim.id] = [self.of(fact) for fact in allowed if fact.uid != claim.id]
        return related


class Candidates:
    """The facts under the keys of a batch of claims, read at once, and those that the batch adds."""

    def __init__(self, batch: Iterable[Claim]) -> None:
        self._keys = {claim.id: hashed(claim.project_id, keys_of(claim)) for claim in batch}
        sought = {key for keys in self._keys.values() for key in keys}
        self._under: dict[int, list[int]] = defaultdict(list)
        for key, pk in MatchKey.objects.filter(key__in=sought).order_by("fact").values_list("key", "fact"):
            self._under[key].append(pk)
        self._facts = Fact.objects.in_bulk(
            {pk for newest in self._under.values() for pk in newest[-NEWEST_PER_KEY:]}
        )
        self._added: list[tuple[int, Fact]] = []

    def likeliest(self, claim: Claim) -> list[Fact]:
        """The active facts that share the most, and the rarest, of its keys."""
        scores: dict[int, float] = defaultdict(float)
        for key in self._keys[claim.id]:
            newest = self._under[key][-NEWEST_PER_KEY:]
            for pk in reversed(newest):
                scores[pk] += 1 + 1 / len(newest)
        facts = (self._facts.get(pk) for pk in sorted(scores, key=scores.__getitem__, reverse=True))
        return [fact for fact in facts if fact and fact.status == Fact.Status.ACTIVE][:MOST_RELATED]

    def share(self, fact: Fact) -> Fact:
        """The batch's one instance of this fact, so that a change to it is seen by the next capture."""
        return self._facts.setdefault(fact.pk, fact)

    def add(self, fact: Fact) -> None:
        """File a fact that one of the batch's claims has become."""
        for key in self._keys[fact.uid]:
            self._under[key].append(self.share(fact).pk)
            self._added.append((key, fact))

    def save(self) -> None:
        MatchKey.objects.bulk_create(
            MatchKey(key=key, fact=fact) for key, fact in self._added if fact.status == Fact.Status.ACTIVE
        )
        crowded = {key for key, _fact in self._added if len(self._under[key]) > NEWEST_PER_KEY}
        rows = MatchKey.objects.filter(key__in=crowded).values_list("pk", "key", "fact")
        surplus = [pk for pk, key, fact in rows if fact not in self._under[key][-NEWEST_PER_KEY:]]
        MatchKey.objects.filter(pk__in=surplus).delete()


def refresh_keys() -> bool:
    """File a batch of imported facts, or of those an earlier release filed. False when none was left."""
    outdated = Fact.objects.own().filter(keys_edition__lt=EDITION)
    if not outdated.exists():
        return False
    with writing():
        facts = list(outdated[:BATCH])
        MatchKey.objects.filter(fact__in=facts).delete()
        candidates = Candidates(map(Claims(facts).of, facts))
        for fact in facts:
            candidates.add(fact)
        candidates.save()
        index_files(facts)
        Fact.objects.filter(pk__in=[fact.pk for fact in facts]).update(keys_edition=EDITION)
        outdate_keys(facts)
    return True


def outdate_keys(new: Iterable[Fact]) -> None:
    """Once the user's name is known, the facts that use it are about the user, and are filed again."""
    for fact in new:
        for name in names_given(fact.content):
            using = Fact.objects.filter(status=Fact.Status.ACTIVE, content__contains=name)
            using = using.filter(project=fact.project_id) if fact.project_id else using
            # Those that give the name are filed rightly already, and would outdate each other for ever.
            stale = [pk for pk, text in using.values_list("pk", "content") if not names_given(text)]
            for batch in in_batches(stale):
                Fact.objects.filter(pk__in=batch).update(keys_edition=0)
