"""What a model is shown of the known facts, and the checks on what it found in a conversation."""

import re
from collections.abc import Iterator, Sequence

from django.db.models import Q

from config.privacy.redaction import scrub, without_marks
from knowledge.checks.grounds import grounded_in
from knowledge.checks.patterns import Forbidden
from knowledge.consolidation.candidates import Candidates, Claims
from knowledge.consolidation.drafts import Draft, Source
from knowledge.language.meaning import (
    COEXISTS,
    Claim,
    Digest,
    Entry,
    Finding,
    Outcome,
    Relation,
    Speaker,
    Verdict,
)
from knowledge.language.reader import is_own, own_sentences
from knowledge.models import Fact, FactKind, Origin
from knowledge.paths import is_path_in_repository, tidy_path
from knowledge.text import spoken_length

MOST_KNOWN, MOST_DROPPED, MOST_SENTENCES = 120, 15, 60
SHORTEST_QUOTE = 8
_MARKUP = re.compile(r"[*_`\"'“”‘’]")


def known_facts(source: Source, digest: Digest) -> list[Fact]:
    """The likeliest to be said again or changed first.

    Private life is shown only if the person touches on it.
    """
    in_project = source.active.filter(project=source.session.project)
    instructions = source.active.filter(kind=FactKind.INSTRUCTION).exclude(Q(project=None) & Fact.PRIVATE)
    facts = [
        *source.active.filter(captures__session=source.session).order_by("-pk")[:MOST_KNOWN],
        *_touched_on(source, digest),
        *[fact for fact in source.dropped if fact.origin in (Origin.INFERRED, Origin.REPEATED)][
            :MOST_DROPPED
        ],
        *instructions.order_by("-source_count", "-pk")[:MOST_KNOWN],
        *(in_project.order_by("-pk")[:MOST_KNOWN] if source.session.project else []),
    ]
    return list(dict.fromkeys(facts))[:MOST_KNOWN]


def _touched_on(source: Source, digest: Digest) -> list[Fact]:
    said = [entry for entry in digest.entries if entry.speaker is Speaker.USER]
    texts = [(sentence.text, entry.at) for entry in said for sentence in own_sentences(entry.text)]
    claims = [
        Claim(f"{number} {project}", text, at, project_id=project)
        for number, (text, at) in enumerate(texts[-MOST_SENTENCES:])
        for project in {source.session.project_id, None}
    ]
    candidates = Candidates(claims)
    found = {fact.pk for claim in claims for fact in candidates.likeliest(claim)[:1]}
    return list(source.active.filter(pk__in=found))


def as_claims(facts: Sequence[Fact]) -> list[Claim]:
    claims = Claims(facts)
    return [claims.of(fact)._replace(dropped=fact.status == Fact.Status.RETRACTED) for fact in facts]


def checked(source: Source, outcome: Outcome, digest: Digest, known: Sequence[Fact]) -> Iterator[Draft]:
    """The findings whose quote is in the digest.

    For an instruction or a personal fact it must be the person's. Outside a project, every fact is personal.
    """
    active = {
        fact.uid: fact for fact in known if fact.status == Fact.Status.ACTIVE and fact.uid in outcome.shown
    }
    for finding in outcome.findings:
        own = _own_entry(finding.quote, digest)
        needs_own_words = finding.kind == FactKind.INSTRUCTION or finding.personal or not digest.project
        entry = own if own or needs_own_words else _entry_with(finding.quote, digest)
        if (
            entry
            and without_marks(scrub(finding.text))
            and not source.was_dropped(finding.text, finding.quote)
        ):
            draft = _draft(source, finding, entry, digest)
            draft.verdicts = {
                uid: _verdict(finding, fact, is_own_word=bool(own)) for uid, fact in active.items()
            }
            yield draft
    for uid, quote in outcome.said_again.items():
        entry = _own_entry(quote, digest) or _entry_with(quote, digest)
        if (fact := active.get(uid)) and entry and _counts_again(fact, entry, quote):
            yield from source.said_again(fact, quote=quote, at=entry.at, event_id=entry.event_id)


def _draft(source: Source, finding: Finding, entry: Entry, digest: Digest) -> Draft:
    seen = "\n".join([*digest.files, *(f"{one.text}\n{one.about}" for one in digest.entries)])
    files = [
        path
        for path in map(tidy_path, finding.files)
        if is_path_in_repository(path) and path.partition("*")[0] in seen
    ]
    proposed = finding.forbidden if finding.kind == FactKind.INSTRUCTION else Forbidden()
    own_words = " ".join(sentence.text for sentence in own_sentences(entry.text)) if proposed else ""
    forbidden = grounded_in(f"{finding.quote} {own_words} {entry.about}", proposed)
    is_allowed = not source.grant.domains or finding.domain in source.grant.domains
    return source.draft(
        finding.text,
        quote=finding.quote,
        at=entry.at,
        event_id=entry.event_id,
        personal=finding.personal,
        kind=finding.kind,
        files=[] if finding.personal else files,
        forbids_commands=forbidden.commands,
        forbids_edits=forbidden.edits,
        domain_hint=finding.domain if is_allowed else "",
        importance=finding.importance,
    )


def _verdict(finding: Finding, fact: Fact, *, is_own_word: bool) -> Verdict:
    """Only the person's own words can take an instruction away."""
    if fact.uid not in finding.replaces:
        return COEXISTS
    may_replace = is_own_word or fact.kind != FactKind.INSTRUCTION
    return Verdict(Relation.SUPERSEDES if may_replace else Relation.CONFLICT, "The model judged so.")


def _counts_again(fact: Fact, entry: Entry, quote: str) -> bool:
    """An assistant that repeats what it was told by Familiar proves nothing."""
    if entry.speaker is Speaker.USER:
        return is_own(quote, entry.text)
    return entry.speaker in (Speaker.FAILURE, Speaker.ASIDE) and fact.kind != FactKind.INSTRUCTION


def _own_entry(quote: str, digest: Digest) -> Entry | None:
    said = (entry for entry in digest.entries if entry.speaker is Speaker.USER)
    return next((entry for entry in said if _is_telling(quote) and is_own(quote, entry.text)), None)


def _entry_with(quote: str, digest: Digest) -> Entry | None:
    wanted = _plain(quote)
    holding = (
        entry for entry in digest.entries if wanted in _plain(f"{entry.about} {entry.text} {entry.about}")
    )
    return next(holding, None) if _is_telling(quote) else None


def _is_telling(quote: str) -> bool:
    """A word or two would be found anywhere."""
    return spoken_length(quote.strip()) >= SHORTEST_QUOTE


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).casefold().split())
