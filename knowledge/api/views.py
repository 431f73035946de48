"""One route for each tool, the list of facts, and the text of the MCP resources."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.accounts.grants import Scope
from config.accounts.permissions import grant_of, requires
from config.errors import FamiliarError
from config.privacy.recheck import withhold
from knowledge.models import Fact
from knowledge.projects import as_filter, in_project
from knowledge.shapes import fact_shape
from knowledge.tools.calls import call_tool, read_resource
from knowledge.tools.catalogue import Tool


def tool_view(tool: Tool) -> Callable[..., Any]:
    result = {"type": "object", "properties": {key: {} for key in tool.result_keys.split()}}

    class ToolView(APIView):
        permission_classes = [requires(tool.scope)]

        @extend_schema(
            operation_id=tool.name,
            description=tool.description,
            tags=["knowledge"],
            request={"application/json": tool.input_schema()},
            responses={200: result},
        )
        def post(self, request: Request) -> Response:
            raw = request.data if request.stream else {}
            return Response(call_tool(tool, raw, grant=grant_of(request), headers=request.headers))

    return ToolView.as_view()


class FactSchema(serializers.ModelSerializer[Fact]):
    """A fact. Its text never changes: a correction is a new fact that supersedes it."""

    id = serializers.CharField()
    project = serializers.CharField(allow_null=True)
    superseded_by = serializers.CharField(allow_null=True)

    class Meta:
        model = Fact
        fields = (
            "id",
            "content",
            "kind",
            "files",
            "quote",
            "domain",
            "confidence",
            "importance",
            "project",
            "status",
            "superseded_by",
            "valid_from",
            "valid_until",
            "created_at",
        )


class FactList(GenericAPIView[Fact]):
    """Facts in the order they were learned, of every status unless one is named."""

    permission_classes = [requires(Scope.READ)]

    @extend_schema(
        operation_id="list_facts",
        tags=["knowledge"],
        parameters=[
            OpenApiParameter("project"),
            OpenApiParameter("domain"),
            OpenApiParameter("status", enum=Fact.Status.values),
        ],
        responses=FactSchema(many=True),
    )
    def get(self, request: Request) -> Response:
        page: Any = self.paginate_queryset(self._matching(request))
        return self.get_paginated_response(withhold([fact_shape(fact, grant_of(request)) for fact in page]))

    def _matching(self, request: Request) -> QuerySet[Fact]:
        wanted = {name: value for name in ("domain", "status") if (value := request.query_params.get(name))}
        if wanted.get("status", Fact.Status.ACTIVE) not in Fact.Status.values:
            raise FamiliarError(f"It must be one of {', '.join(Fact.Status.values)}.", "status")
        project = as_filter(request.query_params.get("project"), local=grant_of(request).local)
        return (
            Fact.objects.visible_to(grant_of(request))
            .filter(in_project(project, personal=False), **wanted)
            .select_related("superseded_by", "project")
            .order_by("pk")
        )


class Resource(APIView):
    """The Markdown of memory://briefing or memory://profile."""

    permission_classes = [requires(Scope.READ)]

    @extend_schema(
        operation_id="read_resource",
        tags=["knowledge"],
        responses=inline_serializer("Resource", {"text": serializers.CharField()}),
    )
    def get(self, request: Request, name: str) -> Response:
        return Response({"text": read_resource(name, grant=grant_of(request), headers=request.headers)})
