"""Which project a repository belongs to. Where the evidence leaves doubt, two stay apart.

A wrong split loses nothing, and `familiar project merge` mends it. A wrong join would mix two memories.
"""

import os
import re
from typing import NamedTuple

from django.db.models import Q

from config.models import Checkout, Project
from config.projects.folders import is_absolute, is_project_folder, last_name, name_key
from config.projects.identity import Repository, identify_checkout, with_first_commit


class Match(NamedTuple):
    seen: Repository  # with its first commit, if that was needed
    project: Project | None  # None for one that is new
    checkout: Checkout | None = None  # what was known of this very repository at this path
    is_on_record: bool = False  # and nothing about it has changed


def match(seen: Repository) -> Match:
    """One query for a checkout that is known. Only one that is new or has changed may cost a call of git."""
    at_path = list(Checkout.objects.filter(path=seen.path).select_related("project"))
    if seen.local and not seen.is_git and os.path.isdir(seen.path):  # so it is no other machine's clone
        at_path = [one for one in at_path if one.is_local or not one.remote]
    if known := next((one for one in at_path if _is_unchanged(one, seen)), None):
        is_back = seen.local and seen.is_git and not (known.is_local and known is at_path[0])
        return Match(seen, known.project, known, is_on_record=not is_back)
    seen = with_first_commit(seen)
    earlier = next((one for one in at_path if _is_same_repository(one, seen)), None)
    if earlier and not _went_its_own_way(earlier, seen):
        return Match(seen, earlier.project, earlier)
    return Match(seen, _by_remote(seen) or _by_first_commit(seen) or _waiting_for(seen.path), earlier)


def _is_unchanged(known: Checkout, seen: Repository) -> bool:
    if not seen.is_git:
        return True
    was_rewritten = bool(known.remote and known.first_commit)  # a new history under the same remote
    return known.remote == seen.remote and (seen.first_commit in ("", known.first_commit) or was_rewritten)


def _is_same_repository(known: Checkout, seen: Repository) -> bool:
    """Or was that one deleted, and another put in its place?"""
    if known.remote and known.remote == seen.remote:
        return True
    if known.first_commit and seen.first_commit:
        return known.first_commit == seen.first_commit
    if known.remote:
        return last_name(known.remote) == last_name(seen.remote)
    return not known.first_commit


def _went_its_own_way(known: Checkout, seen: Repository) -> bool:
    """A later clone whose remote now has another name was a clone of a template."""
    is_renamed = bool(known.remote and seen.remote) and last_name(known.remote) != last_name(seen.remote)
    older = known.project.checkouts.filter(pk__lt=known.pk, remote=known.remote).exclude(path=known.path)
    return is_renamed and not all(map(_is_gone, older))


def _by_remote(seen: Repository) -> Project | None:
    """A clone of another checkout has that one's folder as its remote."""
    if not seen.remote:
        return None
    found = Checkout.objects.filter(Q(remote=seen.remote) | Q(path=seen.remote)).order_by("-is_local", "pk")
    return next((one.project for one in found.select_related("project")[:1]), None)


def _by_first_commit(seen: Repository) -> Project | None:
    """All that were begun from one template share it, so something more must speak for it."""
    if not seen.first_commit:
        return None
    kin = list(Checkout.objects.filter(first_commit=seen.first_commit).select_related("project"))
    for other in kin:
        if other.remote and seen.remote:
            if _owner_and_name(other.remote) == _owner_and_name(seen.remote):
                return other.project
        elif name_key(other.path) == name_key(seen.path):
            return other.project
    for other in kin if seen.local else ():
        if all(not one.remote and _is_gone(one) for one in kin if one.project == other.project):
            return other.project  # it has moved here
    return None


def _owner_and_name(remote: str) -> list[str]:
    """What stays the same under an alias of ssh's, and where a host has other paths for ssh and https."""
    return [part for part in re.split(r"[/\\]", remote) if part != "_git"][-2:]


def _is_gone(checkout: Checkout) -> bool:
    if not checkout.is_local:
        return False
    there = identify_checkout(checkout.path, local=True)
    return not (there.is_git and _is_unchanged(checkout, there))


def _waiting_for(path: str) -> Project | None:
    """A project that was only named so far, by this path or by this folder's name."""
    unplaced = list(Project.objects.filter(checkouts=None))
    by_path = [project for project in unplaced if project.path == path]
    by_name = [
        project
        for project in unplaced
        if not is_absolute(project.name)
        and is_project_folder(path)
        and name_key(project.name) == name_key(path)
    ]
    return next(iter(by_path + by_name), None)
