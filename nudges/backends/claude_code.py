"""A Claude Code conversation that is open on this machine. `nudges.live` is its other half."""

import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from config.privacy.pause import is_paused
from nudges import background
from nudges.backends.base import Chat, Listed, NotSent, ReplyFailed, reply_seconds
from nudges.live.projects import ring_waiters
from nudges.models import LiveConversation
from nudges.reasons import Obstacle, Reason
from nudges.rules.conversation import Conversation, Message

# Longer than a waiter's heartbeat, which is how one on another server's machine learns of it.
OFFER_TIME = timedelta(seconds=15)
# A client that was killed in mid-turn never reports the end of it.
LONGEST_UNHEARD_TURN = timedelta(hours=2)
POLL_SECONDS = 0.3


class ClaudeCode(Chat):
    def conversations(self) -> list[Listed]:
        return [Listed(live.session_id, live.title, live.person_at) for live in self._all() if _is_open(live)]

    def most_recent(self) -> str:
        _require_recording()
        if not self.conversations():
            raise Obstacle(Reason.NOT_LISTENING)
        return super().most_recent()

    def read(self, conversation_id: str) -> Conversation:
        _require_recording()
        live = self._all().filter(session_id=conversation_id).first()
        if live is None or not _is_open(live):
            raise Obstacle(Reason.NOT_LISTENING)
        messages = [
            Message("person", live.person_at),
            Message("nudge", live.nudged_at),
            Message("assistant", live.replied_at, live.reply, live.reply_error),
        ]
        known = sorted((m for m in messages if m.at), key=lambda m: m.at or live.active_at)
        return Conversation(conversation_id, known, live.busy)

    def send(self, conversation_id: str, message: str, arrived: Callable[[], None]) -> str:
        row = self._all().filter(session_id=conversation_id)
        self._hand_over(row, message)
        arrived()
        deadline = time.monotonic() + reply_seconds()
        while time.monotonic() < deadline:
            live = row.first()
            if live is None:
                raise ReplyFailed(Reason.REPLY_FAILED, "the conversation was closed")
            if live.replied_at:
                if live.reply_error:
                    raise ReplyFailed(Reason.REPLY_FAILED, live.reply_error)
                return live.reply
            background.sleep(POLL_SECONDS)
        raise Obstacle(Reason.SLOW, f"no reply in {reply_seconds():g} s")

    def _hand_over(self, row: QuerySet[LiveConversation], message: str) -> None:
        """Leave the message for the waiter, and return once it has taken it."""
        until = timezone.now() + OFFER_TIME
        fresh = {"nudged_at": None, "replied_at": None, "reply": "", "reply_error": ""}
        if not row.filter(busy=False).update(offer=message, offer_until=until, **fresh):
            raise NotSent(Reason.BUSY)
        ring_waiters()
        offered = row.exclude(offer="")
        while timezone.now() < until and offered.filter(busy=False).exists():
            background.sleep(POLL_SECONDS)
        # The waiter clears the same column to take it, so exactly one of us succeeds.
        if offered.update(offer="") or not row.exists():
            raise NotSent(Reason.BUSY if row.filter(busy=True).exists() else Reason.NOT_LISTENING)

    def _all(self) -> QuerySet[LiveConversation]:
        return LiveConversation.objects.filter(project=self.backend.project)


def _require_recording() -> None:
    if is_paused(settings.DATA_DIR):
        raise Obstacle(Reason.PAUSED)


def _is_open(live: LiveConversation) -> bool:
    return live.listening or (live.busy and timezone.now() - live.active_at < LONGEST_UNHEARD_TURN)
