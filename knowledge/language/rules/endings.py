"""A later clause that denies an earlier one, or says that it has ended."""

from itertools import pairwise

from knowledge.language.rules.likeness import within
from knowledge.language.rules.statements import Clause, content
from knowledge.language.rules.verdicts import Verdict, replaces_if
from knowledge.language.rules.vocabulary import GENERIC, ONGOING_VERBS, RELATIONS

DENIED = "One denies what the other says."
ENDED = "The later one says that this has ended."


def denial(old: Clause, new: Clause) -> Verdict | None:
    """ "I like tea", then "I don't like tea", or the other way round."""
    loses_job = new.verb == "work" and new.negated and old.verb == "be" and old.after("at")
    if old.who != new.who or old.negated == new.negated or (old.verb != new.verb and not loses_job):
        return None
    if (old.about, old.values) == (new.about, new.values):
        same_order = _in_order(old) == _in_order(new)
        is_occasion = any(token.kind == "when" for token in old.rest + new.rest)
        return replaces_if(new.changed or not is_occasion, DENIED) if same_order else None
    denied, affirmed = (new, old) if new.negated else (old, new)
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
