"""Learning from Claude Code's hooks when the person spoke, when the agent works, and what it replied."""

import os

from django.conf import settings
from django.db import transaction

from config.hooks.events import ConversationEnded, Event, PromptSubmitted, ReplyFinished
from nudges.live.offers import check_soon
from nudges.live.projects import ring_waiters
from nudges.models import LiveConversation
from nudges.rules.choices import LONGEST_ID
from nudges.rules.replies import LONGEST_REPLY
from nudges.waiter import opted_in

EVENTS = (PromptSubmitted, ReplyFinished, ConversationEnded)
TITLE_LENGTH = 80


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
        live.title = live.title or " ".join(event.text[:1000].split())[:TITLE_LENGTH]
        if awaited:
            live.replied_at, live.reply_error = event.occurred_at, "you wrote before the reply came"
    elif isinstance(event, ReplyFinished) and awaited:
        live.replied_at, live.reply = event.occurred_at, event.text[:LONGEST_REPLY]
