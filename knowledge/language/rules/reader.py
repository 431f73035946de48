"""The rules as a reader. They need no network, and stand in whenever the model cannot be asked."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

from knowledge.language.dates import find_date
from knowledge.language.meaning import (
    COEXISTS,
    HEURISTIC,
    Analysis,
    Claim,
    Disclosure,
    Keys,
    Likeness,
    Message,
    Reading,
    Related,
    Relation,
    Verdict,
)
from knowledge.language.rules import comparison, sameness
from knowledge.language.rules.changes import ENDED
from knowledge.language.rules.disclosures import find_disclosures, is_covered
from knowledge.language.rules.domains import choose_domain, weigh
from knowledge.language.rules.keys import USER_NAME_KEY, keys_for
from knowledge.language.rules.names import find_names
from knowledge.language.rules.paraphrases import find_paraphrases
from knowledge.language.rules.statements import Statement, fragments, read_statement
from knowledge.language.rules.threads import is_unfinished, reports_done
from knowledge.language.rules.user import as_user, names_given
from knowledge.options import current

MOST_COMPARED = 5
MOST_DIFFERENT = 8


class RulesReader:
    """Given `likeness`, it also finds the duplicates that share their meaning rather than their words."""

    name = HEURISTIC

    def __init__(self, likeness: Likeness | None = None) -> None:
        self._likeness = likeness

    def analyse(self, claims: Sequence[Claim], related: Related) -> Reading:
        analyses = {claim.id: _analyse(claim) for claim in claims}
        pairs = [(claim, other) for claim in claims for other in related[claim.id][:MOST_COMPARED]]
        for claim, other in pairs:
            analyses[claim.id].verdicts[other.id] = None
        if self._likeness:
            pairs = [(claim, other) for claim, other in pairs if _may_be_reworded(claim, other)]
            same = find_paraphrases(
                [(_plain(other), _plain(claim)) for claim, other in pairs], self._likeness
            )
            for claim, other in compress(pairs, same):
                if compare(other, claim) == compare(claim, other) == COEXISTS:  # it overrules no rule
                    analyses[claim.id].verdicts[other.id] = Verdict(Relation.DUPLICATE)
        return Reading(list(analyses.values()))

    def notice(self, messages: Sequence[Message]) -> list[list[Disclosure]]:
        return [
            [
                Disclosure(text)
                for text in find_disclosures(message.text)
                if not is_covered(text, message.captured)
            ]
            for message in messages
        ]


def compare(old: Claim, new: Claim) -> Verdict:
    if reports_done(_plain(old), _plain(new)):
        return Verdict(Relation.SUPERSEDES, ENDED)
    common = frozenset(fragments(read_statement(new.project).topics))
    return comparison.compare(_statement(old), _statement(new), common)


def says_the_same(one: Claim, other: Claim) -> bool:
    return sameness.says_the_same(_statement(one), _statement(other))


@lru_cache(maxsize=256)  # a batch needs each claim's three times
def keys_of(claim: Claim) -> Keys:
    keys = keys_for(_statement(claim))
    return keys._replace(filed=keys.filed | {USER_NAME_KEY}) if names_given(claim.text) else keys


def _may_be_reworded(one: Claim, other: Claim) -> bool:
    """Most pairs end here, at a fraction of the cost."""
    first, second = _statement(one), _statement(other)
    return first.digest != second.digest and len(first.topics ^ second.topics) <= MOST_DIFFERENT


def _plain(claim: Claim) -> str:
    return as_user(claim.text, claim.user_names)


def _statement(claim: Claim) -> Statement:
    return read_statement(_plain(claim))


def _analyse(claim: Claim) -> Analysis:
    text, own, day = _plain(claim), current().domains, claim.said.date()
    domain = claim.domain or choose_domain(text, own, among=claim.domain_limits)
    dated = find_date(text, day)
    return Analysis(
        domain=domain,
        importance=weigh(text, domain, own) if claim.importance is None else claim.importance,
        dated=dated,
        graph=find_names(claim.text),
        thread=claim.text if is_unfinished(text, dated, day) else "",
    )
