"""Settling the pairs that consolidation could not decide."""

from typing import Literal

from django.utils import timezone

from config.accounts.grants import Grant
from config.errors import FamiliarError, NotFoundError
from knowledge.consolidation.history import supersede
from knowledge.consolidation.lease import writing
from knowledge.models import Conflict, Fact
from knowledge.visibility import within


def settle_conflict(grant: Grant, *, conflict_id: str, keep: Literal["older", "newer", "both"]) -> Conflict:
    with writing():
        visible = Conflict.objects.filter(within(grant, "older__"), within(grant, "newer__"))
        conflict = visible.filter(uid=conflict_id).select_related("older", "newer").first()
        if conflict is None:
            raise NotFoundError("No conflict has this id.", "conflict_id")
        if keep != "both":
            pair = (conflict.older, conflict.newer)
            kept, dropped = pair if keep == "older" else pair[::-1]
            if kept.status != Fact.Status.ACTIVE:
                raise FamiliarError(f"That fact has been {kept.status} since.", "keep")
            if dropped.status == Fact.Status.ACTIVE:
                supersede(dropped, by=kept, reason="A conflict was settled.")
        conflict.settled_at = conflict.settled_at or timezone.now()
        conflict.save(update_fields=["settled_at"])
        return conflict
