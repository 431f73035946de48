"""Deliberate changes: adding, correcting and retracting facts, settling conflicts and joining names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.grants import OWNER, Grant
from config.errors import FamiliarError, NotFoundError
from config.privacy.redaction import scrub
from knowledge.checks.keeping import choose_check, set_check
from knowledge.checks.patterns import Forbidden
from knowledge.consolidation.filing import file_at_once, file_correction
from knowledge.consolidation.history import retract, supersede
from knowledge.consolidation.lease import writing
from knowledge.limits import NAME_LENGTH
from knowledge.memory.captures import capture_fact, cite_source, new_capture, permitted_domain, project_meant
from knowledge.memory.conversations import open_session
from knowledge.memory.history import find_telling, versions
from knowledge.memory.work import index_files
from knowledge.models import Alias, Capture, Conflict, Entity, Fact, FactKind, Mention, Relationship
from knowledge.models.base import new_uid
from knowledge.shapes import Shape
from knowledge.text import name_key
from knowledge.tools.caller import Caller, uid_for
from knowledge.tools.catalogue import CaptureFact


def add_fact(
    *,
    content: str,
    kind: str = "",
    files: Sequence[str] = (),
    domain: str = "",
    project: str = "",
    importance: float | None = None,
) -> Fact:
    """The owner's own word, filed at once. Returns the fact that it became or joined."""
    given = CaptureFact.check(
        {"content": content, "domain_hint": domain, "project": project, "importance": importance}
        | {"kind": kind or None, "files": list(files)}
    )
    told: dict[str, Any] = given.given() | {"project": project_meant(project)}
    capture = new_capture(**told, confidence=1.0, use_model=False)
    with writing():
        capture.save()
        return filed_fact(OWNER, capture.uid)


def correct_fact(
    grant: Grant,
    *,
    fact_id: str,
    content: str,
    kind: str = "",
    files: Sequence[str] | None = None,
    forbids_commands: Sequence[str] | None = None,
    forbids_edits: Sequence[str] | None = None,
    domain: str | None = None,
    importance: float | None = None,
    reason: str = "",
    occurred_at: datetime | None = None,
    caller: Caller | None = None,
) -> Fact:
    """Supersede a fact with these words, and return the new one."""
    told = {"content": content, "domain_hint": domain, "importance": importance, "kind": kind or None}
    files = CaptureFact.check(told | {"files": files}).files
    caller = caller or Caller(grant)
    uid = uid_for(caller)
    with writing():
        if retried := Fact.objects.filter(captures__uid=uid).first():
            return retried
        old = filed_fact(grant, fact_id)
        if old.status != Fact.Status.ACTIVE:
            raise _retired(old, "fact_id")
        kept = old.forbidden if kind in ("", FactKind.INSTRUCTION) else Forbidden()
        capture = new_capture(
            uid=uid,
            content=content,
            kind=kind or old.kind,
            files=old.files if files is None else files,
            forbids_commands=kept.commands if forbids_commands is None else forbids_commands,
            forbids_edits=kept.edits if forbids_edits is None else forbids_edits,
            project=old.project,
            domain_hint=permitted_domain(grant, domain or old.domain, "domain"),
            domain_limits=list(grant.domains),
            importance=old.importance if importance is None else importance,
            confidence=old.confidence,
            occurred_at=occurred_at,
            client=caller.name,
            use_model=False,
        )
        if capture.content == old.content:
            return _reclassify(old, like=capture)
        if caller.session_id:
            capture.session = open_session(grant, caller.session_id, at=timezone.now(), client=caller.name)
        capture.save()
        if capture.session:
            cite_source(capture, capture.session, guess=True)
        return file_correction(capture, replaces=[old], reason=scrub(reason))


def capture_with_check(caller: Caller, **told: Any) -> Shape:
    """Capture an instruction and file it at once, since its check must hold for the very next action."""
    caller = replace(caller, request_id=caller.request_id or new_uid())  # by which the capture is found
    with writing():
        answer = capture_fact(caller, **told)
        filed_fact(OWNER, uid_for(caller))
        return answer


def change_check(*, fact_id: str, forbidden: Forbidden, mode: str) -> Fact:
    """The person sets what a fact forbids, and how firmly."""
    with writing():
        fact = filed_fact(OWNER, fact_id)
        if fact.status != Fact.Status.ACTIVE:
            raise _retired(fact, "fact_id")
        choose_check(fact, Forbidden([*map(scrub, forbidden.commands)], [*map(scrub, forbidden.edits)]), mode)
        return fact


def replace_facts(caller: Caller, *, fact_ids: Sequence[str], **told: Any) -> Shape:
    """Capture a fact and file it at once in the place of these, by default where the first was."""
    caller = replace(caller, request_id=caller.request_id or new_uid())  # by which the capture is found
    with writing():
        try:
            old = list(dict.fromkeys(filed_fact(caller.grant, fact_id) for fact_id in fact_ids))
        except NotFoundError:
            raise NotFoundError("One of these is the id of no fact.", "replaces") from None
        if not told.get("project") and "personal" not in told:
            told |= {"project": old[0].project_name} if old[0].project else {"personal": True}
        told = {"domain_hint": old[0].domain, "kind": old[0].kind, "files": old[0].files} | told
        answer = capture_fact(caller, **told)
        capture = Capture.objects.get(uid=uid_for(caller))
        for fact in old:
            # These very words may have replaced it already: by the rules, or in a call that is being retried.
            by_these = fact.superseded_by and fact.superseded_by.content_hash == capture.content_hash
            if fact.status != Fact.Status.ACTIVE and not by_these:
                raise FamiliarError(
                    f"The fact {fact.uid} is already {fact.status}. Leave it out.", "replaces"
                )
        active = [fact for fact in old if fact.status == Fact.Status.ACTIVE]
        return answer | {
            "fact_id": (capture.fact or file_correction(capture, replaces=active, reason="")).uid
        }


def retract_fact(grant: Grant, *, fact_id: str, reason: str = "") -> Fact:
    with writing():
        fact = filed_fact(grant, fact_id)
        if fact.status == Fact.Status.SUPERSEDED:
            raise _retired(fact, "fact_id")
        if fact.status == Fact.Status.ACTIVE:
            retract(fact, reason=scrub(reason))
        return fact


def restore_fact(*, fact_id: str) -> Fact:
    """Undo a retraction. Returns the fact, or the current one that has its words by now."""
    with writing():
        fact = filed_fact(OWNER, fact_id)
        if fact.status == Fact.Status.SUPERSEDED:
            raise _retired(fact, "fact_id")
        twins = Fact.objects.filter(content_hash=fact.content_hash, project=fact.project)
        if current := twins.filter(status=Fact.Status.ACTIVE).first():
            return current
        fact.status, fact.retired_reason = Fact.Status.ACTIVE, ""
        fact.valid_until = fact.retired_at = None
        fact.keys_edition = 0  # so that consolidation compares new facts with it again
        fact.save(update_fields=["status", "valid_until", "retired_at", "retired_reason", "keys_edition"])
        return fact


def _retired(fact: Fact, field: str) -> FamiliarError:
    if fact.status == Fact.Status.RETRACTED:
        return FamiliarError(_("This fact is already retracted."), field)
    return FamiliarError(_("This fact is already superseded. See its history for the current one."), field)


def _reclassify(fact: Fact, *, like: Capture) -> Fact:
    """Change how a fact is filed. Its sources follow, since the domain decides who may see them."""
    fact.domain, fact.kind, fact.files = like.domain, like.kind, like.files
    fact.importance = fact.importance if like.importance is None else like.importance
    fact.awaits_model, fact.drift = False, Fact.Drift.NONE
    fact.save(update_fields=["domain", "kind", "files", "importance", "awaits_model", "drift"])
    index_files([fact])
    set_check(fact, like.forbidden)
    fact.captures.update(domain=fact.domain)
    return fact


def move_fact(*, fact_id: str, project: str) -> Fact:
    """Give a fact and its history to another project or, with none named, to the person."""
    with writing():
        fact, home = filed_fact(OWNER, fact_id), project_meant(project)
        history = [version.pk for version in versions(OWNER, fact)]
        Fact.objects.filter(pk__in=history).move_to(home)
        Capture.objects.filter(fact__in=history).update(project=home)
        disputes = Conflict.objects.filter(Q(older=fact) | Q(newer=fact), settled_at=None)
        disputes.update(settled_at=timezone.now())
        fact.refresh_from_db()
        index_files([fact])
        return fact


def keep_fact(*, fact_id: str) -> Fact:
    """The person vouches for a fact, so the home page stops asking about it."""
    with writing():
        fact = filed_fact(OWNER, fact_id)
        fact.kept_at, fact.confidence = timezone.now(), 1.0
        fact.save(update_fields=["kept_at", "confidence"])
        return fact


def filed_fact(grant: Grant, fact_id: str) -> Fact:
    """The fact of this id. A capture that still waits is filed first, without waiting for a model."""
    telling = find_telling(grant, fact_id)
    if isinstance(telling, Fact):
        return telling
    twins = Capture.objects.filter(
        content_hash=telling.content_hash, project=telling.project, consolidated_at=None
    )
    file_at_once(list(twins.order_by("pk")))
    fact = find_telling(grant, fact_id)
    assert isinstance(fact, Fact)
    return fact


def settle_conflict(grant: Grant, *, conflict_id: str, keep: Literal["older", "newer", "both"]) -> Conflict:
    with writing():
        visible = Conflict.objects.visible_to(grant)
        conflict = visible.filter(uid=conflict_id).select_related("older", "newer").first()
        if conflict is None:
            raise NotFoundError("No conflict has this id.", "conflict_id")
        if keep != "both":
            pair = (conflict.older, conflict.newer)
            kept, dropped = pair if keep == "older" else pair[::-1]
            if kept.status != Fact.Status.ACTIVE:
                raise _retired(kept, "keep")
            if dropped.status == Fact.Status.ACTIVE:
                supersede(dropped, by=kept, reason="A conflict was settled.")
        conflict.settled_at = conflict.settled_at or timezone.now()
        conflict.save(update_fields=["settled_at"])
        return conflict


def add_alias(*, entity: Entity, name: str) -> None:
    name = scrub(name).strip()
    if not name or len(name) > NAME_LENGTH:
        raise FamiliarError(_("It must have 1 to %d characters.") % NAME_LENGTH, "name")
    if name_key(name) != entity.key:
        Alias.objects.get_or_create(entity=entity, key=name_key(name), defaults={"name": name})


def remove_alias(*, entity: Entity, key: str) -> None:
    entity.aliases.filter(key=key).delete()


def merge_entities(*, keep: Entity, others: Iterable[Entity]) -> Entity:
    """The others' names become aliases of `keep`, which takes over their facts and relationships."""
    with writing():
        for other in Entity.objects.filter(pk__in=[entity.pk for entity in others]).exclude(pk=keep.pk):
            if other.key != keep.key:
                # Tied to a fact, so that a token which cannot see that fact does not learn the name.
                fact_id = other.mentions.values_list("fact", flat=True).first()
                Alias.objects.get_or_create(
                    entity=keep, key=other.key, defaults={"name": other.name, "fact_id": fact_id}
                )
            other.aliases.exclude(key__in=keep.aliases.values("key")).exclude(key=keep.key).update(
                entity=keep
            )
            Mention.objects.filter(entity=other).exclude(fact__in=keep.mentions.values("fact")).update(
                entity=keep
            )
            Relationship.objects.filter(source=other).exclude(target=keep).update(source=keep)
            Relationship.objects.filter(target=other).exclude(source=keep).update(target=keep)
            other.delete()
    return keep
