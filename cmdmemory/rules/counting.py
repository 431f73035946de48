"""Counting runs and approvals towards rules. The caller holds the project's lock."""

import threading
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from cmdmemory.models import Conversation, Rule, Run, Workspace, key_of
from cmdmemory.options import current
from cmdmemory.rules.risk import classify
from cmdmemory.rules.settings_file import SHARED
from cmdmemory.rules.syncing import count_worth_a_look, destination_of, parts_of
from cmdmemory.rules.usage import Permission
from cmdmemory.runs.outcome import Outcome

MAX_RECOUNT = 1000


def count_success(*, run: Run) -> None:
    for rule in _rules_of(run):
        rule.success_count += 1
        rule.save(update_fields=["success_count"] if rule.pk else None)
        is_near = rule.success_count >= count_worth_a_look(current().commands)
        if rule.state == Rule.State.WAITING or (rule.state == Rule.State.COUNTING and is_near):
            request_review(run.workspace, run.conversation)


def count_approval(*, run: Run) -> None:
    if run.counts_for_rules and Run.objects.filter(pk=run.pk, approved=False).update(approved=True):
        rules = _rules_of(run)
        for rule in rules:
            rule.approval_count += _approves(run, rule)
            rule.was_ignored |= len(rules) == 1 and _was_in_shared_file(rule, run)
            rule.save()


def _was_in_shared_file(rule: Rule, run: Run) -> bool:
    """Claude Code ignores that file in an untrusted workspace, and when it is started in a subfolder."""
    is_shared = rule.state == Rule.State.ACTIVE and rule.file_name == SHARED
    return is_shared and rule.changed_at < run.conversation.started_at


def _approves(run: Run, rule: Rule) -> bool:
    """`make check` in a subfolder is another command than the one that a rule without `cd` allows."""
    return not run.in_subfolder or rule.command.startswith("cd ")


def count_refusal(*, workspace: Workspace, command: str, refused_at: datetime) -> None:
    """Start again from the refusal. It is read late, so what has been run since is counted anew."""
    keys = [
        key_of(workspace.pk, part)
        for found in _permissions(command, workspace)
        for part in parts_of(found.command, workspace.path)
    ]
    for rule in Rule.objects.filter(key__in=keys).exclude(counted_since__gte=refused_at):
        later = Run.objects.filter(workspace=workspace, occurred_at__gt=refused_at, counts_for_rules=True)
        runs = [
            run
            for run in later.order_by("-occurred_at")[:MAX_RECOUNT]
            if any(permission.command == rule.command for permission in _permissions(run.command, workspace))
        ]
        rule.success_count = sum(run.outcome == Outcome.SUCCESS for run in runs)
        rule.approval_count = sum(run.approved and _approves(run, rule) for run in runs)
        rule.counted_since = refused_at
        rule.save()


def _permissions(command: str, workspace: Workspace) -> tuple[Permission, ...]:
    return classify(command, workspace.path).permissions


def _rules_of(run: Run) -> list[Rule]:
    rules = []
    for permission in _permissions(run.command, run.workspace):
        if destination_of(permission.risk, current().commands) != "off":
            key = key_of(run.workspace_id, permission.command)
            new = Rule(
                key=key,
                workspace=run.workspace,
                command=permission.command,
                text=permission.rule,
                risk=permission.risk,
            )
            rules.append(Rule.objects.filter(key=key).first() or new)
    return [rule for rule in rules if not rule.counted_since or run.occurred_at > rule.counted_since]


review_requested = threading.Event()


def request_review(workspace: Workspace, conversation: Conversation | None = None) -> None:
    """The request is stored, and each turn makes it again. The caller holds the project's lock."""
    if conversation:
        conversation.workspace, conversation.seen_at = workspace, timezone.now()
        conversation.save(update_fields=["workspace", "seen_at", "transcript_path"])
    workspace.review_due = True
    workspace.save(update_fields=["review_due"])
    transaction.on_commit(review_requested.set)
