"""How a later fact stands to an earlier one. What is sure replaces a fact; what is likely is a conflict."""

from knowledge.language.rules.endings import DENIED, denial, ending
from knowledge.language.rules.keys import done, fragments, under_way
from knowledge.language.rules.replacements import new_attribute, new_object
from knowledge.language.rules.sameness import says_the_same
from knowledge.language.rules.statements import PRONOUNS, Clause, Statement
from knowledge.language.rules.values import new_value, stated_change
from knowledge.language.rules.verdicts import COEXISTS, Relation, Verdict
from knowledge.language.rules.vocabulary import RELATIONS, SINGULAR, words

RULES = (denial, ending, new_attribute, new_object, new_value, stated_change)
_LASTING_CHANGES = ("move", "change", "live", "work", "join", "be", "promote")
# "I switched to Zed" and "I graduated" do not say what they end.
_UNNAMED_CHANGES = {("change", "use"), ("finish", "study")}
_MOST_PLAIN_TOPICS = 8
_NOT_A_CHANGE = frozenset({"@also", "@maybe", "@brief"})
# Without a name, "my friend" in two facts is likely two people, and "my son" may be.
_MANY = words("friend colleague classmate teammate neighbour neighbor roommate flatmate cousin")
_SEVERAL = words("son daughter child sister brother aunt uncle niece nephew grandson granddaughter dog cat")


def compare(old: Statement, new: Statement) -> Verdict:
    if says_the_same(old, new):
        return Verdict(Relation.DUPLICATE)
    if new.marks & _NOT_A_CHANGE and not (
        "@maybe" not in new.marks and any(_ends_something(clause) for clause in new.clauses)
    ):
        return COEXISTS
    # In longer texts two facts nearly always share some word, which is then no ground for suspicion.
    plain = max(len(old.topics), len(new.topics)) <= _MOST_PLAIN_TOPICS
    verdicts = [
        _compare_clauses(earlier, later, suspicious=plain) for earlier in old.clauses for later in new.clauses
    ]
    verdict = max(verdicts, default=COEXISTS)
    if verdict.relation == Relation.SUPERSEDES and (
        old.is_compound
        or (old.marks | new.marks) & {"@maybe", "@brief"}
        # One can work at a company and for a person.
        or ("@vague" in old.marks ^ new.marks and "@now" not in new.marks)
        or _repeats(old, new)
        or (_may_add(new) and verdict.reason != DENIED)
    ):
        return Verdict(Relation.CONFLICT, verdict.reason)
    return verdict


def _ends_something(clause: Clause) -> bool:
    return clause.changed and (clause.negated or clause.verb in ("end", "leave"))


def _may_add(statement: Statement) -> bool:
    """A new address replaces the old one; a new laptop may stand beside it."""
    return statement.marks & {"@new", "@now"} == {"@new"} and not any(
        SINGULAR.intersection(clause.who) for clause in statement.clauses
    )


def _repeats(old: Statement, new: Statement) -> bool:
    """Does the later fact affirm the earlier one too, as in "I work at Acme, and I work at Initech"?"""
    earlier = old.clauses[0]
    return len(new.clauses) > 1 and any(
        (later.who, later.verb, later.about, later.values, later.negated, later.past)
        == (earlier.who, earlier.verb, earlier.about, earlier.values, earlier.negated, earlier.past)
        for later in new.clauses
    )


def _compare_clauses(old: Clause, new: Clause, *, suspicious: bool) -> Verdict:
    if old.who == new.who and under_way(old) & done(new):
        return Verdict(Relation.CONFLICT, "The later one may tell how it ended.")
    # What is over stays true, and overturns nothing. "He" in two facts need not be one man.
    if any(
        (clause.past and not clause.changed) or PRONOUNS.intersection(clause.who[:1]) for clause in (old, new)
    ):
        return COEXISTS
    verdicts = [verdict for rule in RULES if (verdict := rule(old, new))]
    if not verdicts:
        return _suspicion(old, new) if suspicious else COEXISTS
    verdict = max(verdicts)
    if verdict.relation == Relation.SUPERSEDES and _may_be_another(old, new):
        return Verdict(Relation.CONFLICT, verdict.reason)
    return verdict


def _may_be_another(old: Clause, new: Clause) -> bool:
    """Could the two speak of different people or occasions?"""
    if not old.who or old.who[-1] in _MANY:
        return True
    return not new.changed and (
        old.who[-1] in _SEVERAL or any(token.kind == "when" for token in old.rest + new.rest)
    )


def _suspicion(old: Clause, new: Clause) -> Verdict:
    """A change to the same subject and topic, in words that no rule reads."""
    if not new.changed or (old.past and old.verb not in _LASTING_CHANGES):
        return COEXISTS
    doubt = Verdict(Relation.CONFLICT, "The later one tells of a change to the same thing.")
    old_subject, new_subject = fragments(old.who), fragments(new.who)
    shared = fragments(old.about) & fragments(new.about)
    if old.who == new.who:
        unnamed = (
            new.verb == "die"
            or (new.verb, old.verb) in _UNNAMED_CHANGES
            or (new.verb == "finish" and "student" in old.about)
        )
        # Of a person much is said, so one word in common counts only where it is most of what is said.
        mostly = shared and len(shared) * 2 >= min(len(fragments(old.about)), len(fragments(new.about)))
        return doubt if unnamed or mostly or not _is_person(old) else COEXISTS
    # "Marcus's brother" is not Marcus.
    if RELATIONS.intersection(set(old.who) ^ set(new.who)) and new.verb != "die":
        return COEXISTS
    names_the_other = old_subject & fragments(new.about) or new_subject & fragments(old.about)
    if new.verb not in ("die", "end", "leave", "change", "move", "lead") and (
        _is_person(old) or not new_subject & fragments(old.about)
    ):
        names_the_other = set()
    overlaps = (
        not (_is_person(old) or _is_person(new))
        and old_subject
        and new_subject
        and (old_subject <= new_subject or new_subject <= old_subject)
    )
    takes_over = (
        old.verb == new.verb and old.verb in ("lead", "manage", "have") and shared and old.about == new.about
    )
    return doubt if names_the_other or overlaps or takes_over else COEXISTS


def _is_person(clause: Clause) -> bool:
    last = clause.subject[-1] if clause.subject else None
    return last is not None and (
        last.word == "self" or last.word in RELATIONS or (last.kind == "name" and len(clause.subject) == 1)
    )
