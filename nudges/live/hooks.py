"""Learning from Claude Code's hooks when the person spoke, when the agent works, and what it replied."""

import os

from django.conf import settings
from django.db import transaction

from config.hooks.events import HookEvent
from nudges.live.offers import check_soon
from nudges.live.projects import ring_waiters
from nudges.models import LiveConversation
from nudges.rules.choices import LONGEST_ID
from nudges.rules.replies import LONGEST_REPLY
from nudges.waiter import opted_in

EVENTS = frozenset({"UserPromptSubmit", "Stop", "SessionEnd"})
TITLE_LENGTH = 80


def follow_conversation(event: HookEvent) -> None:
    if event.name not in EVENTS or not event.local or not 0 < len(event.session_id) <= LONGEST_ID:
        return
    if event.text("client"):  # Cursor or Windsurf, which cannot be woken
        return
    projects, folder = opted_in(str(settings.DATA_DIR)), event.project_dir or event.cwd
    if not projects or not os.path.isabs(folder) or (project := os.path.realpath(folder)) not in projects:
        return
    live, _made = LiveConversation.objects.select_for_update().get_or_create(
        session_id=event.session_id, defaults={"project": project, "active_at": event.occurred_at}
    )
    if event.occurred_at < live.active_at:
        # Spooled, and overtaken by a later event. Only the fact that the person spoke still counts.
        if _is_typed(event):
            live.person_at = max(event.occurred_at, live.person_at or event.occurred_at)
            live.save()
    elif event.name == "SessionEnd":
        live.delete()
        transaction.on_commit(ring_waiters)
    else:
        live.project, live.active_at, live.busy = project, event.occurred_at, event.name != "Stop"
        _note_turn(live, event)
        live.save()
    check_soon(project)


def _is_typed(event: HookEvent) -> bool:
    """The client also submits prompts of its own: a background task's result, and our nudge."""
    automated = event.text("prompt").lstrip().startswith("<task-notification>")
    return event.name == "UserPromptSubmit" and not automated


def _note_turn(live: LiveConversation, event: HookEvent) -> None:
    awaited = live.nudged_at is not None and live.replied_at is None and live.nudged_at <= event.occurred_at
    if _is_typed(event):
        live.person_at = event.occurred_at
        live.title = live.title or " ".join(event.text("prompt")[:1000].split())[:TITLE_LENGTH]
        if awaited:
            live.replied_at, live.reply_error = event.occurred_at, "you wrote before the reply came"
    elif event.name == "Stop" and awaited:
        live.replied_at, live.reply = event.occurred_at, event.text("last_assistant_message")[:LONGEST_REPLY]
