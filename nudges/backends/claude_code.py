"""A Claude Code conversation that is open on this machine. `nudges/waiter.py` is its other half.

A file lists the projects that have a live nudge, and waiters and the hook handler read it instead of the
database. Its time stamp is also the bell that makes waiters ask the server for news.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from filelock import FileLock

from config.folder import write_atomically
from config.hooks.events import ConversationEnded, Event, PromptSubmitted, ReplyFinished
from config.privacy.pause import is_paused
from nudges import claims
from nudges.backends.base import Chat, Listed, NotSent, ReplyFailed
from nudges.conversation import LONGEST_ID, LONGEST_REPLY, Conversation, Message, title_from
from nudges.environment import reply_seconds
from nudges.models import Attempt, Backend, LiveConversation, Nudge, Timer
from nudges.reasons import Obstacle, Reason
from nudges.waiter import PROJECTS_FILE, opted_in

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

    def send(self, attempt: Attempt, arrived: Callable[[], None]) -> str:
        row = self._all().filter(session_id=attempt.conversation)
        self._hand_over(row, attempt.message)
        arrived()
        deadline = time.monotonic() + reply_seconds()
        while time.monotonic() < deadline:
            live = row.first()
            if live is None:
                raise ReplyFailed(Reason.REPLY_FAILED, _("the conversation was closed"))
            if live.replied_at:
                if live.reply_error:
                    raise ReplyFailed(Reason.REPLY_FAILED, live.reply_error)
                return live.reply
            claims.sleep(POLL_SECONDS)
        raise Obstacle(Reason.SLOW, _("no reply in %g s") % reply_seconds())

    def _hand_over(self, row: QuerySet[LiveConversation], message: str) -> None:
        """Leave the message for the waiter, and return once it has taken it."""
        until = timezone.now() + OFFER_TIME
        fresh = {"nudged_at": None, "replied_at": None, "reply": "", "reply_error": ""}
        if not row.filter(busy=False).update(offer=message, offer_until=until, **fresh):
            raise NotSent(Reason.BUSY)
        ring_waiters()
        offered = row.exclude(offer="")
        while timezone.now() < until and offered.filter(busy=False).exists():
            claims.sleep(POLL_SECONDS)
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


EVENTS = (PromptSubmitted, ReplyFinished, ConversationEnded)


def follow_conversation(event: Event) -> None:
    if not isinstance(event, EVENTS) or not event.local or not 0 < len(event.session_id) <= LONGEST_ID:
        return
    if event.assistant != "claude-code":  # no other can be woken
        return
    projects, folder = opted_in(str(settings.DATA_DIR)), event.launch_folder or event.cwd
    if not projects or not os.path.isabs(folder) or (project := os.path.realpath(folder)) not in projects:
        return
    live, _made = LiveConversation.objects.select_for_update().get_or_create(
        session_id=event.session_id, defaults={"project": project, "active_at": event.occurred_at}
    )
    if event.occurred_at < live.active_at:
        # Spooled, and overtaken by a later event. Only the fact that the person spoke still counts.
        if isinstance(event, PromptSubmitted) and event.typed:
            live.person_at = max(event.occurred_at, live.person_at or event.occurred_at)
            live.save()
    elif isinstance(event, ConversationEnded):
        live.delete()
        transaction.on_commit(ring_waiters)
    else:
        live.project, live.active_at = project, event.occurred_at
        live.busy = isinstance(event, PromptSubmitted)
        _note_turn(live, event)
        live.save()
    check_soon(project)


def _note_turn(live: LiveConversation, event: Event) -> None:
    awaited = live.nudged_at is not None and live.replied_at is None and live.nudged_at <= event.occurred_at
    if isinstance(event, PromptSubmitted) and event.typed:
        live.person_at = event.occurred_at
        live.title = live.title or title_from(event.text)
        if awaited:
            live.replied_at, live.reply_error = (
                event.occurred_at,
                gettext_noop("you wrote before the reply came"),
            )
    elif isinstance(event, ReplyFinished) and awaited:
        live.replied_at, live.reply = event.occurred_at, event.text[:LONGEST_REPLY]


@transaction.atomic
def take_offer(*, session_id: str) -> str | None:
    """The nudge to wake this conversation with; "" if there is none yet, None if there will be none."""
    live = LiveConversation.objects.select_for_update().filter(session_id=session_id).first()
    if live is None:
        return None
    if is_paused(settings.DATA_DIR):
        # The person may speak unheard from now on, so this silence cannot be trusted again.
        live.delete()
        return None
    now, message = timezone.now(), ""
    if live.offer and not live.busy and live.offer_until and live.offer_until > now:
        message, live.offer, live.nudged_at = live.offer, "", now
    elif not live.listening:
        check_soon(live.project)
    live.waiter_seen_at = now
    live.save()
    return message


def check_soon(project: str) -> None:
    backends = Backend.objects.filter(kind=Backend.Kind.CLAUDE_CODE, project=project)
    Timer.objects.check_soon(Nudge.objects.filter(backend__in=backends))


def _path() -> Path:
    return Path(settings.DATA_DIR) / PROJECTS_FILE


def publish_projects() -> None:
    # Locked, or a slow writer could bring back a project that another has just switched off.
    with FileLock(_path().with_suffix(".lock")):
        backends = Backend.objects.filter(kind=Backend.Kind.CLAUDE_CODE, nudges__enabled=True)
        projects = set(backends.values_list("project", flat=True))
        if projects == opted_in(str(settings.DATA_DIR)):
            return
        if projects:
            write_atomically(_path(), "\n".join(sorted(projects)))
        else:
            _path().unlink(missing_ok=True)
    # Their hooks are no longer followed, so what we know of them would go stale.
    LiveConversation.objects.exclude(project__in=projects).delete()


def ring_waiters() -> None:
    now = time.time_ns()
    with suppress(OSError):
        os.utime(_path(), ns=(now, now))
