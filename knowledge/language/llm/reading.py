"""One call in which a model reads a conversation's digest."""

from collections.abc import Sequence
from typing import Any

from config.privacy.redaction import scrub
from knowledge.checks.patterns import Forbidden
from knowledge.language.llm.calls import Model, Room
from knowledge.language.llm.prompts import Read
from knowledge.language.meaning import Claim, Digest, Entry, Finding, Handoff, Outcome, Speaker
from knowledge.language.rules.directives import restrains
from knowledge.language.rules.domains import known_domains
from knowledge.options import current
from knowledge.text import domain_key, shorten

MOST_FACTS, MOST_FILES, MOST_COMMITS = 6, 30, 15
# Tokens: for the answer, and for a question however large the model's context is.
ANSWER, LARGEST_QUESTION = 800, 14_000
SHARE_OF_KNOWN = 0.3
KNOWN_LENGTH, HANDOFF_LENGTH = 300, 400
# The characters that an entry may have. Where the person's words do not fit, each gets the next length.
USER_LENGTHS = (2400, 1200, 600, 300)
LENGTHS = {Speaker.ASSISTANT: 1800, Speaker.FAILURE: 600, Speaker.ASIDE: 400, Speaker.PROGRAM: 1000}


def read_digest(model: Model, digest: Digest, known: Sequence[Claim]) -> Outcome:
    """`known` has the facts that the model should not give again, the likeliest first."""
    question: dict[str, Any] = {
        "project": digest.project,
        "date": f"{digest.entries[-1].at:%Y-%m-%d}",
        "domains": list(known_domains(current().domains)),
        "handoff_so_far": digest.handoff_so_far,
    }
    room = Room(min(model.tokens_for(Read, question) - ANSWER, LARGEST_QUESTION))
    for_known = int(room.left * SHARE_OF_KNOWN)
    shown = _fit_the_persons_words(digest.entries, room)
    numbered = dict(enumerate(_fit_known(known, room, for_known), 1))
    question["known_facts"] = [_known_entry(claim, number) for number, claim in numbered.items()]
    question["said_before"] = [text for text in digest.said_before if room.takes(text)]
    question["commits"] = [text for text in digest.commits[:MOST_COMMITS] if room.takes(text)]
    question["files_changed"] = [path for path in digest.files[:MOST_FILES] if room.takes(path)]
    shown |= _fit_the_rest(digest.entries, room)
    question["conversation"] = [shown[place] for place in sorted(shown)]
    return _outcome(model.ask(Read, question), numbered)


def _fit_the_persons_words(entries: Sequence[Entry], room: Room) -> dict[int, dict[str, str]]:
    """By their places. If even the shortest form is too much, corrections and then the latest go in."""
    spoken = {place: entry for place, entry in enumerate(entries) if entry.speaker not in LENGTHS}
    for length in USER_LENGTHS:
        shown = {place: _entry(entry, room, length) for place, entry in spoken.items()}
        if Room(room.left * 2 // 3).takes(list(shown.values())):
            break
    in_order = sorted(shown, key=lambda place: (restrains(spoken[place].text), place), reverse=True)
    return {place: shown[place] for place in in_order if room.takes(shown[place])}


def _fit_known(known: Sequence[Claim], room: Room, tokens: int) -> list[Claim]:
    share = Room(min(tokens, room.left // 2))
    return [claim for claim in known if share.takes(_known_entry(claim)) and room.takes(_known_entry(claim))]


def _fit_the_rest(entries: Sequence[Entry], room: Room) -> dict[int, dict[str, str]]:
    """The last reply, then failures and what was made of them, then the other replies, the latest first."""
    others = [place for place, entry in enumerate(entries) if entry.speaker in LENGTHS][::-1]
    replies = [place for place in others if entries[place].speaker is Speaker.ASSISTANT]
    failures = Room(room.left // 2)
    shown = {}
    for place in dict.fromkeys(
        [*replies[:1], *(place for place in others if place not in replies), *replies]
    ):
        entry = _entry(entries[place], room, LENGTHS[entries[place].speaker])
        if (place in replies or failures.takes(entry)) and room.takes(entry):
            shown[place] = entry
    return shown


def _entry(entry: Entry, room: Room, length: int) -> dict[str, str]:
    shown = {entry.speaker.value: room.cut(entry.text, length)}
    if entry.about:
        shown["then worked" if entry.speaker is Speaker.FAILURE else "in reply to"] = room.cut(
            entry.about, 300
        )
    return shown


def _known_entry(claim: Claim, number: int = 100) -> dict[str, Any]:
    kind = "dropped" if claim.dropped else claim.kind
    return {"number": number, kind: shorten(scrub(claim.text), KNOWN_LENGTH)}


def _outcome(answer: Read, known: dict[int, Claim]) -> Outcome:
    findings = [
        Finding(
            text=fact.text,
            kind=fact.kind,
            quote=fact.quote,
            personal=fact.about == "person",
            files=tuple(fact.files),
            domain=domain_key(scrub(fact.domain)),
            importance=fact.importance,
            replaces=tuple(known[number].id for number in fact.replaces if number in known),
            forbidden=Forbidden(fact.forbids_commands, fact.forbids_edits),
        )
        for fact in answer.facts[:MOST_FACTS]
    ]
    handoff = (shorten(scrub(part), HANDOFF_LENGTH) for part in (answer.asked, answer.done, answer.left))
    again = {known[item.number].id: item.quote for item in answer.said_again if item.number in known}
    return Outcome(Handoff(*handoff), findings, again, frozenset(claim.id for claim in known.values()))
