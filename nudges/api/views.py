"""/api/nudges."""

from copy import copy
from typing import Any, TypeVar

from django.db.models import Model
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.views import APIView
from rest_framework.viewsets import ModelViewSet

from config.accounts.grants import Scope
from config.accounts.permissions import grant_of, requires
from config.errors import NotFoundError
from nudges.api import serializers as shapes
from nudges.api.access import require_memory, require_owner_for_live
from nudges.live.offers import take_offer
from nudges.models import Attempt, Backend, Channel, Nudge
from nudges.services import editing
from nudges.services.composing import preview_message
from nudges.services.delivering import send_test_push
from nudges.services.looking import list_conversations
from nudges.services.requesting import request_nudge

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
    queryset = Nudge.objects.select_related("timer", "backend")
    serializer_class = shapes.NudgeSerializer

    def save(self, row: Nudge) -> Nudge:
        require_memory(grant_of(self.request), [row])
        require_owner_for_live(grant_of(self.request), row.backend)
        return editing.save_nudge(nudge=row)

    def perform_destroy(self, instance: Nudge) -> None:
        editing.delete_nudge(nudge=instance)

    @extend_schema(responses=shapes.AttemptSerializer(many=True))
    @action(detail=True)
    def history(self, request: Request, pk: str) -> Response:
        """This nudge's attempts, newest first."""
        attempts = self.get_object().attempts.prefetch_related("deliveries")
        return self.page_of(attempts, shapes.AttemptSerializer)

    @extend_schema(operation_id="nudges_all_history_list", responses=shapes.AttemptSerializer(many=True))
    @action(detail=False, url_path="history")
    def all_history(self, request: Request) -> Response:
        """Every nudge's attempts, newest first."""
        return self.page_of(Attempt.objects.prefetch_related("deliveries"), shapes.AttemptSerializer)

    @extend_schema(responses=shapes.PreviewSerializer)
    @action(detail=True)
    def preview(self, request: Request, pk: str) -> Response:
        """The message as it would be sent now."""
        nudge = self.get_object()
        require_memory(grant_of(request), [nudge])
        return Response(shapes.PreviewSerializer(preview_message(nudge=nudge)).data)

    @extend_schema(request=None, responses={202: shapes.AttemptSerializer})
    @action(detail=True, methods=["post"])
    def send(self, request: Request, pk: str) -> Response:
        """Send it now. The outcome appears in its history."""
        attempt = request_nudge(nudge=self.get_object())
        shown = shapes.AttemptSerializer(attempt, context={"grant": grant_of(request)})
        return Response(shown.data, status.HTTP_202_ACCEPTED)

    @extend_schema(request=shapes.SnoozeSerializer)
    @action(detail=True, methods=["post"])
    def snooze(self, request: Request, pk: str) -> Response:
        """Hold it back for some minutes."""
        asked = shapes.SnoozeSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        nudge = editing.snooze_nudge(nudge=self.get_object(), **asked.validated_data)
        return Response(self.get_serializer(nudge).data)


class Backends(Editor[Backend]):
    queryset = Backend.objects.all()
    serializer_class = shapes.BackendSerializer

    def save(self, row: Backend) -> Backend:
        require_memory(grant_of(self.request), row.nudges.all() if row.pk else [])
        require_owner_for_live(grant_of(self.request), row)
        return editing.save_backend(backend=row)

    def perform_destroy(self, instance: Backend) -> None:
        editing.delete_backend(backend=instance)

    @extend_schema(responses=shapes.ConversationSerializer(many=True))
    @action(detail=True)
    def conversations(self, request: Request, pk: str) -> Response:
        """The backend's own list, most recent first."""
        return self.page_of(list_conversations(backend=self.get_object()), shapes.ConversationSerializer)


class Channels(Editor[Channel]):
    queryset = Channel.objects.all()
    serializer_class = shapes.ChannelSerializer

    def save(self, row: Channel) -> Channel:
        require_memory(grant_of(self.request), Nudge.objects.all())  # it will get every nudge's replies
        return editing.save_channel(channel=row)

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
        asked = shapes.WaiterSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        message = take_offer(**asked.validated_data)
        if message is None:
            raise NotFoundError("No live nudge follows this conversation.")
        return Response({"message": message})
