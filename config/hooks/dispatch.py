"""Hands each event to the apps, exactly once, and joins their replies."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from config.extending import additions
from config.hooks.events import (
    CommandFinished,
    CommandStarting,
    Event,
    FilesOpening,
    Probed,
    PromptSubmitted,
    Reply,
    ReplyFinished,
    ToolFinished,
)
from config.models import HookReceipt
from config.privacy.phrases import Erased
from config.privacy.private import UNCLOSED_MARK
from config.privacy.recheck import withhold

logger = logging.getLogger(__name__)

Handler = Callable[[Event], Reply | None]
PROBE_ANSWER = "Familiar heard the test event."
ECHO_OF_AN_ERASE = timedelta(minutes=15)


def dispatch(events: Sequence[Event]) -> Reply:
    from_handlers = store(events)
    return Reply() if from_handlers is None else answer(events, from_handlers)


def can_be_stored_later(events: Sequence[Event]) -> bool:
    """Most finished tools get no answer that rests on their own record."""
    return bool(events) and all(
        isinstance(event, ToolFinished | CommandFinished)
        and not any(may_answer(event) for may_answer in additions().may_answer)
        for event in events
    )


def store(events: Sequence[Event]) -> list[Reply | None] | None:
    """Store the events of one payload, which share an id. Its receipt and the apps' rows commit together.

    Returns what the handlers answer, or None if these events were stored before.
    """
    # An action that is only about to happen leaves no record, so it takes no write lock here.
    if all(isinstance(event, CommandStarting | FilesOpening) for event in events):
        return []
    with transaction.atomic():
        try:
            HookReceipt.objects.create(id=events[0].id)
        except IntegrityError:
            transaction.set_rollback(True)
            return None
        if isinstance(events[0], Probed):
            return [Reply(message=PROBE_ANSWER)]
        events = [_without_erased_words(event) for event in events]
        return [handler(event) for event in events for handler in additions().handlers]


def answer(events: Sequence[Event], from_handlers: Sequence[Reply | None] = ()) -> Reply:
    advice = [_advice(adviser, event) for event in events if event.live for adviser in additions().advisers]
    replies = list(filter(None, [*from_handlers, *advice, *map(_about_unclosed_tag, events)]))
    return Reply(
        context=_joined(reply.context for reply in replies),
        message=_joined(reply.message for reply in replies),
        deny=_joined(reply.deny for reply in replies),
        once_heard=tuple(call for reply in replies for call in reply.once_heard),
        once_denied=tuple(call for reply in replies for call in reply.once_denied),
    )


def _without_erased_words(event: Event) -> Event:
    """An assistant that was asked to erase something tends to repeat it in saying that it has."""
    if not isinstance(event, ReplyFinished):
        return event
    return replace(event, text=Erased(since=event.occurred_at - ECHO_OF_AN_ERASE).blank(event.text))


def _advice(adviser: Handler, event: Event) -> Reply | None:
    try:
        return adviser(event)
    except Exception:
        logger.exception("No advice for %s", type(event).__name__)
        return None


def _about_unclosed_tag(event: Event) -> Reply | None:
    if isinstance(event, PromptSubmitted) and event.text.endswith(UNCLOSED_MARK):
        return Reply(message=_("Familiar kept nothing after the <private> tag, which was never closed."))
    return None


def _joined(texts: Iterable[str]) -> str:
    return "\n\n".join(withhold(text) for text in texts if text)
