"""Projects, conversations, and the briefing exactly as assistants get it."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Count, Max, OuterRef, QuerySet, Subquery
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import OWNER
from knowledge import visibility
from knowledge.admin.base import ListAdmin, ProjectFilter, page, value_filter
from knowledge.context.briefing import brief, get_profile
from knowledge.context.lines import CONVERSATION, EXCHANGE, FACT
from knowledge.context.summaries import conversations, summary_of
from knowledge.models import Capture, Event, Fact, Repository, Session
from knowledge.options import current
from knowledge.projects import PERSONAL, directory
from knowledge.text import shorten

EVENTS_PER_PAGE = 50
CONVERSATIONS_PER_PAGE = 20
MOST_FACTS, MOST_HANDOVERS = 30, 50


class ProjectAdmin(ListAdmin):
    """Its rows are not the model's alone: a project may be known only by the name that its facts bear."""

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {"changelist": ("", list_projects), "show": ("show/", show_project)}


def list_projects(request: HttpRequest) -> HttpResponse:
    facts = dict(visibility.active_facts(OWNER).values_list("project").annotate(Count("pk")))
    active = dict(Session.objects.values_list("project").annotate(Max("last_activity_at")))
    rows: list[dict[str, Any]] = [
        {
            "project": project,
            "facts": sum(facts.get(label, 0) for label in project.labels),
            "active": max((active[label] for label in project.labels if label in active), default=None),
        }
        for project in directory().projects
    ]
    rows.sort(key=lambda row: (row["active"] is not None, row["active"], row["facts"]), reverse=True)
    return page(request, "projects", _("Projects"), rows=rows)


def show_project(request: HttpRequest) -> HttpResponse:
    if (project := directory().holding(request.GET.get("name", ""))) is None:
        raise Http404
    sessions = Paginator(conversations(OWNER, project), CONVERSATIONS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    return page(
        request,
        "project",
        project.name,
        Repository,
        project=project,
        briefing=brief(OWNER, project).text,
        sessions=sessions,
        timeline=[(session, summary_of(OWNER, session)) for session in sessions],
    )


class ConversationAdmin(ListAdmin):
    introduction = _("What you and your assistants said, with secrets removed. Facts point back to these.")
    when_empty = _("No conversations yet. They are recorded once an assistant is connected.")
    change_list_template = "knowledge/conversation_list.html"
    list_display = ("opening", "project", "client", "last_activity_at")
    list_filter = (ProjectFilter, value_filter("client", _("assistant")))
    ordering = ("-last_activity_at",)

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {"change": ("<int:pk>/change/", show_conversation)}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Session]:
        prompts = Event.objects.filter(session=OuterRef("pk"), role=Event.Role.USER).order_by("sequence")
        return (
            super()
            .get_queryset(request)
            .annotate(first_prompt=Subquery(prompts.values(text=Left("content", 300))[:1]))
        )

    @admin.display(description=_("began with"))
    def opening(self, session: Any) -> str:
        return shorten(session.first_prompt or "", 140) or str(_("(no message from you)"))


def show_conversation(request: HttpRequest, pk: int) -> HttpResponse:
    """`?at=N` opens the page that holds the event of that number."""
    session = get_object_or_404(Session, pk=pk)
    number: Any = request.GET.get("page")
    if (at := request.GET.get("at", "")).isdecimal():
        number = session.events.filter(sequence__lt=int(at[:9])).count() // EVENTS_PER_PAGE + 1
    events = Paginator(session.events.order_by("sequence"), EVENTS_PER_PAGE).get_page(number)
    facts = Fact.objects.filter(pk__in=session.captures.values("fact")).order_by("pk")[:MOST_FACTS]
    return page(
        request,
        "conversation",
        _("Conversation"),
        Session,
        session=session,
        events=events,
        facts=facts,
        summary=summary_of(OWNER, session),
        given=_given_to(session),
    )


def _given_to(session: Session) -> list[dict[str, Any]]:
    """Each briefing and recall, with those of its records that still exist."""
    handovers = list(session.handovers.exclude(records=[]).order_by("-pk")[:MOST_HANDOVERS])[::-1]
    ids = {uid for handover in handovers for _kind, uid in handover.records}
    stored: dict[str, dict[str, Any]] = {
        FACT: {
            **Capture.objects.filter(uid__in=ids).in_bulk(field_name="uid"),
            **Fact.objects.filter(uid__in=ids).in_bulk(field_name="uid"),
        },
        EXCHANGE: Event.objects.filter(uid__in=ids).in_bulk(field_name="uid"),
        CONVERSATION: Session.objects.filter(uid__in=ids).in_bulk(field_name="uid"),
    }
    return [
        {"handover": handover, "lessons": handover.lessons.splitlines()}
        | {
            f"{kind}s": [rows[uid] for its_kind, uid in handover.records if its_kind == kind and uid in rows]
            for kind, rows in stored.items()
        }
        for handover in handovers
    ]


def show_briefing(request: HttpRequest) -> HttpResponse:
    texts: dict[str, Any] = {
        "briefing": brief(OWNER, PERSONAL).text,
        "profile": get_profile(OWNER)["profile"],
    }
    return page(request, "briefing", _("Briefing"), is_given=current().recall.briefing, **texts)
