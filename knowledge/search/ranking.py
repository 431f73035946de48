"""From the evidence to an answer: the results in order, and how far to trust them. Free of Django."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np

from knowledge.language.languages import PARTICLES, is_mostly_latin, is_unspaced
from knowledge.language.terms import EITHER, capitalised_terms, index_terms, words_behind
from knowledge.search.arrays import Flags, Scores
from knowledge.search.evidence import JUST_OUTSIDE, Evidence, Record, length_discount, rarity
from knowledge.search.query import tells_when

FACT_WEIGHTS = {
    "meaning": 4.0,
    "keywords": 1.0,
    "exact": 4.0,
    "fusion": 0.5,
    "entities": 0.5,
    "subject": 2.0,
    "date": 5.0,
    "time": 1.0,
    "conversation": 4.5,
    "domain": 1.5,
    "importance": 1.0,
    "recency": 0.3,
}
EVENT_WEIGHTS = {
    "meaning": 2.0,
    "keywords": 1.0,
    "exact": 4.0,
    "fusion": 0.5,
    "subject": 2.5,
    "date": 5.0,
    "time": 2.0,
    "neighbours": 2.5,
    "conversation": 4.5,
    "reply": 2.3,
    "context": 1.5,
    "substance": 3.0,
    "recency": 0.3,
}

# The similarity of a typical good match. Without a vector, keywords make up for up to this much.
GOOD_SIMILARITY = 0.55
# Meaning counts in proportion to the best match, unless that is weaker than this.
WEAK_SIMILARITY = 0.3
TELLING_LENGTH = 100  # a message this long is half way to having substance
ALL_WORDS = 0.3  # what holding every word is worth, beside holding every code
# What is left of a score that is beside the point, and the share of the best match that makes a good one.
BESIDE_THE_POINT, GOOD_SHARE = 0.4, 0.6
DISPUTE_LEAD, DISPUTE_DEPTH = 0.001, 3
_FIRST_PERSON = re.compile(r"\bI\b")
_ASKS = re.compile("[?？]")


def measure(evidence: Evidence, meaning_per_keyword: float) -> dict[str, Scores]:
    records, question = evidence.records, evidence.question
    lengths = np.array([record.length for record in records], dtype=float)
    keywords = _scaled(evidence.held @ evidence.postings.weights * length_discount(lengths))
    meaning = np.nan_to_num(evidence.similarity).clip(0)
    stand_in = np.isnan(evidence.similarity) * keywords * GOOD_SIMILARITY
    best = max(meaning.max(), WEAK_SIMILARITY)
    match = (keywords + 3 * (meaning + stand_in)) / 4
    signals = {
        "meaning": meaning / best,
        "keywords": keywords + stand_in / max(best, GOOD_SIMILARITY) * meaning_per_keyword,
        "exact": _exact(evidence),
        "fusion": _scaled(evidence.fusion),
        "entities": evidence.entities,
        "subject": _about_whom_asked(evidence),
        "date": evidence.date_closeness * (0.3 + 0.7 * _scaled(match)),
        "time": np.array([question.asks_when and tells_when(r.opening) for r in records], dtype=float),
        "neighbours": _with_neighbours(evidence),
        "conversation": _best_of_sitting(evidence, match),
        "reply": after_a_question(evidence, match),
        "context": np.mean([np.append(meaning, 0)[evidence.neighbours[step]] for step in (-2, 1)], axis=0),
        "substance": _substance(evidence, lengths),
        "domain": np.array([bool(question.domain) and r.domain == question.domain for r in records], float),
        "importance": np.array([record.importance for record in records]),
        "recency": evidence.freshness,
    }
    discount = np.where(_is_beside_the_point(evidence, _scaled(meaning + stand_in)), BESIDE_THE_POINT, 1)
    return {name: values * discount for name, values in signals.items()}


def _is_beside_the_point(evidence: Evidence, match: Scores) -> Flags:
    """About another day, when the day asked for has a good match; or about another person than the asker."""
    # A fact is dated by what it tells of. A message often tells of an earlier day.
    is_dated = all(record.domain for record in evidence.records)
    inside = evidence.date_closeness > JUST_OUTSIDE
    one_day = all(period.end - period.start <= timedelta(days=1) for period in evidence.question.periods)
    other_time = ~inside & (one_day and is_dated and (match[inside] >= GOOD_SHARE).any())
    if not evidence.question.is_about_asker or any(capitalised_terms(evidence.question.text)):
        return np.asarray(other_time)
    theirs = [one.domain == "people" and not _FIRST_PERSON.search(one.opening) for one in evidence.records]
    return np.asarray(other_time | theirs)


def after_a_question(evidence: Evidence, values: Scores) -> Scores:
    """The value of the record before, if that one asks something. A reply seldom repeats the question."""
    asks = np.array([bool(_ASKS.search(record.opening)) for record in evidence.records])
    return np.append(values * asks, 0)[evidence.neighbours[-1]]


def _substance(evidence: Evidence, lengths: Scores) -> Scores:
    """People give their news early, at some length, and not as a question. Tool output is long regardless."""
    told = np.where(np.isnan(evidence.similarity), 0.5, lengths / (lengths + TELLING_LENGTH))
    early = np.array([max(record.position, 1) ** -0.5 for record in evidence.records])
    ends_asking = np.array([record.opening.rstrip().endswith(("?", "？")) for record in evidence.records])
    return np.asarray(0.7 * told + 0.4 * early - 0.2 * ends_asking).clip(0)


def _exact(evidence: Evidence) -> Scores:
    """For records with all the question's numbers, or else all its words. Vectors confuse lookalikes."""
    if evidence.numbers.any():
        return np.asarray(
            evidence.held[:, evidence.numbers].all(axis=1) * evidence.postings.share(evidence.held)
        )
    return np.asarray(evidence.held.all(axis=1) * evidence.postings.share(evidence.held) * ALL_WORDS)


def _about_whom_asked(evidence: Evidence) -> Scores:
    """Whether the speaker, or else the first name in the record, is someone whom the question names."""
    question = evidence.question
    names = {
        *capitalised_terms(question.text),
        *(term.partition(EITHER)[0] for term in evidence.postings.ubiquitous),
    }
    return np.array([bool(names) and _subject(record) in names for record in evidence.records], dtype=float)


def _subject(record: Record) -> str | None:
    return next(
        iter(index_terms(record.speaker) if record.speaker else capitalised_terms(record.opening)), None
    )


def _with_neighbours(evidence: Evidence) -> Scores:
    """The share of the question's words that a record and those around it hold between them."""
    padded = np.vstack([evidence.held, np.zeros_like(evidence.held[:1])])
    held = np.any([evidence.held, *(padded[rows] for rows in evidence.neighbours.values())], axis=0)
    return evidence.postings.share(held)


def _best_of_sitting(evidence: Evidence, match: Scores) -> Scores:
    best = np.zeros(len(match))
    np.maximum.at(best, evidence.sittings, match)
    return best[evidence.sittings]


def _scaled(values: Scores) -> Scores:
    return values / max(values.max(), 1e-9)


LOW_CONFIDENCE = 0.4
RELATED = 0.12  # the least similarity that counts as evidence
# What holding all the question's words adds to the similarity, and what they imply without a vector.
BY_WORDS, WITHOUT_VECTOR = 0.45, 0.2
# The record this far down shows what similarity chance gives in this store, which is then discounted.
CROWD_RANK, CROWD_SHARE, MOST_CROWD = 30, 0.7, 0.35
# Evidence is multiplied by the first if the store knows none of the question's words, by the second if all.
STRANGE, FAMILIAR = 1.15, 1.7
TRANSLATED = 0.6  # the share of the words that counts as known, for a record in another script
# A store of a few facts cannot tell rare words from common ones, so it is treated as this much larger.
UNSEEN_RECORDS = 50
LONE_CHARACTER = 0.3
# What a record without the number asked about is worth: invoice 17 is not invoice 18.
OTHER_NUMBER = 0.35
# How much of a matching question's confidence goes to the message after it.
REPLY_SHARE = 0.8


def is_supported(evidence: Evidence, *, replies: bool) -> Flags:
    """Being near a match is not enough to be a result, unless the record replies to it."""
    matches = evidence.held.any(axis=1) | (evidence.similarity >= RELATED) | (evidence.entities > 0)
    if replies:
        matches |= after_a_question(evidence, matches.astype(float)) > 0
    return matches | (evidence.date_closeness > 0.8 * JUST_OUTSIDE)


def confidences(evidence: Evidence, words: "Words", *, replies: bool) -> Scores:
    """Meaning and words add up. Words that no record holds count against both."""
    held = words.held @ words.shares
    descending = np.sort(np.nan_to_num(evidence.similarity))[::-1]
    crowd = np.clip(descending[CROWD_RANK], 0, MOST_CROWD) if len(descending) > CROWD_RANK else 0
    meaning = (evidence.similarity - CROWD_SHARE * crowd).clip(0)
    meaning = np.where(np.isnan(meaning), WITHOUT_VECTOR * held**2, meaning)
    # A record in another script cannot hold the question's words, so their absence says nothing.
    is_latin = is_mostly_latin(evidence.question.text)
    translated = np.array([is_mostly_latin(record.opening[:100]) != is_latin for record in evidence.records])
    known = np.maximum(words.known @ words.shares, translated * TRANSLATED)
    own = (meaning + BY_WORDS * held) * (STRANGE + (FAMILIAR - STRANGE) * known)
    if evidence.numbers.any():
        lacking = ~evidence.held[:, evidence.numbers].any(axis=1)
        own[lacking] *= OTHER_NUMBER
    own = own.clip(0, 1)
    return np.maximum(own, REPLY_SHARE * after_a_question(evidence, own)) if replies else own


@dataclass(frozen=True)
class Words:
    """The question's words, a column each. In Chinese, each character stands for half a word."""

    shares: Scores  # how much of the question each stands for; they add up to 1
    held: Scores  # how far each record holds it
    known: Scores  # how far any record in the store does


def weigh_words(evidence: Evidence) -> Words:
    postings = evidence.postings
    rarities = rarity(postings.counts, postings.total + UNSEEN_RECORDS)
    # A record from the right time need not spell out the date. The last row is the store as a whole.
    held = evidence.held | np.outer(evidence.date_closeness > JUST_OUTSIDE, evidence.dates)
    held = np.vstack([held, postings.known | evidence.dates])
    columns: defaultdict[str, list[int]] = defaultdict(list)
    for column, term in enumerate(postings.terms):
        for word in sorted(set(term) - PARTICLES) if is_unspaced(term) else [term]:
            columns[word].append(column)
    weights, found = np.zeros(len(columns)), np.zeros((len(held), len(columns)))
    for place, (word, among) in enumerate(columns.items()):
        # A character that is held without its neighbour is most often part of some other word.
        pairs = [column for column in among if set(postings.terms[column]) - PARTICLES - set(word)]
        credit = [1 if column in pairs or not pairs else LONE_CHARACTER for column in among]
        found[:, place] = (held[:, among] * credit).max(axis=1)
        known = [column for column in pairs or among if postings.known[column]]
        weights[place] = rarities[known or among].max() / (2 if is_unspaced(word) else 1)
    return Words(weights / max(weights.sum(), 1e-9), found[:-1], found[-1])


@dataclass(frozen=True)
class Hit:
    id: int
    score: float
    confidence: float
    signals: dict[str, float]  # these add up to `score`
    matched_terms: list[str]


@dataclass(frozen=True)
class Verdict:
    hits: list[Hit] = field(default_factory=list)
    confidence: float = 0.0
    coverage: float = 0.0
    unknown_terms: list[str] = field(default_factory=list)


def decide(evidence: Evidence, weights: Mapping[str, float], limit: int) -> Verdict:
    terms = np.array(evidence.question.terms, dtype=object)
    unknown = list(terms[~evidence.postings.known & ~evidence.dates])
    if not evidence.records:
        return Verdict(unknown_terms=unknown)
    values = measure(evidence, weights["meaning"] / weights["keywords"])
    parts = {name: values[name] * weight / sum(weights.values()) for name, weight in weights.items()}
    scores = np.sum(list(parts.values()), axis=0)
    replies, words = "reply" in weights, weigh_words(evidence)
    trust, supported = confidences(evidence, words, replies=replies), is_supported(evidence, replies=replies)
    parts["dispute"] = np.zeros(len(scores))
    leading = np.sort(scores)[-DISPUTE_DEPTH:][0]
    for older, newer in evidence.disputes:
        # A conflict is only a suspicion, so it reorders two good answers and promotes no poor one.
        if scores[older] >= leading and GOOD_SHARE * scores[older] <= scores[newer] <= scores[older]:
            parts["dispute"][newer] += scores[older] + DISPUTE_LEAD - scores[newer]
            scores[newer] = scores[older] + DISPUTE_LEAD
            trust[newer] = max(trust[newer], trust[older])
    # Records come in order of id, so the newer of two equals wins.
    order = np.argsort(scores, kind="stable")[::-1]
    order = order[supported[order]][:limit]
    hits = [
        Hit(
            id=evidence.records[row].id,
            score=round(float(scores[row]), 4),
            confidence=round(float(trust[row]), 3),
            signals={name: round(float(part[row]), 4) for name, part in parts.items() if part[row]},
            matched_terms=list(
                dict.fromkeys(term.partition(EITHER)[0] for term in terms[evidence.held[row]])
            ),
        )
        for row in order
    ]
    coverage = round(float(words.held[order].max(axis=0, initial=0) @ words.shares), 3)
    return Verdict(hits, max((hit.confidence for hit in hits), default=0.0), coverage, unknown)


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
