"""What a grant may see. Every read on a client's behalf starts from one of these querysets.

A token limited to projects sees those projects only: personal facts, which have none, stay hidden from it.
Scopes are checked by the routes, except that `events` is empty without the grant for raw events.
"""

from django.db.models import Exists, OuterRef, Q, QuerySet

from config.accounts.grants import Grant, Scope
from knowledge.models import (
    Alias,
    Capture,
    Citation,
    CommitReason,
    Conflict,
    Entity,
    Event,
    Fact,
    Mention,
    Relationship,
    Session,
)
from knowledge.projects import directory


def is_limited(grant: Grant) -> bool:
    return bool(grant.domains or grant.projects)


def labels(grant: Grant) -> list[str]:
    """Every stored spelling of the projects that the grant is limited to; none if it is not."""
    return sorted(directory().labels_within(grant)) if grant.projects else []


def may_see(grant: Grant, record: Fact | Capture) -> bool:
    in_domain = not grant.domains or record.domain in grant.domains
    return in_domain and (
        not grant.projects or record.project in grant.projects or record.project in labels(grant)
    )


def within(grant: Grant, path: str = "") -> Q:
    """The grant's limits as a filter on facts or captures, reached through `path` such as "fact__"."""
    limits = {"domain": grant.domains, "project": labels(grant)}
    return Q(**{f"{path}{field}__in": list(values) for field, values in limits.items() if values})


def facts(grant: Grant) -> QuerySet[Fact]:
    """Facts of every status."""
    return Fact.objects.filter(within(grant))


def active_facts(grant: Grant) -> QuerySet[Fact]:
    return facts(grant).filter(status=Fact.Status.ACTIVE)


def captures(grant: Grant) -> QuerySet[Capture]:
    return Capture.objects.filter(within(grant))


def pending_captures(grant: Grant) -> QuerySet[Capture]:
    return captures(grant).filter(consolidated_at=None)


def sessions(grant: Grant) -> QuerySet[Session]:
    if not grant.allows(Scope.EVENTS):
        return Session.objects.none()
    return Session.objects.filter(_conversations_within(grant))


def _conversations_within(grant: Grant, path: str = "") -> Q:
    return Q(**{f"{path}project__in": ["", *labels(grant)]}) if grant.projects else Q()


def events(grant: Grant) -> QuerySet[Event]:
    """Raw events, less those of other projects and those that a hidden fact came from."""
    if not grant.allows(Scope.EVENTS):
        return Event.objects.none()
    if not is_limited(grant):
        return Event.objects.all()
    hidden = Citation.objects.filter(event=OuterRef("pk")).exclude(within(grant, "capture__"))
    return Event.objects.filter(_conversations_within(grant, "session__"), ~Exists(hidden))


def commits(grant: Grant) -> QuerySet[CommitReason]:
    """Like events, they have no domain."""
    if not grant.allows(Scope.EVENTS):
        return CommitReason.objects.none()
    return (
        CommitReason.objects.filter(project__in=labels(grant))
        if grant.projects
        else CommitReason.objects.all()
    )


def mentions(grant: Grant) -> QuerySet[Mention]:
    return Mention.objects.filter(within(grant, "fact__"))


def entities(grant: Grant) -> QuerySet[Entity]:
    if not is_limited(grant):
        return Entity.objects.all()
    return Entity.objects.filter(Exists(mentions(grant).filter(entity=OuterRef("pk"))))


def aliases(grant: Grant) -> QuerySet[Alias]:
    if not is_limited(grant):
        return Alias.objects.all()
    return Alias.objects.filter(Q(fact=None) | within(grant, "fact__"), entity__in=entities(grant))


def relationships(grant: Grant) -> QuerySet[Relationship]:
    """The evidence for relationships that still hold."""
    current = Q(fact__status=Fact.Status.ACTIVE)
    if not is_limited(grant):
        return Relationship.objects.filter(current | Q(fact=None))
    return Relationship.objects.filter(current, within(grant, "fact__"))


def open_conflicts(grant: Grant) -> QuerySet[Conflict]:
    return Conflict.objects.filter(
        within(grant, "older__"),
        within(grant, "newer__"),
        settled_at=None,
        older__status=Fact.Status.ACTIVE,
        newer__status=Fact.Status.ACTIVE,
    )
