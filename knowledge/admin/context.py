"""Conversations, and the briefing exactly as assistants get it."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import OWNER
from knowledge.admin.base import ListAdmin, page, value_filter
from knowledge.context.briefing import briefing, profile_text
from knowledge.models import Event, Fact, Session
from knowledge.options import current
from knowledge.text import shorten

EVENTS_PER_PAGE = 50
MOST_FACTS = 30


class ConversationAdmin(ListAdmin):
    introduction = _("What you and your assistants said, with secrets removed. Facts point back to these.")
    when_empty = _("No conversations yet. They are recorded once an assistant is connected.")
    change_list_template = "knowledge/conversation_list.html"
    list_display = ("opening", "client", "last_activity_at")
    list_filter = (value_filter("client", _("assistant")),)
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
        request, "conversation", _("Conversation"), Session, session=session, events=events, facts=facts
    )


def show_briefing(request: HttpRequest) -> HttpResponse:
    texts: dict[str, Any] = {"briefing": briefing(OWNER), "profile": profile_text(OWNER)}
    return page(request, "briefing", _("Briefing"), is_given=current().recall.briefing, **texts)
