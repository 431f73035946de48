"""Adding, correcting, retracting and erasing facts.

Every command loads the admin, so the services that compile the heuristic's patterns are imported when used.
"""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from config.accounts.grants import OWNER
from config.admin.pages import refusals_on, submitted
from knowledge.admin.base import page, selection
from knowledge.admin.forms import AddFactForm, CorrectFactForm, RetractForm
from knowledge.context.history import versions
from knowledge.memory.erasure import erase_fact
from knowledge.models import Capture, Fact

MOST_SHOWN = 10


def add(request: HttpRequest) -> HttpResponse:
    from knowledge.memory.facts import add_fact

    form = AddFactForm(submitted(request))
    if form.is_valid():
        with refusals_on(form):
            fact = add_fact(**form.cleaned_data)
            return _done(
                request, fact, _("Added.") if fact.source_count == 1 else _("This was already known.")
            )
    return page(request, "form", _("Add a fact"), Fact, form=form, button=_("Add"))


def correct(request: HttpRequest, pk: int) -> HttpResponse:
    from knowledge.memory.facts import correct_fact

    fact = get_object_or_404(Fact, pk=pk)
    initial = {"content": fact.content, "domain": fact.domain, "importance": fact.importance}
    form = CorrectFactForm(submitted(request), initial=initial)
    if form.is_valid():
        with refusals_on(form):
            new = correct_fact(OWNER, fact_id=fact.uid, **form.cleaned_data)
            return _done(
                request,
                new,
                _("Saved.") if new == fact else _("Corrected. The old wording is in the timeline."),
            )
    advice = _("Assistants will use the new wording. The old one stays in the timeline.")
    return page(
        request, "form", _("Correct this fact"), Fact, form=form, fact=fact, advice=advice, button=_("Save")
    )


def retract(request: HttpRequest, pk: int) -> HttpResponse:
    from knowledge.memory.facts import retract_fact

    fact, form = get_object_or_404(Fact, pk=pk), RetractForm(submitted(request))
    if form.is_valid():
        with refusals_on(form):
            retract_fact(OWNER, fact_id=fact.uid, **form.cleaned_data)
            return _done(request, fact, _("Retracted. Assistants no longer use it."))
    return _ask_to_retract(request, form, _("Retract this fact?"), fact=fact, quoted=[fact])


@admin.action(description=gettext_lazy("Retract the selected facts"))
def retract_selected(model_admin: Any, request: HttpRequest, chosen: QuerySet[Fact]) -> HttpResponse | None:
    from knowledge.memory.facts import retract_fact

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


def _ask_to_retract(request: HttpRequest, form: Form, title: str, **context: Any) -> HttpResponse:
    advice = _("Assistants stop using a retracted fact. It stays in the history until you erase it.")
    return page(request, "form", title, Fact, form=form, advice=advice, button=_("Retract"), **context)


def erase(request: HttpRequest, pk: int, model: type[Fact | Capture] = Fact) -> HttpResponse:
    told: Any = get_object_or_404(model, pk=pk)
    form = Form(submitted(request))
    if form.is_valid():
        with refusals_on(form):
            return page(request, "erased", _("Erased"), Fact, backups=erase_fact(fact_id=told.uid))
    others = [one for one in versions(OWNER, told) if one != told] if model is Fact else []
    return page(
        request,
        "erase",
        _("Erase this fact for good?"),
        model,
        form=form,
        fact=told if model is Fact else None,
        quoted=[told],
        others=others,
        button=_("Erase for good"),
        danger=True,
    )


def _done(request: HttpRequest, fact: Fact, message: str) -> HttpResponse:
    """Messages never quote a fact: they are stored in the session, where erasing would not reach."""
    messages.success(request, message)
    return redirect("admin:knowledge_fact_change", fact.pk)
