"""How hook payloads come in: by the route that hooks post to, or from the spool if no server answered."""

import hashlib
import json
import logging
import re
import time
import uuid
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.cache.backends.locmem import LocMemCache
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.accounts.grants import Scope
from config.accounts.permissions import grant_of, requires
from config.assistants import ASSISTANTS
from config.assistants.adapter import LONGEST_CONTEXT, Assistant
from config.database.engines import is_outage
from config.errors import FamiliarError
from config.folder import write_atomically
from config.hooks import spool
from config.hooks.delivery import PATIENCE
from config.hooks.dispatch import answer, can_be_stored_later, dispatch, store
from config.hooks.events import Event, Reply, Skipped
from config.hooks.limits import grant_of_spooled
from config.options import current
from config.privacy.pause import is_erasing, is_ignored, is_paused, was_paused
from config.privacy.redaction import scrub, storable
from config.projects import identity
from config.web.afterwards import EarlyResponse

logger = logging.getLogger(__name__)

SKIPS_SHOWN_DAYS = 7
MOST_SKIPS = 10
_held = LocMemCache("held-context", {"TIMEOUT": 12 * 3600})


class _AlwaysJSON(BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class HookView(APIView):
    """Takes an assistant's hook payload and returns the hook's output, `{}` when silent."""

    permission_classes = [requires(Scope.HOOKS)]
    content_negotiation_class = _AlwaysJSON

    @extend_schema(request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, assistant: str) -> Response:
        adapter = ASSISTANTS.get(assistant)
        if not (adapter and adapter.hooks):
            raise NotFound(_("No assistant of that name has hooks."))
        payload: Any = request.data
        if not isinstance(payload, dict) or not isinstance(payload.get("hook_event_name"), str):
            raise FamiliarError("The body must be a JSON object with this field.", "hook_event_name")
        envelope, folder = _read_envelope(request), settings.DATA_DIR
        if is_paused(folder) if envelope.live else was_paused(folder, envelope.occurred_at):
            return Response(adapter.write_reply(payload, Reply()))
        arrived, cleaned = timezone.now(), spool.clean_payload(payload)
        with _in_chosen_language():
            events = _events_in(adapter, cleaned, envelope)
            is_put_off = envelope.live and envelope.local and can_be_stored_later(events)
            kept = _keep(adapter, cleaned, envelope) if is_put_off else None
            reply = answer(events) if kept else dispatch(events)
        if events and envelope.live and adapter.reaches_model:
            reply = _hold_until_heard(
                events[0], reply, heard=adapter.hook_of(cleaned) in adapter.reaches_model
            )
        is_heard = _is_still_waiting(request, envelope, arrived)

        def finish() -> None:
            if kept:
                with _in_chosen_language():
                    store(events)
                spool.remove(kept)
            if is_heard:
                reply.mark_heard()

        return EarlyResponse(adapter.write_reply(payload, reply), finish)


def _in_chosen_language() -> AbstractContextManager[None]:
    language = current().language
    return translation.override("en" if language == "auto" else language)


def _keep(assistant: Assistant, payload: dict[str, Any], envelope: Event) -> Path | None:
    """Writing a file takes far less time than storing, and is as safe. None if the spool cannot take it."""
    sent_at = round(envelope.occurred_at.timestamp() * 1e6) * 1000
    entry = spool.Entry(envelope.id, sent_at, envelope.launch_folder, payload, assistant.name)
    with suppress(OSError):
        return spool.add(settings.DATA_DIR, entry)
    return None


def _events_in(assistant: Assistant, payload: dict[str, Any], envelope: Event) -> list[Event]:
    """Those that may be recorded."""
    if assistant.is_anothers(payload):
        return []
    ignored, events = current().recording.ignored_folders, []
    for event in assistant.read_events(payload, envelope):
        places = [event.cwd, event.launch_folder, *spool.places_in(payload), *_reported_places(envelope)]
        if isinstance(event, Skipped):
            _note_skipped(assistant.name, event.what)
        elif not (
            is_ignored(places, ignored, local=event.local) or is_erasing(getattr(event, "command", ""))
        ):
            events.append(event)
    return events


def _reported_places(envelope: Event) -> list[str]:
    """Only the hook can tell the main checkout of a worktree on a disk that the server does not look at."""
    places, repository = [], envelope.reported
    while repository:
        places.append(repository.path)
        repository = repository.parent
    return places


def _hold_until_heard(event: Event, reply: Reply, *, heard: bool) -> Reply:
    """Context that this hook cannot show the model waits for the conversation's next one that can."""
    conversation = (event.grant, event.assistant, event.session_id, event.agent_id)
    key = hashlib.sha256(repr(conversation).encode()).hexdigest()
    held: Reply = _held.get(key, Reply())
    parts = dict.fromkeys(filter(None, [held.context, reply.context]))
    whole = replace(reply, context="\n\n".join(parts), once_heard=held.once_heard + reply.once_heard)
    if heard or not whole.context:
        _held.delete(key)
        return whole
    _held.set(key, Reply(context=whole.context[-LONGEST_CONTEXT:], once_heard=whole.once_heard))
    return replace(reply, context="", once_heard=())


def _is_still_waiting(request: Request, envelope: Event, arrived: datetime) -> bool:
    """Whether the hook has not yet given up.

    Much older events are replays, and another machine's clock may be off.
    """
    stated = _header(request, "Familiar-Patience", r"\d{1,12}")
    patience = timedelta(seconds=int(stated) / 1e9 if stated else PATIENCE)
    is_replay = (
        arrived - envelope.occurred_at > timedelta(minutes=1) or "Familiar-Time" not in request.headers
    )
    return is_replay or timezone.now() - (envelope.occurred_at if envelope.local else arrived) <= patience


def recently_skipped() -> dict[str, dict[str, str]]:
    """For each assistant, what could not be read in the last week, with the day it last came."""
    since = str(timezone.now().date() - timedelta(days=SKIPS_SHOWN_DAYS))
    try:
        noted = json.loads((settings.DATA_DIR / "skipped.json").read_bytes())
        return {name: {what: day for what, day in noted[name].items() if day >= since} for name in noted}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _note_skipped(assistant: str, what: str) -> None:
    noted, today, what = recently_skipped(), str(timezone.now().date()), scrub(what)[:100]
    own = noted.setdefault(assistant, {})
    if own.get(what) != today and (what in own or len(own) < MOST_SKIPS):
        own[what] = today
        write_atomically(settings.DATA_DIR / "skipped.json", json.dumps(noted))


def _read_envelope(request: Request) -> Event:
    sent_at = _header(request, "Familiar-Time", r"\d{1,19}")
    project_dir = bytes.fromhex(_header(request, "Familiar-Project-Dir", r"(?:[0-9a-f]{2}){1,4096}"))
    now = timezone.now()
    return Event(
        id=_header(request, "Familiar-Event", r"[\w-]{1,64}") or uuid.uuid4().hex,
        occurred_at=min(datetime.fromtimestamp(int(sent_at) / 1e9, UTC), now) if sent_at else now,
        launch_folder=storable(project_dir.decode(errors="replace")),
        live=_header(request, "Familiar-Spooled", "[01]") != "1",
        grant=grant_of(request),
        reported=None
        if grant_of(request).local
        else identity.from_header(request.headers.get(identity.HEADER, "")),
    )


def _header(request: Request, name: str, pattern: str) -> str:
    value: str = request.META.get("HTTP_" + name.upper().replace("-", "_"), "")
    if value and not re.fullmatch(pattern, value, re.ASCII):
        raise FamiliarError("This header is malformed.", name)
    return value


def drain_spool(seconds: float = float("inf")) -> None:
    """Oldest first. A file goes only after its commit; if we die in between, the receipt stops a repeat."""
    deadline = time.monotonic() + seconds
    for path, entry in spool.entries(settings.DATA_DIR):
        try:
            _store(entry)
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("Set aside the spooled event %s", path.name)
            spool.set_aside(path)
        else:
            spool.remove(path)
        if time.monotonic() > deadline:
            return


def _store(entry: spool.Entry) -> None:
    grant = grant_of_spooled(entry.token_digest)
    if grant is None:
        logger.warning(
            "Dropped a spooled event of %s, whose FAMILIAR_TOKEN may not send any", entry.assistant
        )
        return
    occurred_at = datetime.fromtimestamp(entry.sent_at / 1e9, UTC)
    # The client checked the ignored folders too, but could not if config.json was broken at the time.
    envelope = Event(
        id=entry.id,
        occurred_at=occurred_at,
        launch_folder=entry.project_dir,
        live=False,
        grant=grant,
        reported=identity.from_header(entry.repository),
    )
    store(_events_in(ASSISTANTS[entry.assistant], entry.payload, envelope))
