"""Following a checkout's history in the background: the commits that give a reason, and where files went."""

import logging
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from config.models import Project
from config.privacy.pause import is_ignored
from config.privacy.phrases import Erased
from config.privacy.redaction import scrub, storable
from config.repositories import git_folder, last_move
from knowledge.language.cues import gives_a_reason
from knowledge.limits import PATH_LENGTH, PROJECT_LENGTH
from knowledge.memory.work import index_files
from knowledge.models import ChangedFile, CommitReason, Fact, FactFile, FollowedCheckout
from knowledge.options import current
from knowledge.paths import is_glob

logger = logging.getLogger(__name__)

MOST_COMMITS, SECONDS, BATCH = 20_000, 300, 200
# A commit that changes more files than this gives no reason for any one of them.
MOST_FILES, MESSAGE_LENGTH = 8, 2000
FOLLOWED_FOR = timedelta(days=2)
# A file has changed much when this many lines, and this share of its length, were added or removed.
MANY_LINES, LARGE_SHARE = 10, 0.5
# A repository's own settings must not make reading its history start a program or a download.
_GIT = ("git", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "--literal-pathspecs")
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
_CHANGES = ("--name-status", "-z", "-M", "-l200", "--no-ext-diff", "--no-textconv")
_TRAILER = re.compile(r"^(?:[\w-]+-(?:by|id|checkpoint|session):|\W*Generated with\b).*$", re.I | re.M)


class Change(NamedTuple):
    status: str  # git's letter: A, M, D, R and so on
    path: str
    old_path: str = ""


class Commit(NamedTuple):
    sha: str
    at: datetime
    author: str
    message: str
    changes: list[Change]


def follow(top: str, project_id: int | None) -> None:
    """Have a checkout's history read soon, and again whenever it moves. This runs no git."""
    if project_id and len(top) <= PROJECT_LENGTH and git_folder(top).is_dir():
        seen = {"project_id": project_id, "seen_at": timezone.now(), "last_move": ""}
        FollowedCheckout.objects.update_or_create(path=top, defaults=seen)


def _in_use() -> QuerySet[FollowedCheckout]:
    return FollowedCheckout.objects.filter(seen_at__gt=timezone.now() - FOLLOWED_FOR)


def read_new_commits() -> None:
    for checkout in _in_use():
        mark = last_move(checkout.path)
        if mark == checkout.last_move or is_ignored([checkout.path], current().recording.ignored_folders):
            continue
        try:
            head = _git(checkout.path, "rev-parse", "--verify", "HEAD").strip()
            if head != checkout.head:
                _catch_up(checkout, head)
        except (OSError, subprocess.SubprocessError) as error:  # tried again at its next move
            logger.debug("A repository's history was not read: %s", type(error).__name__)
            head = checkout.head
        FollowedCheckout.objects.filter(pk=checkout.pk).update(head=head, last_move=mark)


def _catch_up(checkout: FollowedCheckout, head: str) -> None:
    top, read = checkout.path, [f"^{checkout.head}"] if checkout.head else []
    log = _git(
        top,
        *("log", "--ignore-missing", "--no-merges", f"--max-count={MOST_COMMITS}", *_CHANGES),
        *("--format=%x00%H%x00%ct%x00%an%x00%B", head, *read, "--"),
    )
    moved: dict[str, str] = {}
    touched: dict[str, str] = {}  # each file's latest status
    reasons = []
    for commit in _commits(log):  # newest first, so `moved` has each file's name of today
        reasons += _reasons(checkout.project, commit, moved)
        _note_changes(commit.changes, moved, touched)
    if checkout.head:  # a switch of branch takes changes back, which no commit shows
        with suppress(subprocess.CalledProcessError):  # git may have pruned the old head
            diff = _git(top, "diff", *_CHANGES, checkout.head, head, "--")
            _note_changes(_changes(diff.split("\0")), moved, touched)
    moved = {old: new for old, new in moved.items() if not Path(top, old).exists()}
    _follow_renames(checkout.project, moved)
    for start in range(0, len(reasons), BATCH):
        CommitReason.objects.bulk_create(_not_erased(reasons[start : start + BATCH]), ignore_conflicts=True)
    _check_facts(checkout, touched)


def _git(top: str, *arguments: str) -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(
        [*_GIT, "-C", top, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=environment | _OFFLINE,
        timeout=SECONDS,
        check=True,
    )
    return done.stdout.decode(errors="replace")


def _commits(log: str) -> Iterator[Commit]:
    for entry in re.split(r"\0(?=[0-9a-f]{40,64}\0\d+\0)", log)[1:]:
        sha, seconds, author, message, *changes = entry.split("\0")
        at = datetime.fromtimestamp(min(int(seconds), timezone.now().timestamp()), UTC)
        yield Commit(sha, at, author, message, _changes(changes))


def _changes(words: list[str]) -> list[Change]:
    changes, rest = [], (word for word in words if word.strip())
    for word in rest:
        status, path = word.strip()[0], next(rest, "")
        changes.append(Change(status, next(rest, ""), path) if status in "RC" else Change(status, path))
    return changes


def _note_changes(changes: list[Change], moved: dict[str, str], touched: dict[str, str]) -> None:
    for change in changes:
        today = moved.get(change.path, change.path)
        touched.setdefault(today, change.status)
        if change.status == "R":
            moved.setdefault(change.old_path, today)


def _reasons(project: Project, commit: Commit, moved: dict[str, str]) -> list[CommitReason]:
    message = _TRAILER.sub("", commit.message).strip()
    if len(commit.changes) > MOST_FILES or commit.author.endswith("[bot]") or not gives_a_reason(message):
        return []
    message = scrub(message, MESSAGE_LENGTH)
    paths = (moved.get(change.path, change.path) for change in commit.changes if change.status != "D")
    return [
        CommitReason(
            project=project, path=storable(path), sha=commit.sha, message=message, committed_at=commit.at
        )
        for path in paths
        if len(path) <= PATH_LENGTH
    ]


def _not_erased(reasons: list[CommitReason]) -> list[CommitReason]:
    erased = Erased()
    return [reason for reason in reasons if not erased.holds(f"{reason.path} {reason.message}")]


def _follow_renames(project: Project, moved: dict[str, str]) -> None:
    commits = CommitReason.objects.filter(project=project)
    edits = ChangedFile.objects.filter(session__project=project)
    named = FactFile.objects.filter(fact__project=project)
    known = (
        {*commits.values_list("path", flat=True), *edits.values_list("path", flat=True)} if moved else set()
    )
    known |= set(named.values_list("stem", flat=True)) if moved else set()
    for old in known & moved.keys():
        if len(new := moved[old]) > PATH_LENGTH:
            continue
        with transaction.atomic():
            commits.filter(path=old).exclude(sha__in=commits.filter(path=new).values("sha")).update(path=new)
            edits.filter(path=old).exclude(session__in=edits.filter(path=new).values("session")).update(
                path=new
            )
            for fact in Fact.objects.filter(pk__in=named.filter(stem=old).values("fact")):
                kept = [path for path in fact.files or [old] if path != old or _exists_in(project, old)]
                fact.files = list(dict.fromkeys([*kept, new]))
                fact.save(update_fields=["files"])
                index_files([fact])


def _check_facts(checkout: FollowedCheckout, touched: dict[str, str]) -> None:
    """Mark the facts whose files are all gone, or have changed much since they were told."""
    about_files = FactFile.objects.filter(fact__project=checkout.project).values("fact")
    for fact in Fact.objects.filter(pk__in=about_files, status=Fact.Status.ACTIVE):
        paths = [path for path in fact.files if not is_glob(path)]
        if not touched.keys() & paths:
            continue
        present = [path for path in paths if Path(checkout.path, path).exists()]
        if len(paths) == len(fact.files) and not any(_exists_in(checkout.project, path) for path in paths):
            drift = Fact.Drift.GONE
        elif any(_has_changed_much(checkout.path, path, fact) for path in present):
            drift = Fact.Drift.CHANGED
        else:
            drift = Fact.Drift.NONE
        Fact.objects.filter(pk=fact.pk).update(drift=drift)


def _exists_in(project: Project, path: str) -> bool:
    """In any checkout that is in use, since each may be on a branch of its own."""
    tops = _in_use().filter(project=project).values_list("path", flat=True)
    return any(Path(top, path).exists() for top in tops)


def _has_changed_much(top: str, path: str, fact: Fact) -> bool:
    """The commits of the conversation that told the fact are part of what it tells."""
    since = max(filter(None, [fact.occurred_at, fact.confirmed_at, fact.kept_at]))
    log = _git(
        top,
        *("log", "--follow", "--diff-filter=MR", "--numstat", "--no-textconv", "--format=%x00%s"),
        *(f"--since={since.isoformat(timespec='seconds')}", "--", path),
    )
    own = fact.session.commits.splitlines() if fact.session else []
    later = [entry for entry in log.split("\0") if entry.partition("\n")[0] not in own]
    counts = re.findall(r"^(\d+)\t(\d+)\t", "\n".join(later), re.MULTILINE)
    changed = sum(max(int(added), int(removed)) for added, removed in counts)
    if changed < MANY_LINES:
        return False
    with suppress(subprocess.CalledProcessError):  # it may be there, but not committed
        return changed >= LARGE_SHARE * _git(top, "cat-file", "blob", f"HEAD:{path}").count("\n")
    return True
