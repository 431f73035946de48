"""What a format's reader yields, and what the readers share in making it."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, NamedTuple

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BeforeValidator, StringConstraints, ValidationError

from config.importing import WHILE_PAUSED, Report
from config.privacy.pause import was_paused
from config.privacy.redaction import scrub
from config.projects.folders import is_project_folder
from config.zones import day_of
from knowledge.language.dates import find_date
from knowledge.language.reader import choose_domain, weigh
from knowledge.limits import FACT_LENGTH
from knowledge.models import Entity, Origin
from knowledge.options import current
from knowledge.text import content_hash
from knowledge.transfer.sources import Source

DERIVED_PREFIX = "imported-"
EDITED_AWAY = gettext_noop("messages that were edited away or written again")
STRUCK_OUT = gettext_noop("items that are struck out")
_DAY_TOLD = re.compile(r"\[(\d{4})[-/.](\d\d?)[-/.](\d\d?)\]\.?\s*(?:[-–:]\s+)?")
_NOT_TEXT = re.compile(r"\x1b\[[\d;]*m|\x00+\Z")  # a terminal's colours, and a fixed width's padding
_NAMESPACE = uuid.UUID("5b0e3f0c-6d0b-4c55-9a57-7f1f1c1de7a1")
_LARGEST_IN_SECONDS = 1e11


class Record(NamedTuple):
    """`kind` names one of `tables.TABLES`. `values` are as in the export: other records are named by id."""

    kind: str
    position: str
    values: dict[str, Any]
    folder: str = ""  # the repository that it belongs to, which may be known here by a name


class BrokenRecordError(Exception):
    """Why one record cannot be imported."""


@contextmanager
def skipping(report: Report, position: str) -> Iterator[None]:
    """Report a broken record, and go on with the next."""
    try:
        yield
    except BrokenRecordError as error:
        report.skip(position, str(error))
    except ValidationError as error:
        first = error.errors()[0]
        reason = _("expected an object") if first["type"] == "model_type" else first["msg"]
        report.skip(position, ": ".join(filter(None, [".".join(map(str, first["loc"])), reason])))
    except RecursionError:
        report.skip(position, _("nested too deeply"))


def derived_id(*parts: object) -> str:
    """An id for what has none of ours. It is the same on every import, which makes a repeat harmless."""
    return f"{DERIVED_PREFIX}{uuid.uuid5(_NAMESPACE, ascii(parts))}"


def read_time(value: object) -> datetime | None:
    """ISO 8601 (UTC unless it says otherwise), or seconds or milliseconds since 1970."""
    if value is None or value == "":
        return None
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            moment = datetime.fromtimestamp(value / 1000 if value > _LARGEST_IN_SECONDS else value, UTC)
        else:
            moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip())
        # The first and last years overflow when shown in another time zone.
        if 1 < moment.year < 9999:
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError(_("expected an ISO 8601 time"))


Time = Annotated[datetime | None, BeforeValidator(read_time)]
Lowered = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


def message_of(position: str, number: int) -> str:
    return _("%(place)s, message %(number)d") % {"place": position, "number": number}


def noon_of(day: date) -> datetime:
    """The moment that stands for a day. Noon in UTC is that day nearly everywhere."""
    return datetime.combine(day, time(12), UTC)


def dated_text(text: str) -> tuple[str, datetime | None]:
    """Part a text such as "[2023-05-01] I moved" into what was told, and when."""
    if not (dated := _DAY_TOLD.match(text)):
        return text, None
    try:
        day = date(*map(int, dated.groups()))
    except ValueError:
        raise BrokenRecordError(_("%(date)s is no date") % {"date": dated[0].strip("[]-–:. ")}) from None
    # A day to come is when something will happen, and not when it was told.
    return (text[dated.end() :], noon_of(day)) if day <= day_of(timezone.now()) else (text, None)


def statement(
    source: Source, position: str, content: str, said: datetime | None = None, **more: Any
) -> Record:
    """A capture to consolidate. It is known again by its text and date, whichever file holds it."""
    content = _NOT_TEXT.sub("", content).replace("\xa0", " ")
    project = source.project or more.get("project", "")
    digest = content_hash(scrub(content).strip())
    values = more | {
        "id": derived_id("statement", digest, str(said), *filter(None, [project])),
        "content": content.strip(),
        "project": project,
        "origin": Origin.IMPORTED.value,
        # Said in the future, it would outrank every correction until then.
        "occurred_at": min(said, timezone.now()) if said else source.modified,
        "undated": not said,
    }
    return Record("capture", position, values, project if is_project_folder(project) else "")


def settled_statement(source: Source, position: str, content: str, **more: Any) -> tuple[Record, Record]:
    """A fact and its capture, for a source that has sorted what it holds and links other records to it."""
    record, domains = statement(source, position, content, **more), current().domains
    told = record.values
    told["domain"] = choose_domain(content, domains)
    filed = {
        "valid_from": source.modified,
        "importance": weigh(content, told["domain"], domains),
        "recurs_on": yearly_date(content),
    }
    capture = told | {"fact": told["id"], "consolidated_at": timezone.now()}
    return record._replace(kind="fact", values=told | filed), record._replace(values=capture)


def yearly_date(content: str) -> str:
    """The "MM-DD" of a birthday or an anniversary, which nudges look for and other tools do not mark."""
    dated = find_date(content[:FACT_LENGTH], timezone.now().date())
    return dated.recurs_on if dated else ""


_SYNONYMS = {
    Entity.Type.PERSON: ("people", "user", "human", "individual", "contact"),
    Entity.Type.ORGANISATION: ("organization", "org", "company", "employer", "team", "institution"),
    Entity.Type.PLACE: ("location", "city", "country", "region"),
    Entity.Type.PRODUCT: ("tool", "software", "app"),
}


def entity_type(word: object) -> str:
    """Our name for another tool's type of entity, or its own if we have none."""
    word = str(word or "").strip().lower()[: Entity._meta.get_field("type").max_length]
    ours = next((kind.value for kind, synonyms in _SYNONYMS.items() if word in synonyms), word)
    return ours or Entity.Type.OTHER.value


@dataclass
class Conversation:
    """Turns the messages of one conversation into records."""

    report: Report
    id: str
    client: str
    clock: datetime  # the latest time seen, which an undated message takes
    title: str | None = None
    folder: str = ""
    is_scripted: bool = False
    begun: bool = False

    def message(
        self,
        position: str,
        key: object,
        role: str,
        text: str,
        said: datetime | None,
        kind: str = "message",
        **details: Any,
    ) -> Iterator[Record]:
        """`key` tells the message from the conversation's others, on this import and on the next."""
        self.clock = said or self.clock
        if not text.strip():
            return
        if was_paused(settings.DATA_DIR, self.clock):
            self.report.left_out[WHILE_PAUSED] += 1
            return
        if not self.begun:
            self.begun = True
            times = {"started_at": self.clock, "last_activity_at": self.clock}
            session = {"id": self.id, "client": self.client, "is_scripted": self.is_scripted, **times}
            yield Record("session", position, session, self.folder)
        event = {"id": derived_id(self.id, key), "session": self.id, "role": role, "content": text}
        metadata = details | ({"conversation": self.title} if self.title else {})
        yield Record(
            "event", position, event | {"event_type": kind, "occurred_at": self.clock, "metadata": metadata}
        )


def text_blocks(content: str | list[Any] | None) -> list[str]:
    """The text in a message of Anthropic's, without its thinking, images and tool calls."""
    if isinstance(content, str):
        return [content]
    blocks = [block for block in content or [] if isinstance(block, dict) and block.get("type") == "text"]
    return [block["text"] for block in blocks if isinstance(block.get("text"), str)]
