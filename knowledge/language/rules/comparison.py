"""How a later fact stands to an earlier one. What is sure replaces a fact; what is likely is a conflict."""

from itertools import takewhile

from knowledge.language.meaning import COEXISTS, Relation, Verdict
from knowledge.language.rules.changes import (
    DENIED,
    denial,
    done,
    ending,
    new_attribute,
    new_object,
    new_value,
    stated_change,
    under_way,
)
from knowledge.language.rules.sameness import says_the_same
from knowledge.language.rules.statements import PRONOUNS, Clause, Statement, content, fragments
from knowledge.language.rules.tokens import VALUE_KINDS, Token
from knowledge.language.rules.vocabulary import (
    CUMULATIVE_VERBS,
    PREPOSITIONS,
    RELATIONS,
    SINGULAR,
    VERBS,
    is_place,
    words,
)

RULES = (denial, ending, new_attribute, new_object, new_value, stated_change)
DOUBT = Verdict(Relation.CONFLICT, "The later one tells of a change to the same thing.")
_GIVING_UP = ("end", "leave", "from", "instead-of", "not")
_PERSONAL_VERBS = words("live work like prefer allergic study eat drink drive speak go-by")
_LASTING_CHANGES = ("move", "change", "live", "work", "join", "be", "promote")
# "I switched to Zed" and "I graduated" do not say what they end.
_UNNAMED_CHANGES = {("change", "use"), ("finish", "study")}
_MOST_PLAIN_TOPICS = 8
_NOT_A_CHANGE = frozenset({"@also", "@maybe", "@brief"})
# Without a name, "my friend" in two facts is likely two people, and "my son" may be.
_MANY = words("friend colleague classmate teammate neighbour neighbor roommate flatmate cousin")
_SEVERAL = words("son daughter child sister brother aunt uncle niece nephew grandson granddaughter dog cat")


def compare(old: Statement, new: Statement, common: frozenset[str] = frozenset()) -> Verdict:
    """`common` has the words that many facts share for no reason, such as their project's name."""
    if says_the_same(old, new):
        return Verdict(Relation.DUPLICATE)
    verdict = _by_the_rules(old, new)
    return DOUBT if verdict == COEXISTS and _may_outdate(old, new, common) else verdict


def _by_the_rules(old: Statement, new: Statement) -> Verdict:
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
        return DOUBT if unnamed or mostly or not (_is_person(old) or _is_person(new)) else COEXISTS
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
    return DOUBT if names_the_other or overlaps or takes_over else COEXISTS


def _is_person(clause: Clause) -> bool:
    last = clause.subject[-1] if clause.subject else None
    return last is not None and (
        last.word == "self"
        or last.word in RELATIONS
        or (last.kind == "name" and len(clause.subject) == 1)
        or (last.kind == "han" and clause.verb in _PERSONAL_VERBS)  # Chinese has no capitals to go by
    )


def _may_outdate(old: Statement, new: Statement, common: frozenset[str]) -> bool:
    """For wordings that no rule reads: a change that gives up what the old fact names, or has its topic."""
    standing = [clause for clause in old.clauses if clause.changed or not clause.past]
    held = fragments(content(token for clause in standing for token in clause.tokens)) - common
    for clause in new.clauses:
        if not standing or clause.marks & _NOT_A_CHANGE or _are_two_people(standing[0], clause):
            continue
        own = fragments(clause.who) if _is_person(clause) and clause.who == standing[0].who else set()
        topics = fragments(content(clause.tokens)) - common - own
        shared, fewest = len(topics & held), min(len(topics), len(held - own))
        if "@now" in clause.marks or _is_from_to(clause):
            if (
                _given_up(clause) & held
                or (shared >= 2 and shared * 3 >= fewest)
                or 0 < shared == len(topics)
            ):
                return True
        elif shared == fewest > 0 and any(_gives_another_number(earlier, clause) for earlier in standing):
            return True
    return False


def _are_two_people(old: Clause, new: Clause) -> bool:
    """ "My sister" and "I", or two names that neither clause has for the other."""
    if old.who == new.who:
        return bool(PRONOUNS.intersection(old.who[:1]))
    if RELATIONS.intersection(set(old.who) ^ set(new.who)):
        return True
    are_people = all(_is_person(clause) and clause.verb in _PERSONAL_VERBS for clause in (old, new))
    return are_people and not set(old.who) & new.about


def _is_from_to(clause: Clause) -> bool:
    """Whatever its verb, that tells of a change, unless it is a journey or a range."""
    origin = [token.word for token in clause.tokens if token.word in ("from", "to")] == ["from", "to"]
    return origin and not any(is_place(token.word) or token.kind in VALUE_KINDS for token in clause.tokens)


def _given_up(clause: Clause) -> set[str]:
    """What stands next to a word of leaving: after it, or else before it, as in "Redis was dropped"."""
    found: list[Token] = []
    for position, token in enumerate(clause.tokens):
        if token.word in _GIVING_UP:
            following = takewhile(lambda one: one.word not in PREPOSITIONS, clause.tokens[position + 1 :])
            after = [one for one in following if one.word not in VERBS]
            found += after[:3] or clause.tokens[max(position - 2, 0) : position]
        elif token.word == "change" and position and clause.tokens[position - 1].kind == "name":
            found.append(clause.tokens[position - 1])  # Chinese puts what is changed before the verb
    return fragments(content(found))


def _gives_another_number(old: Clause, new: Clause) -> bool:
    before, after = old.values.get("number"), new.values.get("number")
    numbered = [[token.word for token in clause.subject if token.kind == "number"] for clause in (old, new)]
    return (
        bool(before and after and not set(before) & set(after))
        and numbered[0] == numbered[1]
        and old.about != new.about  # `new_value` has judged those
        and old.verb == new.verb not in CUMULATIVE_VERBS
        and not (new.past or _is_person(new))
    )
