"""Giving an instruction its check, and deciding how firmly that acts. Call these while `writing`."""

from collections.abc import Sequence

from django.utils import timezone

from knowledge.checks.patterns import Forbidden
from knowledge.checks.trial import try_out
from knowledge.models import CheckKey, CheckMode, Fact, FactKind


def set_check(fact: Fact, forbidden: Forbidden, mode: str = "") -> None:
    """Make this all that the fact forbids.

    The mode stays as it was unless one is given, and is at first "once". But a check whose new patterns
    would stop everyday work is left unconfirmed. If the person had chosen it, those patterns are left out
    instead, so that nobody else's addition weakens it.
    """
    keeps_a_choice = bool(fact.check_chosen_at) and not mode
    mode = mode or fact.check_mode or CheckMode.ONCE
    added = forbidden.without(fact.forbidden)
    if mode in (CheckMode.ONCE, CheckMode.ALWAYS) and added and try_out(fact, added).is_everyday:
        if keeps_a_choice and forbidden.without(added):
            forbidden = forbidden.without(added)
        else:
            mode = CheckMode.UNCONFIRMED
    if forbidden:
        fact.kind = FactKind.INSTRUCTION
    elif mode != CheckMode.OFF:
        mode = CheckMode.NONE
    fact.forbids_commands, fact.forbids_edits = list(forbidden.commands), list(forbidden.edits)
    fact.check_mode = mode
    fact.save(update_fields=["kind", "forbids_commands", "forbids_edits", "check_mode", "check_chosen_at"])
    index_checks([fact])


def choose_check(fact: Fact, forbidden: Forbidden, mode: str) -> None:
    """The person's own choice, which confirms the patterns that they have seen tried."""
    fact.check_chosen_at = timezone.now()
    set_check(fact, forbidden, mode)


def add_to_check(fact: Fact, forbidden: Forbidden) -> None:
    if forbidden.without(fact.forbidden):
        set_check(fact, fact.forbidden.with_those_of(forbidden))


def hand_on_mode(old: Fact, new: Fact) -> None:
    """An instruction in new words that forbids the same things acts as firmly as it did."""
    wanted = new.forbidden
    kept = wanted.without(wanted.without(old.forbidden))
    if kept and not new.check_chosen_at:
        new.forbids_commands, new.forbids_edits = kept
        new.check_mode, new.check_chosen_at = old.check_mode, old.check_chosen_at
        set_check(new, wanted)


def index_checks(facts: Sequence[Fact]) -> None:
    CheckKey.objects.filter(fact__in=facts).delete()
    CheckKey.objects.bulk_create(
        CheckKey(fact=fact, key=key) for fact in facts for key in fact.forbidden.filing_keys()
    )
