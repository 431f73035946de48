"""One search: gather candidates from each source, fuse them into a shortlist, and reorder that."""

import numpy as np

from config.access.grants import Grant
from config.options.file import current
from knowledge.models import Fact
from knowledge.search import entity_source, sources
from knowledge.search.corpus import Corpus
from knowledge.search.meaning import Meaning
from knowledge.search.ranking.fusion import freshness, fuse
from knowledge.search.ranking.records import Question
from knowledge.search.ranking.signals import Evidence

PER_SOURCE = 60
SHORTLIST = 80
WITH_NEIGHBOURS = 15


def gather(grant: Grant, corpus: Corpus, question: Question, meaning: Meaning | None, limit: int) -> Evidence:
    depth = max(PER_SOURCE, limit)
    postings = sources.look_up_terms(corpus, question.terms)
    rankings = {
        "keywords": sources.by_keywords(corpus, postings, depth),
        "date": sources.by_date(corpus, question, postings, depth // 2),
        "meaning": sources.by_meaning(corpus, meaning, depth) if meaning else [],
    }
    entities = {}
    if corpus.model is Fact:
        entities = entity_source.entities_in_question(grant, question.text, rankings["keywords"])
        rankings["entities"] = entity_source.by_entities(grant, entities, depth // 2)

    read = {record.id: record for record in corpus.read({pk for ids in rankings.values() for pk in ids})}
    half_life = current().search.half_life_days
    fresh = {pk: freshness(record, question.now, half_life) for pk, record in read.items()}
    fused = fuse(rankings, fresh)
    if question.domain:
        fused = fuse(rankings | {"domain": [pk for pk in fused if read[pk].domain == question.domain]}, fresh)

    shortlist = [read[pk] for pk in list(fused)[: max(SHORTLIST, limit)]]
    around = set(corpus.around(shortlist[:WITH_NEIGHBOURS])) - {record.id for record in shortlist}
    records = sorted(shortlist + corpus.read(around))
    ids = [record.id for record in records]
    closeness = entity_source.closeness_of(corpus, entities, ids)
    vectors = corpus.engine.vectors_of(meaning.model, ids, len(meaning.vector)) if meaning else None
    return Evidence(
        question=question,
        records=records,
        held=postings.held_by(np.array(ids, dtype=np.int64)),
        term_weights=postings.weights,
        known_terms=np.array([len(holders) > 0 for holders in postings.holders], dtype=bool),
        vectors=vectors,
        similarity=meaning.similarity(vectors)
        if meaning and vectors is not None
        else np.full(len(ids), np.nan),
        entities=np.array([closeness.get(pk, 0.0) for pk in ids]),
        freshness=np.array([freshness(record, question.now, half_life) for record in records]),
        fusion=np.array([fused.get(pk, 0.0) for pk in ids]),
    )
