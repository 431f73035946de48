"""Where a nudge stands, and the message that it would send. Nothing here sends or stores."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from cmdmemory import reading as command_memory
from config.errors import FamiliarError
from config.privacy.recheck import withhold
from config.privacy.redaction import MARK, scrub
from config.streams import whole_characters
from config.zones import server_zone
from knowledge import reading as knowledge
from nudges import http, placeholders
from nudges.backends import chat_for
from nudges.backends.base import Listed
from nudges.backends.gateway import Gateway
from nudges.conversation import LONGEST_ID, Choices, Conversation, Message
from nudges.environment import address_and_token
from nudges.models import Attempt, Backend, Nudge
from nudges.models.nudge import MOST_UNANSWERED
from nudges.reasons import Obstacle, Reason
from nudges.timing import Plan, Silence, plan_nudge
from nudges.topics import Topic, current_topics, desk_topics, fresh_topics

logger = logging.getLogger(__name__)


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
    """Return the choices of a nudge that is switched on, both here and in a gateway that it follows."""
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
        raise Obstacle(
            Reason.NOT_UNDERSTOOD, _("a conversation's id must be at most %d characters") % LONGEST_ID
        )
    conversation = chat.read(conversation_id)
    silence = _silence_in(conversation, nudge.backend, is_chosen=bool(choices.conversation))
    if silence is None:
        raise Obstacle(Reason.NO_USER_MESSAGE)
    now, sent_today = timezone.now(), 0
    if nudge.max_per_day and nudge.pk:
        answered = nudge.attempts.filter(outcome__in=[Attempt.Outcome.REPLIED, Attempt.Outcome.NO_REPLY])
        sent_today = answered.filter(started_at__gte=nudge.quiet.day_start(now)).count()
    plan = plan_nudge(nudge.pace(choices), silence, now=now, seed=str(nudge.pk), sent_today=sent_today)
    return Look(taken_at, conversation, silence, plan)


def _silence_in(conversation: Conversation, backend: Backend, *, is_chosen: bool) -> Silence | None:
    """A nudge that follows the companion's latest conversation counts from the last thing said in any."""
    sent = Attempt.objects.filter(backend=backend, arrived=True, nudge__repeat="")
    if backend.kind == Backend.Kind.CHAT and not is_chosen:
        spoken_at = Backend.objects.filter(pk=backend.pk).values_list("spoken_at", flat=True).first()
        conversation = replace(conversation, messages=[Message("person", spoken_at), *conversation.messages])
    else:
        sent = sent.filter(conversation=conversation.id)
    sent_at = sent.order_by("-started_at").values_list("started_at", flat=True)[:MOST_UNANSWERED]
    return conversation.silence(list(sent_at))


LESSONS_DOMAIN = "commands"
MOST_LESSONS = MOST_TOPICS = 5
LONGEST_DATA = 4000
DATA_SECONDS = 5


@dataclass
class Draft:
    """A finished message, and what could not be put into it."""

    message: str = ""
    notes: list[str] = field(default_factory=list)
    topics: list[str] = field(default_factory=list)


def compose_message(nudge: Nudge, text: str, silence: Silence | None, now: datetime) -> Draft:
    """Fill in the message. A placeholder that cannot be filled says so, and the nudge still goes out."""
    draft, wording = Draft(), placeholders.wording_for(text)
    now = now.astimezone(nudge.zone)

    def value_of(name: str) -> str:
        try:
            if name in placeholders.TOPICS:
                topics = _topics(name, nudge, now)
                draft.topics += [topic.key for topic in topics]
                if topics and topics[0].question:
                    return f"{topics[0].question}\n"
                return wording.remembered([str(topic) for topic in topics])
            return _value(name, nudge, silence, now, wording)
        except Obstacle as error:
            draft.notes.append(error.detail)
        except Exception:
            logger.exception("The placeholder %s could not be filled", name)
            draft.notes.append(_("%s could not be filled") % f"{{{{{name}}}}}")
        return wording.unavailable

    message = placeholders.fill(text, value_of)
    if nudge.backend.kind == Backend.Kind.CHAT and not placeholders.names_in(text) & placeholders.TOPICS:
        topic = value_of("topic").strip()
        if draft.topics:
            message += f"\n{wording.suggestion}{topic}"
    draft.message = withhold(message)
    return draft


def preview_message(*, nudge: Nudge) -> Draft:
    """Return the message as it would be sent now. The nudge need not be saved."""
    text, silence, notes = nudge.message, None, []
    try:
        choices = current_choices(nudge)
        text = choices.message
        silence = look_at(nudge, choices).silence
    except Obstacle as error:
        notes.append(storable(str(error), nudge.backend))
    draft = compose_message(nudge, text, silence, timezone.now())
    return Draft(draft.message, notes + draft.notes)


def _value(
    name: str, nudge: Nudge, silence: Silence | None, now: datetime, wording: placeholders.Wording
) -> str:
    match name:
        case "now":
            return wording.moment(now)
        case "silence":
            return wording.duration(now - silence.began_at) if silence else wording.unavailable
        case "unanswered":
            return str(silence.unanswered) if silence else wording.unavailable
        case "briefing":
            return knowledge.briefing(nudge.domains) or wording.nothing
        case "lessons":
            allowed = not nudge.domains or LESSONS_DOMAIN in map(str.lower, nudge.domains)
            return wording.remembered(command_memory.recent_lessons(MOST_LESSONS) if allowed else [])
        case _:
            return _fetch(nudge.data_url) if nudge.data_url else wording.unavailable


def _topics(name: str, nudge: Nudge, now: datetime) -> list[Topic]:
    """Return a placeholder's topics. Other backends' lists repeat: a message may want one daily."""
    topics, is_companion = current_topics(now, nudge.domains), nudge.backend.kind == Backend.Kind.CHAT
    if name == "topic" and is_companion:  # only it has the tools to settle these
        days = [topic for topic in topics if topic.day]
        topics = [*days, *desk_topics(nudge.domains), *topics[len(days) :]]
    if name == "topic" or is_companion:
        topics = fresh_topics(topics, now)
    if name == "topic":
        return [topic for topic in topics if not topic.ahead][:1]
    return [topic for topic in topics if bool(topic.day) == (name == "upcoming")][:MOST_TOPICS]


def _fetch(url: str) -> str:
    body = b""
    with http.request("GET", url, label="{{data}}", seconds=DATA_SECONDS) as answer:
        for chunk in answer.chunks():
            body += chunk
            if len(body) > 8 * LONGEST_DATA:
                break
        with suppress(LookupError):
            body = body.decode(answer.response.charset_encoding or "utf-8", "replace").encode()
    # Scrubbed before it is cut, so that no secret is cut out of its recognisable shape.
    return scrub(body[: 8 * LONGEST_DATA].decode("utf-8-sig", "replace")).strip()[:LONGEST_DATA]


LONGEST_DETAIL = 500


def storable(text: str, backend: Backend | None, longest: int = LONGEST_DETAIL) -> str:
    """Make a backend's words fit to keep. An error page or a model may well repeat the token."""
    with suppress(Obstacle):
        token = address_and_token(backend)[1] if backend else ""
        # A token of a few letters would turn up inside ordinary words.
        if len(token) >= 6:
            text = text.replace(token, MARK)
    return scrub(whole_characters(text[: 2 * longest]))[:longest]
