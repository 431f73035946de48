"""/api/nudges. Secrets go in and never come out."""

from collections.abc import Iterable
from copy import copy
from typing import Any, TypeVar

from django.db.models import Model
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.views import APIView
from rest_framework.viewsets import ModelViewSet

from config.accounts.grants import Grant, Scope
from config.accounts.permissions import grant_of, requires
from config.errors import NotFoundError
from config.projects.directory import find_project
from nudges import services
from nudges.addresses import origin
from nudges.backends.claude_code import take_offer
from nudges.models import Attempt, Backend, Channel, Delivery, Nudge, Timer, ToolServer
from nudges.pushes import send_test_push
from nudges.services import request_nudge
from nudges.status import list_conversations, preview_message
from nudges.timing import LONGEST_MINUTES
from nudges.tools import servers
from nudges.topics import without_work

CHAT_NEEDS = gettext_lazy(
    "Chat needs a token with the nudges, read and write permissions and no domain or project limit."
)
NEEDS_NO_LIMIT = gettext_lazy("This needs a token with no domain or project limit.")


def sees_all_memory(grant: Grant) -> bool:
    return grant.allows(Scope.READ) and grant.allows(Scope.COMMANDS) and not grant.is_limited


def require_memory(grant: Grant, nudges: Iterable[Nudge]) -> None:
    """Whoever can preview or redirect a nudge can read what its placeholders hold."""
    if not sees_all_memory(grant) and any(nudge.uses_memory for nudge in nudges):
        raise PermissionDenied(
            _(
                "A nudge that has memory placeholders, follows a gateway's settings or goes to the chat "
                "needs a token with the read and commands permissions and no domain or project limit."
            )
        )


def may_read_from(grant: Grant, backend: Backend | None) -> bool:
    """Claude Code's conversations belong to a project. One that was deleted may have been such a backend."""
    if not grant.projects or (backend and backend.kind != Backend.Kind.CLAUDE_CODE):
        return True
    project = find_project(backend.project, local=False) if backend else None
    return project is not None and grant.reaches(project.pk)


def may_chat(grant: Grant) -> bool:
    """The chat is given the person's memory, and adds to it."""
    allowed = all(map(grant.allows, (Scope.NUDGES, Scope.READ, Scope.WRITE)))
    return allowed and not grant.is_limited


def require_all_of_chat(grant: Grant, backend: Backend) -> None:
    """Whoever redirects or nudges its model can learn what messages recalled of other conversations."""
    if backend.kind == Backend.Kind.CHAT and not (may_chat(grant) and grant.allows(Scope.EVENTS)):
        raise PermissionDenied(
            _(
                "Setting up the chat or its nudges needs a token with the nudges, read, write and events "
                "permissions and no domain or project limit."
            )
        )


def require_owner_for_live(grant: Grant, backend: Backend) -> None:
    if backend.kind == Backend.Kind.CLAUDE_CODE and not grant.local:
        raise PermissionDenied(_("Only the owner can set up nudges that wake Claude Code on this machine."))


def require_no_limit(grant: Grant, backend: Backend, nudges: Iterable[Nudge] = ()) -> None:
    """A limited token may not send, hold back or delete what it could not have set up."""
    is_personal = backend.kind in (Backend.Kind.CHAT, Backend.Kind.CLAUDE_CODE)
    if grant.is_limited and (is_personal or any(nudge.uses_memory for nudge in nudges)):
        raise PermissionDenied(NEEDS_NO_LIMIT)


def shown_message(grant: Grant, message: str) -> str:
    return message if grant.allows(Scope.EVENTS) else without_work(message)


class ReadOnlyIfLimited(BasePermission):
    message = NEEDS_NO_LIMIT

    def has_permission(self, request: Request, view: APIView) -> bool:
        return request.method in SAFE_METHODS or not grant_of(request).is_limited


class StatusSerializer(serializers.ModelSerializer[Timer]):
    explanation = serializers.CharField(source="__str__")
    failing = serializers.BooleanField()
    next_check_at = serializers.DateTimeField(source="run_at", allow_null=True)

    class Meta:
        model = Timer
        fields = (
            *("due_at", "reason", "explanation", "failing"),
            *("conversation", "unanswered", "checked_at", "next_check_at"),
        )


class NudgeSerializer(serializers.ModelSerializer[Nudge]):
    quiet_days = serializers.ListField(child=serializers.IntegerField(), required=False, max_length=7)
    domains = serializers.ListField(child=serializers.CharField(), required=False, max_length=100)
    data_origin = serializers.SerializerMethodField()
    status = StatusSerializer(source="timer", read_only=True)

    class Meta:
        model = Nudge
        fields = (
            *("id", "name", "enabled", "backend", "follow_settings", "conversation", "message"),
            *("interval_min", "interval_max", "vary_first_wait"),
            *("time_zone", "quiet_start", "quiet_end", "quiet_days", "max_unanswered", "max_per_day"),
            "snoozed_until",
            *("domains", "data_url", "data_origin", "created_at", "status"),
        )
        extra_kwargs = {"data_url": {"write_only": True}}

    def get_data_origin(self, nudge: Nudge) -> str:
        return origin(nudge.data_url)


class BackendSerializer(serializers.ModelSerializer[Backend]):
    has_token = serializers.SerializerMethodField()

    class Meta:
        model = Backend
        fields = (
            *("id", "name", "kind", "url", "token", "has_token", "project", "from_environment"),
            *("model", "persona", "context_tokens"),
        )
        extra_kwargs = {"token": {"write_only": True}}

    def get_has_token(self, backend: Backend) -> bool:
        return bool(backend.token)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        stored = self.instance
        if isinstance(stored, Backend):
            moved = [name for name in ("kind", "url") if attrs.get(name, old := getattr(stored, name)) != old]
            if moved and stored.from_environment:
                raise serializers.ValidationError({moved[0]: _("This backend is set by CHAT_API.")})
            if moved and stored.token and "token" not in attrs:
                # Or a caller could collect the stored token at an address of their own.
                raise serializers.ValidationError({"token": _("Give the token again with a new address.")})
        return attrs


class ListedToolSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    description = serializers.CharField()
    reads_only = serializers.BooleanField()


class ToolServerSerializer(serializers.ModelSerializer[ToolServer]):
    command = serializers.ListField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False), required=False, max_length=200
    )
    env = serializers.DictField(
        child=serializers.CharField(allow_blank=True), required=False, write_only=True
    )
    allowed_tools = serializers.ListField(child=serializers.CharField(), required=False, max_length=500)
    has_token = serializers.SerializerMethodField()
    tools = ListedToolSerializer(many=True, read_only=True)

    class Meta:
        model = ToolServer
        fields = (
            *("id", "name", "backend", "url", "token", "has_token", "command", "env"),
            *("allowed_tools", "tools", "last_error"),
        )
        extra_kwargs = {"token": {"write_only": True}}

    def get_has_token(self, server: ToolServer) -> bool:
        return bool(server.token)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        stored = self.instance
        if isinstance(stored, ToolServer):
            # What was shown without its secrets may be sent back, and then changes nothing.
            if attrs.get("url") == self._shown_url(stored):
                del attrs["url"]
            if attrs.get("command") == stored.shown_command:
                del attrs["command"]
            if attrs.get("url", stored.url) != stored.url and stored.token and "token" not in attrs:
                raise serializers.ValidationError({"token": _("Give the token again with a new address.")})
            if any(attrs.get(name, old := getattr(stored, name)) != old for name in ("url", "command")):
                attrs.setdefault("allowed_tools", [])  # they were allowed for another server
        return attrs

    def _shown_url(self, server: ToolServer) -> str:
        """Some services put a key in the path, so only the owner is shown that."""
        shown, start = server.shown_url, origin(server.url)
        return shown if shown == start or grant_of(self.context["request"]).local else f"{start}/…"

    def to_representation(self, instance: ToolServer) -> dict[str, Any]:
        is_owner = grant_of(self.context["request"]).local
        command = instance.shown_command if is_owner else instance.shown_command[:1]
        return super().to_representation(instance) | {"url": self._shown_url(instance), "command": command}


class ChannelSerializer(serializers.ModelSerializer[Channel]):
    origin = serializers.SerializerMethodField()

    class Meta:
        model = Channel
        fields = (
            *("id", "name", "kind", "enabled", "address", "keys", "origin"),
            *("from_environment", "paused_until", "last_error", "created_at"),
        )
        extra_kwargs = {"address": {"write_only": True}, "keys": {"write_only": True}}

    def get_origin(self, channel: Channel) -> str:
        return origin(channel.address)

    def validate_kind(self, kind: str) -> str:
        if isinstance(self.instance, Channel) and kind != self.instance.kind:
            raise serializers.ValidationError(_("A channel's kind cannot change. Add another channel."))
        return kind

    def validate_keys(self, keys: Any) -> Any:
        if not isinstance(keys, dict) or not all(
            name in ("p256dh", "auth") and isinstance(key, str) and key.isascii() and key.isprintable()
            for name, key in keys.items()
        ):
            raise serializers.ValidationError(_("Give the subscription's p256dh and auth keys."))
        return keys


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    class Meta:
        model = Delivery
        fields = ("channel", "channel_name", "state", "tries", "detail", "finished_at")


class AttemptSerializer(serializers.ModelSerializer[Attempt]):
    explanation = serializers.CharField()
    deliveries = DeliverySerializer(many=True)

    class Meta:
        model = Attempt
        fields = (
            *("id", "nudge", "conversation", "manual", "message", "reply", "outcome", "reason"),
            *("explanation", "due_at", "started_at", "finished_at", "deliveries"),
        )

    def to_representation(self, instance: Attempt) -> dict[str, Any]:
        shown = super().to_representation(instance)
        grant = self.context["grant"]
        shown["message"] = shown_message(grant, instance.message)
        if (instance.holds_memory and not sees_all_memory(grant)) or not may_read_from(
            grant, instance.backend
        ):
            shown |= {"message": "", "reply": ""}
        return shown


class SnoozeSerializer(serializers.Serializer[None]):
    minutes = serializers.FloatField(min_value=0, max_value=LONGEST_MINUTES, help_text="0 ends a snooze.")


class PreviewSerializer(serializers.Serializer[Any]):
    message = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())


class ConversationSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    title = serializers.CharField()
    active_at = serializers.DateTimeField(allow_null=True)


class WaiterSerializer(serializers.Serializer[Any]):
    session_id = serializers.CharField(trim_whitespace=False)


Row = TypeVar("Row", bound=Model)


class Editor(ModelViewSet[Row]):
    """Creating and changing both end in `save`, which calls a service."""

    permission_classes = [requires(Scope.NUDGES)]
    lookup_value_regex = r"\d+"

    def save(self, row: Row) -> Row:
        raise NotImplementedError

    def perform_create(self, serializer: BaseSerializer[Row]) -> None:
        row = copy(serializer.instance) or self.get_queryset().model()
        for name, value in serializer.validated_data.items():
            setattr(row, name, value)
        serializer.instance = self.save(row)

    perform_update = perform_create

    def page_of(self, rows: Any, shape: type[BaseSerializer[Any]]) -> Response:
        page = shape(self.paginate_queryset(rows), many=True, context={"grant": grant_of(self.request)})
        return self.get_paginated_response(page.data)


class Nudges(Editor[Nudge]):
    queryset = Nudge.objects.after_silence().select_related("timer", "backend")
    serializer_class = NudgeSerializer

    def save(self, row: Nudge) -> Nudge:
        for nudge in [row, self.get_object()] if row.pk else [row]:
            require_memory(grant_of(self.request), [nudge])
            require_owner_for_live(grant_of(self.request), nudge.backend)
            require_all_of_chat(grant_of(self.request), nudge.backend)
        return services.save_nudge(nudge=row)

    def perform_destroy(self, instance: Nudge) -> None:
        services.delete_nudge(nudge=self._within_limits(instance))

    def _within_limits(self, nudge: Nudge) -> Nudge:
        require_no_limit(grant_of(self.request), nudge.backend, [nudge])
        return nudge

    @extend_schema(responses=AttemptSerializer(many=True))
    @action(detail=True)
    def history(self, request: Request, pk: str) -> Response:
        """This nudge's attempts, newest first."""
        attempts = self.get_object().attempts.prefetch_related("deliveries")
        return self.page_of(attempts, AttemptSerializer)

    @extend_schema(operation_id="nudges_all_history_list", responses=AttemptSerializer(many=True))
    @action(detail=False, url_path="history")
    def all_history(self, request: Request) -> Response:
        """Every nudge's attempts, newest first."""
        return self.page_of(Attempt.objects.prefetch_related("deliveries"), AttemptSerializer)

    @extend_schema(responses=PreviewSerializer)
    @action(detail=True)
    def preview(self, request: Request, pk: str) -> Response:
        """The message as it would be sent now."""
        nudge = self.get_object()
        require_memory(grant_of(request), [nudge])
        draft = preview_message(nudge=nudge)
        draft.message = shown_message(grant_of(request), draft.message)
        return Response(PreviewSerializer(draft).data)

    @extend_schema(request=None, responses={202: AttemptSerializer})
    @action(detail=True, methods=["post"])
    def send(self, request: Request, pk: str) -> Response:
        """Send it now. The outcome appears in its history."""
        attempt = request_nudge(nudge=self._within_limits(self.get_object()))
        shown = AttemptSerializer(attempt, context={"grant": grant_of(request)})
        return Response(shown.data, status.HTTP_202_ACCEPTED)

    @extend_schema(request=SnoozeSerializer)
    @action(detail=True, methods=["post"])
    def snooze(self, request: Request, pk: str) -> Response:
        """Hold it back for some minutes."""
        asked = SnoozeSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        nudge = services.snooze_nudge(nudge=self._within_limits(self.get_object()), **asked.validated_data)
        return Response(self.get_serializer(nudge).data)


class Backends(Editor[Backend]):
    queryset = Backend.objects.all()
    serializer_class = BackendSerializer

    def save(self, row: Backend) -> Backend:
        for backend in [row, self.get_object()] if row.pk else [row]:
            require_memory(grant_of(self.request), backend.nudges.all() if backend.pk else [])
            require_owner_for_live(grant_of(self.request), backend)
            require_all_of_chat(grant_of(self.request), backend)
        return services.save_backend(backend=row)

    def perform_destroy(self, instance: Backend) -> None:
        require_no_limit(grant_of(self.request), instance)
        services.delete_backend(backend=instance)

    @extend_schema(responses=ConversationSerializer(many=True))
    @action(detail=True)
    def conversations(self, request: Request, pk: str) -> Response:
        """The backend's own list, most recent first."""
        backend = self.get_object()
        if backend.kind == Backend.Kind.CHAT and not may_chat(grant_of(request)):
            raise PermissionDenied(CHAT_NEEDS)
        if not may_read_from(grant_of(request), backend):
            raise PermissionDenied(_("This token is limited to other projects."))
        return self.page_of(list_conversations(backend=backend), ConversationSerializer)


class ToolServers(Editor[ToolServer]):
    queryset = ToolServer.objects.select_related("backend")
    serializer_class = ToolServerSerializer

    def save(self, row: ToolServer) -> ToolServer:
        self._require_rights(row)
        if row.pk:
            self._require_rights(self.get_object())
        return servers.save_tool_server(server=row)

    def perform_destroy(self, instance: ToolServer) -> None:
        self._require_rights(instance)
        instance.delete()

    def _require_rights(self, server: ToolServer) -> None:
        grant = grant_of(self.request)
        require_all_of_chat(grant, server.backend)
        if server.command and not grant.local:
            raise PermissionDenied(_("Only the owner can set up a program that runs on this machine."))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def refresh(self, request: Request, pk: str) -> Response:
        """Ask the server for its tools again."""
        server = self.get_object()
        self._require_rights(server)
        servers.list_tools(server=server)
        return Response(self.get_serializer(server).data)


class Channels(Editor[Channel]):
    queryset = Channel.objects.all()
    serializer_class = ChannelSerializer
    # A channel gets the replies of every project, and of nudges that do not exist yet.
    permission_classes = [requires(Scope.NUDGES), ReadOnlyIfLimited]

    def save(self, row: Channel) -> Channel:
        require_memory(grant_of(self.request), Nudge.objects.all())  # it will get every nudge's replies
        return services.save_channel(channel=row)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def test(self, request: Request, pk: str) -> Response:
        """Push a test notification."""
        send_test_push(channel=self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)


class Waiter(APIView):
    """Where this machine's waiting Stop hooks ask for a nudge."""

    permission_classes = [requires(Scope.HOOKS)]

    @extend_schema(exclude=True)
    def post(self, request: Request) -> Response:
        if not grant_of(request).local:
            raise PermissionDenied("Only the owner's own hooks can wait for a nudge.")
        asked = WaiterSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        message = take_offer(**asked.validated_data)
        if message is None:
            raise NotFoundError("No live nudge follows this conversation.")
        return Response({"message": message})
