"""Erasing for good."""

from typing import Any

from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from config.accounts.grants import OWNER
from config.admin.pages import refusals_on, submitted
from knowledge.admin.base import page
from knowledge.memory.erasure import erase_fact
from knowledge.memory.history import versions
from knowledge.models import Capture, Fact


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
