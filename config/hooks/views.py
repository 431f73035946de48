"""The route that hooks post to."""

import re
import uuid
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.accounts.grants import Scope
from config.accounts.permissions import grant_of, requires
from config.errors import FamiliarError
from config.hooks.dispatch import dispatch
from config.hooks.events import HookEvent
from config.hooks.payload import clean_payload
from config.options import current
from config.privacy.pause import is_ignored, is_paused
from config.privacy.redaction import storable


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
        event = _read_event(request)
        ignored = current().recording.ignored_folders
        if is_paused(settings.DATA_DIR) or is_ignored(
            [event.cwd, event.project_dir], ignored, local=event.local
        ):
            return Response({})
        return Response(dispatch(event))


def _read_event(request: Request) -> HookEvent:
    payload: Any = request.data
    if not isinstance(payload, dict) or not isinstance(payload.get("hook_event_name"), str):
        raise FamiliarError("The body must be a JSON object with this field.", "hook_event_name")
    sent_at = _header(request, "Familiar-Time", r"\d{1,19}")
    project_dir = bytes.fromhex(_header(request, "Familiar-Project-Dir", r"(?:[0-9a-f]{2}){1,4096}"))
    now = timezone.now()
    return HookEvent(
        id=_header(request, "Familiar-Event", r"[\w-]{1,64}") or uuid.uuid4().hex,
        payload=clean_payload(payload),
        occurred_at=min(datetime.fromtimestamp(int(sent_at) / 1e9, UTC), now) if sent_at else now,
        project_dir=storable(project_dir.decode(errors="replace")),
        live=_header(request, "Familiar-Spooled", "[01]") != "1",
        grant=grant_of(request),
    )


def _header(request: Request, name: str, pattern: str) -> str:
    value: str = request.META.get("HTTP_" + name.upper().replace("-", "_"), "")
    if value and not re.fullmatch(pattern, value, re.ASCII):
        raise FamiliarError("This header is malformed.", name)
    return value
