"""Bring what the first release stored into today's terms. It needs the disk, so no migration can do it.

That release took each worktree for a project, made lessons of looking around, and left `cd` and variables
out of its rules.
"""

import json
import logging
import os
import re
import subprocess
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q

from cmdmemory.lessons.actions import is_ordinary
from cmdmemory.lessons.causes import Kind
from cmdmemory.lessons.learning import MAX_SPELLINGS, find_tally, stem_key
from cmdmemory.models import Lesson, NeverAllow, Project, Rule, Tally, key_of
from cmdmemory.options import current
from cmdmemory.projects import lock_project
from cmdmemory.rules.counting import request_review
from cmdmemory.rules.decisions import revoke_command
from cmdmemory.rules.risk import classify
from cmdmemory.rules.settings_file import SettingsFile, project_files
from config.errors import FamiliarError
from config.projects import project_of
from config.settings_files import edit_text
from config.shell import without_setting

logger = logging.getLogger(__name__)

State = Rule.State


def upgrade_projects() -> None:
    for project in list(Project.objects.filter(outdated=True)):
        _judge_lessons(project)
        with transaction.atomic():
            _doubt_rules(lock_project(project.path))
            _drop_parts_of_entries(project)
            Project.objects.filter(pk=project.pk).update(outdated=False)
    for project in list(Project.objects.filter(may_be_worktree=True)):
        repository = _repository_of(project.path)
        if repository == project.path:
            # A folder that is away is looked for again at the next start.
            Project.objects.filter(pk=project.pk).update(may_be_worktree=not os.path.isdir(project.path))
            continue
        try:
            _clean(project.path)
        except (FamiliarError, OSError, ValueError, subprocess.SubprocessError) as error:
            logger.warning("Could not take the allow rules out of %s: %s", project.path, error)
        with transaction.atomic():
            _join(lock_project(project.path), lock_project(repository))
    kin = Lesson.objects.filter(signature=OuterRef("signature"), project__isnull=False).exclude(ordinary=True)
    Lesson.objects.filter(project=None, ordinary=None).update(ordinary=~Exists(kin))


def _judge_lessons(project: Project) -> None:
    for lesson in list(project.lesson_set.filter(ordinary=None).exclude(kind=Kind.CODE)):
        Lesson.objects.filter(pk=lesson.pk).update(ordinary=is_ordinary(lesson.command, lesson.cause))


def _doubt_rules(project: Project) -> None:
    """Take off each count the runs that were of a narrower command. The person decides on written rules."""
    narrower: Counter[str] = Counter()
    tallies = project.tally_set.filter(
        Q(command__contains="=") | Q(command__contains="cd "), could_have_rule=True
    )
    for command, successes, failures in tallies.values_list("command", "success_count", "failure_count"):
        for permission in classify(command, project.path).permissions:
            if (bare := without_setting(permission.command)) != permission.command:
                narrower[bare] += successes + failures
    for rule in project.rule_set.filter(
        Q(state=State.ACTIVE) | Q(key__in=[key_of(project.pk, c) for c in narrower])
    ):
        if count := narrower[rule.command] * (not rule.text.endswith("*)")):
            rule.success_count = max(rule.success_count - count, 0)
            rule.approval_count = max(rule.approval_count - count, 0)
        is_unearned = count > 0 and rule.approved_count < current().commands.promotion_count
        is_harmful = not classify(rule.command, project.path).permissions and not rule.text.endswith("*)")
        rule.too_wide = rule.state == State.ACTIVE and (is_unearned or is_harmful)
        rule.save()


def _drop_parts_of_entries(project: Project) -> None:
    """Never allowing `a && b` also listed `a` and `b`, which its undo then left behind."""
    for entry in NeverAllow.objects.filter(Q(project=project) | Q(project=None), command__regex=r"&&|[;|]"):
        parts = [without_setting(one.command) for one in classify(entry.command).permissions]
        with_it = (entry.created_at, entry.created_at + timedelta(seconds=30))
        project.neverallow_set.filter(command__in=parts, created_at__range=with_it).exclude(
            pk=entry.pk
        ).delete()


def _repository_of(path: str) -> str:
    """Claude Code's own worktrees are known by their place, even after they are removed."""
    if os.path.isdir(path):
        return project_of(path, local=True)
    return re.sub(r"/\.claude/worktrees/[^/]+$", "", path)


def _join(worktree: Project, repository: Project) -> None:
    for lesson in worktree.lesson_set.all():
        _move_lesson(lesson, repository)
    for tally in worktree.tally_set.all():
        _move_tally(tally, repository)
    for rule in worktree.rule_set.all():
        _move_rule(rule, repository)
    worktree.run_set.update(project=repository)
    worktree.conversation_set.update(project=repository)
    for entry in worktree.neverallow_set.all():
        revoke_command(command=entry.command, folder=repository.path)
    worktree.delete()
    request_review(repository)


def _move_lesson(lesson: Lesson, repository: Project) -> None:
    lesson.project, lesson.stem_key = repository, stem_key(repository.pk, lesson.command)
    if lesson.kind != Kind.MANUAL:
        lesson.key = key_of(lesson.stem_key, lesson.signature)
    twin = Lesson.objects.filter(key=lesson.key).exclude(pk=lesson.pk).first()
    if twin is None:
        lesson.save()
        return
    newer = max(lesson, twin, key=lambda one: one.last_failed_at)
    fixed = max(lesson, twin, key=lambda one: (one.fix_is_own, bool(one.fix), one is newer))
    for count in ("failure_count", "reminder_count", "helped_count"):
        setattr(twin, count, getattr(twin, count) + getattr(lesson, count))
    twin.last_failed_at, twin.retired, twin.muted = (
        newer.last_failed_at,
        newer.retired,
        twin.muted or lesson.muted,
    )
    twin.fix, twin.fix_is_step, twin.fix_is_own = fixed.fix, fixed.fix_is_step, fixed.fix_is_own
    twin.own_advice = " ".join(dict.fromkeys(filter(None, [twin.own_advice, lesson.own_advice])))
    twin.fixed_at = twin.fixed_at or lesson.fixed_at
    twin.spellings = list(dict.fromkeys([*twin.spellings, *lesson.spellings]))[-MAX_SPELLINGS:]
    twin.ordinary = is_ordinary(twin.command, twin.cause)
    twin.save()
    lesson.runs.update(lesson=twin)
    lesson.delete()


def _move_tally(tally: Tally, repository: Project) -> None:
    twin = find_tally(repository.pk, tally.command)
    if twin is None:
        tally.project, tally.key = repository, key_of(repository.pk, tally.command)
        tally.save()
        return
    twin.success_count += tally.success_count
    twin.failure_count += tally.failure_count
    twin.last_success_at = max(filter(None, [twin.last_success_at, tally.last_success_at]), default=None)
    twin.save()


def _move_rule(rule: Rule, repository: Project) -> None:
    """Its counts go on, and the repository's own files then decide its state."""
    twins = Rule.objects.filter(key=key_of(repository.pk, rule.command))
    counts = {name: F(name) + getattr(rule, name) for name in ("success_count", "approval_count")}
    if not twins.update(**counts):
        rule.project, rule.key = repository, key_of(repository.pk, rule.command)
        rule.clicked = rule.state == State.ACTIVE and not rule.too_wide
        rule.state = State.DELETED if rule.state == State.DELETED else State.COUNTING
        rule.file_name, rule.reason, rule.too_wide = "", "", False
        rule.save()


def _clean(worktree: str) -> None:
    """Take out the rules that were written there, so that git can remove the worktree."""
    for file in project_files(worktree).values():
        if not file.records:
            continue
        committed = _committed(worktree, f".claude/{file.path.name}")
        original = SettingsFile(file.path, json.loads(committed or "{}"))
        for command in file.records.keys() - original.records.keys():
            file.remove(command)
        if _without_empties(file.data) == _without_empties(original.data):
            edit_text(file.path, lambda _text, text=committed: text)  # type: ignore[misc]
            with suppress(OSError):
                file.path.parent.rmdir()


def _committed(worktree: str, name: str) -> str | None:
    shown = subprocess.run(
        ["git", "-C", worktree, "cat-file", "blob", f"HEAD:{name}"],
        capture_output=True,
        timeout=30,
        check=False,
    )
    return None if shown.returncode else shown.stdout.decode("utf-8-sig")


def _without_empties(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: kept for key, inner in value.items() if (kept := _without_empties(inner)) not in ({}, [])}
