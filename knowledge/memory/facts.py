"""Adding, correcting and retracting facts by hand."""

from datetime import datetime

from django.utils import timezone

from config.accounts.grants import OWNER, Grant
from config.errors import FamiliarError
from config.privacy.redaction import scrub
from knowledge.consolidation.analysis import analyse
from knowledge.consolidation.filing import file_captures, file_correction
from knowledge.consolidation.history import retract
from knowledge.consolidation.lease import writing
from knowledge.context.history import find_telling
from knowledge.language.usage import uses_model
from knowledge.memory.captures import cite_source, new_capture, permitted_domain
from knowledge.memory.retries import uid_for
from knowledge.memory.sessions import open_session
from knowledge.models import Capture, Fact
from knowledge.text import domain_key
from knowledge.tools.arguments import CaptureFact
from knowledge.tools.caller import Caller


def add_fact(*, content: str, domain: str = "", project: str = "", importance: float | None = None) -> Fact:
    """The owner's own word, filed at once. Returns the fact that it became or joined."""
    given = CaptureFact.check(
        {"content": content, "domain_hint": domain, "project": project, "importance": importance}
    )
    capture = new_capture(**given.given(), confidence=1.0, use_model=False)
    with writing():
        capture.save()
        return _filed(OWNER, capture.uid)


def correct_fact(
    grant: Grant,
    *,
    fact_id: str,
    content: str,
    domain: str | None = None,
    importance: float | None = None,
    reason: str = "",
    occurred_at: datetime | None = None,
    caller: Caller | None = None,
) -> Fact:
    """Supersede a fact with these words, and return the new one."""
    CaptureFact.check({"content": content, "domain_hint": domain, "importance": importance})
    caller = caller or Caller(grant)
    uid = uid_for(caller)
    with writing():
        if retried := Fact.objects.filter(captures__uid=uid).first():
            return retried
        old = _filed(grant, fact_id)
        if old.status != Fact.Status.ACTIVE:
            raise FamiliarError(
                f"This fact is already {old.status}. See its history for the current one.", "fact_id"
            )
        capture = new_capture(
            uid=uid,
            content=content,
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
            return reclassify_fact(fact_id=old.uid, domain=capture.domain, importance=capture.importance)
        if caller.session_id:
            capture.session = open_session(caller.session_id, at=timezone.now(), client=caller.name)
        capture.save()
        if capture.session:
            cite_source(capture, capture.session, guess=True)
        return file_correction(capture, replaces=old, reason=scrub(reason))


def retract_fact(grant: Grant, *, fact_id: str, reason: str = "") -> Fact:
    with writing():
        fact = _filed(grant, fact_id)
        if fact.status == Fact.Status.SUPERSEDED:
            raise FamiliarError(
                "This fact is already superseded. See its history for the current one.", "fact_id"
            )
        if fact.status == Fact.Status.ACTIVE:
            retract(fact, reason=scrub(reason))
        return fact


def reclassify_fact(*, fact_id: str, domain: str, importance: float | None) -> Fact:
    """Change how a fact is filed. Its sources follow, since the domain decides who may see them."""
    CaptureFact.check({"content": "-", "domain_hint": domain, "importance": importance})
    with writing():
        fact = _filed(OWNER, fact_id)
        fact.domain = domain_key(scrub(domain)) or fact.domain
        fact.importance = fact.importance if importance is None else importance
        fact.awaits_model = False
        fact.save(update_fields=["domain", "importance", "awaits_model"])
        fact.captures.update(domain=fact.domain)
        return fact


def _filed(grant: Grant, fact_id: str) -> Fact:
    """The fact of this id. A capture that still waits is filed first, without waiting for a model."""
    telling = find_telling(grant, fact_id)
    if isinstance(telling, Fact):
        return telling
    twins = Capture.objects.filter(
        content_hash=telling.content_hash, project=telling.project, consolidated_at=None
    )
    file_captures([(twin, analyse(twin)) for twin in twins.order_by("pk")], run=None, revisit=uses_model())
    fact = find_telling(grant, fact_id)
    assert isinstance(fact, Fact)
    return fact
