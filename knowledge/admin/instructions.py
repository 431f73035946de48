"""Instructions: how each has fared, the form for its check, and their panel on the home page."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from config.admin.home import Decision, Overview
from config.admin.pages import refusals_on, submitted
from knowledge.admin.base import page
from knowledge.checks import record
from knowledge.checks.patterns import MOST_PATTERNS, Forbidden, command_pattern, edit_pattern
from knowledge.checks.trial import commands_named_by, try_out
from knowledge.memory.facts import change_check
from knowledge.models import CheckMode, Fact

PER_PAGE = 50
SELECTIONS = {
    "unconfirmed": record.unconfirmed,
    "overridden": record.always_overridden,
    "repeated": record.offered_a_check,
}
CHOSEN_MODES = (CheckMode.ONCE, CheckMode.REMIND, CheckMode.ALWAYS, CheckMode.OFF)


class PatternsField(forms.CharField):
    """One pattern on each line."""

    def __init__(self, tidy: Callable[[str], str], **options: Any) -> None:
        super().__init__(required=False, widget=forms.Textarea(attrs={"rows": 3}), **options)
        self.tidy = tidy

    def clean(self, value: Any) -> list[str]:
        patterns = []
        for line in filter(str.strip, super().clean(value).splitlines()):
            try:
                patterns.append(self.tidy(line))
            except ValueError as error:
                raise forms.ValidationError(f"{line[:100]} — {gettext(str(error))}") from None
        if len(patterns) > MOST_PATTERNS:
            raise forms.ValidationError(gettext("Give at most %d lines.") % MOST_PATTERNS)
        return list(dict.fromkeys(patterns))


class CheckForm(forms.Form):
    forbids_commands = PatternsField(
        command_pattern,
        label=_("Forbidden commands"),
        help_text=_("The beginning of one command on each line, such as pip install."),
    )
    forbids_edits = PatternsField(
        edit_pattern,
        label=_("Forbidden edits"),
        help_text=_("One path or glob from the repository's top on each line, such as db/migrations/**."),
    )
    mode = forms.ChoiceField(
        label=_("When an assistant tries it"),
        choices=[(mode.value, mode.label) for mode in CHOSEN_MODES],
        help_text=_("After “Stop once”, an assistant that asks again in the same conversation may go ahead."),
    )


def edit_check(request: HttpRequest, pk: int) -> HttpResponse:
    fact = get_object_or_404(Fact, pk=pk, status=Fact.Status.ACTIVE)
    initial = {
        "forbids_commands": "\n".join(fact.forbids_commands),
        "forbids_edits": "\n".join(fact.forbids_edits),
        "mode": fact.check_mode if fact.check_mode in CHOSEN_MODES else CheckMode.ONCE,
    }
    form = CheckForm(submitted(request), initial=initial, label_suffix="")
    if form.is_valid():
        with refusals_on(form):
            chosen = form.cleaned_data
            forbidden = Forbidden(chosen["forbids_commands"], chosen["forbids_edits"])
            change_check(fact_id=fact.uid, forbidden=forbidden, mode=chosen["mode"])
            messages.success(request, _("Saved."))
            return redirect("admin:knowledge_fact_check", pk)
    is_unconfirmed = fact.check_mode == CheckMode.UNCONFIRMED
    return page(
        request,
        "check",
        _("Check"),
        Fact,
        fact=fact,
        form=form,
        quoted=[fact],
        button=_("Confirm") if is_unconfirmed else _("Save"),
        is_unconfirmed=is_unconfirmed,
        is_overridden=record.always_overridden().filter(pk=pk).exists(),
        record=record.records_of([fact])[0],
        trial=try_out(fact, fact.forbidden) if fact.forbidden else None,
        suggestions=[] if fact.forbidden else commands_named_by(fact),
    )


def list_instructions(request: HttpRequest) -> HttpResponse:
    chosen = SELECTIONS.get(request.GET.get("show", ""), record.instructions)()
    facts = Paginator(chosen.order_by("-source_count", "-pk"), PER_PAGE).get_page(request.GET.get("page"))
    rows = list(zip(facts, record.records_of(list(facts)), strict=True))
    return page(request, "instructions", _("Instructions"), Fact, facts=facts, rows=rows)


def instructions_overview(since: datetime) -> Overview:
    weeks = record.repeats_by_week()
    most = max(*weeks.values(), 1)
    count = record.instructions().count()
    context = {
        "count": count,
        "check_count": record.instructions().exclude(check_mode__in=[CheckMode.NONE, CheckMode.OFF]).count(),
        "weeks": [(monday, repeats, round(100 * repeats / most)) for monday, repeats in weeks.items()],
        "repeats": sum(weeks.values()),
    }
    return Overview(
        gettext("Instructions"), "knowledge/instructions_panel.html", context, not count, _decisions()
    )


def _decisions() -> list[Decision]:
    counts = {name: select().count() for name, select in SELECTIONS.items()}
    texts = {
        "unconfirmed": ngettext(
            "%(count)d check only reminds until you confirm it",
            "%(count)d checks only remind until you confirm them",
            counts["unconfirmed"],
        ),
        "overridden": ngettext(
            "%(count)d instruction is always overridden. Does it still hold?",
            "%(count)d instructions are always overridden. Do they still hold?",
            counts["overridden"],
        ),
        "repeated": ngettext(
            "%(count)d instruction had to be repeated. Give it a check?",
            "%(count)d instructions had to be repeated. Give them a check?",
            counts["repeated"],
        ),
    }
    listing = reverse("admin:knowledge_fact_instructions")
    return [
        Decision(texts[name] % {"count": count}, f"{listing}?show={name}")
        for name, count in counts.items()
        if count
    ]
