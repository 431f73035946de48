"""A later clause that puts another thing in the place of an earlier one's."""

from knowledge.language.rules.attributes import Attribute, attribute_of
from knowledge.language.rules.likeness import are_rivals, class_of, within
from knowledge.language.rules.places import is_city, is_place, is_region
from knowledge.language.rules.statements import Clause, content
from knowledge.language.rules.tokens import stem
from knowledge.language.rules.verdicts import COEXISTS, Verdict, replaces_if
from knowledge.language.rules.vocabulary import CUMULATIVE_VERBS, OPPOSITES, RELATIONS, SINGULAR, words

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
        is_unknown = before.certain and not is_place(before.value)
        sure = _are_apart(before.value, after.value) or (is_unknown and is_city(after.value))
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
