"""Whether two facts say the same in other words."""

from itertools import pairwise

from knowledge.language.rules.changes import attribute_of
from knowledge.language.rules.statements import Clause, Statement, content
from knowledge.language.rules.tokens import VALUE_KINDS, Token
from knowledge.language.rules.vocabulary import RELATIONS, words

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
    if one.marks & _MEANINGFUL_MARKS != other.marks & _MEANINGFUL_MARKS or is_over(one) != is_over(other):
        return False
    if roles_differ(one, other):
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


def roles_differ(one: Statement, other: Statement) -> bool:
    """Whether the words that they share play other parts in them."""
    return (
        _roles(one, other) != _roles(other, one)
        or _acts_on_user(one) != _acts_on_user(other)
        or _has_what_the_other_does(one, other)
        or _has_what_the_other_does(other, one)
        or (_prepositions_differ(one, other) and not _tells_of_home(one))
    )


def _acts_on_user(statement: Statement) -> bool:
    """ "My team cooks for me" is not "I cook for my team"."""
    tokens = [*statement.tokens, Token("")]
    return any(
        token.word == "self"
        and after.word != "'s"
        and before.kind in ("word", "han")
        and before.word not in ("when", "while", "that", "and")
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
    )


def _has_what_the_other_does(one: Statement, other: Statement) -> bool:
    """To have a coach is not to coach, nor to be one."""
    had = {clause.head[-1].word for clause in one.clauses if clause.verb == "have" and clause.head}
    done = {
        clause.verb if clause.verb not in ("", "be") else clause.head[-1 if clause.verb else 0].word
        for clause in other.clauses
        if clause.who == ("self",) and clause.verb != "have" and clause.head
    }
    return any(thing.startswith(word) for thing in had for word in done)


def _roles(statement: Statement, other: Statement) -> set[str]:
    """ "I am a teacher in Leeds" is not "My teacher is in Leeds", though it is "I teach in Leeds"."""
    done = {(clause.who, clause.verb + ending) for clause in other.clauses for ending in ("", "r", "er")}
    return {
        word
        for clause in statement.clauses
        for word in clause.about & RELATIONS
        if clause.verb == "be" and (clause.who, word) not in done
    }


def _prepositions_differ(one: Statement, other: Statement) -> bool:
    """To work in Paris is not to work on Paris, nor is to paint on it to paint it."""
    first, second = (  # before a time, any will do
        {
            token.word: "in" if before.word == "at" else before.word
            for before, token in pairwise(statement.tokens)
            if before.word in ("in", "at", "on", "to") and token.kind not in (*VALUE_KINDS, "when")
        }
        for statement in (one, other)
    )
    return any(first[word] != second[word] for word in first.keys() & second.keys()) or any(
        a.verb == b.verb not in ("", "be")
        and a.head == b.head
        and content(a.head)
        and (a.rest[:1] == a.head[:1]) != (b.rest[:1] == b.head[:1])
        for a in one.clauses
        for b in other.clauses
    )


def is_over(statement: Statement) -> bool:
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
