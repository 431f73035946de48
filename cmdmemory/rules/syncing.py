"""Bring a workspace's rules and its settings files into step. The caller holds the project's lock."""

import os
from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from cmdmemory.models import NeverAllow, Rule, Workspace, key_of
from cmdmemory.options import CommandOptions, Destination, current
from cmdmemory.rules.risk import classify
from cmdmemory.rules.settings_file import (
    LOCAL,
    SHARED,
    SettingsFile,
    any_matches,
    forbids,
    holds_back,
    project_files,
    user_file,
)
from cmdmemory.rules.usage import Risk
from config.errors import FamiliarError
from config.privacy.phrases import ERASED, Erased
from config.privacy.redaction import scrub
from config.shell import without_setting

State = Rule.State


def sync_rules(workspace: Workspace) -> None:
    if not (os.path.isabs(workspace.path) and os.path.isdir(workspace.path)):
        return  # moved, unmounted or on another server's machine: nothing can be concluded
    files = project_files(workspace.path)
    adopt_records(workspace, files)
    theirs = [*files.values(), user_file()]
    never_allowed = never_allowed_in(workspace.project_id, workspace.path)
    few = count_worth_a_look(current().commands)
    far_off = Q(
        state=State.COUNTING, clicked=False, file_name="", success_count__lt=few, approval_count__lt=few
    )
    for rule in workspace.rule_set.exclude(far_off).order_by("pk"):
        before = (rule.state, rule.reason, rule.file_name, rule.text, rule.clicked)
        try:
            _sync(rule, files, theirs, never_allowed)
            rule.reason = ""
        except FamiliarError as error:
            rule.reason = error.message
        if before != (rule.state, rule.reason, rule.file_name, rule.text, rule.clicked):
            rule.changed_at = timezone.now()
            rule.save()


def stuck_rules() -> QuerySet[Rule]:
    """Those that wait for a settings file to be mended."""
    return Rule.objects.filter(state__in=[State.WAITING, State.REVOKED]).exclude(reason="")


def never_allowed_in(project_id: int | None, folder: str) -> list[str]:
    entries = NeverAllow.objects.filter(Q(project=project_id) | Q(project=None)).values_list(
        "command", flat=True
    )
    return [part for entry in entries for part in parts_of(entry, folder)]


def parts_of(entry: str, folder: str) -> set[str]:
    """Each part of `a && b` earns a rule of its own, so never allowing the whole covers each."""
    return {entry, *(without_setting(found.command) for found in classify(entry, folder).permissions)}


def misplaced_rules() -> QuerySet[Rule]:
    """Those that are shared with teammates, although the settings now keep such rules local."""
    risks = [
        risk
        for risk in (Risk.READ_ONLY, Risk.PROJECT_CODE)
        if destination_of(risk, current().commands) == "local"
    ]
    return Rule.objects.filter(state=State.ACTIVE, file_name=SHARED, risk__in=risks)


def adopt_records(workspace: Workspace, files: dict[str, SettingsFile]) -> None:
    """Records that are already in the files count as ours."""
    known = set(
        Rule.objects.filter(workspace=workspace).exclude(file_name="").values_list("command", flat=True)
    )
    for name, file in files.items():
        for command, record in file.records.items():
            if command in known or scrub(command) != command:
                continue
            count = record.get("approved_count")
            count = count if isinstance(count, int) and 0 <= count < 2**31 else 0
            Rule.objects.update_or_create(
                key=key_of(workspace.pk, command),
                defaults={"file_name": name},
                create_defaults={
                    "workspace": workspace,
                    "command": command,
                    "text": f"Bash({command} *)",
                    "risk": classify(command, workspace.path).risk,
                    "file_name": name,
                    "success_count": count,
                    "approval_count": count,
                },
            )


def _sync(
    rule: Rule, files: dict[str, SettingsFile], theirs: list[SettingsFile], never_allowed: list[str]
) -> None:
    if rule.state in {State.ACTIVE, State.REVOKED} and rule.file_name and files[rule.file_name].problem:
        raise FamiliarError(files[rule.file_name].problem)
    holders = {name: file for name, file in files.items() if rule.command in file.records}
    written = {name: text for name, file in holders.items() if (text := file.our_rule(rule.command))}
    if written:
        rule.file_name, rule.text = written.copy().popitem()
    allowed = [text for file in theirs for text in file.rules("allow")]
    probes = [rule.command, f"{rule.command} x"] if rule.text.endswith("*)") else [rule.command]
    evidence = Evidence(
        rule.state,
        rule.risk,
        rule.success_count,
        rule.approval_count,
        rule.clicked,
        written=bool(written),
        recorded=bool(holders),
        never_allowed=_is_forbidden(rule, never_allowed),
        overruled=not written and any(holds_back(file, rule.command) for file in theirs),
        covered=not written and all(any_matches(allowed, probe) for probe in probes),
    )
    state = next_state(evidence, current().commands)
    if state == State.DELETED and rule.state == State.COVERED and any(file.problem for file in theirs):
        return  # the rule that covered it may be in the file that cannot be read
    if state == DUE and not rule.clicked and not classify(rule.command, rule.workspace.path).permissions:
        rule.state = State.COUNTING  # it was counted before the tables were tightened
        return
    if state == DUE:
        _write(rule, files)
        return
    rule.state, rule.clicked, rule.too_wide = state, False, rule.too_wide and state == State.ACTIVE
    if state == State.REVOKED:
        for file in holders.values():
            file.remove(rule.command)
        rule.file_name = ""
    elif state == State.ACTIVE and _should_move(rule, files[SHARED]):
        files[LOCAL].add(command=rule.command, rule=rule.text, approved_count=rule.approved_count)
        files[SHARED].remove(rule.command)
        rule.file_name = LOCAL


def _should_move(rule: Rule, shared: SettingsFile) -> bool:
    """Only what Familiar wrote on this machine: a teammate's rule or a predecessor's stays where it is."""
    record = shared.records.get(rule.command, {})
    is_ours = record.get("cwd") == rule.workspace.path and (rule.risk == Risk.READ_ONLY or "rule" in record)
    # Anyone who can commit can write a record, so the rule must be one that its command could have earned.
    could_be_earned = rule.text in [
        one.rule for one in classify(rule.command, rule.workspace.path).permissions
    ]
    # In a dev container every teammate has the same path, so a record alone proves no approval of ours.
    approved_here = rule.workspace.run_set.filter(approved=True, command__contains=rule.command)
    belongs_in_local = rule.was_ignored or destination_of(rule.risk, current().commands) == "local"
    return (
        is_ours
        and could_be_earned
        and belongs_in_local
        and (rule.risk == Risk.READ_ONLY or approved_here.exists())
    )


def _is_forbidden(rule: Rule, never_allowed: list[str]) -> bool:
    """An entry whose words were erased still forbids its command."""
    forms = [[rule.text, rule.command]]
    if any(ERASED in never for never in never_allowed):
        forms.append(Erased().blank(forms[0]))
    return any(forbids(never, text, command) for never in never_allowed for text, command in forms)


def _write(rule: Rule, files: dict[str, SettingsFile]) -> None:
    rule.state = State.WAITING
    # Judged again: the rule may be a predecessor's, or the tables may have been tightened since.
    verdict = classify(rule.command, rule.workspace.path)
    if [permission.command for permission in verdict.permissions] != [rule.command]:
        raise FamiliarError(_("This command is not harmless enough for a rule."))
    rule.text, rule.risk = verdict.permissions[0].rule, verdict.risk
    name = file_for(rule.risk, current().commands)
    files[name].add(command=rule.command, rule=rule.text, approved_count=rule.approved_count)
    rule.state, rule.file_name, rule.clicked = State.ACTIVE, name, False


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
    if rule.never_allowed:
        return "revoked"
    if rule.written:
        return "active"
    if rule.overruled and rule.state not in {"active", "deleted"} and (rule.clicked or not rule.recorded):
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


_OPEN = (Rule.State.COUNTING, Rule.State.PENDING, Rule.State.WAITING)


def lacks_rule(workspace: Workspace, command: str) -> bool:
    """Would the command need a rule that is neither in force nor unwanted?"""
    never_allowed = never_allowed_in(workspace.project_id, workspace.path)
    permissions = classify(command, workspace.path).permissions
    if any(forbids(never, found.rule, found.command) for never in never_allowed for found in permissions):
        return False
    keys = {key_of(workspace.pk, permission.command) for permission in permissions}
    return Rule.objects.filter(key__in=keys).exclude(state__in=_OPEN).count() < len(keys)
