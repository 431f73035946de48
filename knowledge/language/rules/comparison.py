"""How a later fact stands to an earlier one. What is sure replaces a fact; what is likely is a conflict.

Every fact is filed under narrow keys and broad ones. Only one that tells of a change looks under the broad.
"""

from collections.abc import Iterable
from itertools import pairwise

from knowledge.language.meaning import COEXISTS, Relation, Verdict
from knowledge.language.rules.changes import (
    DENIED,
    attribute_of,
    denial,
    ending,
    new_attribute,
    new_object,
    new_value,
    stated_change,
)
from knowledge.language.rules.statements import PRONOUNS, Clause, Statement, content
from knowledge.language.rules.tokens import VALUE_KINDS, Token
from knowledge.language.rules.vocabulary import (
    CUMULATIVE_VERBS,
    GENERIC,
    OPPOSITES,
    PRODUCT_KINDS,
    RELATIONS,
    SINGULAR,
    VERBS,
    words,
)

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


_SILENT = words("'s be in on at of as that ' \" - “ ”")
_MAY_BE_SILENT = _SILENT | words("have name work move live")
_MEANINGFUL_MARKS = words("@maybe @past @brief @new")


def skeleton(statement: Statement) -> list[Token]:
    """The words that carry its meaning."""
    has_origin = any(token.word == "from" for token in statement.tokens)
    silent = _SILENT | (set() if has_origin else {"to"})
    if any(token.word in ("named", "name") for token in statement.tokens):
        silent |= {"have", "named", "name"}  # "I have a dog named Rex", "My dog's name is Rex"
    if any(_is_post(clause) for clause in statement.clauses):
        silent |= {"work"}
    moved_home = _tells_of_home(statement)
    kept = (token for token in statement.tokens if token.word not in silent)
    return [Token("live") if moved_home and token.word == "move" else token for token in kept]


def _tells_of_home(statement: Statement) -> bool:
    return any(
        (found := attribute_of(clause)) and found.name == "home" and found.certain
        for clause in statement.clauses
    )


def says_the_same(one: Statement, other: Statement) -> bool:
    if one.digest == other.digest:
        return True
    if (one.topics ^ other.topics) - _MAY_BE_SILENT:  # most pairs end here, at a tenth of the cost
        return False
    first, second = skeleton(one), skeleton(other)
    if len(first) < 2 or sorted(token.word for token in first) != sorted(token.word for token in second):
        return False
    if one.marks & _MEANINGFUL_MARKS != other.marks & _MEANINGFUL_MARKS or _is_over(one) != _is_over(other):
        return False
    if _roles(one) != _roles(other) or (_prepositions_differ(one, other) and not _tells_of_home(one)):
        return False
    if [token.word for token in first] == [token.word for token in second]:
        return True
    if len(one.clauses) == len(other.clauses) == 1 and _parts(one.clauses[0]) == _parts(other.clauses[0]):
        return True
    return _actors(first) == _actors(second) and _is_one_move(
        [token.word for token in first], [token.word for token in second]
    )


def _parts(clause: Clause) -> tuple[object, ...]:
    if _is_post(clause):
        return clause.who, "be", [token.word for token in (*clause.after("as"), Token("at"), *clause.head)]
    return clause.who, clause.verb, [token.word for token in clause.rest]


def _is_post(clause: Clause) -> bool:
    """To work at Acme as a nurse is to be a nurse at Acme."""
    return clause.verb == "work" and bool(clause.after("at") and clause.after("as"))


def _roles(statement: Statement) -> set[str]:
    """ "I am a teacher in Leeds" is not "My teacher is in Leeds"."""
    return {word for clause in statement.clauses if clause.verb == "be" for word in clause.about & RELATIONS}


def _prepositions_differ(one: Statement, other: Statement) -> bool:
    """To work in Paris is not to work on Paris. Before a time, any will do."""
    first, second = (
        {
            token.word: "in" if before.word == "at" else before.word
            for before, token in pairwise(statement.tokens)
            if before.word in ("in", "at", "on", "to") and token.kind not in (*VALUE_KINDS, "when")
        }
        for statement in (one, other)
    )
    return any(first[word] != second[word] for word in first.keys() & second.keys())


def _is_over(statement: Statement) -> bool:
    return any(clause.past and not clause.changed for clause in statement.clauses)


def _actors(tokens: list[Token]) -> list[str]:
    """In order, since "Alice manages Bob" is not "Bob manages Alice"."""
    return [
        token.word for token in tokens if token.kind == "name" or token.word in RELATIONS | {"self", "not"}
    ]


def _is_one_move(first: list[str], second: list[str]) -> bool:
    """Does moving one phrase turn one into the other? Swapping two would exchange their roles."""
    while first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    if len(first) < 3 or {"and", "not", "over", "from", "than"} & set(
        first
    ):  # "milk chocolate", "chocolate milk"
        return False
    return any(first[cut:] + first[:cut] == second for cut in range(1, len(first)))


# Raise it when the keys or the tables behind them change: stored facts are then filed again.
EDITION = 1
MOST_CLAUSES = 3
MOST_TOPICS = 8
_KIND_OF = {word: min(kind) for kind in (*PRODUCT_KINDS, *OPPOSITES) for word in kind}
_VAGUE = GENERIC | VERBS | {"self"}


def fragments(words: Iterable[str]) -> set[str]:
    """The distinctive words, with a run of Chinese as its pairs of characters."""
    found = set()
    for word in words:
        if word[0] >= "\u3400" and len(word) > 2:
            found |= {word[start : start + 2] for start in range(len(word) - 1)}
        elif word not in _VAGUE and word[0].isalnum():
            found.add(word)
    return found


def under_way(clause: Clause) -> set[str]:
    """The topics of "I am writing my thesis"."""
    return fragments(clause.about) if clause.progressive and not clause.past else set()


def done(clause: Clause) -> set[str]:
    """The topics of "I submitted my thesis"."""
    return fragments(content(clause.head)) if clause.past and not clause.changed else set()


def filing_keys(statement: Statement) -> set[str]:
    broad = _broad(statement)
    return (
        _narrow(statement)
        | broad
        | {f"doing {clause.who} {word}" for clause in _standing(statement) for word in under_way(clause)}
        | ({f"changed {key}" for key in broad} if _tells_of_change(statement) else set())
    )


def lookup_keys(statement: Statement, *, late: bool) -> list[str]:
    """A `late` fact also looks for the changes that may have overtaken it."""
    keys = sorted(_narrow(statement))
    keys += [f"doing {clause.who} {word}" for clause in statement.clauses for word in sorted(done(clause))]
    if _tells_of_change(statement):
        return keys + sorted(_broad(statement))
    return keys + sorted(f"changed {key}" for key in _broad(statement) if late)


def related_keys(statement: Statement) -> list[str]:
    """For a model, which can use looser matches than the rules can."""
    return sorted(_narrow(statement)) + sorted(_broad(statement))


def _tells_of_change(statement: Statement) -> bool:
    return any(clause.changed or clause.negated for clause in statement.clauses)


def _narrow(statement: Statement) -> set[str]:
    keys = (
        {"same " + " ".join(sorted(token.word for token in skeleton(statement)))}
        if statement.tokens
        else set()
    )
    for clause in _standing(statement):
        about = sorted({_KIND_OF.get(word, word) for word in clause.about})
        keys.add(f"frame {clause.who} {clause.verb} {about}")
        if attribute := attribute_of(clause):
            keys.add(f"attribute {clause.who} {attribute.name}")
        elif clause.verb in ("be", "prefer", "drive", "report") and (clause.who, clause.verb) != (
            ("self",),
            "be",
        ):
            keys.add(f"verb {clause.who} {clause.verb}")
    return keys


def _broad(statement: Statement) -> set[str]:
    keys = set()
    for clause in _standing(statement):
        topics = sorted(fragments([*clause.who, *clause.about]), key=lambda word: (-len(word), word))[
            :MOST_TOPICS
        ]
        keys |= {f"topic {_KIND_OF.get(word, word)}" for word in topics}
        # Under its subject as well, since many people's facts can share a word.
        keys |= {f"topic {clause.who} {word}" for word in topics[:4] if word not in clause.who}
        if subject := [word for word in clause.who if word != "self"]:  # "my rent" is "the rent"
            keys.add(f"subject {subject}")
        verbs = {
            clause.verb,
            *(clause.about & VERBS),
            *({"finish": ["study"], "change": ["use"]}.get(clause.verb, [])),
        }
        keys |= {f"verb {clause.who} {verb}" for verb in verbs - CUMULATIVE_VERBS - {"", "be"}}
    return keys


def _standing(statement: Statement) -> list[Clause]:
    return [clause for clause in statement.clauses if clause.changed or not clause.past][:MOST_CLAUSES]
