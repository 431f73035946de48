"""/api/chat: the gateway protocol, for the page and for any other front end."""

import json
import threading
import time
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse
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

from config.accounts.grants import Scope
from config.accounts.permissions import HasGrant, grant_of
from config.errors import FamiliarError
from nudges import claims
from nudges.api import CHAT_NEEDS, Channels, may_chat
from nudges.chat import turns
from nudges.chat.markdown import to_html
from nudges.chat.phones import PhoneAuthentication
from nudges.models import Backend, Channel, ChatConversation, Phone, Turn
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
        fields = ("id", "backend", "title", "created_at", "updated_at")
        read_only_fields = ("title", "created_at", "updated_at")


class SendSerializer(serializers.Serializer[Any]):
    conversation_id = serializers.CharField()
    message = serializers.CharField(max_length=turns.LONGEST_MESSAGE)
    key = serializers.CharField(default="", help_text="Any text. Sends that share it are one message.")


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
        rows = list(conversation.turns.all())
        messages = [message for turn in rows for message in _messages(turn)]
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
        return _stream(request, partial(turns.send_message, conversation_id=pk, again=True))


class Send(ChatView):
    @extend_schema(request=SendSerializer, responses={(200, "text/event-stream"): str})
    def post(self, request: Request) -> HttpResponseBase:
        """Store a message, and stream the reply as server-sent events in Anthropic's style."""
        asked = SendSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        return _stream(request, partial(turns.send_message, **asked.validated_data))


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


def _messages(turn: Turn) -> list[dict[str, Any]]:
    """Half a reply is no message: a gateway client would push it."""
    asked = {"role": "user", "content": turn.message, "timestamp": turn.asked_at}
    if turn.state == Turn.State.DONE or (turn.state == Turn.State.STOPPED and turn.reply and turn.is_shown):
        return [asked, {"role": "assistant", "content": turn.reply, "timestamp": turn.replied_at}]
    return [asked | {"error": _(turn.error)} if turn.error else asked]


def _stream(request: Request, begin: Callable[..., turns.Draft]) -> HttpResponseBase:
    if not isinstance(request.auth, Phone) and not grant_of(request).allows(Scope.EVENTS):
        begin = partial(begin, grant=turns.WITHOUT_EVENTS)
    body = _events(begin, as_html="html" in request.query_params)
    try:
        next(body)  # a refusal is still a status; and only a started generator cleans up when closed
    except turns.BusyError as error:
        return Response({"detail": error.message}, status.HTTP_409_CONFLICT)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(body, content_type="text/event-stream; charset=utf-8", headers=headers)


def _events(begin: Callable[[], turns.Draft], *, as_html: bool) -> Generator[bytes, None, None]:
    if not _streams.acquire(blocking=False):
        raise Throttled(HEARTBEAT_SECONDS, _("Too many replies are being written at once."))
    try:
        draft, sent, ended = begin(), "", False
        claims.free_connection()
        yield b""
        yield _event("message_start", message={"role": "assistant", "content": []})
        while not ended:
            text, ended = draft.wait(sent, HEARTBEAT_SECONDS)
            began = time.thread_time()
            if text == sent:
                yield b": waiting\n\n"  # which also finds out a closed tab
            elif as_html:
                yield _event("html", html=to_html(text))
            else:
                # Text is taken back only when a closing tag shows that it was reasoning.
                added = text[len(sent) :] if text.startswith(sent) else f"</think>{text}"
                yield _event("content_block_delta", index=0, delta={"type": "text_delta", "text": added})
            sent = text
            if not ended:
                pause = min((time.thread_time() - began) / CPU_SHARE, 1)
                draft.wait_for_end(max(pause, FRAME_SECONDS))
        if draft.turn.state == Turn.State.DONE:
            yield _event("message_stop")
        else:
            reason = draft.turn.error or _("The reply was stopped.")
            yield _event("error", error={"type": draft.turn.state, "message": reason})
    finally:
        _streams.release()


def _event(kind: str, **fields: object) -> bytes:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
