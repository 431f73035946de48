"""How a later fact stands to an earlier one. Only what is sure replaces a fact; what is likely is a conflict."""

from knowledge.heuristic.changes import RULES
from knowledge.heuristic.keys import fragments
from knowledge.heuristic.sameness import says_the_same
from knowledge.heuristic.statements import PRONOUNS, Clause, Statement
from knowledge.heuristic.verdicts import COEXISTS, Relation, Verdict
from knowledge.heuristic.vocabulary import RELATIONS

_NOT_A_CHANGE = frozenset({"@also", "@maybe", "@brief"})


def compare(old: Statement, new: Statement) -> Verdict:
    if says_the_same(old, new):
        return Verdict(Relation.DUPLICATE)
    if new.marks & _NOT_A_CHANGE and not (
        "@maybe" not in new.marks and any(_ends_something(clause) for clause in new.clauses)
    ):
        return COEXISTS
    verdicts = [_compare_clauses(earlier, later) for earlier in old.clauses for later in new.clauses]
    verdict = max(verdicts, default=COEXISTS)
    if verdict.relation == Relation.SUPERSEDES and (
        old.is_compound or (old.marks | new.marks) & {"@maybe", "@brief"} or _repeats(old, new)
    ):
        return Verdict(Relation.CONFLICT, verdict.reason)
    return verdict


def _ends_something(clause: Clause) -> bool:
    return clause.changed and (clause.negated or clause.verb in ("end", "leave"))


def _repeats(old: Statement, new: Statement) -> bool:
    """Does the later fact affirm the earlier one too, as in "I work at Acme, and I work at Initech"?"""
    earlier = old.clauses[0]
    return len(new.clauses) > 1 and any(
        (later.who, later.verb, later.about, later.values, later.negated, later.past)
        == (earlier.who, earlier.verb, earlier.about, earlier.values, earlier.negated, earlier.past)
        for later in new.clauses
    )


def _compare_clauses(old: Clause, new: Clause) -> Verdict:
    # What is over stays true, and overturns nothing. "He" in two facts need not be one man.
    if any(
        (clause.past and not clause.changed) or PRONOUNS.intersection(clause.who[:1]) for clause in (old, new)
    ):
        return COEXISTS
    verdicts = [verdict for rule in RULES if (verdict := rule(old, new))]
    if not verdicts:
        return _suspicion(old, new)
    verdict = max(verdicts)
    if verdict.relation == Relation.SUPERSEDES and (not old.who or not old.verb):
        return Verdict(Relation.CONFLICT, verdict.reason)
    return verdict


def _suspicion(old: Clause, new: Clause) -> Verdict:
    """A change to the same subject and topic, in words that no rule reads."""
    if not new.changed or (old.past and old.verb not in ("move", "change", "live", "work", "join", "be")):
        return COEXISTS
    old_subject, new_subject = fragments(old.who), fragments(new.who)
    shared = (old_subject | fragments(old.about) | {old.verb} & {"study", "work", "drive", "smoke"}) & (
        new_subject | fragments(new.about) | {new.verb}
    )
    if new.verb == "finish" and (old.verb == "study" or "student" in old.about) and old.who == new.who:
        shared |= {"study"}
    if old.who == new.who:
        is_person = (
            old.who == ("self",)
            or (old.who[-1:] and old.who[-1] in RELATIONS)
            or all(token.kind == "name" for token in old.subject)
        )
        related = (
            bool(shared - old_subject)
            or not is_person
            or new.verb == "die"
            or (new.verb == "change" and old.verb in ("use", "take", "drink", "eat"))
        )
    else:
        # One must speak of the other's subject, or the user of a thing: "Marcus's brother" is not Marcus.
        crosses = old_subject & fragments(new.about) or new_subject & fragments(old.about)
        overlaps = (
            old_subject & new_subject
            and not RELATIONS.intersection(set(old.who) ^ set(new.who))
            and (old_subject <= new_subject or new_subject <= old_subject)
        )
        related = bool(crosses or overlaps)
    return (
        Verdict(Relation.CONFLICT, "The later one tells of a change to the same thing.")
        if related
        else COEXISTS
    )
