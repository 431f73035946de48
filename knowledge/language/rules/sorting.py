"""How the rules sort facts. They need no network, and stand in whenever no model can be asked."""

from knowledge.language.dates import find_date
from knowledge.language.meaning import Analysis, Claim, Verdict
from knowledge.language.rules import comparison
from knowledge.language.rules.domains import choose_domain, weigh
from knowledge.language.rules.names import find_names
from knowledge.language.rules.user import as_user, names_given
from knowledge.models import FactKind
from knowledge.options import current

USER_NAME_KEY = "name of the user"


def analyse(claim: Claim) -> Analysis:
    """A fact's domain, importance, date and names."""
    text, own, day = _plain(claim), current().domains, claim.said.date()
    domain = claim.domain or choose_domain(text, own, among=claim.domain_limits)
    dated = find_date(text, day)
    is_ahead = bool(dated and dated.start and dated.start > day)
    is_open = (is_ahead or comparison.tells_of_task(text)) and claim.kind in ("", FactKind.OTHER)
    return Analysis(
        domain=domain,
        importance=weigh(text, domain, own) if claim.importance is None else claim.importance,
        dated=dated,
        graph=find_names(claim.text),
        thread=claim.text if is_open else "",
    )


def compare(old: Claim, new: Claim) -> Verdict:
    return comparison.compare(_plain(old), _plain(new))


def is_near_copy(one: Claim, other: Claim) -> bool:
    return comparison.is_near_copy(_plain(one), _plain(other))


def keys_of(claim: Claim) -> list[str]:
    keys = comparison.keys_of(_plain(claim))
    return [*keys, USER_NAME_KEY] if names_given(claim.text) else keys


def _plain(claim: Claim) -> str:
    return as_user(claim.text, claim.user_names)
