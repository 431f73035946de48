"""Filling a nudge's placeholders."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from cmdmemory import reading as command_memory
from config.privacy.redaction import scrub
from knowledge import reading as knowledge
from nudges import http
from nudges.models import Nudge
from nudges.reasons import Obstacle
from nudges.rules import placeholders
from nudges.rules.timing import Silence
from nudges.services.attempts import storable
from nudges.services.looking import current_choices, look_at

logger = logging.getLogger(__name__)

LESSONS_DOMAIN = "commands"
MOST_LESSONS = 5
LONGEST_DATA = 4000
DATA_SECONDS = 5


@dataclass
class Draft:
    """A finished message, and what could not be put into it."""

    message: str = ""
    notes: list[str] = field(default_factory=list)


def compose_message(nudge: Nudge, text: str, silence: Silence | None, now: datetime) -> Draft:
    """A placeholder that cannot be filled says so: the opening matters more than the detail."""
    draft, wording = Draft(), placeholders.wording_for(text)

    def value_of(name: str) -> str:
        try:
            return _value(name, nudge, silence, now.astimezone(nudge.zone), wording)
        except Obstacle as error:
            draft.notes.append(error.detail)
        except Exception:
            logger.exception("The placeholder %s could not be filled", name)
            draft.notes.append(f"{{{{{name}}}}}: failed")
        return wording.unavailable

    draft.message = scrub(placeholders.fill(text, value_of))
    return draft


def preview_message(*, nudge: Nudge) -> Draft:
    """The message as it would be sent now. The nudge need not be saved."""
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
        case "open_threads":
            return wording.remembered(knowledge.open_threads(nudge.domains))
        case "upcoming":
            return wording.remembered(knowledge.upcoming(now, nudge.domains))
        case "lessons":
            allowed = not nudge.domains or LESSONS_DOMAIN in map(str.lower, nudge.domains)
            return wording.remembered(command_memory.recent_lessons(MOST_LESSONS) if allowed else [])
        case _:
            return _fetch(nudge.data_url) if nudge.data_url else wording.unavailable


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
