"""The ways in which a later clause can overturn an earlier one. Each rule says so, doubts, or has no view."""

from collections.abc import Iterable

from knowledge.heuristic.attributes import attribute_of
from knowledge.heuristic.places import is_city, is_region
from knowledge.heuristic.statements import Clause, content
from knowledge.heuristic.tokens import Token
from knowledge.heuristic.verdicts import COEXISTS, Relation, Verdict
from knowledge.heuristic.vocabulary import (
    CUMULATIVE_VERBS,
    GENERIC,
    MEASURING_VERBS,
    ONGOING_VERBS,
    OPPOSITES,
    PRODUCT_KINDS,
    RELATIONS,
    SINGULAR,
)

_COMPATIBLE = ({"vegan", "vegetarian"},)


def _verdict(sure: object, reason: str) -> Verdict:
    return Verdict(Relation.SUPERSEDES if sure else Relation.CONFLICT, reason)


def _within(some: Iterable[str], others: Iterable[str]) -> bool:
    """Chinese that no table holds comes in runs of several words, so part of a run counts."""
    others = set(others)
    return all(
        word in others or (not word.isascii() and any(word in other for other in others)) for word in some
    )


def _all_words(clause: Clause) -> frozenset[str]:
    return clause.about | {clause.verb} | {word for found in clause.values.values() for word in found}


def denial(old: Clause, new: Clause) -> Verdict | None:
    """ "I like tea", then "I don't like tea", or the other way round."""
    if old.who != new.who or old.negated == new.negated:
        return None
    if old.verb != new.verb and not (
        new.verb == "work" and new.negated and old.after("at") and old.verb == "be"
    ):
        return None
    reason = "One denies what the other says."
    if (old.about, old.values) == (new.about, new.values):
        same_order = [token.word for token in old.rest if token.word in old.about] == [
            token.word for token in new.rest if token.word in new.about
        ]
        is_occasion = any(token.kind == "when" for token in old.rest + new.rest)
        return _verdict(new.changed or not is_occasion, reason) if same_order else None
    denied, affirmed = (new, old) if new.negated else (old, new)
    if _within(_all_words(denied) - {denied.verb}, _all_words(affirmed)):
        # "I quit my job" ends "I work at Acme", and not "I work on my novel".
        return _verdict(
            new.changed and (denied.about or denied.verb != "work" or affirmed.after("at")), reason
        )
    if _within(affirmed.about, denied.about) and new.changed and not denied.setting:
        return _verdict(not new.negated and affirmed.about, reason)
    return None


def ending(old: Clause, new: Clause) -> Verdict | None:
    """ "I work at Acme", then "I left Acme"; "We use npm", then "We switched from npm to pnpm"."""
    if new.negated or old.negated or old.verb not in ONGOING_VERBS:
        return None
    if new.verb in ("end", "leave", "finish"):
        ended, setting = new.about, frozenset[str]()
    else:
        left = new.after("instead_of") or (
            new.after("from") if new.changed and new.verb in ("change", "move", "live", "work") else ()
        )
        ended = content(left) | {token.word for token in left if token.kind != "when"} - {"self", "'s"}
        setting = old.setting
    if not ended or not _within(ended, _all_words(old)):
        return None
    same_subject = old.who == new.who or (
        new.who == ("self",) and _within(set(old.who) - {"self"}, new.about) and old.verb == "be"
    )
    topic_named = new.who == ("self",) and _within(set(old.who) - GENERIC, new.about)
    if not (same_subject or topic_named):
        return None
    sure = _within(setting, new.about) and (
        new.verb != "change" or _within(new.setting - content(new.after("with", "for")), old.about)
    )
    if new.verb == "finish":
        sure = old.progressive or old.verb == "study"
    elif new.verb == "leave":
        sure = any(token.kind in ("name", "han") for token in new.head) or old.verb == "join"
    return _verdict(sure, "The later one says that this has ended.")


def new_attribute(old: Clause, new: Clause) -> Verdict | None:
    """ "I live in Berlin", then "I moved to Lisbon"."""
    before, after = attribute_of(old), attribute_of(new)
    if not before or not after or old.who != new.who or before.name != after.name:
        return None
    if _within(before.value.split(), after.value.split()) or _within(
        after.value.split(), before.value.split()
    ):
        return (
            _verdict(True, "The title differs.")
            if after.name == "title" and new.changed and before.value != after.value
            else COEXISTS
        )
    if {before.value, after.value} in _COMPATIBLE and not new.changed:
        return COEXISTS
    narrowed = (
        (old.setting | new.setting)
        - content(new.after("as", "with", "for") if new.changed else ())
        - {*before.value.split(), *after.value.split()}
    )
    narrowed |= {
        token.word
        for clause in (old, new)
        if not clause.changed
        for token in clause.rest
        if token.kind in ("weekday", "date") or token.word == "part-time"
    }
    if narrowed and not new.changed and old.setting != new.setting:
        return COEXISTS
    sure = (
        after.certain
        and (before.certain or before.name == "title")
        and (not narrowed or old.setting == new.setting != frozenset() or (new.changed and not old.setting))
    )
    if after.name == "home" and not new.changed:
        # Otherwise one may lie within the other.
        sure = sure and any(kind(before.value) and kind(after.value) for kind in (is_city, is_region))
    elif after.name == "home":
        sure = sure and not (
            is_city(before.value)
            and not is_city(after.value)
            and not is_region(after.value)
            and not after.value.isascii()
        )
    return _verdict(sure, f"The {after.name} differs.")


def new_value(old: Clause, new: Clause) -> Verdict | None:
    """The same words around another number, time or date."""
    if (
        (old.who, old.verb, old.negated) != (new.who, new.verb, new.negated)
        or old.negated
        or old.about - GENERIC != new.about - GENERIC
    ):
        return None
    differing = [kind for kind in old.values if kind in new.values and old.values[kind] != new.values[kind]]
    if not differing or (old.about != new.about and not new.changed):
        return None
    kind = differing[0]
    if len(differing) > 1 or old.values.keys() != new.values.keys():
        return _verdict(len(differing) == len(old.values), "The value differs.") if new.changed else COEXISTS
    changes = [(was, now) for was, now in zip(old.values[kind], new.values[kind], strict=False) if was != now]
    if len(changes) != 1 or len(old.values[kind]) != len(new.values[kind]):
        return _verdict(False, "The values differ.") if new.changed else COEXISTS
    position = next(index for index, token in enumerate(new.rest) if token.word == changes[0][1])
    label = new.rest[position - 1] if position else Token("")
    is_count = kind == "number" and position + 1 < len(new.rest) and not content([label]) - {""}
    singular = bool(SINGULAR & {*new.who, label.word, *new.about} - RELATIONS)
    if new.verb in CUMULATIVE_VERBS and not (new.verb == "have" and (is_count or singular)):
        return COEXISTS
    if kind == "number":
        is_labelled = (
            content([label]) - {""} and label.kind != "name" and label.word not in SINGULAR and not is_count
        )
        measures = (
            new.verb in MEASURING_VERBS
            or (new.verb in ("have", "take", "eat", "allow") and is_count)
            or (new.verb == "run" and label.kind == "name")
        )
        sure = measures and not is_labelled
    else:
        sure = (
            singular
            or (kind == "time" and new.verb in MEASURING_VERBS and new.who != ("self",))
            or new.verb == "wake"
        )
    if sure or new.changed or new.verb in MEASURING_VERBS:
        return _verdict(sure or new.changed, f"The {kind} differs.")
    return COEXISTS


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
    named = (set(new.who) | new.about) - {"self"} - GENERIC
    topic = named - content(target) - content(new.after("from"))
    subject = set(old.who) - {"self"}
    held = subject | old.about | {old.verb}
    if not target or not _within(subject - GENERIC, named) or not _within(topic, held):
        return None
    if ("self" in old.who) != ("self" in new.who) and not subject:
        return _verdict(True, "The value was changed.") if topic and _differ_in_value(old, target) else None
    if (
        _differ_in_value(old, target)
        and (named or subject & set(new.who))
        and _within(content(target) - GENERIC, held)
    ):
        return _verdict(
            _within(old.setting - GENERIC, named) and old.verb not in CUMULATIVE_VERBS,
            "The value was changed.",
        )
    if _rivals(old.head, target):
        return _verdict(_within(old.setting, named), "It was changed for another of its kind.")
    if (
        old.verb == "be"
        and topic
        and _within(subject - GENERIC, topic)
        and not _within(content(target), held)
    ):
        return _verdict(
            subject & SINGULAR - RELATIONS
            or (_class(old.head) == _class(target) == "name" and new.verb == "change"),
            "It was changed.",
        )
    return None


def _differ_in_value(old: Clause, target: tuple[Token, ...]) -> bool:
    return any(token.kind in old.values and token.word not in old.values[token.kind] for token in target)


def _rivals(one: tuple[Token, ...], other: tuple[Token, ...]) -> bool:
    first, second = (
        {" ".join(token.word for token in phrase if token.kind != "number"), *content(phrase)}
        for phrase in (one, other)
    )
    return any(
        kind & first and kind & second and not kind & first & second for kind in (*PRODUCT_KINDS, *OPPOSITES)
    )


def _class(phrase: tuple[Token, ...]) -> str:
    return phrase[0].kind if phrase else ""


def new_object(old: Clause, new: Clause) -> Verdict | None:
    """ "My editor is Vim", then "My editor is Zed"; a preference turned round."""
    if (
        (old.who, old.verb) != (new.who, new.verb)
        or old.negated
        or new.negated
        or not old.about
        or not new.about
    ):
        return None
    if (
        old.verb == "prefer"
        and (passed_over := content(old.after("over", "to")))
        and passed_over == content(new.head)
    ):
        return (
            _verdict(old.setting == new.setting, "The preference is reversed.")
            if old.setting == new.setting
            else None
        )
    if old.setting != new.setting or _within(old.about, new.about) or _within(new.about, old.about):
        return None
    only_old, only_new = old.about - new.about, new.about - old.about
    if any(only_old <= group and only_new <= group for group in OPPOSITES) and (
        old.verb not in CUMULATIVE_VERBS or new.changed
    ):
        return _verdict(old.verb in ("be", "prefer") or new.changed, "They are opposites.")
    if old.verb in CUMULATIVE_VERBS:
        return None
    if old.verb == "be":
        return _new_complement(old, new)
    if _rivals(old.head, new.head):
        return _verdict(new.changed, "They name rivals.")
    if new.changed and old.verb in ("drive", "report"):
        return _verdict(True, "It was changed.")
    return (
        _verdict(False, "One may have replaced the other.")
        if new.changed or old.verb in ("drive", "report")
        else None
    )


def _new_complement(old: Clause, new: Clause) -> Verdict | None:
    subject = set(old.who)
    if old.who == ("self",) or (old.rest[0].word in ("in", "at", "on", "from")) != (
        new.rest[0].word in ("in", "at", "on", "from")
    ):
        return None
    alike = _class(old.head) == _class(new.head)
    named = alike and _class(new.head) == "name"
    if subject & RELATIONS and old.who[-1] in RELATIONS:
        # "My manager is Priya" names the manager; "My manager is in Rome" does not.
        is_identity = old.rest[0] == old.head[0] and (named or (alike and _class(new.head) == "han"))
        return (
            _verdict(named or new.changed, "It names another person.")
            if is_identity and old.who[-1] in SINGULAR
            else None
        )
    if (
        subject & {"favourite", "default", "preferred", "name", "timezone", "address"}
        and max(len(old.head), len(new.head)) <= 5
    ):
        is_plain = all(token.form == "" for token in old.head + new.head)
        return _verdict(is_plain and (alike or _rivals(old.head, new.head)), "The value differs.")
    if (subject & SINGULAR and alike) or (new.changed and named) or _rivals(old.head, new.head):
        return _verdict(
            (named and (subject & SINGULAR or new.changed)) or (new.changed and subject & SINGULAR),
            "The value differs.",
        )
    return _verdict(False, "One may have replaced the other.") if new.changed and len(old.who) > 1 else None


RULES = (denial, ending, new_attribute, new_value, stated_change, new_object)
