"""Where candidates come from, apart from the entity graph: keywords, meaning and dates."""

from datetime import timedelta

import numpy as np

from knowledge.search.corpus import Corpus
from knowledge.search.meaning import Meaning
from knowledge.search.ranking.keywords import Postings, length_discount
from knowledge.search.ranking.records import Question
from knowledge.search.text.dates import Period
from knowledge.search.text.terms import EITHER

# A term in more records than this is only looked up in those that also hold a rarer term.
COMMON = 20_000
# How many keyword matches, important facts and records of a period are weighed to choose the best.
CONTENDERS, IMPORTANT, DATED = 400, 2000, 2000
# People tell of a day's events for some days afterwards.
TOLD_WITHIN = timedelta(days=7)


def look_up_terms(corpus: Corpus, terms: list[str]) -> Postings:
    holders = {term: corpus.engine.matching([term.split(EITHER)], corpus.scope, COMMON) for term in terms}
    counts = np.array([len(found) for found in holders.values()], dtype=float)
    common = [term for term, found in holders.items() if len(found) == COMMON]
    rare = [term for term, found in holders.items() if 0 < len(found) < COMMON]
    for term in common:
        if others := rare or [other for other in common if other != term]:
            groups = [term.split(EITHER), EITHER.join(others).split(EITHER)]
            holders[term] = corpus.engine.matching(groups, corpus.scope, COMMON)
    return Postings(terms, [np.sort(found) for found in holders.values()], counts, corpus.size())


def by_keywords(corpus: Corpus, postings: Postings, limit: int) -> list[int]:
    """Best by BM25, tilted by importance so that a crowd of like matches cannot hide one that matters."""
    weights = postings.best(CONTENDERS)
    if len(weights) == CONTENDERS:
        weights |= postings.best(limit, among=corpus.most_important(IMPORTANT))
    if not weights or not (rows := corpus.sizes(weights)):
        return []
    ids, lengths, importances = map(np.array, zip(*rows, strict=True))
    scores = np.array([weights[record] for record in ids.tolist()]) * length_discount(lengths)
    return list(ids[np.lexsort((-ids, -scores * (1 + importances / 2)))[:limit]].tolist())


def by_date(corpus: Corpus, question: Question, postings: Postings, limit: int) -> list[int]:
    """Records from the periods that the question names, those with its words first."""
    if not question.periods:
        return []
    periods = [Period(period.start, period.end + TOLD_WITHIN) for period in question.periods]
    ids = np.array(corpus.during(periods, DATED), dtype=np.int64)
    weights = postings.held_by(ids) @ postings.weights
    return list(ids[np.lexsort((ids, -weights))[:limit]].tolist())


def by_meaning(corpus: Corpus, meaning: Meaning, limit: int) -> list[int]:
    if corpus.scope is None:
        # Few records are retired, so asking for some spare is cheaper than filtering the whole index.
        nearest = corpus.engine.nearest(meaning.model, meaning.vector, None, 2 * limit)
        allowed = corpus.allowed(nearest)
        if len(allowed) >= limit or len(nearest) < 2 * limit:
            return [record for record in nearest if record in allowed][:limit]
    return corpus.engine.nearest(meaning.model, meaning.vector, corpus.records, limit)
