"""Who the user is."""

from config.accounts.grants import Grant
from knowledge import visibility
from knowledge.context.lines import REMEMBERED, fact_line, within_budget
from knowledge.models import Fact
from knowledge.shapes import Shape, fact_shape
from knowledge.text import shorten

DOMAIN = "profile"
MOST_FACTS = 50
LENGTH = 6000


def profile_facts(grant: Grant, limit: int = MOST_FACTS) -> list[Fact]:
    return list(visibility.active_facts(grant).filter(domain=DOMAIN).order_by("-importance", "-pk")[:limit])


def profile_text(grant: Grant) -> str:
    return _as_text(profile_facts(grant))


def get_profile(grant: Grant) -> Shape:
    facts = profile_facts(grant)
    shapes = [fact_shape(fact, grant) | {"content": shorten(fact.content, 500)} for fact in facts]
    return {"profile": _as_text(facts), "facts": shapes}


def _as_text(facts: list[Fact]) -> str:
    lines = within_budget(map(fact_line, facts), LENGTH)
    return "\n".join(["# Profile", REMEMBERED, *lines]) if lines else ""
