"""Keeps what was retracted from coming back in the words of a conversation that repeated it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from knowledge.consolidation.candidates import user_names
from knowledge.language.cues import sentences
from knowledge.language.reader import as_user
from knowledge.language.terms import EITHER, index_terms, query_terms
from knowledge.models import Fact, Session
from knowledge.projects import in_project

MOST_FACTS = 500
REPEATED = 0.8  # of a fact's terms in one sentence
_THE_USER = re.compile(r"\buser\b(?:['’]s)?|用户|我", re.IGNORECASE)  # whom a reply calls "you"

Terms = tuple[frozenset[str], ...]  # each with the terms that may stand for it


class Retractions:
    """The facts of a conversation's project, and the personal ones, that were retracted since it began."""

    def __init__(self, session: Session) -> None:
        self._facts: list[Terms] = []
        retracted = Fact.objects.filter(status=Fact.Status.RETRACTED, retired_at__gte=session.started_at)
        if not retracted.exists():
            return
        names = user_names([""])[""]
        rows = retracted.filter(in_project(session.project)).order_by("-retired_at")[:MOST_FACTS]
        for content, told_in in rows.values_list("content", "session"):
            terms = _terms(content, names)
            # A single word is the fact only where it was told.
            if len(terms) > 1 or (terms and told_in == session.pk):
                self._facts.append(terms)

    def are_in(self, text: str) -> bool:
        # Few facts get past the whole text, so hundreds of them cost a hook little.
        facts = _repeated(text, self._facts)
        return bool(facts) and any(_repeated(sentence, facts) for sentence in sentences(text))

    def remove_from(self, text: str) -> str:
        if not (facts := _repeated(text, self._facts)):
            return text
        return "\n".join(sentence for sentence in sentences(text) if not _repeated(sentence, facts))


@lru_cache(maxsize=MOST_FACTS)
def _terms(content: str, names: Sequence[str]) -> Terms:
    told = _THE_USER.sub(" ", as_user(content, names))
    return tuple(frozenset(term.split(EITHER)) for term in query_terms(told, at_least_one=False))


def _repeated(text: str, facts: list[Terms]) -> list[Terms]:
    said = set(index_terms(text)) if facts else set()
    return [fact for fact in facts if _repeats(said, fact)]


def _repeats(said: set[str], fact: Terms) -> bool:
    """With another number, it is another fact."""
    missing = [term for term in fact if said.isdisjoint(term)]
    is_close = len(fact) - len(missing) >= REPEATED * len(fact)
    return is_close and not any(re.search(r"\d", word) for term in missing for word in term)
