"""The safety net: facts that were said in a conversation and that nobody captured."""

from collections import defaultdict
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from config.errors import FamiliarError
from knowledge.consolidation.analysis import said_at
from knowledge.language.llm import prompts
from knowledge.language.llm.model import Model
from knowledge.language.llm.prompts import Noticed
from knowledge.language.rules.disclosures import find_disclosures, is_covered
from knowledge.memory.captures import new_capture
from knowledge.memory.conversations import worth_extracting
from knowledge.models import Capture, Citation, Event, Fact, Origin
from knowledge.options import current
from knowledge.text import content_hash

CONFIDENCE = 0.5


def extract_batch(waiting: QuerySet[Event], model: Model) -> None:
    options = current().extraction
    batch = list(
        waiting.select_related("session").order_by("pk")[: options.batch_size if model.is_available else 500]
    )
    texts = {
        event: (event.content or "")[: options.max_content_length]
        for event in batch
        if worth_extracting(event)
    }
    captured = defaultdict(list)
    for event_id, content in Citation.objects.filter(event__in=batch).values_list(
        "event", "capture__content"
    ):
        captured[event_id].append(content)

    found = _ask_model(texts, captured, model)
    for event, text in texts.items():
        if event not in found:
            found[event] = find_disclosures(text)

    with transaction.atomic():
        still_waiting = Event.objects.select_for_update().filter(
            pk__in=[event.pk for event in batch], awaits_extraction=True
        )
        claimed = set(still_waiting.values_list("pk", flat=True))
        Event.objects.filter(pk__in=claimed).update(awaits_extraction=False)
        for event in batch:
            for sentence in found.get(event, []) if event.pk in claimed else []:
                if not is_covered(sentence, captured[event.pk]) and not _is_echo(event, sentence):
                    _capture(event, sentence)


def _ask_model(
    texts: dict[Event, str], captured: dict[int, list[str]], model: Model
) -> dict[Event, list[str]]:
    if not texts or not model.is_available:
        return {}
    events = list(texts)
    messages = [
        {
            "number": number,
            "role": event.role,
            "said": f"{said_at(Capture(occurred_at=event.occurred_at)):%Y-%m-%d}",
            "text": texts[event],
            "already_captured": captured[event.pk][:10],
        }
        for number, event in enumerate(events, 1)
    ]
    answer = model.ask("extraction", prompts.EXTRACTION, {"messages": messages}, Noticed)
    if answer is None:
        return {}
    return {
        event: [fact.content for fact in answer.facts if fact.message == number]
        for number, event in enumerate(events, 1)
    }


def _is_echo(event: Event, sentence: str) -> bool:
    """Where the assistant's words are read too, its recital of an old fact must not bring that back."""
    return event.role != Event.Role.USER and Fact.objects.filter(content_hash=content_hash(sentence)).exists()


def _capture(event: Event, sentence: str) -> None:
    with suppress(FamiliarError):  # nothing was left of it after redaction
        capture = new_capture(
            content=sentence,
            confidence=CONFIDENCE,
            origin=Origin.INFERRED,
            session=event.session,
            client=event.session.client,
        )
        capture.occurred_at = event.occurred_at
        capture.save()
        Citation.objects.create(capture=capture, event=event)
