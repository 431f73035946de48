"""The safety net: facts that were said in a conversation and that nobody captured."""

from collections import defaultdict
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from config.errors import FamiliarError
from config.privacy.phrases import Erased
from config.zones import server_zone
from knowledge.language.meaning import Disclosure, Message
from knowledge.language.reader import Reader
from knowledge.memory.captures import new_capture
from knowledge.memory.conversations import worth_extracting
from knowledge.models import Citation, Event, Fact, Origin
from knowledge.options import current
from knowledge.text import content_hash

CONFIDENCE = 0.5
BATCH = 200


def extract_batch(unread: QuerySet[Event], reader: Reader) -> None:
    """Read as many of these as the reader takes at once. Those read are no longer among `unread`."""
    options = current().extraction
    batch = list(unread.select_related("session").order_by("pk")[: max(BATCH, options.batch_size)])
    worth = [event for event in batch if worth_extracting(event)]
    captured = defaultdict(list)
    for event_id, content in Citation.objects.filter(event__in=worth).values_list(
        "event", "capture__content"
    ):
        captured[event_id].append(content)
    messages = [
        Message(
            event.role,
            (event.content or "")[: options.max_content_length],
            event.occurred_at.astimezone(server_zone()),
            event.session.project,
            tuple(captured[event.pk]),
        )
        for event in worth
    ]
    found = dict(zip(worth, reader.notice(messages) if messages else [], strict=False))
    done = {event.pk for event in batch} - {event.pk for event in worth[len(found) :]}

    with transaction.atomic():
        texts = dict(unread.select_for_update().filter(pk__in=done).values_list("pk", "content"))
        Event.objects.filter(pk__in=texts).update(awaits_extraction=False, extracted_by=reader.name)
        erased = Erased()
        for event, disclosures in found.items():
            # Another run may have read it meanwhile, or the person erased words of it.
            for disclosure in disclosures if texts.get(event.pk) == event.content else []:
                if not _is_echo(event, disclosure.text) and not erased.holds(
                    disclosure.text, event.occurred_at
                ):
                    _capture(event, disclosure)


def _is_echo(event: Event, sentence: str) -> bool:
    """Where the assistant's words are read too, its recital of an old fact must not bring that back."""
    return event.role != Event.Role.USER and Fact.objects.filter(content_hash=content_hash(sentence)).exists()


def _capture(event: Event, disclosure: Disclosure) -> None:
    with suppress(FamiliarError):  # nothing was left of it after redaction
        capture = new_capture(
            content=disclosure.text,
            confidence=CONFIDENCE,
            origin=Origin.INFERRED,
            session=event.session,
            client=event.session.client,
        )
        if disclosure.personal is not None:
            capture.project = "" if disclosure.personal else event.session.project
        capture.occurred_at = event.occurred_at
        capture.save()
        Citation.objects.create(capture=capture, event=event)
