"""Ties a call of our tools, which the bridge brings, to the conversation whose hook announced it."""

import hashlib
import json
from datetime import timedelta
from typing import Any

from django.utils import timezone

from config.privacy.redaction import scrub_json
from knowledge.limits import ID_LENGTH
from knowledge.models import AnnouncedCall, Session

TIED_TOOLS = ("capture_fact", "get_events", "get_session_context", "log_event", "update_fact")
# A permission prompt can stand between the hook and the call.
MATCH_WITHIN = timedelta(minutes=10)


def announce_call(*, session: Session, tool: str, arguments: Any, tool_use_id: str) -> None:
    if tool in TIED_TOOLS:
        AnnouncedCall.objects.create(
            session=session, tool_use_id=tool_use_id[:ID_LENGTH], fingerprint=_fingerprint(tool, arguments)
        )


def announced_session(*, tool: str, arguments: Any, tool_use_id: str) -> str:
    """By the client's id for the call; failing that, by its arguments, and then once only."""
    if tool not in TIED_TOOLS:
        return ""
    calls = AnnouncedCall.objects.select_related("session").order_by("-pk")
    if tool_use_id:
        call = calls.filter(tool_use_id=tool_use_id).first()
        if call and call.fingerprint:
            calls.filter(pk=call.pk).update(fingerprint="")
        return call.session.uid if call else ""
    recent = calls.filter(created_at__gt=timezone.now() - MATCH_WITHIN)
    for call in recent.filter(fingerprint=_fingerprint(tool, scrub_json(arguments))).reverse()[:5]:
        if calls.filter(pk=call.pk).delete()[0]:
            return call.session.uid
    return ""


def _fingerprint(tool: str, redacted_arguments: Any) -> str:
    return hashlib.sha256(json.dumps([tool, redacted_arguments or {}], sort_keys=True).encode()).hexdigest()
