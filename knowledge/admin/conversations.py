"""Conversations: what was said, what each was given and why, and its handoff."""

from typing import Any, NamedTuple

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Left
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from config.accounts.grants import OWNER
from config.admin.pages import refusals_on, submitted
from knowledge.admin.base import ListAdmin, ProjectFilter, page, value_filter
from knowledge.admin.labels import label
from knowledge.context.given import set_wanted
from knowledge.context.lines import COMMIT, CONVERSATION, EXCHANGE, FACT, LESSON, MENTION, Key
from knowledge.context.summaries import PART_BYTES, rewrite_summary, summary_of
from knowledge.models import Capture, CommitReason, Event, Fact, Handover, Session, Unwanted
from knowledge.text import shorten

EVENTS_PER_PAGE = 50
MOST_FACTS, MOST_HANDOVERS = 30, 50


class ConversationAdmin(ListAdmin):
    introduction = _("What you and your assistants said, with secrets removed. Facts point back to these.")
    when_empty = _("No conversations yet. They are recorded once an assistant is connected.")
    change_list_template = "knowledge/conversation_list.html"
    list_display = ("opening", "project", "assistant", "last_activity_at")
    list_select_related = ("project",)
    list_filter = (ProjectFilter, value_filter("client", _("assistant")))
    ordering = ("-last_activity_at",)

    @admin.display(description=_("assistant"), ordering="client")
    def assistant(self, session: Session) -> str:
        return label(session.client, "client")

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {
            "change": ("<int:pk>/change/", show_conversation),
            "handoff": ("<int:pk>/handoff/", edit_handoff),
            "useful": ("<int:pk>/useful/", mark_useful),
        }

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


class Told(NamedTuple):
    """One thing that a conversation was given."""

    key: Key
    badge: Any
    text: str
    url: str = ""


def _given_to(session: Session) -> list[dict[str, Any]]:
    """Each hook's answer, with those of its records that still exist."""
    handovers = list(session.handovers.exclude(records=[]).order_by("-pk")[:MOST_HANDOVERS])[::-1]
    ids = {uid for handover in handovers for _kind, uid in handover.records}
    stored = {told.key: told for told in _stored(ids)}
    unwanted = set(Unwanted.objects.filter(record_id__in=ids).values_list("kind", "record_id"))
    entries = []
    for handover in handovers:
        told = [stored[kind, uid] for kind, uid in handover.records if (kind, uid) in stored]
        rows = [(one, one.key not in unwanted) for one in told + _lessons_in(handover)]
        entries.append({"handover": handover, "rows": rows, "prompt": _prompt_before(handover)})
    return entries


def _stored(ids: set[str]) -> list[Told]:
    found = [Told((FACT, one.uid), "", one.content) for one in Capture.objects.filter(uid__in=ids)]
    for fact in Fact.objects.filter(uid__in=ids):
        url = reverse("admin:knowledge_fact_change", args=[fact.pk])
        found.append(Told((FACT, fact.uid), "", fact.content, url))
    for event in Event.objects.filter(uid__in=ids):
        url = f"{_url_of(event.session_id)}?at={event.sequence}"
        found.append(Told((EXCHANGE, event.uid), _("Said earlier"), str(event), url))
    for other in Session.objects.filter(uid__in=ids):
        asked = summary_of(OWNER, other).asked
        found += [
            Told((kind, other.uid), _("Summary"), asked, _url_of(other.pk))
            for kind in (CONVERSATION, MENTION)
        ]
    for commit in CommitReason.objects.filter(sha__in=ids):
        found.append(Told((COMMIT, commit.sha), _("Commit"), commit.message))
    return found


def _lessons_in(handover: Handover) -> list[Told]:
    ids = [uid for kind, uid in handover.records if kind == LESSON]
    texts = handover.lessons.splitlines()
    return [Told((LESSON, uid), _("Lesson"), text) for uid, text in zip(ids, texts, strict=False)]


def _prompt_before(handover: Handover) -> Event | None:
    if handover.moment != Handover.Moment.PROMPT:
        return None
    prompts = Event.objects.filter(
        Event.TYPED, session=handover.session_id, occurred_at__lte=handover.given_at
    )
    return prompts.order_by("-sequence").first()


def _url_of(pk: int) -> str:
    return reverse("admin:knowledge_session_change", args=[pk])


@require_POST
def mark_useful(request: HttpRequest, pk: int) -> HttpResponse:
    kind, record_id = request.POST.get("kind", ""), request.POST.get("record", "")
    given = get_object_or_404(Session, pk=pk).handovers.values_list("records", flat=True)
    if not any([kind, record_id] in records for records in given):
        raise Http404
    is_wanted = "wanted" in request.POST
    set_wanted(kind=kind, record_id=record_id, is_wanted=is_wanted)
    if is_wanted:
        messages.success(request, _("It can be given again."))
    else:
        messages.success(request, _("It will not be given unasked again. A search still finds it."))
    return redirect(_url_of(pk))


class HandoffForm(forms.Form):
    asked, done, left = (
        forms.CharField(
            label=label,
            label_suffix="",
            required=False,
            max_length=PART_BYTES,
            widget=forms.Textarea({"rows": 3}),
        )
        for label in (_("What was asked"), _("What was done"), _("What is left"))
    )


def edit_handoff(request: HttpRequest, pk: int) -> HttpResponse:
    session = get_object_or_404(Session, pk=pk)
    form = HandoffForm(submitted(request), initial=vars(summary_of(OWNER, session)))
    if form.is_valid():
        with refusals_on(form):
            rewrite_summary(session, **form.cleaned_data)
            messages.success(request, _("Saved."))
            return redirect(_url_of(pk))
    advice = _("The next conversation on this branch is told this.")
    return page(request, "form", _("Edit the summary"), Session, form=form, advice=advice, button=_("Save"))
