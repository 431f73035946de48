"""A later clause that gives another number, time or date for the same thing."""

from knowledge.language.rules.likeness import are_rivals, class_of, within
from knowledge.language.rules.statements import Clause, content
from knowledge.language.rules.tokens import Token
from knowledge.language.rules.verdicts import COEXISTS, Verdict, replaces_if
from knowledge.language.rules.vocabulary import (
    CUMULATIVE_VERBS,
    GENERIC,
    MEASURING_VERBS,
    RELATIONS,
    SINGULAR,
)

CHANGED = "The later one says that it was changed."
_DOSES = ("mg", "mcg", "ml", "iu", "unit", "pill", "tablet")


def new_value(old: Clause, new: Clause) -> Verdict | None:
    """The same words around another value: "Standup is at 9:30", then "Standup is at 10:00"."""
    if (
        (old.who, old.verb) != (new.who, new.verb)
        or old.negated
        or new.negated
        or old.about - GENERIC != new.about - GENERIC
    ):
        return None
    differing = [kind for kind in old.values if kind in new.values and old.values[kind] != new.values[kind]]
    if not differing or (old.about != new.about and not new.changed):
        return None
    kind, reason = differing[0], f"The {differing[0]} differs."
    changes = [now for was, now in zip(old.values[kind], new.values[kind], strict=False) if was != now]
    alone = (
        len(differing) == len(changes) == 1
        and len(old.values[kind]) == len(new.values[kind])
        and old.values.keys() == new.values.keys()
    )
    if not alone:
        return (
            replaces_if(new.verb == "be" and old.values.keys() == set(differing), reason)
            if new.changed and new.verb not in CUMULATIVE_VERBS
            else COEXISTS
        )
    if _has_one_value(new, kind, changes[0]):
        return replaces_if(True, reason)
    if new.verb in CUMULATIVE_VERBS or new.verb in ("join", "end", "leave", "finish"):
        return COEXISTS
    return replaces_if(new.changed, reason) if new.changed or new.verb in MEASURING_VERBS else COEXISTS


def _has_one_value(clause: Clause, kind: str, value: str) -> bool:
    if kind == "time":
        return clause.verb in ("wake", "sleep") or (
            clause.verb in ("be", "start", "open", "close") and clause.who != ("self",)
        )
    if kind != "number":
        return clause.verb in ("be", "expire") and bool(SINGULAR & set(clause.who) - RELATIONS)
    position = [token.word for token in clause.rest].index(value)
    label = clause.rest[position - 1] if position else Token("in")
    if content([label]) and label.word.isalpha():
        # "Python 3.13" and "port 80" are values; "ticket 42" only says which ticket.
        is_value = label.kind == "name" or label.word in SINGULAR
        # A server may listen on two ports, and a person use two versions.
        may_have_two = clause.verb == "listen" or clause.who == ("self",)
        return is_value and clause.verb in MEASURING_VERBS | {"run"} and not may_have_two
    counted = clause.rest[position + 1 :]
    if clause.verb == "have":  # "2 cats", and not "a 27 inch monitor" or "a 2015 Honda"
        return len(counted) == 1 and counted[0].kind != "name" and len(value) < 4
    if clause.verb == "take":
        return bool(counted) and counted[0].word in _DOSES
    return clause.verb in MEASURING_VERBS or (clause.verb == "allow" and bool(counted))


def stated_change(old: Clause, new: Clause) -> Verdict | None:
    """ "Heron uses Python 3.11", then "We upgraded Heron to Python 3.13"."""
    if (
        new.verb not in ("change", "move")
        or new.negated
        or old.negated
        or old.verb in CUMULATIVE_VERBS - {"have"}
    ):
        return None
    target = new.after("to")
    # In "My doctor raised my dose", it does not matter who did.
    owned_object = len(new.rest) > 2 and new.rest[0].word == "self"
    changer = set() if owned_object else set(new.who)
    named = (changer | new.about) - {"self"} - GENERIC
    topic = named - {"dose"} - content(target) - content(new.after("from"))
    subject = set(old.who) - {"self"}
    held = subject | old.about | {old.verb}
    if not target or not within(subject - GENERIC, named) or not within(topic, held):
        return None
    identified = topic or subject & (changer | new.about)
    differs = any(token.kind in old.values and token.word not in old.values[token.kind] for token in target)
    if differs and (identified or content(target) & old.about) and within(content(target) - GENERIC, held):
        return replaces_if(within(old.setting - GENERIC, named) and old.verb not in CUMULATIVE_VERBS, CHANGED)
    if are_rivals(old.head, target) and (subject or old.who == new.who):
        return replaces_if(within(old.setting, named), CHANGED)
    if old.verb == "be" and identified and subject and not within(content(target), held):
        alike = class_of(old.head) == class_of(target) != ""
        is_setting = subject & SINGULAR and not subject & RELATIONS
        return replaces_if(
            alike and (is_setting or (class_of(target) == "name" and new.verb == "change")), CHANGED
        )
    return None
