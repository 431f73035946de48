"""Keeps what was retracted or corrected from coming back in the words of a conversation that repeated it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from django.db.models import Exists, OuterRef, QuerySet

from config.accounts.grants import Grant
from config.privacy.phrases import ERASED
from config.projects.directory import PERSONAL
from knowledge.consolidation.candidates import user_names
from knowledge.language.cues import sentences
from knowledge.language.reader import as_user
from knowledge.language.terms import EITHER, index_terms, query_terms
from knowledge.models import Citation, Event, Fact, Session
from knowledge.projects import in_project

MOST_FACTS = 500
REPEATED = 0.8  # of a fact's terms in one sentence
_THE_USER = re.compile(r"\buser\b(?:['’]s)?|用户|我", re.IGNORECASE)  # whom a reply calls "you"

Terms = tuple[frozenset[str], ...]  # each with the terms that may stand for it


class Retractions:
    """The facts of a conversation's project, and the personal ones, that were retired since it began."""

    def __init__(self, session: Session) -> None:
        self._retracted: list[Terms] = []
        self._corrected: list[tuple[Terms, Terms]] = []  # each with the terms that its correction lacks
        retired = Fact.objects.filter(retired_at__gte=session.started_at)
        if not retired.exists():
            return
        names = user_names([None])[None]
        rows = retired.filter(in_project(session.project or PERSONAL)).order_by("-retired_at")[:MOST_FACTS]
        for content, told_in, correction in rows.values_list("content", "session", "superseded_by__content"):
            terms = _terms(content, names)
            # A single word is the fact only where it was told.
            if len(terms) < (1 if told_in == session.pk else 2):
                continue
            if correction is None:
                self._retracted.append(terms)
            elif gone := tuple(term for term in terms if term not in _terms(correction, names)):
                self._corrected.append((terms, gone))

    def are_in(self, text: str) -> bool:
        """Whether a sentence of the text repeats a retracted fact."""
        return bool(self._sentences_with(text, self._retracted))

    def outdate(self, text: str) -> bool:
        """Whether one repeats a fact as it stood before a correction."""
        return bool(self._sentences_with(text, self._corrected_in(text)))

    def remove_from(self, text: str) -> str:
        unwanted = self._sentences_with(text, self._retracted + self._corrected_in(text))
        return (
            "\n".join(sentence for sentence in sentences(text) if sentence not in unwanted)
            if unwanted
            else text
        )

    def _corrected_in(self, text: str) -> list[Terms]:
        said = set(index_terms(text)) if self._corrected else set()
        return [terms for terms, gone in self._corrected if all(said & term for term in gone)]

    def _sentences_with(self, text: str, facts: list[Terms]) -> list[str]:
        # Few facts get past the whole text, so hundreds of them cost a hook little.
        facts = _repeated(text, facts)
        return [sentence for sentence in sentences(text) if _repeated(sentence, facts)] if facts else []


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


def unretracted_events(grant: Grant, session: Session) -> QuerySet[Event]:
    """A conversation's events, without those that were erased or that a retracted fact came from."""
    retracted = Citation.objects.filter(event=OuterRef("pk"), capture__fact__status=Fact.Status.RETRACTED)
    return Event.objects.visible_to(grant).filter(~Exists(retracted), session=session).exclude(content=ERASED)
