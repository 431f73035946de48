"""What the chat tells memory, through the same events as any assistant's hooks, and with which grant.

Only the person's messages and the model's replies are told. A tool's result never is.
"""

from dataclasses import replace
from typing import Any

from django.conf import settings
from django.utils import timezone

from config.accounts.grants import Grant, Scope
from config.hooks import events
from config.hooks.dispatch import dispatch
from config.privacy.pause import is_paused
from nudges.models import Nudge, Turn
from nudges.models.chat import SESSION_PREFIX, new_id

COMPANION = Grant("chat", frozenset({Scope.READ, Scope.WRITE, Scope.EVENTS}))
WITHOUT_EVENTS = replace(COMPANION, scopes=COMPANION.scopes - {Scope.EVENTS})


def grant_for_nudge(nudge: Nudge) -> Grant:
    """Conversations belong to no domain, so a nudge that is limited to some may read none of them."""
    return replace(WITHOUT_EVENTS, domains=tuple(nudge.domains)) if nudge.domains else COMPANION


def tell_start(conversation_id: str) -> None:
    """Begin a conversation, or begin it afresh.

    The answer is dropped, since each message gets the briefing anew. That briefing holds no conversations,
    so memory must not count them as given, or it would never recall them.
    """
    _tell(events.ConversationStarted, conversation_id, grant=WITHOUT_EVENTS)


def tell_message(turn: Turn, grant: Grant) -> str:
    """Record the person's message, and return what it calls to mind. A retry records nothing twice."""
    return _tell(
        events.PromptSubmitted,
        turn.conversation_id,
        id=f"chat-{turn.conversation_id}-{turn.pk}",
        occurred_at=turn.asked_at,
        grant=grant,
        text=turn.message,
    )


def tell_reply(turn: Turn) -> None:
    _tell(events.ReplyFinished, turn.conversation_id, text=turn.reply, live=False)


def tell_end(conversation_id: str) -> None:
    _tell(events.ConversationEnded, conversation_id, live=False)


def _tell(kind: type[events.Event], conversation_id: str, **fields: Any) -> str:
    if is_paused(settings.DATA_DIR):
        return ""
    fields = {"id": new_id(), "occurred_at": timezone.now(), "grant": COMPANION, **fields}
    reply = dispatch([kind(assistant="chat", session_id=SESSION_PREFIX + conversation_id, **fields)])
    reply.mark_heard()
    return reply.context
