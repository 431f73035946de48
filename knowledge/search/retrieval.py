"""One search: gather candidates from each source, fuse them into a shortlist, and reorder that."""

from dataclasses import dataclass

import numpy as np

from config.accounts.grants import Grant
from knowledge.models import Fact
from knowledge.options import current
from knowledge.search import sources
from knowledge.search.corpus import Corpus
from knowledge.search.embedding.errors import EmbeddingError
from knowledge.search.embedding.loading import report_failure
from knowledge.search.entity_source import Neighbourhood, neighbourhood_of
from knowledge.search.meaning import Meaning
from knowledge.search.ranking.evidence import Evidence
from knowledge.search.ranking.fusion import freshness, fuse
from knowledge.search.ranking.keywords import Postings
from knowledge.search.ranking.records import Question
from knowledge.search.ranking.signals import EVENT_WEIGHTS, FACT_WEIGHTS
from knowledge.search.ranking.verdict import Verdict, decide
from knowledge.search.readiness import Readiness
from knowledge.search.text.terms import without_terms

PER_SOURCE = 50
SHORTLIST = 70
WITH_NEIGHBOURS = 12


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    meaning: Meaning | None
    notice: str | None


def search(grant: Grant, corpus: Corpus, question: Question, ready: Readiness, limit: int) -> Outcome:
    postings = sources.look_up_terms(corpus, question.terms)
    meaning, trouble = None, ready.trouble
    if ready.embedder:
        # A name that is in much of the store would draw all those records near, whatever they say.
        focus = without_terms(question.text, postings.ubiquitous)
        try:
            meaning = Meaning(ready.embedder, ready.embedder.embed([focus])[0])
        except EmbeddingError as error:
            report_failure(error)
            trouble = str(error)
    evidence = _gather(grant, corpus, question, postings, meaning, limit)
    verdict = decide(evidence, FACT_WEIGHTS if corpus.model is Fact else EVENT_WEIGHTS, limit)
    notices = [f"This search was keyword-only. {trouble}"] if not meaning else []
    if not ready.complete:
        notices.append("The index is still catching up, so some records may be missed.")
    return Outcome(verdict, meaning, " ".join(notices) or None)


def _gather(
    grant: Grant, corpus: Corpus, question: Question, postings: Postings, meaning: Meaning | None, limit: int
) -> Evidence:
    depth = max(PER_SOURCE, limit)
    rankings = {
        "keywords": sources.by_keywords(corpus, postings, depth),
        "date": sources.by_date(corpus, question, postings, depth // 2),
        "meaning": sources.by_meaning(corpus, meaning, depth) if meaning else [],
    }
    entities = Neighbourhood()
    if corpus.model is Fact:
        entities = neighbourhood_of(grant, corpus, question.text, rankings["keywords"])
        rankings["entities"] = entities.best(postings, depth // 2)

    read = {record.id: record for record in corpus.read({pk for ids in rankings.values() for pk in ids})}
    half_life = current().search.half_life_days
    fresh = {pk: freshness(record, question.now, half_life) for pk, record in read.items()}
    fused = fuse(rankings, fresh)
    if question.domain:
        fused = fuse(rankings | {"domain": [pk for pk in fused if read[pk].domain == question.domain]}, fresh)

    shortlist = list(fused)[: max(SHORTLIST, limit)]
    around = set(corpus.around([read[pk] for pk in shortlist[:WITH_NEIGHBOURS]]))
    read.update((record.id, record) for record in corpus.read(around - read.keys()))
    ids = sorted(read.keys() & {*shortlist, *around})
    similarity = np.full(len(ids), np.nan)
    if meaning:
        similarity = meaning.similarity(corpus.engine.vectors_of(meaning.model, ids, len(meaning.vector)))
    return Evidence(
        question=question,
        postings=postings,
        records=[read[pk] for pk in ids],
        similarity=similarity,
        entities=entities.closeness(np.array(ids, dtype=np.int64)),
        freshness=np.array([freshness(read[pk], question.now, half_life) for pk in ids]),
        fusion=np.array([fused.get(pk, 0.0) for pk in ids]),
    )
