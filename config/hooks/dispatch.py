"""Hands each hook event to the apps' handlers, exactly once."""

from collections.abc import Callable, Iterable
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from config.hooks.events import HookEvent, Reply

Handler = Callable[[HookEvent], Reply | None]
LONGEST_CONTEXT = 10_000  # the client passes no more to the model

_handlers: list[Handler] = []


def register(handler: Handler) -> None:
    _handlers.append(handler)


def dispatch(event: HookEvent) -> dict[str, Any]:
    """Store the event and return the hook's output. Its receipt and the handlers' rows commit together."""
    with transaction.atomic():
        if not _take_receipt(event.id):
            return {}
        replies = [reply for handler in _handlers if (reply := handler(event))]
    return _hook_output(event.name, replies)


def _take_receipt(event_id: str) -> bool:
    # In SQL because the ORM cannot say whether an ignored conflict happened, and this is the hot path.
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO config_hookreceipt (id, received_at) VALUES (%s, %s) ON CONFLICT DO NOTHING",
            [event_id, connection.ops.adapt_datetimefield_value(timezone.now())],
        )
        return cursor.rowcount == 1


def _hook_output(event_name: str, replies: list[Reply]) -> dict[str, Any]:
    output: dict[str, Any] = {}
    specific = {}
    if message := _joined(reply.message for reply in replies):
        output["systemMessage"] = message
    if context := _joined(reply.context for reply in replies):
        specific["additionalContext"] = context[:LONGEST_CONTEXT]
    if reason := _joined(reply.deny for reply in replies):
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": reason}
    if specific:
        output["hookSpecificOutput"] = {"hookEventName": event_name, **specific}
    return output


def _joined(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))
