"""A team's facts: writing one into its repository, and keeping level with what each checkout holds.

A fact that was read from a file is the repository's. It never passes through consolidation, so it can neither
retire nor join one of the person's own, and it goes when no checkout has its file any more.
"""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.grants import OWNER
from config.errors import FamiliarError
from config.models import Project
from config.privacy.pause import is_ignored
from config.privacy.phrases import Erased
from config.privacy.recheck import withhold
from config.privacy.redaction import scrub, without_marks
from config.projects.directory import project_at, project_for
from config.projects.identity import Repository, identify_checkout
from config.zones import day_of
from knowledge.checks.keeping import set_check
from knowledge.checks.patterns import Forbidden
from knowledge.consolidation.lease import writing
from knowledge.memory import shared_files
from knowledge.memory.commits import FOLLOWED_FOR, follow
from knowledge.memory.facts import filed_fact
from knowledge.memory.history import versions
from knowledge.memory.shared_files import SharedFact
from knowledge.memory.work import index_files
from knowledge.models import CheckMode, Conflict, Fact, FactKind, FollowedCheckout, Origin, SharedFile
from knowledge.models.base import new_uid
from knowledge.options import current
from knowledge.text import content_hash

MOST_SUGGESTED = 5
PATTERNS = ("files", "forbids_commands", "forbids_edits")


# Writing


def share_fact(*, fact_id: str, near: Repository | None = None) -> Path:
    """Write a fact's file, in place of an earlier version's. `near` is the checkout that the person is in."""
    fact = _fact_of_a_project(fact_id)
    if fact.status != Fact.Status.ACTIVE:
        raise FamiliarError(_("Only a current fact can be shared."))
    checkout = _checkout_for(fact, near)
    name = next(iter(_names_of(fact, checkout)), "")
    content = withhold(scrub(fact.content))
    path = shared_files.write_file(
        checkout.path,
        name or shared_files.name_for(without_marks(content), fact.uid),
        content=content,
        day=day_of(fact.occurred_at),
        kind=fact.kind,
        **{name: withhold(_scrubbed(getattr(fact, name))) for name in PATTERNS},
    )
    read_shared_files(fact.project_id)
    return path


def unshare_fact(*, fact_id: str, near: Repository | None = None) -> list[Path]:
    fact = _fact_of_a_project(fact_id)
    checkout = _checkout_for(fact, near)
    if not (names := _names_of(fact, checkout)):
        raise FamiliarError(_("No file in %s holds this fact.") % Path(checkout.path, shared_files.FOLDER))
    removed = [shared_files.remove_file(checkout.path, name) for name in names]
    read_shared_files(fact.project_id)
    return removed


def _fact_of_a_project(fact_id: str) -> Fact:
    with writing():
        fact = filed_fact(OWNER, fact_id)
    if fact.project is None:
        raise FamiliarError(_("This fact is personal. Only a project's fact can be shared."))
    return fact


def _checkout_for(fact: Fact, near: Repository | None) -> FollowedCheckout:
    """The one that the person is in, or else the one that was last worked in."""
    assert fact.project
    followed = FollowedCheckout.objects.filter(project=fact.project).order_by("-seen_at")
    known = [*followed.values_list("path", flat=True), fact.project.path]
    for repository in filter(None, [near, *(identify_checkout(path, local=True) for path in known)]):
        if repository.is_git and not _is_ignored(repository.top) and project_at(repository) == fact.project:
            follow(repository.top, fact.project_id)
            read_shared_files(fact.project_id)
            return followed.get(path=repository.top)
    raise FamiliarError(_("The project %s has no git checkout on this machine.") % fact.project.name)


def _names_of(fact: Fact, checkout: FollowedCheckout) -> list[str]:
    keys = set(checkout.shared_files.filter(fact__in=versions(OWNER, fact)).values_list("key", flat=True))
    return [name for name in shared_files.list_files(checkout.path) if _key(name) in keys]


def worth_sharing(project: Project) -> QuerySet[Fact]:
    """What a teammate would otherwise learn the hard way, and what the person had to repeat first."""
    kinds = [FactKind.INSTRUCTION, FactKind.DECISION, FactKind.GOTCHA]
    own = Fact.objects.active().own().filter(~Fact.PRIVATE, project=project, kind__in=kinds, drift="")
    return own.filter(shared_files=None).order_by("-source_count", "-importance", "-pk")[:MOST_SUGGESTED]


# Reading


def open_checkout(repository: Repository) -> None:
    """For a reader that no hook announced: follow its checkout if that shares anything."""
    is_new = (
        repository.is_git
        and repository.local
        and not FollowedCheckout.objects.filter(path=repository.top).exists()
    )
    if is_new and shared_files.list_files(repository.top) and not _is_ignored(repository.top):
        project = project_for(repository)
        follow(repository.top, project.pk if project else None)
    read_shared_files()


def read_shared_files(project_id: int | None = None) -> None:
    """Take in what has changed in one project's checkouts, or in all. Mostly nothing has."""
    checkouts = FollowedCheckout.objects.order_by("-seen_at")
    last_used: dict[int, FollowedCheckout] = {}
    for checkout in checkouts.filter(project=project_id) if project_id else checkouts:
        latest = last_used.setdefault(checkout.project_id, checkout)
        if checkout is latest and not os.path.isdir(checkout.path):
            continue  # it may have been moved, and its facts wait for it
        # A clone that was left behind must not keep alive what the team has removed.
        is_left_behind = checkout.seen_at < latest.seen_at - FOLLOWED_FOR
        marks = {} if is_left_behind else shared_files.list_files(checkout.path)
        mark_of_all = _key(repr(marks)) if marks else ""
        if mark_of_all != checkout.shared_mark and not _is_ignored(checkout.path):
            _take_in(checkout, marks, mark_of_all)


def _take_in(checkout: FollowedCheckout, marks: dict[str, str], mark_of_all: str) -> None:
    held = dict(checkout.shared_files.values_list("key", "mark"))
    names = list(marks)[: shared_files.MOST_FILES]
    erased = Erased()
    for name in names:
        if held.get(_key(name)) != marks[name]:
            _note_file(checkout, name, marks[name], _read(checkout.path, name, erased))
    with writing():
        checkout.shared_files.exclude(key__in=[_key(name) for name in names]).delete()
        unheld = {"shared_files": None, "captures": None, "supersedes": None}
        Fact.objects.active().filter(project=checkout.project_id, origin=Origin.SHARED, **unheld).delete()
        FollowedCheckout.objects.filter(pk=checkout.pk).update(shared_mark=mark_of_all)


def _note_file(checkout: FollowedCheckout, name: str, mark: str, told: SharedFact | str) -> None:
    """In a transaction of its own, so that hundreds of files keep no other hook waiting."""
    with writing():
        file = SharedFile.objects.get_or_create(checkout=checkout, key=_key(name))[0]
        if isinstance(told, SharedFact):
            file.fact, file.problem = _fact_for(told, checkout.project_id, before=file.fact), ""
        else:
            file.fact, file.problem = None, told
        file.mark = mark
        file.save()


def _read(top: str, name: str, erased: Erased) -> SharedFact | str:
    """The file's fact, redacted, or the reason why it is skipped."""
    try:
        told = shared_files.read_file(top, name)
    except FamiliarError as error:
        return scrub(str(error))
    told = told.model_copy(update={name: _scrubbed(getattr(told, name)) for name in PATTERNS})
    told.content = scrub(told.content)
    if not without_marks(told.content):
        return _("Nothing is left once secrets and private text are removed.")
    return _("It holds words that you erased.") if erased.holds(told.content) else told


def _fact_for(told: SharedFact, project_id: int, *, before: Fact | None) -> Fact:
    """The person's own fact with these words, or else the repository's. The file had held `before`."""
    digest, now = content_hash(told.content), timezone.now()
    twins = Fact.objects.filter(project=project_id, content_hash=digest)
    if own := twins.own().active().first():
        return own
    said = now if before or told.date is None else min(told.date, now)
    # With the same id when its file comes back, "not useful" outlasts a switch of branch.
    uid = str(uuid5(NAMESPACE_URL, f"{project_id}/{digest}"))
    fact = twins.filter(origin=Origin.SHARED).first() or Fact(
        uid=new_uid() if Fact.objects.filter(uid=uid).exists() else uid,
        content=told.content,
        content_hash=digest,
        project_id=project_id,
        origin=Origin.SHARED,
        domain="work",
        occurred_at=said,
        valid_from=said,
    )
    fact.kind = FactKind.INSTRUCTION if told.forbids_commands or told.forbids_edits else told.kind
    fact.files = told.files
    fact.importance = 0.7 if fact.kind == FactKind.INSTRUCTION else 0.5
    fact.save()
    index_files([fact])
    is_changed = (told.forbids_commands, told.forbids_edits) != (fact.forbids_commands, fact.forbids_edits)
    if is_changed and fact.check_mode != CheckMode.OFF:
        Fact.objects.filter(pk=fact.pk).update(check_chosen_at=None)
        set_check(fact, Forbidden(told.forbids_commands, told.forbids_edits), CheckMode.UNCONFIRMED)
    if before and not before.is_shared and before.status == Fact.Status.ACTIVE:
        Conflict.objects.get_or_create(older=before, newer=fact)  # a teammate has reworded what they shared
    return fact


def on_other_branches(top: str) -> list[str]:
    """The ids of the facts that only other checkouts of this one's project hold."""
    sharing = FollowedCheckout.objects.exclude(shared_mark="").exclude(path=top)
    checkout = FollowedCheckout.objects.filter(path=top, project__in=sharing.values("project")).first()
    if checkout is None:
        return []
    others = SharedFile.objects.filter(checkout__project=checkout.project_id, fact__origin=Origin.SHARED)
    here = checkout.shared_files.exclude(fact=None).values("fact")
    return list(others.exclude(fact__in=here).values_list("fact__uid", flat=True))


def skipped_files(project_id: int | None = None) -> Iterator[tuple[Path, str]]:
    """Each file that could not be used, with the cause."""
    checkouts = FollowedCheckout.objects.exclude(shared_mark="")
    for checkout in checkouts.filter(project=project_id) if project_id else checkouts:
        problems = dict(checkout.shared_files.exclude(problem="").values_list("key", "problem"))
        for place, name in enumerate(shared_files.list_files(checkout.path)):
            path = Path(checkout.path, shared_files.FOLDER, name)
            if place >= shared_files.MOST_FILES:
                yield (
                    path,
                    _("Only the first %d files are read, so this one and any after it are not.")
                    % shared_files.MOST_FILES,
                )
            elif problem := problems.get(_key(name)):
                yield path, problem


def _scrubbed(patterns: list[str]) -> list[str]:
    return [scrub(pattern) for pattern in patterns]


def _is_ignored(top: str) -> bool:
    return is_ignored([top], current().recording.ignored_folders)


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
