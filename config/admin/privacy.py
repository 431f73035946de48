"""The Erase and Secrets pages. Words are posted, since an address would stay in the browser's history."""

from itertools import zip_longest
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from config.admin.pages import refusals_on
from config.privacy import recheck
from config.privacy.erasing import (
    Place,
    Plan,
    Target,
    erase,
    finish_erasing,
    is_unfinished,
    plan_erasure,
    plan_redaction,
    redact_found,
)
from config.privacy.preview import describe, describe_spared, find_copies, find_paraphrases

MOST_SHOWN = 500


class EraseForm(forms.Form):
    words = forms.CharField(
        label=gettext_lazy("Words"),
        help_text=gettext_lazy("One phrase on each line. It is erased wherever it stands."),
        widget=forms.Textarea({"rows": 2, "autocomplete": "off"}),
        required=False,
    )
    project = forms.CharField(
        label=gettext_lazy("Or a whole project"),
        help_text=gettext_lazy("Its name or folder."),
        required=False,
    )


def erase_page(request: HttpRequest, fact: str = "") -> HttpResponse:
    """A GET, or a POST with `preview`, only shows what would go."""
    given = request.POST if request.method == "POST" else request.GET
    target, form = _target(given, fact), EraseForm(given)
    context: dict[str, Any] = {"form": form, "target": target}
    if form.is_valid() and "finish" in request.POST:
        with refusals_on(form):
            finish_erasing()
            messages.success(request, _("The interrupted erase is finished."))
            return redirect("admin:erase")
    elif form.is_valid() and (target or request.method == "POST"):
        with refusals_on(form):
            plan = plan_erasure(target=target)
            if _is_confirmed(request, plan):
                return _erase(request, plan)
            context |= {"plan": plan, "places": _listed(describe(plan, most=MOST_SHOWN)), **_left(plan)}
    return _page(request, "erase", _("Erase"), unfinished=is_unfinished(), **context)


def _target(given: QueryDict, fact: str) -> Target:
    """The preview lists rows in `listed`, and those that are still ticked come back in `goes`."""
    ticked = set(given.getlist("goes"))
    return Target(
        words=tuple(filter(str.strip, given.get("words", "").splitlines())),
        facts=tuple(dict.fromkeys(filter(None, [fact, *given.getlist("fact")]))),
        messages=tuple(dict.fromkeys(given.getlist("message"))),
        conversation=given.get("conversation", ""),
        project=given.get("project", "").strip(),
        spared=tuple(row for row in given.getlist("listed") if row not in ticked),
    )


def _is_confirmed(request: HttpRequest, plan: Plan) -> bool:
    """Words that were added on the preview go too. A project, or common words, must first be previewed."""
    if request.method != "POST" or "preview" in request.POST:
        return False
    project = plan.target.project
    has_new_words = not set(plan.target.words) <= set(request.POST.getlist("shown_words"))
    has_new_project = request.POST.get("shown_project", project) != project
    if has_new_project or (has_new_words and plan.looks_common):
        messages.warning(request, _("Nothing was erased yet. What you added reaches far, so check it first."))
        return False
    return True


def _erase(request: HttpRequest, plan: Plan) -> HttpResponse:
    paraphrases = find_paraphrases(plan)  # now, while an erased fact's other versions can be found
    done = erase(target=plan.target)
    return _page(
        request,
        "erased",
        _("Erased"),
        paraphrases=paraphrases,
        spared=describe_spared(done),
        copies=find_copies(done),
    )


def _left(plan: Plan) -> dict[str, Any]:
    return {
        "paraphrases": find_paraphrases(plan),
        "spared": _listed(describe_spared(plan)),
        "copies": find_copies(plan),
    }


def _listed(places: list[Place]) -> list[tuple[Place, list[tuple[str, str]]]]:
    """Each place with its excerpts, and the name of each excerpt's row if that can be spared."""
    return [(place, list(zip_longest(place.excerpts, place.rows, fillvalue=""))) for place in places]


def secrets_page(request: HttpRequest) -> HttpResponse:
    form = forms.Form({})
    if request.method == "POST" and form.is_valid():
        with refusals_on(form):
            return _page(request, "erased", _("Redacted"), copies=find_copies(redact_found()), redacted=True)
    plan = plan_redaction()
    places = describe(plan, most=MOST_SHOWN)
    return _page(
        request,
        "secrets",
        _("Secrets"),
        form=form,
        places=_listed(places),
        copies=find_copies(plan) if places else None,
        checking=recheck.is_checking(),
    )


def _page(request: HttpRequest, template: str, title: str, **context: Any) -> TemplateResponse:
    context |= admin.site.each_context(request) | {"title": title}
    return TemplateResponse(request, f"config/{template}.html", context)
