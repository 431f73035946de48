"""Bring what the first release stored into today's terms.

That release made lessons of looking around, left `cd` and variables out of its rules, and took each worktree
for a project. Migration 0002 marked its projects. The patterns here describe that data, and never change.
"""

import hashlib
import json
import os
import re
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.db import migrations
from django.db.models import Exists, F, OuterRef

APPROVALS_FOR_A_RULE = 6

LOOK = re.compile(
    r"(?:cd \S+ && )?(?:ls|cat|head|tail|wc|grep|rg|find|stat|file|tree|diff|sed|awk|which|type|command -v|test|\["
    r"|cd|rm|mkdir|p?kill|lsof|printenv|curl|pip3? show|npm (?:ls|outdated)|docker (?:inspect|stop)"
    r"|gh pr (?:view|checks)|(?:python3?|node) -[ce]|git (?!push|pull|fetch|clone)\S+|\S+ --(?:version|help))(?: |$)"
)
SETTING = re.compile(r"^(?:(?:cd|source|\.) \S+ && |\w+=\S* )+")
# A value that takes back the flag which made a check harmless, as in `tsc --noEmit=false`.
UNDONE_FLAG = re.compile(
    r" --?(?:check[\w-]*|diff|dry-run|frozen|locked|noEmit|verify-no-changes|list-different|[cln])"
    r"(?:=(?!true\b)| (?i:false)\b)| --no-(?:check|diff|dry-run|list-different)\b"
)


def key_of(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=16).hexdigest()


def upgrade(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias  # a restore migrates a copy, not the live database
    projects = apps.get_model("cmdmemory", "Project").objects.using(alias)
    mark_looks(apps.get_model("cmdmemory", "Lesson").objects.using(alias))
    for project in list(projects.filter(outdated=True)):
        mark_wide_rules(project)
    for worktree in list(projects.filter(may_be_worktree=True)):
        path = repository_of(worktree.path)
        if path != worktree.path:
            take_rules_out(worktree.path)
            join(worktree, projects.get_or_create(key=key_of(path), defaults={"path": path})[0])


def mark_looks(lessons: Any) -> None:
    unjudged = lessons.filter(ordinary=None)
    for pk, command in list(
        unjudged.exclude(project=None).exclude(kind="manual").values_list("pk", "command")
    ):
        if LOOK.match(command):
            lessons.filter(pk=pk).update(ordinary=True)
    unjudged.exclude(project=None).update(ordinary=False)
    real = lessons.filter(signature=OuterRef("signature"), project__isnull=False, ordinary=False)
    unjudged.update(ordinary=~Exists(real))


def mark_wide_rules(project: Any) -> None:
    """Take off each count the runs of a narrower command. The person decides on rules that are written."""
    narrower: Counter[str] = Counter()
    for tally in project.tally_set.filter(could_have_rule=True):
        for command in commands_with_a_setting(tally.command):
            narrower[command] += tally.success_count + tally.failure_count
    for rule in project.rule_set.exclude(text__endswith="*)"):
        rule.success_count = max(rule.success_count - narrower[rule.command], 0)
        rule.approval_count = max(rule.approval_count - narrower[rule.command], 0)
        earned = rule.success_count if rule.risk == "read_only" else rule.approval_count
        is_unearned = narrower[rule.command] > 0 and earned < APPROVALS_FOR_A_RULE
        rule.too_wide = rule.state == "active" and (is_unearned or bool(UNDONE_FLAG.search(rule.command)))
        rule.save()


def commands_with_a_setting(line: str) -> list[str]:
    """`cd web && CI=1 npm test` gives `npm test`."""
    commands, has_moved = [], False
    for step in re.split(r" ?(?:&&|\|\||[;|]) ", line):
        bare = SETTING.sub("", step)
        if re.match(r"(?:cd|source|\.) ", step):
            has_moved = True
        elif has_moved or bare != step:
            commands.append(re.sub(r"^(?:timeout \S+|time) ", "", bare))
    return commands


def repository_of(path: str) -> str:
    """A worktree's `.git` is a file that leads to its repository."""
    if not os.path.isdir(path):  # Claude Code's own worktrees are known by their place, even once removed
        return re.sub(r"/\.claude/worktrees/[^/]+$", "", path)
    try:
        own = Path(path, Path(path, ".git").read_text().removeprefix("gitdir:").strip())
        common = (own / (own / "commondir").read_text().strip()).resolve()
    except (OSError, ValueError):
        return path
    return str(common.parent if common.name == ".git" else common)


def join(worktree: Any, repository: Any) -> None:
    for lesson in worktree.lesson_set.all():
        move_lesson(lesson, repository)
    for tally in worktree.tally_set.all():
        move_tally(tally, repository)
    for rule in worktree.rule_set.all():
        move_rule(rule, repository)
    for entry in worktree.neverallow_set.all():
        move_revocation(entry, repository)
    worktree.run_set.update(project=repository)
    worktree.conversation_set.update(project=repository)
    worktree.delete()
    repository.review_due = True  # the server then brings its settings files into step
    repository.save()


def move_lesson(lesson: Any, repository: Any) -> None:
    """It is added to the repository's lesson of the same failure, unless the person has changed it."""
    words = lesson.command.split(" ")
    beginnings = [" ".join(words[:end]) for end in range(1, len(words) + 1)]
    stems = {key_of(lesson.project_id, beginning): beginning for beginning in beginnings}
    lesson.project, lesson.stem_key = (
        repository,
        key_of(repository.pk, stems.get(lesson.stem_key, lesson.command)),
    )
    twin = repository.lesson_set.filter(stem_key=lesson.stem_key, signature=lesson.signature).first()
    if twin is None or lesson.own_advice or lesson.fix_is_own or lesson.muted:
        lesson.save()
        return
    twin.failure_count += lesson.failure_count
    twin.reminder_count += lesson.reminder_count
    twin.helped_count += lesson.helped_count
    twin.spellings = list(dict.fromkeys([*twin.spellings, *lesson.spellings]))
    if lesson.last_failed_at > twin.last_failed_at:
        twin.last_failed_at, twin.retired = lesson.last_failed_at, lesson.retired
    if lesson.fix and not twin.fix:
        twin.fix, twin.fix_is_step, twin.fixed_at = lesson.fix, lesson.fix_is_step, lesson.fixed_at
    twin.save()
    lesson.runs.update(lesson=twin)
    lesson.delete()


def move_tally(tally: Any, repository: Any) -> None:
    tally.project, tally.key = repository, key_of(repository.pk, tally.command)
    twin = repository.tally_set.filter(key=tally.key).first()
    if twin is None:
        tally.save()
        return
    twin.success_count += tally.success_count
    twin.failure_count += tally.failure_count
    twin.last_success_at = max(filter(None, [twin.last_success_at, tally.last_success_at]), default=None)
    twin.save()


def move_rule(rule: Any, repository: Any) -> None:
    """Its counts go on, and the repository's own files then decide its state."""
    rule.project, rule.key = repository, key_of(repository.pk, rule.command)
    counts = {name: F(name) + getattr(rule, name) for name in ("success_count", "approval_count")}
    if not repository.rule_set.filter(key=rule.key).update(**counts):
        rule.clicked = rule.state == "active" and not rule.too_wide
        rule.state = "deleted" if rule.state == "deleted" else "counting"
        rule.file_name, rule.reason, rule.too_wide = "", "", False
        rule.save()


def move_revocation(entry: Any, repository: Any) -> None:
    entry.project, entry.key = repository, key_of(repository.pk, entry.command)
    if not repository.neverallow_set.filter(key=entry.key).exists():
        entry.save()
    never = f"{entry.command} ".casefold()
    for rule in repository.rule_set.all():
        allowed = f"{SETTING.sub('', rule.command)} ".casefold()
        if allowed.startswith(never) or (rule.text.endswith("*)") and never.startswith(allowed)):
            rule.state, rule.clicked, rule.too_wide = "revoked", False, False
            rule.save()


def take_rules_out(worktree: str) -> None:
    """Remove the rules that were written there and never committed, so that git can remove the worktree."""
    for name in (".claude/settings.json", ".claude/settings.local.json"):
        # A file that is missing, read-only or not as it was written is left alone.
        with suppress(
            OSError, ValueError, LookupError, TypeError, AttributeError, subprocess.SubprocessError
        ):
            take_rules_out_of(worktree, name)


def take_rules_out_of(worktree: str, name: str) -> None:
    path = Path(worktree, name)
    settings = json.loads(path.read_bytes())
    records = settings["aiMemoryPlugin"]["managedAutoAllowRules"]
    show = ["git", "-C", worktree, "cat-file", "blob", f"HEAD:{name}"]
    committed = subprocess.run(show, capture_output=True, timeout=30, check=False).stdout
    original = json.loads(committed or "{}")
    shared = original.get("aiMemoryPlugin", {}).get("managedAutoAllowRules", [])
    written = [record for record in records if record not in shared and record.get("cwd") == worktree]
    if not written:
        return
    rules = {record.get("rule", f"Bash({record['command']} *)") for record in written}
    settings["permissions"]["allow"] = [
        rule for rule in settings["permissions"]["allow"] if rule not in rules
    ]
    settings["aiMemoryPlugin"]["managedAutoAllowRules"] = [
        record for record in records if record not in written
    ]
    if without_empties(settings) != without_empties(original):
        replace_file(path, json.dumps(settings, indent=2, ensure_ascii=False).encode() + b"\n")
    elif committed:
        replace_file(path, committed)
    else:
        path.unlink()
        path.parent.rmdir()


def replace_file(path: Path, content: bytes) -> None:
    target = path.resolve()
    draft = target.with_suffix(".new")
    draft.write_bytes(content)
    draft.chmod(target.stat().st_mode)
    draft.replace(target)


def without_empties(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    tidied = {key: without_empties(inner) for key, inner in value.items()}
    return {key: inner for key, inner in tidied.items() if inner not in ({}, [])}


class Migration(migrations.Migration):
    dependencies = [("cmdmemory", "0002_evidence_and_outcomes")]

    operations = [migrations.RunPython(upgrade, migrations.RunPython.noop)]
