"""Where a rule stands, given its counts and what the settings files say. Nothing here knows Django."""

from dataclasses import dataclass

from cmdmemory.options import CommandOptions, Destination
from cmdmemory.risk.verdict import Risk
from cmdmemory.rules.settings_file import LOCAL, SHARED

DUE = "due"  # not a stored state: writing the rule makes it active, or leaves it waiting


@dataclass(frozen=True)
class Evidence:
    state: str
    risk: str
    success_count: int = 0
    approval_count: int = 0
    clicked: bool = False
    written: bool = False  # the rule and our record of it are in a file
    recorded: bool = False  # at least our record is
    never_allowed: bool = False
    overruled: bool = False
    covered: bool = False


def destination_of(risk: str, options: CommandOptions) -> Destination:
    return options.read_only_rules if risk == Risk.READ_ONLY else options.project_code_rules


def file_for(risk: str, options: CommandOptions) -> str:
    destination = destination_of(risk, options)
    return SHARED if destination == "shared" or (destination != "local" and risk == Risk.READ_ONLY) else LOCAL


def count_worth_a_look(options: CommandOptions) -> int:
    """Below this, nothing in the settings files could change what happens to a rule."""
    return max(1, min(options.habit_successes, options.promotion_count) - 1)


def next_state(rule: Evidence, options: CommandOptions) -> str:
    if rule.never_allowed and (rule.state == "revoked" or not rule.written):
        return "revoked"
    if rule.written:
        return "active"
    if rule.overruled and rule.state not in {"active", "deleted"}:
        return "overruled"
    if rule.covered and rule.state != "deleted":
        return "covered"
    if rule.clicked:
        return DUE
    if rule.recorded or rule.state in {"active", "covered", "deleted"}:
        return "deleted"
    destination, needed = destination_of(rule.risk, options), options.promotion_count
    if destination == "off" or max(rule.success_count, rule.approval_count) < needed:
        return "counting"
    proof = rule.success_count if rule.risk == Risk.READ_ONLY else rule.approval_count
    if proof >= needed and destination != "ask":
        return DUE
    return "pending" if rule.success_count >= needed or destination == "ask" else "counting"
