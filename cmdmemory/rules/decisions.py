"""What a person may decide about rules: approve, revoke, never allow, and undo that."""

import os
from dataclasses import dataclass, field

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from cmdmemory.models import NeverAllow, Rule, Workspace, key_of
from cmdmemory.rules.risk import classify
from cmdmemory.rules.settings_file import forbids, matches, project_files
from cmdmemory.rules.syncing import adopt_records, never_allowed_in, parts_of, sync_rules
from cmdmemory.workspaces import find_workspace, lock_project, lock_workspace, worktrees_of
from config.errors import FamiliarError, NotFoundError
from config.models import Project
from config.privacy.redaction import scrub
from config.shell import command_name, without_setting

State = Rule.State


@dataclass
class Revocation:
    command: str
    project: str | None
    removed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # the person's own rules, which still allow it
    in_worktrees: list[str] = field(default_factory=list)  # whose copy of the file it was also taken out of
    problems: list[str] = field(default_factory=list)


def approve_rule(*, rule: Rule) -> Rule:
    """Write the rule now. If its file cannot be written, the approval is kept for when it can."""
    with transaction.atomic():
        workspace = lock_workspace(rule.workspace.path)
        rules = Rule.objects.filter(pk=rule.pk)
        rules.update(too_wide=False)
        rules.exclude(state__in=[State.ACTIVE, State.REVOKED]).update(state=State.COUNTING, clicked=True)
        sync_rules(workspace)
        if rules.filter(state=State.COUNTING).exists():
            raise FamiliarError(_missing(workspace.path))
        rule = rules.get()
    if rule.state not in {State.ACTIVE, State.COVERED}:
        raise FamiliarError(f"{rule.text}: {rule.reason or rule.get_state_display()}")
    return rule


@transaction.atomic
def remove_rule(*, rule: Rule) -> None:
    """Take the rule and its record out of the files. Unlike revoking, it lets narrower rules be earned."""
    workspace = lock_workspace(rule.workspace.path)
    if rule.file_name and not os.path.isdir(workspace.path):
        raise FamiliarError(_still_there(workspace))
    for name, file in project_files(workspace.path).items():
        if rule.command in file.records or (file.problem and name == rule.file_name):
            file.remove(rule.command)
    Rule.objects.filter(pk=rule.pk).exclude(state=State.REVOKED).update(
        state=State.DELETED, file_name="", reason="", clicked=False, too_wide=False, changed_at=timezone.now()
    )


def revoke_command(*, command: str, folder: str | None) -> Revocation:
    """Remove our rules that allow the command, and never promote it again. No folder means every project."""
    name = tidy_command(command, folder)
    if folder and not os.path.isdir(folder) and find_workspace(folder) is None:
        raise FamiliarError(_missing(folder))
    revocation = Revocation(name, folder)
    with transaction.atomic():
        project = lock_workspace(folder).project if folder else None
        never_allow(command=name, project=project)
    ruled = Workspace.objects.filter(pk__in=Rule.objects.values("workspace"))
    paths = (ruled.filter(project=project) if project else ruled).values_list("path", flat=True)
    # A checkout that was moved took its settings files along, so nothing is left to wait for at the old path.
    for path in dict.fromkeys([folder, *filter(os.path.isdir, paths)] if folder else paths):
        with transaction.atomic():
            _revoke_in(lock_workspace(path), revocation)
    return revocation


def never_allow(*, command: str, project: Project | None) -> None:
    """Only the list entry, with no file changed."""
    defaults = {"project": project, "command": command}
    NeverAllow.objects.get_or_create(key=key_of(project and project.pk, command), defaults=defaults)


def undo_revocation(*, command: str, folder: str | None) -> list[str]:
    """Take the command off the never-allow list. Its rule has to be earned again.

    Returns the other entries that still hold it back.
    """
    with transaction.atomic():
        project_id = lock_workspace(folder).project_id if folder else None
        keys = [key_of(project_id, name) for name in (command, tidy_command(command, folder))]
        entry = NeverAllow.objects.filter(key__in=keys).first()
        if entry is None:
            raise NotFoundError(_("This command is not on the never-allow list there."), "command")
        return undo_entry(entry=entry, folder=folder or "")


@transaction.atomic
def undo_entry(*, entry: NeverAllow, folder: str = "") -> list[str]:
    """As `undo_revocation`, for an entry at hand. Its project may no longer have a folder."""
    if project_id := entry.project_id:
        lock_project(project_id)
    entry.delete()
    revoked = Rule.objects.filter(state=State.REVOKED).select_related("workspace")
    now = timezone.now()
    for rule in revoked.filter(workspace__project=project_id) if project_id else revoked:
        still_listed = never_allowed_in(rule.workspace.project_id, rule.workspace.path)
        if not any(forbids(never, rule.text, rule.command) for never in still_listed):
            Rule.objects.filter(pk=rule.pk).update(
                state=State.COUNTING,
                reason="",
                success_count=0,
                approval_count=0,
                counted_since=now,
                changed_at=now,
            )
    parts = parts_of(entry.command, folder)
    others = (
        never_allowed_in(project_id, folder)
        if project_id
        else NeverAllow.objects.values_list("command", flat=True)
    )
    return sorted({never for never in others if any(forbids(never, f"Bash({part})", part) for part in parts)})


def tidy_command(command: str, folder: str | None = None) -> str:
    """The command as rules name it. The text of a rule will do too."""
    command = scrub(command).strip()
    if command.startswith("Bash(") and command.endswith(")"):
        command = command[5:-1].removesuffix(" *").removesuffix(":*")
    if not command.strip():
        raise FamiliarError(_("Name a command."), "command")
    permissions = classify(command, folder or "").permissions
    if len(permissions) == 1:
        return without_setting(permissions[0].command)
    return command_name(command, folder or "")


def rules_revoked_with(*, command: str, workspace: Workspace) -> list[Rule]:
    """The workspace's rules that allow the command, or allow it with more arguments."""
    names, files = parts_of(command, workspace.path), project_files(workspace.path).values()

    def is_forbidden(rule: Rule) -> bool:
        written = [text for file in files if (text := file.our_rule(rule.command))]
        return any(forbids(name, text, rule.command) for name in names for text in written or [rule.text])

    return list(filter(is_forbidden, workspace.rule_set.all()))


def _revoke_in(workspace: Workspace, revocation: Revocation) -> None:
    before = project_files(workspace.path)
    adopt_records(workspace, before)
    names = parts_of(revocation.command, workspace.path)
    for rule in rules_revoked_with(command=revocation.command, workspace=workspace):
        rule.state, rule.clicked, rule.changed_at = State.REVOKED, False, timezone.now()
        rule.too_wide = False
        if rule.file_name and not os.path.isdir(workspace.path):
            rule.reason = _still_there(workspace)
        rule.save()
    sync_rules(workspace)
    for name, file in project_files(workspace.path).items():
        allowed = file.rules("allow")
        revocation.removed += [rule for rule in before[name].rules("allow") if rule not in allowed]
        revocation.kept += [rule for rule in allowed if any(matches(rule, part) for part in names)]
    for worktree in worktrees_of(workspace.path):
        _revoke_copies(worktree, names, revocation)
    reasons = (
        workspace.rule_set.filter(state=State.REVOKED).exclude(reason="").values_list("reason", flat=True)
    )
    revocation.problems += sorted({*reasons, *(file.problem for file in before.values() if file.problem)})


def revoke_in_worktrees(workspace: Workspace) -> None:
    """A worktree that is made after a revocation has the committed rule again."""
    if names := set(never_allowed_in(workspace.project_id, workspace.path)):
        for worktree in worktrees_of(workspace.path):
            _revoke_copies(worktree, names, Revocation("", None))


def _revoke_copies(worktree: str, names: set[str], revocation: Revocation) -> None:
    """A rule that was committed is in each worktree's own file, where it would go on allowing the command."""
    for file in project_files(worktree).values():
        for command in list(file.records):
            text = file.our_rule(command)
            if text and any(forbids(name, text, command) for name in names):
                try:
                    file.remove(command)
                except FamiliarError as error:
                    revocation.problems.append(error.message)
                    continue
                if worktree not in revocation.in_worktrees:
                    revocation.in_worktrees.append(worktree)


def _missing(folder: str) -> str:
    return _("The folder %(folder)s does not exist on this machine.") % {"folder": folder}


def _still_there(workspace: Workspace) -> str:
    return _("The folder %(folder)s is away, so the rule is still in its settings file.") % {
        "folder": workspace
    }
