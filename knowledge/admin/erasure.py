"""Leads from a fact or a waiting capture to the Erase page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from config.admin.privacy import erase_page
from knowledge.models import Capture, Fact


def erase(request: HttpRequest, pk: int, model: type[Fact | Capture] = Fact) -> HttpResponse:
    return erase_page(request, fact=get_object_or_404(model, pk=pk).uid)
