"""Asks the model about a batch, and lays its answer over the heuristic's."""

from collections.abc import Sequence
from typing import Any

from config.privacy.redaction import scrub
from knowledge.consolidation.analysis import Analysis, said_at
from knowledge.consolidation.candidates import Candidates, hashed
from knowledge.language.dates import Dated
from knowledge.language.llm import prompts
from knowledge.language.llm.model import Model
from knowledge.language.llm.prompts import Sorted, SortedFact
from knowledge.language.meaning import COEXISTS, Graph, Link, Name, Relation, Verdict
from knowledge.language.rules.comparison import related_keys
from knowledge.language.rules.domains import known_domains, weigh
from knowledge.models import Capture, Fact
from knowledge.options import current
from knowledge.text import domain_key, name_key

BATCH = 20
RELATED_EACH = 5
BACKGROUND = 30
TEXT_LENGTH = 1500
RELATIONS = {"duplicate": Relation.DUPLICATE, "replaces": Relation.SUPERSEDES, "unsure": Relation.CONFLICT}

Analysed = Sequence[tuple[Capture | Fact, Analysis]]


def one_batch(captures: list[Capture], model: Model) -> list[Capture]:
    """As many of the captures as one model call can take."""
    asking = [position for position, capture in enumerate(captures) if capture.use_model]
    return captures[: asking[BATCH]] if model.is_available and len(asking) > BATCH else captures


def consult(analysed: Analysed, model: Model) -> str | None:
    """Improve the analyses in place. Returns the model's summary, or None if it gave no answer."""
    if not model.is_available:
        return None
    analysed = _without_repeats(analysed)
    if not analysed:
        return None
    new = [telling for telling, _ in analysed]
    known = _related_facts(analysed)
    numbered = dict(enumerate([*new, *known], 1))
    entries = [_entry(number, telling) for number, telling in numbered.items()]
    used = Fact.objects.filter(status=Fact.Status.ACTIVE).values_list("domain", flat=True).distinct()[:50]
    domains = dict.fromkeys(used, "") | {
        name: " ".join([domain.description, *domain.subdomains]).strip()
        for name, domain in known_domains(current().domains).items()
    }
    question = {"domains": domains, "new_facts": entries[: len(new)], "known_facts": entries[len(new) :]}
    answer = model.ask(
        "consolidation",
        prompts.CONSOLIDATION,
        question,
        Sorted,
        check=lambda answer: answer.covers(len(new), len(numbered)),
    )
    if answer is None:
        return None
    for item in answer.facts:
        telling, analysis = analysed[item.number - 1]
        _adopt(item, telling, analysis)
        analysis.decided_by = model.name
        analysis.verdicts = {other.uid: COEXISTS for other in numbered.values() if other is not telling}
    for item in answer.facts:
        for related in item.relations:
            verdict = Verdict(RELATIONS[related.relation], "The model judged so.")
            # Either of two new facts may be filed first, so both carry the verdict.
            for one, other in ((item.number, related.number), (related.number, item.number)):
                if one <= len(new) and one != other:
                    analysed[one - 1][1].verdicts[numbered[other].uid] = verdict
    return scrub(answer.summary)


def _without_repeats(analysed: Analysed) -> Analysed:
    """A capture with the very words of an active fact needs no model."""
    hashes = [telling.content_hash for telling, _ in analysed if isinstance(telling, Capture)]
    held = set(
        Fact.objects.filter(content_hash__in=hashes, retired_at=None).values_list("project", "content_hash")
    )
    return [pair for pair in analysed if (pair[0].project, pair[0].content_hash) not in held]


def _related_facts(analysed: Analysed) -> list[Fact]:
    """Those that share words with the batch, and the weightiest and newest, which a change may not name."""
    keys = [hashed(telling.project, related_keys(analysis.statement)) for telling, analysis in analysed]
    candidates = Candidates(key for some in keys for key in some)
    related = [fact for some in keys for fact in candidates.under(some)[:RELATED_EACH]]
    active = Fact.objects.filter(
        status=Fact.Status.ACTIVE, project__in={telling.project for telling, _ in analysed}
    )
    related += [*active.order_by("-importance", "-pk")[:BACKGROUND], *active.order_by("-pk")[:BACKGROUND]]
    asked = {telling.uid for telling, _ in analysed}
    return [fact for fact in dict.fromkeys(related) if fact.uid not in asked]


def _entry(number: int, telling: Capture | Fact) -> dict[str, Any]:
    entry = {
        "number": number,
        "text": telling.content[:TEXT_LENGTH],
        "said": f"{said_at(telling):%Y-%m-%d %a %H:%M}",
    }
    return entry | ({"project": telling.project} if telling.project else {})


def _adopt(item: SortedFact, telling: Capture | Fact, analysis: Analysis) -> None:
    """What whoever captured the fact chose stays as it is."""
    capture = telling if isinstance(telling, Capture) else telling.captures.order_by("pk").first()
    domain = domain_key(scrub(item.domain))
    if (
        domain
        and capture
        and not capture.domain_hint
        and (not capture.domain_limits or domain in capture.domain_limits)
    ):
        analysis.domain = domain
    if capture and capture.importance is None:
        configured = any(
            domain_key(own.name) == analysis.domain and own.importance is not None
            for own in current().domains
        )
        analysis.importance = (
            weigh(telling.content, analysis.domain, current().domains) if configured else item.importance
        )
    analysis.subdomain = domain_key(scrub(item.subdomain))
    analysis.thread = scrub(item.open_thread).strip()
    if analysis.dated is None and (day := item.day()):
        analysis.dated = Dated(day, "day")
    # A name that the fact does not hold came from another in the batch, which its readers may not see.
    text = name_key(telling.content)
    names = []
    for entity in item.entities:
        if spellings := [
            name for name in (entity.name, *entity.aliases) if name_key(name) and name_key(name) in text
        ]:
            names.append(
                Name(
                    spellings[0].strip(),
                    entity.type,
                    role=domain_key(scrub(entity.role)),
                    aliases=tuple(spellings[1:]),
                )
            )
    links = [
        Link(link.source, domain_key(scrub(link.kind)).replace(" ", "_"), link.target)
        for link in item.links
        if link.kind.strip()
    ]
    analysis.graph = Graph(tuple(names), tuple(links))
