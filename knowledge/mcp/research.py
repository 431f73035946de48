"""`search` and `fetch`, in the form that ChatGPT's deep research expects. Only HTTP offers them."""

from contextlib import suppress

from django.conf import settings
from django.urls import reverse
from pydantic import Field

from config.accounts.grants import Grant, Scope
from config.errors import NotFoundError
from config.privacy.recheck import withhold
from config.server.discovery import find_server
from knowledge.memory.history import find_telling
from knowledge.models import Capture, Event, Fact, Session
from knowledge.shapes import Shape, capture_shape, fact_shape, timestamp
from knowledge.text import shorten
from knowledge.tools.arguments import Arguments, Id, Query
from knowledge.tools.calls import call_tool
from knowledge.tools.catalogue import TOOLS, Tool

TITLE_LENGTH = 200
MOST_MESSAGES = 20
MESSAGE_LENGTH = 1000


class Search(Arguments):
    """Search the user's memory, for deep research: facts and past conversations, each with an id for fetch.
    In a chat, prefer recall."""

    query: Query = Field(description="A question or some words, in any language.")


class Fetch(Arguments):
    """The whole text of one result of search."""

    id: Id


def search(grant: Grant, *, query: str) -> Shape:
    results = []
    for found in call_tool(TOOLS["recall"], {"query": query}, grant=grant, headers={})["results"]:
        with suppress(NotFoundError):  # a lesson, which has no more to fetch
            mark = ", since outdated" if found.get("outdated") else ""
            title = shorten(f"[{found['date']}{mark}] {found['text']}", TITLE_LENGTH)
            results.append({"id": found["id"], "title": title, "url": _url(_find(grant, found["id"]))})
    return {"results": results}


def fetch(grant: Grant, *, id: str) -> Shape:
    record = _find(grant, id)
    if isinstance(record, Fact | Capture):
        metadata = fact_shape(record, grant) if isinstance(record, Fact) else capture_shape(record)
        text = withhold(metadata.pop("content"))
        if isinstance(record, Fact) and record.status != Fact.Status.ACTIVE:
            text = f"[{record.status}: no longer true] {text}"
    else:
        session, start = (record.session, record.sequence) if isinstance(record, Event) else (record, 0)
        messages = Event.objects.visible_to(grant).filter(
            session=session, event_type="message", sequence__gte=start
        )
        text = _transcript(list(messages.order_by("sequence")[:MOST_MESSAGES]))
        metadata = {"session_id": session.uid, "last_activity_at": timestamp(session.last_activity_at)}
    title = shorten(text, TITLE_LENGTH)
    return {"id": id, "title": title, "text": text, "url": _url(record), "metadata": metadata}


def _find(grant: Grant, uid: str) -> Fact | Capture | Event | Session:
    with suppress(NotFoundError):
        return find_telling(grant, uid)
    said = (
        Event.objects.visible_to(grant).filter(uid=uid).first()
        or Session.objects.visible_to(grant).filter(uid=uid).first()
    )
    if said is None:
        raise NotFoundError("Nothing has this id. Take one from search.", "id")
    return said


def _transcript(messages: list[Event]) -> str:
    contents = withhold([message.content or "" for message in messages])  # before a cut parts a secret
    return "\n\n".join(
        f"{message.role}, {timestamp(message.occurred_at)}: {shorten(content, MESSAGE_LENGTH)}"
        for message, content in zip(messages, contents, strict=True)
    )


def _url(record: Fact | Capture | Event | Session) -> str:
    """The record's page in the admin, to which a report's citation leads."""
    if isinstance(record, Capture):
        path = reverse("admin:knowledge_capture_changelist")
    elif isinstance(record, Event):
        path = f"{reverse('admin:knowledge_session_change', args=[record.session_id])}?at={record.sequence}"
    else:
        path = reverse(f"admin:knowledge_{record._meta.model_name}_change", args=[record.pk])
    server = None if settings.PUBLIC_URL else find_server(settings.DATA_DIR)
    return (server.url if server else settings.PUBLIC_URL) + path


RESEARCH_TOOLS = {
    name: Tool(
        name, Scope.READ, arguments, f"{__name__}.{name}", gives, " ".join(str(arguments.__doc__).split())
    )
    for name, arguments, gives in (
        ("search", Search, "results"),
        ("fetch", Fetch, "id title text url metadata"),
    )
}
