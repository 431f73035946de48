"""Facts: their list, their own pages, and adding, correcting, moving and retracting them."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Case, Q, QuerySet, When
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from config.accounts.grants import OWNER
from config.admin.pages import refusals_on, submitted
from config.admin.privacy import erase_page
from config.errors import FamiliarError
from knowledge import limits
from knowledge.admin import search
from knowledge.admin.base import (
    DomainForm,
    ListAdmin,
    ProjectFilter,
    StateFilter,
    page,
    project_choices,
    selection,
    value_filter,
)
from knowledge.admin.context import show_briefing
from knowledge.admin.instructions import edit_check, list_instructions
from knowledge.admin.labels import day
from knowledge.checks.record import records_of
from knowledge.memory.facts import add_fact, correct_fact, keep_fact, move_fact, restore_fact, retract_fact
from knowledge.memory.history import versions
from knowledge.memory.sharing import share_fact, unshare_fact
from knowledge.models import Capture, Conflict, Event, Fact, FactKind
from knowledge.text import shorten


class TextArea(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 3, "autofocus": True})

    def to_python(self, value: Any) -> str:
        """Browsers send CRLF, which would make untouched text look corrected."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Lines(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 2})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class FactForm(DomainForm):
    content = TextArea(
        label=_("Fact"),
        max_length=limits.FACT_LENGTH,
        help_text=_("One short sentence that makes sense by itself."),
    )
    kind = forms.ChoiceField(
        label=_("Kind"),
        required=False,
        choices=[("", _("Choose for me")), *FactKind.choices],
        help_text=_("Assistants are told to follow an instruction. The other kinds are background."),
    )
    files = Lines(  # type: ignore[assignment]
        label=_("Files"),
        required=False,
        help_text=_("Paths or globs from the repository's top, one on each line. It is given with them."),
    )
    domain = forms.ChoiceField(
        label=_("Domain"),
        required=False,
        help_text=_("What it is about. A token can be limited to some domains."),
    )
    importance = forms.FloatField(
        label=_("Importance"),
        required=False,
        min_value=0,
        max_value=1,
        help_text=_("From 0 to 1. Important facts come first in the briefing, and do not fade with age."),
    )


class AddFactForm(FactForm):
    no_domain = _("Choose for me")
    project = forms.CharField(
        label=_("Project"),
        required=False,
        max_length=limits.PROJECT_LENGTH,
        help_text=_("Leave it empty unless the fact holds in one project only."),
    )


class RetractForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        label_suffix="",
        required=False,
        max_length=limits.CONTEXT_LENGTH,
        help_text=_("Optional. It is kept in the history."),
    )


class CorrectFactForm(RetractForm, FactForm):
    pass


class MoveForm(forms.Form):
    project = forms.ChoiceField(label=_("Project"), label_suffix="", required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [("", _("None: it is about me, and holds everywhere")), *project_choices()]
        self.fields["project"].choices = choices  # type: ignore[attr-defined]


MOST_SHOWN = 10


def add(request: HttpRequest) -> HttpResponse:
    form = AddFactForm(submitted(request))
    if form.is_valid():
        with refusals_on(form):
            fact = keep_fact(fact_id=add_fact(**form.cleaned_data).uid)
            return _done(
                request, fact, _("Added.") if fact.source_count == 1 else _("This was already known.")
            )
    return page(request, "form", _("Add a fact"), Fact, form=form, button=_("Add"))


def correct(request: HttpRequest, pk: int) -> HttpResponse:
    fact = get_object_or_404(Fact, pk=pk)
    initial = {name: getattr(fact, name) for name in FactForm.base_fields}
    form = CorrectFactForm(submitted(request), initial=initial)
    if form.is_valid():
        with refusals_on(form):
            new = correct_fact(OWNER, fact_id=fact.uid, **form.cleaned_data)
            keep_fact(fact_id=new.uid)
            return _done(
                request,
                new,
                _("Saved.") if new == fact else _("Corrected. The old wording is in the timeline."),
            )
    advice = _("Assistants will use the new wording. The old one stays in the timeline.")
    return page(
        request, "form", _("Correct this fact"), Fact, form=form, fact=fact, advice=advice, button=_("Save")
    )


def move(request: HttpRequest, pk: int) -> HttpResponse:
    fact = get_object_or_404(Fact, pk=pk)
    form = MoveForm(submitted(request), initial={"project": fact.project_name})
    if form.is_valid():
        with refusals_on(form):
            move_fact(fact_id=fact.uid, **form.cleaned_data)
            keep_fact(fact_id=fact.uid)
            return _done(request, fact, _("Moved."))
    advice = _("A project's fact is given only in that project. Its history moves with it.")
    shown = {"fact": fact, "quoted": [fact], "advice": advice}
    return page(request, "form", _("Move this fact"), Fact, form=form, button=_("Move"), **shown)


@require_POST
def keep(request: HttpRequest, pk: int) -> HttpResponse:
    keep_fact(fact_id=get_object_or_404(Fact, pk=pk).uid)
    return redirect(reverse("admin:index") + "#learned")


@require_POST
def drop(request: HttpRequest, pk: int) -> HttpResponse:
    """Retract it with one click, from the home page."""
    try:
        retract_fact(OWNER, fact_id=get_object_or_404(Fact, pk=pk).uid)
    except FamiliarError as error:
        messages.error(request, error.message)
    else:
        url = reverse("admin:knowledge_fact_change", args=[pk])
        said = _("Dropped. It will not be learned again.")
        messages.success(
            request, format_html('{} <a href="{}">{}</a>', said, url, _("Undo this on its page."))
        )
    return redirect("admin:index")


def retract(request: HttpRequest, pk: int) -> HttpResponse:
    fact, form = get_object_or_404(Fact, pk=pk), RetractForm(submitted(request))
    if form.is_valid():
        with refusals_on(form):
            retract_fact(OWNER, fact_id=fact.uid, **form.cleaned_data)
            return _done(request, fact, _("Retracted. Assistants no longer use it."))
    return _ask_to_retract(request, form, _("Retract this fact?"), fact=fact, quoted=[fact])


@require_POST
def restore(request: HttpRequest, pk: int) -> HttpResponse:
    fact = get_object_or_404(Fact, pk=pk)
    try:
        restored = restore_fact(fact_id=fact.uid)
    except FamiliarError as error:
        messages.error(request, error.message)
        return redirect("admin:knowledge_fact_change", pk)
    return _done(
        request,
        restored,
        _("Restored. Assistants use it again.") if restored == fact else _("This was already known."),
    )


@require_POST
def share(request: HttpRequest, pk: int) -> HttpResponse:
    """The message names no file, since a file's name quotes its fact."""
    fact = get_object_or_404(Fact, pk=pk)
    try:
        if "undo" in request.POST:
            unshare_fact(fact_id=fact.uid)
            messages.success(
                request, _("Its file is removed from .familiar/. Commit that to tell your team.")
            )
        else:
            share_fact(fact_id=fact.uid)
            messages.success(request, _("It is written under .familiar/. Commit that file to share it."))
    except FamiliarError as error:
        messages.error(request, error.message)
        return redirect("admin:knowledge_fact_change", pk)
    return redirect("admin:config_project_change", fact.project_id)


def erase(request: HttpRequest, pk: int, model: type[Fact | Capture] = Fact) -> HttpResponse:
    return erase_page(request, fact=get_object_or_404(model, pk=pk).uid)


@admin.action(description=_("Retract the selected facts"))
def retract_selected(model_admin: Any, request: HttpRequest, chosen: QuerySet[Fact]) -> HttpResponse | None:
    current = chosen.filter(status=Fact.Status.ACTIVE)
    count, form = current.count(), RetractForm(request.POST if "confirmed" in request.POST else None)
    if form.is_valid():
        with refusals_on(form):
            for uid in list(current.values_list("uid", flat=True)):
                retract_fact(OWNER, fact_id=uid, **form.cleaned_data)
            messages.success(
                request,
                ngettext("Retracted %(count)d fact.", "Retracted %(count)d facts.", count) % {"count": count},
            )
            return None
    title = ngettext("Retract %(count)d fact?", "Retract %(count)d facts?", count) % {"count": count}
    return _ask_to_retract(
        request,
        form,
        title,
        quoted=current[:MOST_SHOWN],
        more=count > MOST_SHOWN,
        selection=selection(request),
    )


def _ask_to_retract(request: HttpRequest, form: Form, title: Any, **context: Any) -> HttpResponse:
    advice = _("Assistants stop using a retracted fact. It stays in the history until you erase it.")
    return page(request, "form", title, Fact, form=form, advice=advice, button=_("Retract"), **context)


def _done(request: HttpRequest, fact: Fact, message: Any) -> HttpResponse:
    """Messages never quote a fact: they are stored in the session, where erasing would not reach."""
    messages.success(request, message)
    return redirect("admin:knowledge_fact_change", fact.pk)


MOST_SOURCES = 10
MOST_QUOTED = 3


class StatusFilter(StateFilter):
    states = {status.value: (status.label, Q(status=status)) for status in Fact.Status} | {
        "all": (_("All"), Q())
    }


class FactAdmin(ListAdmin):
    introduction = _(
        "What your assistants have been told. Open a fact to see where it came from, or to correct it."
    )
    when_empty = _("No facts yet. Tell an assistant something about yourself, add a fact, or import some.")
    change_list_template = "knowledge/fact_list.html"
    list_display = ("text", "filed_under", "learned")
    list_select_related = ("project",)
    list_filter = (
        StatusFilter,
        value_filter("domain", _("domain")),
        ProjectFilter,
        "kind",
        "origin",
    )
    search_fields = ("content",)
    actions = (retract_selected,)
    extra_pages = [
        (_("Search"), "admin:knowledge_fact_search"),
        (_("Instructions"), "admin:knowledge_fact_instructions"),
        (_("Briefing"), "admin:knowledge_fact_briefing"),
    ]

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {
            "search": ("search/", search.search),
            "briefing": ("briefing/", show_briefing),
            "instructions": ("instructions/", list_instructions),
            "check": ("<int:pk>/check/", edit_check),
            "add": ("add/", add),
            "change": ("<int:pk>/change/", show_fact),
            "correct": ("<int:pk>/correct/", correct),
            "move": ("<int:pk>/move/", move),
            "keep": ("<int:pk>/keep/", keep),
            "drop": ("<int:pk>/drop/", drop),
            "retract": ("<int:pk>/retract/", retract),
            "restore": ("<int:pk>/restore/", restore),
            "share": ("<int:pk>/share/", share),
            "erase": ("<int:pk>/erase/", erase),
        }

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"waiting": Capture.objects.visible_to(OWNER).pending().count()}

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Fact], search_term: str
    ) -> tuple[QuerySet[Fact], bool]:
        if not search_term.strip():
            return queryset, False
        from knowledge.search.services import ranked_ids  # numpy is too slow to load for every command

        ids = ranked_ids(queryset.order_by(), search_term)
        found = queryset.filter(pk__in=ids)
        if ids and "o" not in request.GET:
            found = found.order_by(Case(*(When(pk=pk, then=rank) for rank, pk in enumerate(ids))))
        return found, False

    @admin.display(description=_("fact"))
    def text(self, fact: Fact) -> str:
        return shorten(fact.content, 240)

    @admin.display(description=_("filed under"))
    def filed_under(self, fact: Fact) -> str:
        return render_to_string("knowledge/badges.html", {"fact": fact})

    @admin.display(description=_("learned"), ordering="created_at")
    def learned(self, fact: Fact) -> str:
        return day(fact.created_at)


def show_fact(request: HttpRequest, pk: int) -> HttpResponse:
    fact = get_object_or_404(Fact.objects.select_related("superseded_by"), pk=pk)
    captures = fact.captures.select_related("session").order_by("pk")[:MOST_SOURCES]
    return page(
        request,
        "fact",
        _("Fact"),
        Fact,
        fact=fact,
        record=records_of([fact])[0] if fact.kind == FactKind.INSTRUCTION else None,
        versions=versions(OWNER, fact)[::-1],
        sources=[(capture, _quoted(capture)) for capture in captures],
        unlisted=max(fact.source_count - MOST_SOURCES, 0),
        mentions=fact.mentions.select_related("entity"),
        in_conflict=Conflict.objects.visible_to(OWNER).open().filter(Q(older=fact) | Q(newer=fact)).exists(),
    )


def _quoted(capture: Capture) -> list[Event]:
    cited = capture.citations.select_related("event").order_by("-relevance", "pk")[:MOST_QUOTED]
    return sorted((citation.event for citation in cited), key=lambda event: event.pk)
