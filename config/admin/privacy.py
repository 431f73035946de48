"""The Erase and Secrets pages. Words are posted, since an address would stay in the browser's history."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse, QueryDict
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from config.admin.pages import refusals_on
from config.privacy import recheck
from config.privacy.erasing import (
    Target,
    describe,
    erase,
    find_paraphrases,
    plan_erasure,
    plan_redaction,
    redact_found,
)

MOST_SHOWN = 100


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
    if form.is_valid() and (target != Target() or request.method == "POST"):
        with refusals_on(form):
            if request.method == "POST" and "preview" not in given:
                return _page(request, "erased", _("Erased"), backups=erase(target=target).backups())
            plan = plan_erasure(target=target)
            context |= {
                "plan": plan,
                "places": describe(plan, most=MOST_SHOWN),
                "paraphrases": find_paraphrases(plan),
                "backups": plan.backups(),
            }
    return _page(request, "erase", _("Erase"), **context)


def _target(given: QueryDict, fact: str) -> Target:
    return Target(
        words=tuple(filter(str.strip, given.get("words", "").splitlines())),
        facts=tuple(dict.fromkeys(filter(None, [fact, *given.getlist("fact")]))),
        messages=tuple(given.getlist("message")),
        conversation=given.get("conversation", ""),
        project=given.get("project", "").strip(),
    )


def secrets_page(request: HttpRequest) -> HttpResponse:
    form = forms.Form({})
    if request.method == "POST" and form.is_valid():
        with refusals_on(form):
            backups = redact_found().backups()
            return _page(request, "erased", _("Redacted"), backups=backups, redacted=True)
    plan = plan_redaction()
    places = describe(plan, most=MOST_SHOWN)
    backups = plan.backups() if places else []
    return _page(
        request,
        "secrets",
        _("Secrets"),
        form=form,
        places=places,
        backups=backups,
        checking=recheck.is_checking(),
    )


def _page(request: HttpRequest, template: str, title: str, **context: Any) -> TemplateResponse:
    context |= admin.site.each_context(request) | {"title": title}
    return TemplateResponse(request, f"config/{template}.html", context)
