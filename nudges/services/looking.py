"""Reading a nudge's backend to see where things stand. Nothing here sends or stores."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.utils import timezone

from config.errors import FamiliarError
from config.privacy.redaction import scrub
from config.zones import server_zone
from nudges.backends import chat_for
from nudges.backends.base import Listed
from nudges.backends.gateway import Gateway
from nudges.models import Attempt, Backend, Nudge
from nudges.models.nudge import MOST_UNANSWERED
from nudges.reasons import Obstacle, Reason
from nudges.rules.choices import LONGEST_ID, Choices
from nudges.rules.conversation import Conversation
from nudges.rules.timing import Plan, Silence, plan_nudge


@dataclass(frozen=True)
class Look:
    """A conversation at one moment, and what follows from it."""

    taken_at: datetime
    conversation: Conversation
    silence: Silence
    plan: Plan

    def due_within(self, margin: timedelta) -> bool:
        return self.plan.due_at is not None and self.plan.due_at <= timezone.now() + margin


def list_conversations(*, backend: Backend) -> list[Listed]:
    try:
        listed = chat_for(backend, server_zone()).newest_first()
    except Obstacle as error:
        raise FamiliarError(str(error)) from None
    return [replace(item, title=scrub(item.title[:200])) for item in listed if item.id.isprintable()]


def current_choices(nudge: Nudge) -> Choices:
    return Gateway(nudge.backend, nudge.zone).choices() if nudge.follow_settings else nudge.own_choices


def active_choices(nudge: Nudge) -> Choices:
    """The choices of a nudge that is switched on, both here and in a gateway that it follows."""
    if not nudge.enabled:
        raise Obstacle(Reason.DISABLED)
    choices = current_choices(nudge)
    if not choices.enabled:
        raise Obstacle(Reason.DISABLED_THERE)
    return choices


def look_at(nudge: Nudge, choices: Choices) -> Look:
    if not choices.message:
        raise Obstacle(Reason.NO_MESSAGE)
    taken_at, chat = timezone.now(), chat_for(nudge.backend, nudge.zone)
    conversation_id = choices.conversation or chat.most_recent()
    if len(conversation_id) > LONGEST_ID or not conversation_id.isprintable():
        raise Obstacle(Reason.NOT_UNDERSTOOD, f"a conversation's id must be at most {LONGEST_ID} characters")
    conversation = chat.read(conversation_id)
    sent = Attempt.objects.filter(backend=nudge.backend, conversation=conversation_id, arrived=True)
    sent_at = sent.order_by("-started_at").values_list("started_at", flat=True)[:MOST_UNANSWERED]
    silence = conversation.silence(list(sent_at))
    if silence is None:
        raise Obstacle(Reason.NO_USER_MESSAGE)
    plan = plan_nudge(nudge.pace(choices), silence, now=timezone.now(), seed=str(nudge.pk))
    return Look(taken_at, conversation, silence, plan)
