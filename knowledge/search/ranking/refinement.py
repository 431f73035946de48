"""What to tell a caller whose search found little."""

from knowledge.search.ranking.confidence import LOW_CONFIDENCE
from knowledge.search.ranking.verdict import Verdict
from knowledge.search.text.terms import words_behind

MAX_WORDS = 5


def suggest_refinement(query: str, verdict: Verdict, has_pending: bool = False) -> str | None:
    if verdict.confidence >= LOW_CONFIDENCE:
        return None
    if has_pending:
        return "See `pending`: it holds matching captures that are not consolidated yet."
    advice = "Try other words, or the name of a person, place or project. It may never have been mentioned."
    if unknown := words_behind(verdict.unknown_terms, query)[:MAX_WORDS]:
        return f"Nothing found mentions {', '.join(unknown)}. {advice}"
    return f"Nothing matches closely. {advice}"
