"""The ways in which a later clause overturns an earlier one: a denial, an ending, or another value."""

from collections.abc import Iterable
from itertools import pairwise, permutations
from typing import NamedTuple

from knowledge.language.meaning import COEXISTS, Verdict, replaces_if
from knowledge.language.rules.statements import Clause, content, fragments
from knowledge.language.rules.tokens import Token, stem
from knowledge.language.rules.vocabulary import (
    CUMULATIVE_VERBS,
    GENERIC,
    MEASURING_VERBS,
    OCCUPATIONS,
    ONGOING_VERBS,
    OPPOSITES,
    PRODUCT_KINDS,
    PRODUCTS,
    QUALITIES,
    RELATIONS,
    SINGULAR,
    is_city,
    is_place,
    is_region,
    words,
)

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


_QUALITIES = QUALITIES | set(map(stem, QUALITIES))


def within(some: Iterable[str], others: Iterable[str]) -> bool:
    """Chinese that no table holds comes in runs of several words, so a word within a run counts."""
    others = set(others)
    return all(
        word in others or (len(word) > 1 and not word.isascii() and any(word in other for other in others))
        for word in some
    )


def are_rivals(one: tuple[Token, ...], other: tuple[Token, ...]) -> bool:
    """Two products of a kind, or two opposites."""
    first, second = (
        {" ".join(token.word for token in phrase if token.kind != "number"), *content(phrase)}
        for phrase in (one, other)
    )
    return any(
        _holds(kind, first) and _holds(kind, second) and not _holds(kind, first) & _holds(kind, second)
        for kind in (*PRODUCT_KINDS, *OPPOSITES)
    )


def _holds(kind: frozenset[str], said: set[str]) -> set[str]:
    runs = [run for run in said if not run.isascii()]
    return (said & kind) | {word for word in kind if within([word], runs)} if runs else said & kind


def class_of(phrase: tuple[Token, ...]) -> str:
    """Values of one class can stand in each other's place: a name for a name, but not for a quality."""
    if not phrase or phrase[0].form or (len(phrase) == 1 and phrase[0].word in _QUALITIES):
        return ""
    return phrase[0].kind


DENIED = "One denies what the other says."
ENDED = "The later one says that this has ended."
# What is denied after lunch may hold before it.
_SIDES = (*permutations(("before", "during", "after"), 2), *permutations(("from", "to")))


def denial(old: Clause, new: Clause) -> Verdict | None:
    """ "I like tea", then "I don't like tea", or the other way round."""
    loses_job = new.verb == "work" and new.negated and old.verb == "be" and old.after("at")
    if old.who != new.who or old.negated == new.negated or (old.verb != new.verb and not loses_job):
        return None
    denied, affirmed = (new, old) if new.negated else (old, new)
    if any(
        denied.after(word) and affirmed.after(other) and not affirmed.after(word) for word, other in _SIDES
    ):
        return None
    if (old.about, old.values) == (new.about, new.values):
        same_order = _in_order(old) == _in_order(new)
        is_occasion = any(token.kind == "when" for token in old.rest + new.rest)
        return replaces_if(new.changed or not is_occasion, DENIED) if same_order else None
    scope = _said(denied, dates=not denied.changed) - {denied.verb}
    if within(scope, _said(affirmed)) and not _only_qualifies(scope, affirmed):
        # "I quit my job" ends "I work at Acme", and not "I work on my novel".
        return replaces_if(new.changed and (scope or denied.verb != "work" or affirmed.after("at")), DENIED)
    if within(affirmed.about, denied.about) and new.changed and not denied.setting and not denied.values:
        return replaces_if(not new.negated and affirmed.about, DENIED)
    return None


def ending(old: Clause, new: Clause) -> Verdict | None:
    """ "I work at Acme", then "I left Acme"; "We use npm", then "We switched from npm to pnpm"."""
    if new.negated or old.negated or old.verb not in ONGOING_VERBS:
        return None
    if new.verb == "die":
        dead = set(new.who) - {"self"}
        return (
            replaces_if(True, ENDED)
            if dead and old.verb == "have" and within(dead, content(old.head)) and not old.values
            else None
        )
    ended = _ended(new)
    if not ended or not within(ended, _said(old)) or _only_qualifies(ended, old):
        return None
    topic_named = new.who == ("self",) and within(set(old.who) - GENERIC - {"self"}, new.about)
    owned = new.who == old.who[:1] == ("self",) and old.verb == "be" and not RELATIONS.intersection(old.who)
    if old.who != new.who and not topic_named and not owned:
        is_thing = old.verb == "use" and new.who == ("self",) and not RELATIONS.intersection(old.who)
        return replaces_if(False, ENDED) if is_thing else None
    if new.verb == "finish":
        return replaces_if(old.progressive or old.verb == "study" or "student" in old.about, ENDED)
    if new.verb == "leave":
        # One also leaves a place for a holiday, and an office for the night.
        is_named = any(token.kind in ("name", "han") for token in new.head)
        return replaces_if(
            is_named and not (old.verb == "live" and any(token.kind == "when" for token in new.rest)), ENDED
        )
    if new.verb == "end":
        return replaces_if(True, ENDED)
    elsewhere = new.setting - content(new.after("with", "for")) - old.about - set(old.who)
    return replaces_if(within(old.setting, new.about) and not elsewhere, ENDED)


def _ended(clause: Clause) -> frozenset[str]:
    if clause.verb in ("end", "leave", "finish"):
        return _said(clause, dates=False) - {clause.verb} - frozenset(clause.values.get("weekday", ()))
    left = clause.after("instead-of")
    if not left and clause.changed and clause.verb in ("change", "move", "live", "work"):
        left = clause.after("from")
    return frozenset(token.word for token in left) - {"self", "'s"}


def _said(clause: Clause, *, dates: bool = True) -> frozenset[str]:
    values = (word for kind, found in clause.values.items() if dates or kind != "date" for word in found)
    return clause.about | {clause.verb, *values}


def _in_order(clause: Clause) -> list[str]:
    return [token.word for token in clause.rest if token.word in clause.about]


def _only_qualifies(words: frozenset[str], clause: Clause) -> bool:
    """Giving up meat does not end "I eat meat substitutes"."""
    runs = [token.word for token in clause.head if token.kind == "han" and token.word not in words]
    if any(run.startswith(tuple(words)) for run in runs):
        return True
    return any(
        first.word in words
        and second.kind == "word"
        and second.word in clause.about - words - GENERIC - _HOLDINGS
        for first, second in pairwise(clause.head)
    )


# To cancel the gym is to cancel one's gym membership. These are stems.
_HOLDINGS = frozenset(
    {"membership", "subscription", "account", "degre", "cours", "class", "lesson", "regularly"}
)


MAY_REPLACE = "One may have replaced the other."
_ONLY_ONE = words("favourite default preferred name timezone address")
_WHERE = ("in", "at", "on", "from")
_AHEAD = ("next", "tomorrow", "this coming", "in ", "下", "明", "后")
_PART_OF_THE_TIME = {"weekdays", *map(stem, words("summer winter weekend evening night part-time"))}


def new_attribute(old: Clause, new: Clause) -> Verdict | None:
    """ "I live in Berlin", then "I moved to Lisbon"."""
    before, after = attribute_of(old), attribute_of(new)
    if not before or not after or old.who != new.who or before.name != after.name:
        return None
    reason = f"The {after.name} differs."
    if within(before.value.split(), after.value.split()) or within(after.value.split(), before.value.split()):
        is_promotion = after.name == "title" and new.changed and before.value != after.value
        return replaces_if(True, reason) if is_promotion else COEXISTS
    was, now = _circumstances(old, before), _circumstances(new, after)
    if not new.changed:
        if was != now or after.name == "title" or {before.value, after.value} == {"vegan", "vegetarian"}:
            return COEXISTS
        apart = after.name != "home" or _are_apart(before.value, after.value)
        return replaces_if(apart and before.certain and after.certain, reason)
    if after.name == "title":
        sure = after.certain or before.value.split()[-1] == after.value.split()[-1]
    elif after.name == "home":
        # A region may hold the old home. A bare name that no table knows is taken for a town.
        is_town = is_city(after.value) or (not is_place(after.value) and _is_bare_name(new))
        sure = _are_apart(before.value, after.value) or (
            before.certain and is_town and not is_region(before.value)
        )
    else:
        sure = before.certain and after.certain
    # "I moved to Paris in 2010" stays true, and "I start at Globex next month" is not true yet.
    sure = sure and not (old.past and old.values) and not _is_ahead(new)
    # A second home or job has its own times: "in the summer", "on weekends".
    return replaces_if(
        sure
        and not (was ^ now) & _PART_OF_THE_TIME
        and (old.changed or within(old.setting - _given(old), now)),
        reason,
    )


def _are_apart(one: str, other: str) -> bool:
    """Of two places of different sizes, one may lie within the other."""
    return any(kind(one) and kind(other) for kind in (is_city, is_region))


def _is_bare_name(clause: Clause) -> bool:
    """ "moved to Bend", and not "moved to Platform from the mobile team" or to an abbreviation."""
    return len(clause.head[0].word) > 3 and all(
        token.kind == "name" for token in clause.rest if token.word in clause.about
    )


def _is_ahead(clause: Clause) -> bool:
    return any(token.kind == "when" and token.word.startswith(_AHEAD) for token in clause.rest)


def _circumstances(clause: Clause, attribute: Attribute) -> set[str]:
    """Whatever else the clause says."""
    values = (word for found in clause.values.values() for word in found)
    return {
        word for word in (*clause.about, *values) if word not in attribute.value.split() and "=" not in word
    }


def _given(clause: Clause) -> frozenset[str]:
    """Details that go when the attribute does: the title held at an employer, the company kept in a home."""
    return content(clause.after("as")) | content(clause.after("with")) | content(clause.after("at", "in"))


def new_object(old: Clause, new: Clause) -> Verdict | None:
    """ "My editor is Vim", then "My editor is Zed"; a preference turned round."""
    if (
        (old.who, old.verb, old.setting) != (new.who, new.verb, new.setting)
        or old.negated
        or new.negated
        or not old.about
        or not new.about
    ):
        return None
    if old.verb == "prefer" and content(old.after("over", "to")) == content(new.head):
        passed_over = content(new.after("over", "to"))
        if passed_over == content(old.head) or (new.changed and not passed_over):
            return replaces_if(True, "The preference is reversed.")
    if (
        within(old.about, new.about)
        or within(new.about, old.about)
        or (old.values != new.values and not new.changed)
    ):
        return None
    only_old, only_new = old.about - new.about, new.about - old.about
    if any(only_old <= group and only_new <= group for group in OPPOSITES) and (
        old.verb not in CUMULATIVE_VERBS or new.changed
    ):
        return replaces_if(old.verb in ("be", "prefer") or new.changed, "They are opposites.")
    if old.verb in CUMULATIVE_VERBS:
        return None
    if old.verb == "be":
        return _new_complement(old, new)
    if are_rivals(old.head, new.head):
        return replaces_if(new.changed, "They name two of a kind.")
    if old.verb in ("drive", "report") and class_of(old.head) == class_of(new.head) == "name":
        return replaces_if(new.changed, MAY_REPLACE)
    return (
        replaces_if(False, MAY_REPLACE)
        if new.changed and old.verb in ("use", "prefer", "take", "drive", "host", "deploy")
        else None
    )


def _new_complement(old: Clause, new: Clause) -> Verdict | None:
    subject = set(old.who)
    if old.who in ((), ("self",)) or (old.rest[0].word in _WHERE) != (new.rest[0].word in _WHERE):
        return None
    kind = class_of(new.head) if class_of(old.head) == class_of(new.head) else ""
    rivals = are_rivals(old.head, new.head)
    if old.who[-1] in RELATIONS:
        # "My manager is Priya" names the manager; "My manager is in Rome" does not.
        if old.who[-1] not in SINGULAR or old.rest[0].word in _WHERE or kind not in ("name", "han"):
            return None
        return replaces_if(kind == "name" or new.changed, "It names another person.")
    if subject & _ONLY_ONE and max(len(old.head), len(new.head)) <= 5:
        return replaces_if(kind or rivals, "The value differs.")
    if subject & SINGULAR and kind:
        named = all(token.kind != "word" for token in old.head + new.head)
        return replaces_if((kind == "name" and named) or new.changed, "The value differs.")
    if rivals or (new.changed and kind == "name" and len(old.subject) > 1):
        return replaces_if(new.changed, "The value differs.")
    return None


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


def under_way(clause: Clause) -> set[str]:
    """The topics of "I am writing my thesis"."""
    return fragments(clause.about) if clause.progressive and not clause.past else set()


def done(clause: Clause) -> set[str]:
    """The topics of "I submitted my thesis"."""
    return fragments(content(clause.head)) if clause.past and not clause.changed else set()
