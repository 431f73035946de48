"""How hook payloads come in: by the route that hooks post to, or from the spool if no server answered."""

import logging
import re
import time
import uuid
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.utils import timezone, translation
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.accounts.grants import Scope
from config.accounts.permissions import grant_of, requires
from config.assistants.claude_payloads import read_events, write_reply
from config.database.engines import is_outage
from config.errors import FamiliarError
from config.hooks import spool
from config.hooks.dispatch import dispatch
from config.hooks.events import Event, Reply
from config.hooks.spool import clean_payload
from config.options import current
from config.privacy.pause import is_ignored, is_paused
from config.privacy.redaction import storable

logger = logging.getLogger(__name__)


class _AlwaysJSON(BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class ClaudeCodeHook(APIView):
    """Takes a Claude Code hook payload and returns the hook's output, `{}` when silent."""

    permission_classes = [requires(Scope.HOOKS)]
    content_negotiation_class = _AlwaysJSON

    @extend_schema(request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request) -> Response:
        payload: Any = request.data
        if not isinstance(payload, dict) or not isinstance(payload.get("hook_event_name"), str):
            raise FamiliarError("The body must be a JSON object with this field.", "hook_event_name")
        envelope, language = _read_envelope(request), current().language
        if is_paused(settings.DATA_DIR):
            return Response({})
        with translation.override("en" if language == "auto" else language):
            return Response(write_reply(payload, _receive(clean_payload(payload), envelope)))


def _receive(payload: dict[str, Any], envelope: Event) -> Reply:
    ignored = current().recording.ignored_folders
    return dispatch(
        [
            event
            for event in read_events(payload, envelope)
            if not is_ignored([event.cwd, event.launch_folder], ignored, local=event.local)
        ]
    )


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
            path.unlink(missing_ok=True)
        if time.monotonic() > deadline:
            return


def _store(entry: spool.Entry) -> None:
    occurred_at = datetime.fromtimestamp(entry.sent_at / 1e9, UTC)
    # The client checked the ignored folders too, but could not if config.json was broken at the time.
    envelope = Event(id=entry.id, occurred_at=occurred_at, launch_folder=entry.project_dir, live=False)
    _receive(entry.payload, envelope)
