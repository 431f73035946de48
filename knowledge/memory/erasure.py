"""The one way that remembered text is destroyed."""

import json
import re
from pathlib import Path

from django.db import transaction
from django.db.models import Q, TextField
from django.db.models.functions import Cast

from config.accounts.grants import OWNER
from config.database.backups import backups_holding
from config.database.engines import empty_write_ahead_log
from config.privacy.quotations import ERASED, erase_quotations, spellings_of
from knowledge.consolidation.lease import writing
from knowledge.memory.history import find_telling
from knowledge.models import Capture, Consolidation, Entity, Event, Fact, OpenThread

# A fact as short as "ok" would match in text that has nothing to do with it.
SHORTEST_SOUGHT = 8


def erase_fact(*, fact_id: str) -> list[Path]:
    """Destroy a fact, its tellings and its words everywhere. Returns the backups that still hold them."""
    from knowledge.search.index import forget

    with writing():
        telling = find_telling(OWNER, fact_id)
        same = Q(content_hash=telling.content_hash, project=telling.project)
        facts = list(Fact.objects.filter(same))
        captures = Capture.objects.filter(same | Q(fact__in=facts))
        wordings = {
            text.strip().rstrip(".!。！")
            for text in [telling.content, *captures.values_list("content", flat=True)]
        }
        sought = sorted(
            (text for text in wordings if len(text.encode()) >= SHORTEST_SOUGHT), key=len, reverse=True
        )

        cited = list(Event.objects.filter(citations__capture__in=captures).values_list("pk", flat=True))
        Event.objects.filter(pk__in=cited).update(
            content=ERASED, content_ref="", metadata={}, awaits_extraction=False
        )
        _erase_from_events(sought)
        Consolidation.objects.filter(captures__in=captures).update(summary="")
        OpenThread.objects.filter(consolidation__captures__in=captures, fact=None).delete()
        for wording in sought:
            erase_quotations(wording)

        entities = list(Entity.objects.filter(mentions__fact__in=facts).values_list("pk", flat=True))
        captures.delete()
        for fact in facts:
            fact.refresh_from_db(fields=["superseded_by"])
            Fact.objects.filter(superseded_by=fact).update(superseded_by=fact.superseded_by_id)
            fact.delete()
        Entity.objects.filter(pk__in=entities, mentions=None).delete()
        forget()
        transaction.on_commit(empty_write_ahead_log)
    return sorted({path for wording in wordings for path in backups_holding(wording)})


def _erase_from_events(wordings: list[str]) -> list[int]:
    changed = []
    for wording in wordings:
        spellings = spellings_of(wording)
        pattern = re.compile("|".join(map(re.escape, spellings)), re.IGNORECASE)
        holds = Q(
            *(Q(content__icontains=text) | Q(details__icontains=text) for text in spellings), _connector=Q.OR
        )
        for event in Event.objects.annotate(details=Cast("metadata", TextField())).filter(holds):
            event.content = event.content and pattern.sub(ERASED, event.content)
            if pattern.search(json.dumps(event.metadata, ensure_ascii=False)):
                event.metadata = {}
            event.save(update_fields=["content", "metadata"])
            changed.append(event.pk)
    return changed
