"""Rows written straight to the tables, as any process may, and short ways to search them."""

from datetime import UTC, datetime

from config.accounts.grants import OWNER, Grant, Scope
from knowledge.models import Alias, Capture, Entity, Event, Fact, Mention, Relationship, Session
from knowledge.search.services import search_events, search_knowledge
from knowledge.text import content_hash, name_key
from tests.support.projects import project


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def limited(domains=(), projects=(), scopes=(Scope.READ,)):
    return Grant("limited", frozenset(scopes), tuple(domains), tuple(project(name).pk for name in projects))


def fact(content, said=None, about=(), **fields):
    dates = {"occurred_at": day(said), "valid_from": day(said)} if said else {}
    made = Fact.objects.create(content=content, content_hash=content_hash(content), **dates | fields)
    for named in about:
        Mention.objects.create(fact=made, entity=named)
    return made


def facts(contents, **fields):
    return Fact.objects.bulk_create(Fact(content=content, **fields) for content in contents)


def capture(content, **fields):
    return Capture.objects.create(content=content, content_hash=content_hash(content), **fields)


def event(content, session="talk", said=None, **fields):
    conversation = Session.objects.get_or_create(uid=session)[0]
    dates = {"occurred_at": day(said)} if said else {}
    sequence = conversation.events.count() + 1
    return Event.objects.create(session=conversation, sequence=sequence, content=content, **dates | fields)


def entity(name, *aliases, type="person"):
    made = Entity.objects.create(name=name, key=name_key(name), type=type)
    for alias in aliases:
        Alias.objects.create(entity=made, name=alias, key=name_key(alias))
    return made


def relate(source, kind, target, content, **fields):
    evidence = fact(content, about=[source, target], **fields)
    Relationship.objects.create(source=source, target=target, kind=kind, fact=evidence)
    return evidence


def found(query, grant=OWNER, **arguments):
    return [
        result["fact"]["content"] for result in search_knowledge(grant, query=query, **arguments)["results"]
    ]


def found_events(query, grant=OWNER, **arguments):
    return [
        result["event"]["content"] for result in search_events(grant, query=query, **arguments)["results"]
    ]
