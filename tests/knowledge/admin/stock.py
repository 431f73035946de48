"""Knowledge to look at."""

from knowledge import models
from knowledge.text import content_hash, name_key
from tests.support.projects import project


def make_fact(content, **fields):
    return models.Fact.objects.create(content=content, content_hash=content_hash(content), **fields)


def make_entity(name, *facts):
    entity = models.Entity.objects.create(name=name, key=name_key(name), type="person")
    for fact in facts:
        models.Mention.objects.create(entity=entity, fact=fact)
    return entity


def stock_everything(text):
    """One row or more of every kind, with `text` in every field that a person or a client fills."""
    session = models.Session.objects.create(uid=text, client=text, project=project(text), last_sequence=2)
    said = models.Event.objects.create(
        session=session, sequence=1, content=text, metadata={"conversation": text}
    )
    models.Event.objects.create(
        session=session, sequence=2, role="tool", event_type="artifact", content_ref=text
    )
    run = models.Consolidation.objects.create(trigger=text, fallback_reason=text, summary=text)
    told = {
        "project": project(text),
        "client": text,
        "session": session,
        "capture_context": text,
        "domain": text,
    }
    fact, other = make_fact(f"bees {text}", **told), make_fact(f"honey {text}", **told)
    make_fact(
        f"wasps {text}",
        status="superseded",
        superseded_by=fact,
        retired_reason=text,
        valid_until=fact.created_at,
        **told,
    )
    source = models.Capture.objects.create(
        content=text, fact=fact, consolidation=run, consolidated_at=run.started_at, **told
    )
    models.Citation.objects.create(capture=source, event=said)
    models.Capture.objects.create(content=f"bees {text}", **told)
    models.Capture.objects.create(content=text, consolidated_at=run.started_at, error=text, **told)
    models.Conflict.objects.create(older=fact, newer=other, reason=text)
    models.ModelCall.objects.create(provider="cli", purpose="extraction", error=text)
    first, second = make_entity(text, fact), make_entity(f"2 {text}", fact)
    models.Entity.objects.filter(pk=second.pk).update(type=text)
    models.Mention.objects.filter(entity=first).update(relationship=text)
    models.Alias.objects.create(entity=first, name=text, key=text)
    models.Relationship.objects.create(source=first, target=second, kind=text, fact=fact)
