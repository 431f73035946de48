"""Pairs of facts that may not both be true, side by side."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from config.accounts.grants import OWNER
from config.errors import FamiliarError
from knowledge import visibility
from knowledge.admin.base import ListAdmin
from knowledge.memory.conflicts import settle_conflict
from knowledge.models import Conflict


class ConflictAdmin(ListAdmin):
    introduction = _(
        "These facts may contradict each other. Assistants see both until you choose; the one you drop "
        "stays in the timeline."
    )
    when_empty = _("No conflicts. Nothing needs your decision.")
    change_list_template = "knowledge/conflict_list.html"
    list_per_page = 20
    list_select_related = ("older", "newer")

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {"settle": ("<int:pk>/settle/", settle)}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conflict]:
        return visibility.open_conflicts(OWNER)


@require_POST
def settle(request: HttpRequest, pk: int) -> HttpResponse:
    conflict = get_object_or_404(Conflict, pk=pk)
    keep: Any = request.POST.get("keep")
    try:
        if keep not in ("older", "newer", "both"):
            raise FamiliarError(str(_("Choose which fact to keep.")))
        settle_conflict(OWNER, conflict_id=conflict.uid, keep=keep)
        messages.success(request, _("Settled."))
    except FamiliarError as error:
        messages.error(request, error.message)
    return redirect("admin:knowledge_conflict_changelist")
