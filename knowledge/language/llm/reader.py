"""The model as a reader: questions that fit its context, and its answers laid over those of the rules."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from itertools import zip_longest
from typing import Any

from config.privacy.redaction import scrub
from knowledge.language.dates import Dated
from knowledge.language.llm.calls import Caller, as_json, ready_provider
from knowledge.language.llm.prompts import Answer, Noticed, Sorted, SortedFact, Summarised
from knowledge.language.meaning import (
    COEXISTS,
    Analysis,
    Claim,
    Disclosure,
    Graph,
    Link,
    Message,
    Name,
    Reading,
    Related,
    Relation,
    Summary,
    Verdict,
)
from knowledge.language.rules.disclosures import find_requests_to_remember, is_covered
from knowledge.language.rules.domains import known_domains, weigh
from knowledge.language.rules.reader import RulesReader
from knowledge.models import Fact
from knowledge.options import current
from knowledge.text import domain_key, keep_ends, name_key, shorten

MOST_FACTS = 20
MOST_KNOWN = 160
MOST_PER_ITEM = 20
TEXT_LENGTH = 1500
SENTENCE_LENGTH = 1000
# Tokens kept free for the answer: in all, and for each fact or message.
ANSWER, ANSWER_PER_FACT, ANSWER_PER_MESSAGE = 250, 80, 30
RELATIONS = {"duplicate": Relation.DUPLICATE, "replaces": Relation.SUPERSEDES, "unsure": Relation.CONFLICT}


class _Room:
    """The tokens that a question has left."""

    def __init__(self, shape: type[Answer], fixed: Any = "") -> None:
        told = shape.instructions + as_json([shape.plain_schema(), fixed])
        self.left = ready_provider().context_tokens() - _tokens(told) - ANSWER
        self._longest = max(self.left // 2, 100)

    def cut(self, text: str, length: int) -> str:
        """Short enough that one text always fits. Redacted again, since older rules may have stored it."""
        text = scrub(text, length)
        tokens = _tokens(text)
        return text if tokens <= self._longest else keep_ends(text, len(text) * self._longest // tokens)

    def takes(self, entry: Any, *, answer: int = 0) -> bool:
        cost = _tokens(as_json(entry)) + answer
        if fits := cost <= self.left:
            self.left -= cost
        return fits


class ModelReader(Caller):
    def analyse(self, claims: Sequence[Claim], related: Related) -> Reading:
        question: dict[str, Any] = {"user_names": claims[0].user_names, "domains": _domains()}
        room = _Room(Sorted, question)
        new, known = _fitting(claims[:MOST_FACTS], related, room)
        shown = dict(enumerate([*new, *known], 1))
        entries = [_entry(claim, room, number) for number, claim in shown.items()]
        question |= {"new_facts": entries[: len(new)], "known_facts": entries[len(new) :]}
        answer = self.ask(Sorted, question, context=len(new))

        analyses = RulesReader().analyse(new, related).analyses
        for item in answer.facts:
            claim, analysis = shown[item.number], analyses[item.number - 1]
            _adopt(item, claim, analysis)
            analysis.decided_by = self.name
            analysis.verdicts |= {other.id: COEXISTS for other in shown.values() if other is not claim}
        for item in answer.facts:
            for link in (link for link in item.relations if link.number in shown):
                verdict = Verdict(RELATIONS[link.relation], "The model judged so.")
                # Either of two new facts may be filed first, so both carry the verdict.
                for one, other in ((item.number, link.number), (link.number, item.number)):
                    if one <= len(new) and one != other:
                        analyses[one - 1].verdicts[shown[other].id] = verdict
        return Reading(analyses, _sentence(answer.summary))

    def notice(self, messages: Sequence[Message]) -> list[list[Disclosure]]:
        room = _Room(Noticed)
        entries: list[dict[str, Any]] = []
        for number, message in enumerate(messages[: current().extraction.batch_size], 1):
            entry = {
                "number": number,
                "role": message.role,
                "said": f"{message.said:%Y-%m-%d}",
                "project": message.project,
                "text": room.cut(message.text, len(message.text)),
                "already_captured": [room.cut(text, 100) for text in message.captured[:5]],
            }
            if not room.takes(entry, answer=ANSWER_PER_MESSAGE) and entries:
                break
            entries.append(entry)
        answer = self.ask(Noticed, {"messages": entries})
        found = []
        for number, message in enumerate(messages[: len(entries)], 1):
            facts = [
                Disclosure(fact.content, {"person": True, "project": False}.get(fact.about))
                for fact in answer.facts
                if fact.message == number and not is_covered(fact.content, message.captured)
            ][:MOST_PER_ITEM]
            # What the person asks to have remembered is not for the model to pass over.
            kept = [*message.captured, *(fact.text for fact in facts)]
            asked = find_requests_to_remember(message.text)
            found.append(facts + [Disclosure(text) for text in asked if not is_covered(text, kept)])
        return found

    def summarise(self, exchanges: Sequence[tuple[str, str]]) -> Summary:
        """From the first message, and as many of the last as fit."""
        room = _Room(Summarised)
        first, *others = ({"role": role, "text": room.cut(text, TEXT_LENGTH)} for role, text in exchanges)
        room.takes(first)
        last = [entry for entry in reversed(others) if room.takes(entry)]
        answer = self.ask(Summarised, {"conversation": [first, *reversed(last)]})
        return Summary(*map(_sentence, (answer.asked, answer.done, answer.left)))


def _tokens(text: str) -> int:
    from config.llm import estimate_tokens  # it brings httpx, which most processes never need

    return estimate_tokens(text)


def _domains() -> dict[str, str]:
    used = Fact.objects.filter(status=Fact.Status.ACTIVE).values_list("domain", flat=True).distinct()[:50]
    return dict.fromkeys(used, "") | {
        name: " ".join([domain.description, *domain.subdomains]).strip()
        for name, domain in known_domains(current().domains).items()
    }


def _fitting(claims: Sequence[Claim], related: Related, room: _Room) -> tuple[list[Claim], list[Claim]]:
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


def _entry(claim: Claim, room: _Room, number: int = MOST_KNOWN) -> dict[str, Any]:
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
