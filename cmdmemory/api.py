"""The routes under /api/commands."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from django.db.models import F, Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.exceptions import PermissionDenied
from rest_framework.generics import ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from cmdmemory import serializers
from cmdmemory.lessons.advice import as_told
from cmdmemory.lessons.editing import add_lesson, edit_lesson, mute_lesson
from cmdmemory.models import Lesson, NeverAllow, Rule
from cmdmemory.reports import explain_command
from cmdmemory.rules.decisions import approve_rule, revoke_command, undo_revocation
from cmdmemory.workspaces import project_in, resolve_folder
from config.accounts.grants import Scope
from config.accounts.permissions import grant_of, requires
from config.errors import FamiliarError
from config.models import Project
from config.privacy.recheck import withhold
from config.projects.directory import register
from config.projects.folders import is_absolute
from config.projects.identity import identify_checkout

by_project = extend_schema_view(get=extend_schema(parameters=[serializers.ProjectQuery]))


class CommandsView(APIView):
    permission_classes = [requires(Scope.COMMANDS)]

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        if response.status_code == 200:
            response.data = withhold(response.data)
        return super().finalize_response(request, response, *args, **kwargs)

    def read(self, shape: type[Serializer[None]], data: Any) -> dict[str, Any]:
        serializer = shape(data=data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def folder(self, named: str) -> str:
        grant = grant_of(self.request)
        folder = resolve_folder(named, local=grant.local)
        self.project_in(folder)
        return folder

    def project_in(self, folder: str) -> Project | None:
        grant = grant_of(self.request)
        project = project_in(folder, local=grant.local)
        if not grant.reaches(project.pk if project else None):
            raise PermissionDenied("This token is limited to other projects.")
        return project

    def project_named(self, named: str) -> Project | None:
        is_name = not (is_absolute(named) or named.startswith(("~", ".")))
        return self.project_in(
            named if is_name else resolve_folder(named, local=grant_of(self.request).local)
        )

    def asked_for(self, column: str = "project") -> Q:
        """The rows that `?project=` asks for. Those for all projects always apply."""
        if not (named := self.read(serializers.ProjectQuery, self.request.query_params).get("project")):
            return Q()
        return Q(**{column: self.project_named(named)}) | Q(**{column: None})

    def told(self, lessons: Iterable[Lesson]) -> list[Lesson]:
        return as_told(lessons, with_global_advice=not grant_of(self.request).projects)

    def require_writer(self) -> None:
        if not grant_of(self.request).allows(Scope.WRITE):
            raise PermissionDenied("This token lacks the write permission.")

    def require_owner(self) -> None:
        if not grant_of(self.request).local:
            raise PermissionDenied("Only the owner's token may change a project's settings files.")


@by_project
class Lessons(CommandsView, ListAPIView[Lesson]):
    """Lessons, a project's before the global ones, newest first."""

    serializer_class = serializers.LessonSerializer

    def get_queryset(self) -> QuerySet[Lesson]:
        lessons = (
            Lesson.objects.learned()
            .visible_to(grant_of(self.request))
            .filter(self.asked_for())
            .select_related("project")
        )
        return lessons.alias(is_global=Q(project=None)).order_by(
            "is_global", F("last_failed_at").desc(), "pk"
        )

    def paginate_queryset(self, queryset: Any) -> list[Any]:
        return self.told(super().paginate_queryset(queryset) or [])

    @extend_schema(request=serializers.NewLesson, responses={201: serializers.LessonSerializer})
    def post(self, request: Request) -> Response:
        """Add a lesson of your own."""
        self.require_writer()
        fields = self.read(serializers.NewLesson, request.data)
        named, local = fields.pop("project"), grant_of(request).local
        project = self.project_named(named)
        if project is None and not (is_absolute(named) or named.startswith("~")):
            raise FamiliarError(_("Give the project's whole path."), "project")
        project = project or register(identify_checkout(self.folder(named), local=local))
        lesson = add_lesson(project=project, **fields)
        return Response(serializers.LessonSerializer(lesson).data, status=201)


class OneLesson(CommandsView):
    @extend_schema(request=serializers.LessonChange, responses=serializers.LessonSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Edit or mute a lesson."""
        self.require_writer()
        lesson = get_object_or_404(Lesson.objects.visible_to(grant_of(request)), pk=pk)
        changes = self.read(serializers.LessonChange, request.data)
        muted = changes.pop("muted", None)
        if muted is False and grant_of(request).projects and self.told([lesson])[0].muted_everywhere:
            raise PermissionDenied("Its cause is muted for all projects, and this token is limited to some.")
        if muted is not None:
            mute_lesson(lesson=lesson, muted=muted)
        [told] = self.told([edit_lesson(lesson=lesson, **changes)])
        return Response(serializers.LessonSerializer(told).data)


@by_project
class Rules(CommandsView, ListAPIView[Rule]):
    """Allow rules, those still being counted included."""

    serializer_class = serializers.RuleSerializer

    def get_queryset(self) -> QuerySet[Rule]:
        return (
            Rule.objects.visible_to(grant_of(self.request))
            .filter(self.asked_for("workspace__project"))
            .select_related("workspace")
            .order_by("-changed_at", "pk")
        )


@by_project
class NeverAllowed(CommandsView, ListAPIView[NeverAllow]):
    """The commands that are never promoted."""

    serializer_class = serializers.NeverAllowSerializer

    def get_queryset(self) -> QuerySet[NeverAllow]:
        return (
            NeverAllow.objects.visible_to(grant_of(self.request))
            .filter(self.asked_for())
            .select_related("project")
            .order_by("-pk")
        )


class Approve(CommandsView):
    @extend_schema(request=None, responses=serializers.RuleSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Write a rule now."""
        self.require_owner()
        return Response(serializers.RuleSerializer(approve_rule(rule=get_object_or_404(Rule, pk=pk))).data)


class Revoke(CommandsView):
    @extend_schema(request=serializers.RevokeRequest, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request) -> Response:
        """Remove a command's rule and never allow it again; with `undo`, take it off that list."""
        self.require_owner()
        fields = self.read(serializers.RevokeRequest, request.data)
        command, folder = fields["command"], self.folder(fields["cwd"])
        if fields["undo"]:
            held_by = undo_revocation(command=command, folder=folder)
            return Response({"undone": True} | ({"still_held_by": held_by} if held_by else {}))
        return Response(asdict(revoke_command(command=command, folder=folder)))


class Explain(CommandsView):
    @extend_schema(request=serializers.ExplainRequest, responses=serializers.Explanation)
    def post(self, request: Request) -> Response:
        """A command's risk and the rules that promotion would write. Stores nothing."""
        fields = self.read(serializers.ExplainRequest, request.data)
        explanation = explain_command(
            command=fields["command"],
            folder=self.folder(fields["cwd"]) if fields.get("cwd") else "",
            output=fields.get("output"),
            local=grant_of(request).local,
        )
        return Response(explanation)
