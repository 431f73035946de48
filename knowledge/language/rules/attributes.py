"""The things that a person has one of at a time: a home, an employer, a marital state."""

from typing import NamedTuple

from knowledge.language.rules.places import is_place
from knowledge.language.rules.statements import Clause, content
from knowledge.language.rules.tokens import Token
from knowledge.language.rules.vocabulary import OCCUPATIONS, PRODUCTS

_PARTS_OF_A_WORKPLACE = ("家", "家里", "部", "部门", "组", "楼", "室", "团队", "晚上", "周末")


class Attribute(NamedTuple):
    name: str
    value: str
    certain: bool = True  # False where the verb has other senses: one can also join a club


def attribute_of(clause: Clause) -> Attribute | None:
    if clause.negated or (clause.past and not clause.changed):
        return None
    if state := next((token.word for token in clause.rest if "=" in token.word[1:]), None):
        name, _, value = state.partition("=")
        # A celebrant marries couples, and stays single.
        others = any(token.kind == "number" for token in clause.head) or clause.after("as")
        return None if "=" in value else Attribute(name, value, not (name == "marriage" and others))
    if clause.verb == "eat" and clause.about == {"meat"}:
        return Attribute("diet", "meat")
    if clause.verb == "move" and clause.rest and clause.rest[0].word not in ("to", "from"):
        return None  # it is a thing that was moved
    if clause.verb in ("live", "move") and (place := _name(clause.after("in", "to") or clause.head)):
        return (
            None if place in PRODUCTS else Attribute("home", place, clause.verb == "live" or is_place(place))
        )
    if clause.verb in ("work", "join") and (
        employer := _name(clause.after("at") if clause.verb == "work" else clause.head)
    ):
        return (
            None
            if is_place(employer) or employer.endswith(_PARTS_OF_A_WORKPLACE)
            else Attribute(
                "job", employer, clause.verb == "work" or bool(content(clause.after("as")) & OCCUPATIONS)
            )
        )
    if (
        clause.verb in ("be", "promote")
        and content(clause.head) & OCCUPATIONS
        and not any(token.word == "'s" for token in clause.head)
    ):
        return Attribute("title", " ".join(token.word for token in clause.head), clause.verb == "promote")
    if clause.verb == "go-by" and (name := _name(clause.rest)):
        return Attribute("form of address", name)
    return None


def _name(phrase: tuple[Token, ...]) -> str:
    if not phrase or phrase[0].kind not in ("name", "han"):
        return ""
    return " ".join(
        token.word for token in phrase if token.kind in ("name", "han") or not token.word.isascii()
    )
