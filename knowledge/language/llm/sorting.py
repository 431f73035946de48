"""One call in which a model sorts captured facts. Its answers are laid over those of the rules."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from itertools import zip_longest
from typing import Any

from config.privacy.redaction import scrub
from knowledge.language.dates import Dated
from knowledge.language.llm.calls import Model, Room
from knowledge.language.llm.prompts import Sorted, SortedFact
from knowledge.language.meaning import (
    COEXISTS,
    Analysis,
    Claim,
    Graph,
    Link,
    Name,
    Related,
    Relation,
    Sorting,
    Verdict,
)
from knowledge.language.rules.domains import known_domains, weigh
from knowledge.language.rules.sorting import analyse
from knowledge.models import Fact
from knowledge.options import current
from knowledge.text import domain_key, name_key, shorten

MOST_FACTS = 20
MOST_KNOWN = 160
MOST_PER_ITEM = 20
TEXT_LENGTH = 1500
SENTENCE_LENGTH = 1000
# Tokens kept free for the answer: in all, and for each fact.
ANSWER, ANSWER_PER_FACT = 250, 80
RELATIONS = {"duplicate": Relation.DUPLICATE, "replaces": Relation.SUPERSEDES, "unsure": Relation.CONFLICT}


def sort_claims(model: Model, claims: Sequence[Claim], related: Related) -> Sorting:
    """Sort as many as fit in one call, from the first on, and say how each stands to the related ones."""
    question: dict[str, Any] = {"user_names": claims[0].user_names, "domains": _domains()}
    room = Room(model.tokens_for(Sorted, question) - ANSWER)
    new, known = _fitting(claims[:MOST_FACTS], related, room)
    shown = dict(enumerate([*new, *known], 1))
    entries = [_entry(claim, room, number) for number, claim in shown.items()]
    question |= {"new_facts": entries[: len(new)], "known_facts": entries[len(new) :]}
    answer = model.ask(Sorted, question, context=len(new))

    analyses = [analyse(claim) for claim in new]
    for item in answer.facts:
        claim, analysis = shown[item.number], analyses[item.number - 1]
        _adopt(item, claim, analysis)
        analysis.decided_by = model.name
        analysis.verdicts = {other.id: COEXISTS for other in shown.values() if other is not claim}
    for item in answer.facts:
        for link in (link for link in item.relations if link.number in shown):
            verdict = Verdict(RELATIONS[link.relation], "The model judged so.")
            # Either of two new facts may be filed first, so both carry the verdict.
            for one, other in ((item.number, link.number), (link.number, item.number)):
                if one <= len(new) and one != other:
                    analyses[one - 1].verdicts[shown[other].id] = verdict
    return Sorting(analyses, _sentence(answer.summary))


def _domains() -> dict[str, str]:
    used = Fact.objects.filter(status=Fact.Status.ACTIVE).values_list("domain", flat=True).distinct()[:50]
    return dict.fromkeys(used, "") | {
        name: " ".join([domain.description, *domain.subdomains]).strip()
        for name, domain in known_domains(current().domains).items()
    }


def _fitting(claims: Sequence[Claim], related: Related, room: Room) -> tuple[list[Claim], list[Claim]]:
    """New facts go in while each has room for its likeliest relative. Other relatives fill what is left."""
    new: list[Claim] = []
    shown: dict[str, Claim] = {}
    for claim in claims:
        adding = [one for one in (claim, *related[claim.id][:1]) if one.id not in shown]
        if not room.takes([_entry(one, room) for one in adding], answer=ANSWER_PER_FACT):
            if new:
                break
            adding = [claim]
            room.takes(_entry(claim, room), answer=ANSWER_PER_FACT)
        new.append(claim)
        shown |= {one.id: one for one in adding}
    for other in _in_turn(related[claim.id] for claim in new):
        if other.id not in shown and len(shown) < MOST_KNOWN and room.takes(_entry(other, room)):
            shown[other.id] = other
    asked = {claim.id for claim in new}
    return new, [claim for claim in shown.values() if claim.id not in asked]


def _in_turn(lists: Iterable[Sequence[Claim]]) -> list[Claim]:
    return [claim for rank in zip_longest(*lists) for claim in rank if claim]


def _entry(claim: Claim, room: Room, number: int = MOST_KNOWN) -> dict[str, Any]:
    entry = {
        "number": number,
        "text": room.cut(claim.text, TEXT_LENGTH),
        "said": f"{claim.said:%Y-%m-%d %a %H:%M}",
    }
    return entry | ({"project": claim.project} if claim.project else {})


def _sentence(text: str) -> str:
    return shorten(scrub(text), SENTENCE_LENGTH)


def _adopt(item: SortedFact, claim: Claim, analysis: Analysis) -> None:
    own, domain = current().domains, domain_key(scrub(item.domain))
    if domain and not claim.domain and (not claim.domain_limits or domain in claim.domain_limits):
        analysis.domain = domain
    if claim.importance is None:
        configured = any(
            domain_key(one.name) == analysis.domain and one.importance is not None for one in own
        )
        analysis.importance = weigh(claim.text, analysis.domain, own) if configured else item.importance
    analysis.subdomain = domain_key(scrub(item.subdomain))
    analysis.thread = _sentence(item.open_thread)
    with suppress(ValueError):
        if analysis.dated is None and 1000 <= (day := date.fromisoformat(item.date)).year <= 9000:
            analysis.dated = Dated(day, "day")
    # A name that the fact does not hold came from another in the batch, which its readers may not see.
    text = name_key(claim.text)
    names = []
    for entity in item.entities[:MOST_PER_ITEM]:
        spellings = [
            name for name in (entity.name, *entity.aliases) if name_key(name) and name_key(name) in text
        ]
        if spellings:
            role = domain_key(scrub(entity.role))
            names.append(Name(spellings[0].strip(), entity.type, role, tuple(spellings[1:MOST_PER_ITEM])))
    links = [
        Link(link.source, domain_key(scrub(link.kind)).replace(" ", "_"), link.target)
        for link in item.links[:MOST_PER_ITEM]
        if link.kind.strip()
    ]
    analysis.graph = Graph(tuple(names), tuple(links))
