"""Shows the model the facts that the heuristic filed while it was away."""

from collections import Counter

from django.db.models import F, Q
from django.utils import timezone

from knowledge.consolidation import consulting
from knowledge.consolidation.analysis import Analysis, analyse
from knowledge.consolidation.entities import link_entities
from knowledge.consolidation.filing import set_date
from knowledge.consolidation.history import apply_verdicts, supersede
from knowledge.consolidation.lease import writing
from knowledge.language.llm.model import Model
from knowledge.language.meaning import Relation
from knowledge.models import Conflict, Entity, Fact, Mention, OpenThread, Relationship


def revisit_batch(model: Model) -> Counter[str]:
    awaiting = Fact.objects.filter(awaits_model=True)
    analysed = [(fact, analyse(fact)) for fact in awaiting.order_by("pk")[: consulting.BATCH]]
    counts: Counter[str] = Counter()
    if consulting.consult(analysed, model) is None:
        return counts
    with writing():
        for stale, analysis in analysed:
            # Read again: the owner, or the fact before this one, may have changed it since.
            if fact := awaiting.filter(pk=stale.pk).first():
                counts += _refile(fact, analysis) + Counter(revisited=1)
    return counts


def _refile(fact: Fact, analysis: Analysis) -> Counter[str]:
    fact.domain, fact.subdomain, fact.importance = analysis.domain, analysis.subdomain, analysis.importance
    fact.decided_by, fact.awaits_model = analysis.decided_by, False
    if not fact.date_precision:
        set_date(fact, analysis)
    fact.save()
    fact.captures.update(domain=fact.domain)

    guessed = list(fact.mentions.values_list("entity", flat=True))
    for model in (Mention, Relationship, OpenThread):
        model._default_manager.filter(fact=fact).delete()
    created, linked = link_entities([(fact, analysis.graph)])
    Entity.objects.filter(pk__in=guessed, mentions=None, aliases=None, outgoing=None, incoming=None).delete()
    if analysis.thread:
        OpenThread.objects.create(text=analysis.thread, fact=fact, opened_at=fact.occurred_at)
    return Counter(entities_created=created, entities_linked=linked, supersessions=_relate(fact, analysis))


def _relate(fact: Fact, analysis: Analysis) -> int:
    others = Fact.objects.filter(uid__in=analysis.verdicts, status=Fact.Status.ACTIVE, project=fact.project)
    if limits := fact.captures.order_by("pk").values_list("domain_limits", flat=True).first():
        others = others.filter(domain__in=limits)
    # A pair of two awaiting facts is judged from the later one, under the limits of the token that wrote it.
    verdicts = {
        other: analysis.verdicts[other.uid] for other in others.exclude(awaits_model=True, pk__gt=fact.pk)
    }
    compatible = [other for other, verdict in verdicts.items() if verdict.relation == Relation.COEXISTS]
    doubted = Q(newer=fact, older__in=compatible) | Q(older=fact, newer__in=compatible)
    Conflict.objects.filter(doubted, settled_at=None).update(settled_at=timezone.now())
    for other, verdict in verdicts.items():
        if verdict.relation == Relation.DUPLICATE:
            # It is a fact by now, and facts are never deleted: it goes into the history of the first.
            fact.captures.update(fact=other, domain=other.domain)
            Fact.objects.filter(pk=other.pk).update(source_count=F("source_count") + fact.source_count)
            supersede(fact, by=other, reason="It says the same.")
            return 0
    return apply_verdicts(fact, verdicts) if fact.status == Fact.Status.ACTIVE else 0
