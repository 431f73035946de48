"""Search, exactly as assistants get it, with the reasons for each result."""

import re
from datetime import datetime, time
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import OWNER
from config.admin.pages import refusals_on
from knowledge import limits
from knowledge.admin.base import DomainForm, page, project_choices
from knowledge.models import Event, Fact
from knowledge.projects import as_filter

# Kindred signals share a colour; the lesser ones share the last.
COLOURS = {
    "meaning": 1,
    "keywords": 2,
    "exact": 2,
    "entities": 3,
    "subject": 3,
    "date": 4,
    "time": 4,
    "conversation": 5,
    "neighbours": 5,
    "reply": 5,
}
LAST_COLOUR = 6


class SearchForm(DomainForm):
    no_domain = _("Any")
    q = forms.CharField(required=False, max_length=limits.QUERY_LENGTH)
    domain = forms.ChoiceField(label=_("Favour a domain"), required=False)
    project = forms.ChoiceField(
        label=_("Project"), required=False, choices=lambda: [("", _("Any")), *project_choices()]
    )
    as_of = forms.DateField(
        label=_("As it was on"), required=False, widget=forms.DateInput(attrs={"type": "date"})
    )


def search(request: HttpRequest) -> HttpResponse:
    form, in_messages = SearchForm(request.GET), request.GET.get("in") == "messages"
    answer = None
    if form.is_valid() and form.cleaned_data["q"]:
        with refusals_on(form):
            answer = _ask(in_messages, **form.cleaned_data)
    return page(request, "search", _("Search"), form=form, in_messages=in_messages, answer=answer)


def _ask(in_messages: bool, *, q: str, domain: str, project: str, as_of: Any) -> dict[str, Any]:
    from knowledge.search import services

    if in_messages:
        answer = services.search_events(OWNER, query=q, explain=True)
        return answer | {"results": _explained(answer["results"], "event", Event, q)}
    moment = datetime.combine(as_of, time.max, timezone.get_current_timezone()) if as_of else None
    answer = services.search_knowledge(
        OWNER, query=q, domain=domain, project=as_filter(project, local=True), as_of=moment, explain=True
    )
    return answer | {"results": _explained(answer["results"], "fact", Fact, q)}


def _explained(results: list[dict[str, Any]], kind: str, model: Any, query: str) -> list[dict[str, Any]]:
    """Adds each result's row, and its signals as parts of a bar that the best result fills."""
    from knowledge.search.ranking import LOW_CONFIDENCE

    stored = model.objects.select_related("project") if model is Fact else model.objects.all()
    rows = stored.in_bulk([result[kind]["id"] for result in results], field_name="uid")
    signals = [result["explanation"]["signals"] for result in results]
    longest = max((sum(value for value in one.values() if value > 0) for one in signals), default=0) or 1
    for result, values in zip(results, signals, strict=True):
        result["row"] = rows.get(result[kind]["id"])
        result["is_weak"] = result["confidence"] < LOW_CONFIDENCE
        result["words"] = _as_typed(result["explanation"]["matched_terms"], query)
        result["reasons"] = [
            {
                "name": name,
                "value": value,
                "width": round(100 * max(value, 0) / longest),
                "colour": COLOURS.get(name, LAST_COLOUR),
            }
            for name, value in sorted(values.items(), key=lambda signal: -signal[1])
            if round(value, 2)
        ]
    return [result for result in results if result["row"]]


def _as_typed(terms: list[str], query: str) -> list[str]:
    """The index holds stems, such as "bakeri"."""
    from knowledge.language.terms import index_terms

    typed = {stems[0]: word for word in re.findall(r"\w+", query) if len(stems := index_terms(word)) == 1}
    return [typed.get(term, term) for term in terms]
