"""/api/chat: the gateway protocol, for the page and for any other front end."""

import json
import threading
import time
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.exceptions import Throttled
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.settings import api_settings
from rest_framework.views import APIView
from rest_framework.viewsets import ViewSet

from config.accounts.grants import Grant, Scope
from config.accounts.permissions import BearerAuthentication, HasGrant, grant_of
from config.errors import FamiliarError
from nudges import claims, reminders
from nudges.api import CHAT_NEEDS, Channels, may_chat, shown_message
from nudges.chat import turns
from nudges.chat.drafts import Draft, Progress
from nudges.chat.markdown import to_html
from nudges.chat.memory import COMPANION, WITHOUT_EVENTS
from nudges.chat.phones import PhoneAuthentication
from nudges.conversation import is_nudge
from nudges.models import Backend, Channel, ChatConversation, Phone, Reminder, ToolCall, Turn
from nudges.services import save_channel

# Each open stream holds one of the web server's threads, and hooks need the others.
MOST_STREAMS = 12
HEARTBEAT_SECONDS = 5
FRAME_SECONDS = 0.1
# Rendering a long reply again and again holds the interpreter, so each stream gets this share of it.
CPU_SHARE = 0.01

_streams = threading.BoundedSemaphore(MOST_STREAMS)


class MayChat(HasGrant):
    message = CHAT_NEEDS

    def has_permission(self, request: Request, view: APIView) -> bool:
        return isinstance(request.auth, Phone) or (
            super().has_permission(request, view) and may_chat(grant_of(request))
        )


class _AnyAccept(DefaultContentNegotiation):
    """A client that asks for an event stream still gets its refusals as JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class ChatView(APIView):
    authentication_classes: Any = [*api_settings.DEFAULT_AUTHENTICATION_CLASSES, PhoneAuthentication]
    permission_classes: Any = [MayChat]
    content_negotiation_class: Any = _AnyAccept


class ChatSerializer(serializers.ModelSerializer[ChatConversation]):
    backend = serializers.PrimaryKeyRelatedField(queryset=Backend.objects.all())

    class Meta:
        model = ChatConversation
        fields = ("id", "backend", "title", "unread", "created_at", "updated_at")
        read_only_fields = ("title", "unread", "created_at", "updated_at")


class SendSerializer(serializers.Serializer[Any]):
    conversation_id = serializers.CharField()
    message = serializers.CharField(max_length=turns.LONGEST_MESSAGE)
    key = serializers.CharField(default="", help_text="Any text. Sends that share it are one message.")
    typed = serializers.BooleanField(
        default=False, help_text="The person typed it, even if it starts with [nudge]."
    )


class DecisionSerializer(serializers.Serializer[Any]):
    allow = serializers.BooleanField()


class ReminderSerializer(serializers.ModelSerializer[Reminder]):
    text = serializers.CharField(source="message")

    class Meta:
        model = Reminder
        fields = ("id", "text", "remind_at", "repeat", "every", "look_up", "time_zone", "conversation")


class Conversations(ChatView, ViewSet):
    lookup_value_regex = "[^/]+"
    queryset = ChatConversation.objects.all()

    @extend_schema(responses=ChatSerializer(many=True))
    def list(self, request: Request) -> Response:
        """Every conversation, most recent first."""
        return Response(ChatSerializer(self.queryset.all(), many=True).data)

    @extend_schema(request=ChatSerializer, responses={201: ChatSerializer})
    def create(self, request: Request) -> Response:
        asked = ChatSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        conversation = turns.start_conversation(**asked.validated_data)
        return Response(ChatSerializer(conversation).data, status.HTTP_201_CREATED)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def retrieve(self, request: Request, pk: str) -> Response:
        """The conversation with its `messages`, and whether it is `busy` with a reply."""
        conversation = turns.find_conversation(pk)
        rows, grant = list(conversation.turns.prefetch_related("calls")), _chat_grant(request)
        messages = [message for turn in rows for message in _messages(turn, grant)]
        busy = any(turn.state == Turn.State.WRITING for turn in rows)
        return Response({**ChatSerializer(conversation).data, "busy": busy, "messages": messages})

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, pk: str) -> Response:
        turns.delete_conversation(conversation_id=turns.find_conversation(pk).pk)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def stop(self, request: Request, pk: str) -> Response:
        """Stop the reply, and keep what there is of it."""
        turns.stop_reply(conversation_id=turns.find_conversation(pk).pk)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses={(200, "text/event-stream"): str})
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> HttpResponseBase:
        """Write the reply to the person's last message again."""
        return _stream(request, partial(turns.retry_reply, conversation_id=pk))

    @extend_schema(request=DecisionSerializer, responses={(200, "text/event-stream"): str})
    @action(detail=True, methods=["post"], url_path=r"calls/(?P<call>\d{1,18})")
    def decide(self, request: Request, pk: str, call: str) -> HttpResponseBase:
        """Allow or refuse a tool call that waits, and stream the reply as it goes on."""
        asked = DecisionSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        allow = asked.validated_data["allow"]
        return _stream(
            request, partial(turns.decide_call, conversation_id=pk, call_id=int(call), allow=allow)
        )

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def read(self, request: Request, pk: str) -> Response:
        """Mark the conversation as read."""
        turns.mark_read(conversation=turns.find_conversation(pk))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Reminders(ChatView, ViewSet):
    lookup_value_regex = r"\d{1,18}"
    queryset = Reminder.objects.all()

    @extend_schema(responses=ReminderSerializer(many=True))
    def list(self, request: Request) -> Response:
        """The reminders that are still to come, soonest first."""
        return Response(ReminderSerializer(reminders.coming_reminders(), many=True).data)

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, pk: str) -> Response:
        """Cancel it."""
        reminders.cancel_reminder(reminder_id=int(pk))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Send(ChatView):
    @extend_schema(request=SendSerializer, responses={(200, "text/event-stream"): str})
    def post(self, request: Request) -> HttpResponseBase:
        """Store a message, and stream the reply as server-sent events in Anthropic's style."""
        asked = SendSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        fields = asked.validated_data
        # A program sends a token. Whoever comes with a cookie is a person on the page.
        is_typed = fields.pop("typed") or not isinstance(
            request.successful_authenticator, BearerAuthentication
        )
        origin = Turn.Origin.NUDGE if is_nudge(fields["message"]) and not is_typed else Turn.Origin.PERSON
        return _stream(request, partial(turns.send_message, origin=origin, **fields))


@extend_schema(exclude=True)
class Subscriptions(ChatView, Channels):
    """The page's Web Push subscriptions. A phone sees only its own."""

    http_method_names = ["get", "post", "delete"]

    def get_queryset(self) -> QuerySet[Channel]:
        subscriptions = Channel.objects.filter(kind=Channel.Kind.WEB_PUSH)
        phone = self.request.auth
        return subscriptions.filter(phone=phone) if isinstance(phone, Phone) else subscriptions

    def save(self, row: Channel) -> Channel:
        if not isinstance(self.request.auth, Phone):
            return super().save(row)
        if row.kind != Channel.Kind.WEB_PUSH:
            raise FamiliarError(_("A phone can only subscribe to Web Push."), "kind")
        row.phone = self.request.auth
        return save_channel(channel=row)


def _chat_grant(request: Request) -> Grant:
    reads_events = isinstance(request.auth, Phone) or grant_of(request).allows(Scope.EVENTS)
    return COMPANION if reads_events else WITHOUT_EVENTS


def _messages(turn: Turn, grant: Grant) -> list[dict[str, Any]]:
    """Return a turn's messages. Half a reply to a nudge is left out, or a gateway client would push it."""
    content = shown_message(grant, turn.message) if turn.is_nudge else turn.message
    asked: dict[str, Any] = {"role": "user", "content": content, "timestamp": turn.asked_at}
    if is_nudge(turn.message) and not turn.is_nudge:
        asked["typed"] = True
    if turn.error:
        asked["error"] = _(turn.error)
    if calls := [_call_shape(call, grant) for call in turn.calls.all()]:
        asked["calls"] = calls
    is_partial = turn.state in (Turn.State.STOPPED, Turn.State.CUT, Turn.State.WAITING) and not turn.is_nudge
    is_whole = turn.state == Turn.State.DONE
    if not ((is_whole or is_partial) and (turn.reply or turn.is_nudge)):
        return [asked]
    reply: dict[str, Any] = {"role": "assistant", "content": turn.reply, "timestamp": turn.replied_at}
    if turn.state == Turn.State.CUT:
        reply["cut"] = True
    return [asked, reply]


def _call_shape(call: ToolCall, grant: Grant) -> dict[str, Any]:
    is_withheld = call.read_events and not grant.allows(Scope.EVENTS)
    return {
        "id": call.pk,
        "server": call.server_name or None,
        "tool": call.tool,
        "arguments": call.arguments,
        "state": call.state,
        "result": None if is_withheld else call.result,
    }


def _stream(request: Request, begin: Callable[..., Draft]) -> HttpResponseBase:
    grant = _chat_grant(request)
    describe = _as_html if "html" in request.query_params else _as_deltas
    # The body is written after the request's language has been put back.
    in_this_language = translation.override(translation.get_language())
    body = _events(partial(begin, grant=grant), in_this_language(partial(describe, grant=grant)))
    try:
        next(body)  # a refusal is still a status; and only a started generator cleans up when closed
    except turns.BusyError as error:
        return Response({"detail": error.message}, status.HTTP_409_CONFLICT)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(body, content_type="text/event-stream; charset=utf-8", headers=headers)


def _events(
    begin: Callable[[], Draft], describe: Callable[[Progress, Progress], bytes]
) -> Generator[bytes, None, None]:
    if not _streams.acquire(blocking=False):
        raise Throttled(HEARTBEAT_SECONDS, _("Too many replies are being written at once."))
    try:
        draft, sent = begin(), Progress()
        claims.free_connection()
        yield b""
        yield _event("message_start", message={"role": "assistant", "content": []})
        while not sent.ended:
            progress = draft.wait(sent, HEARTBEAT_SECONDS)
            began = time.thread_time()
            yield describe(sent, progress) or b": waiting\n\n"  # which also finds out a closed tab
            sent = progress
            pause = min((time.thread_time() - began) / CPU_SHARE, 1)
            draft.wait_for_end(max(pause, FRAME_SECONDS))
        yield _last_events(draft.turn)
    finally:
        _streams.release()


def _changed_calls(sent: Progress, progress: Progress) -> list[ToolCall]:
    told = {(call.pk, call.state) for call in sent.calls}
    return [call for call in progress.calls if (call.pk, call.state) not in told]


def _as_deltas(sent: Progress, progress: Progress, *, grant: Grant) -> bytes:
    events = [_event("tool_call", call=_call_shape(call, grant)) for call in _changed_calls(sent, progress)]
    if progress.text != sent.text:
        # Text is taken back only when a closing tag shows that it was reasoning.
        has_grown = progress.text.startswith(sent.text)
        added = progress.text[len(sent.text) :] if has_grown else f"</think>{progress.text}"
        events.append(_event("content_block_delta", index=0, delta={"type": "text_delta", "text": added}))
    return b"".join(events)


def _as_html(sent: Progress, progress: Progress, *, grant: Grant) -> bytes:
    events = []
    if _changed_calls(sent, progress):
        context = {"calls": progress.calls, "withholds": not grant.allows(Scope.EVENTS)}
        events.append(_event("calls", calls=render_to_string("nudges/chat/calls.html", context)))
    if progress.text != sent.text:
        events.append(_event("html", html=to_html(progress.text)))
    return b"".join(events)


def _last_events(turn: Turn) -> bytes:
    if turn.state == Turn.State.DONE:
        return _event("message_stop")
    if turn.state == Turn.State.WAITING:
        return _event("message_delta", delta={"stop_reason": "tool_use"}) + _event("message_stop")
    reason = _(turn.error) if turn.error else _("The reply was stopped.")
    return _event("error", error={"type": turn.state, "message": reason})


def _event(kind: str, **fields: object) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
