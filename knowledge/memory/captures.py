"""Capturing facts: a quick append, which consolidation sorts later."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.grants import Grant, Scope
from config.errors import FamiliarError, NotFoundError
from config.models import Project
from config.privacy.redaction import scrub, storable, without_marks
from config.projects.directory import PERSONAL, find_project, project_named
from knowledge.consolidation.triggers import check_threshold
from knowledge.language.reader import choose_domain, guess_kind, has_model, own_sentences
from knowledge.language.terms import subject_terms
from knowledge.limits import QUOTE_LENGTH
from knowledge.memory.conversations import open_session
from knowledge.models import Capture, Citation, Event, FactKind, Session
from knowledge.options import current
from knowledge.projects import visible_projects
from knowledge.shapes import Shape
from knowledge.text import content_hash, domain_key, shorten
from knowledge.tools.caller import Caller, once, uid_for

PROMPT_READ = 10_000


def capture_fact(
    caller: Caller,
    *,
    content: str,
    kind: str = "",
    files: Sequence[str] = (),
    forbids_commands: Sequence[str] = (),
    forbids_edits: Sequence[str] = (),
    domain_hint: str = "",
    confidence: float | None = None,
    importance: float | None = None,
    capture_context: str = "",
    source_event_id: str = "",
    occurred_at: datetime | None = None,
    project: str = "",
    personal: bool | None = None,
    session_id: str = "",
) -> Shape:
    grant = caller.grant
    capture = new_capture(
        uid=uid_for(caller),
        content=content,
        kind=kind,
        files=list(files),
        forbids_commands=forbids_commands,
        forbids_edits=forbids_edits,
        domain_hint=permitted_domain(grant, domain_hint, "domain_hint"),
        domain_limits=list(grant.domains),
        confidence=confidence,
        importance=importance,
        capture_context=capture_context,
        occurred_at=occurred_at,
        client=caller.name,
    )

    @transaction.atomic
    def store() -> Capture:
        uid = storable(session_id) or caller.default_session_id
        capture.session = open_session(
            grant, uid, at=capture.occurred_at, client=caller.name, repository=caller.repository
        )
        capture.project = _choose_project(grant, capture, project.strip(), personal)
        capture.save(force_insert=True)
        cite_source(capture, capture.session, source_event_id, guess=bool(session_id or caller.session_id))
        check_threshold(capture)
        return capture

    stored = once(caller, Capture, store)
    first = _first_telling(grant, stored) if grant.allows(Scope.READ) else stored.uid
    return {
        "fact_id": first,
        "session_id": stored.session.uid if stored.session else None,
        "content_hash": stored.content_hash,
        "duplicate": first != stored.uid,
    }


def new_capture(
    *,
    content: str,
    kind: str = "",
    confidence: float | None = None,
    occurred_at: datetime | None = None,
    **fields: Any,
) -> Capture:
    """An unsaved capture, redacted and hashed."""
    content = scrub(content)
    if not without_marks(content):
        raise FamiliarError(_("It is empty, or all private, so there is nothing to remember."), "content")
    capture = Capture(content=content, content_hash=content_hash(content), **fields)
    capture.confidence = current().capture.default_confidence if confidence is None else confidence
    capture.kind = FactKind.INSTRUCTION if capture.forbidden else kind or guess_kind(content)
    capture.capture_context, capture.quote = scrub(capture.capture_context), scrub(capture.quote)
    capture.files = [scrub(path) for path in capture.files]
    capture.forbids_commands = [scrub(pattern) for pattern in capture.forbids_commands]
    capture.forbids_edits = [scrub(glob) for glob in capture.forbids_edits]
    capture.domain_hint = domain_key(scrub(capture.domain_hint))
    if occurred_at:
        # Said in the future, it would outrank every correction until then.
        capture.occurred_at = min(occurred_at, timezone.now().astimezone(occurred_at.tzinfo))
        capture.utc_offset = (occurred_at.utcoffset() or timedelta()) // timedelta(minutes=1)
    capture.domain = capture.domain_hint
    if not capture.domain and (
        capture.domain_limits or not (capture.use_model and has_model(capture.client))
    ):
        capture.domain = choose_domain(content, current().domains, among=capture.domain_limits)
    return capture


def permitted_domain(grant: Grant, domain: str, field: str) -> str:
    if domain.strip() and grant.domains and domain_key(domain) not in grant.domains:
        raise FamiliarError(f"This token may write only to: {', '.join(grant.domains)}.", field)
    return domain


def _choose_project(grant: Grant, capture: Capture, spelled: str, personal: bool | None) -> Project | None:
    here = capture.session.project if capture.session else None
    if spelled and personal:
        raise FamiliarError("A fact about the person has no project. Leave one of the two out.", "personal")
    if not grant.projects:
        if spelled:
            return project_meant(spelled, here=here, local=grant.local)
        return None if personal else here
    # A token that is limited to projects begins none, and its facts are never personal.
    allowed = list(visible_projects(grant))
    wanted = find_project(spelled, near=here or PERSONAL, local=False) if spelled else here
    if wanted in allowed:
        return wanted
    if not spelled and len(allowed) == 1:
        return allowed[0]
    raise FamiliarError(f"This token may write only to: {', '.join(map(str, allowed))}.", "project")


def project_meant(spelled: str, *, here: Project | None = None, local: bool = True) -> Project | None:
    """The project that a name or path means. An unknown one begins a new project."""
    if here is None and spelled.strip() == ".":
        raise FamiliarError("This conversation is in no repository. Name the project.", "project")
    return project_named(spelled, near=here or PERSONAL, local=local)


def cite_source(capture: Capture, session: Session, source_event_id: str = "", *, guess: bool) -> None:
    """Cite the event named or, if `guess`, the conversation's last prompt."""
    if source_event_id:
        event = Event.objects.filter(uid=source_event_id).first()
        if event is None:
            raise NotFoundError("No event has this id.", "source_event_id")
        Citation.objects.create(capture=capture, event=event)
    elif guess and session.last_sequence:
        prompts = Event.objects.filter(session=session, role=Event.Role.USER, event_type=Event.Type.MESSAGE)
        if prompt := prompts.order_by("-sequence").first():
            Citation.objects.create(capture=capture, event=prompt, kind=Citation.Kind.CONTEXTUAL)
            capture.quote = _sentence_behind(capture.content, prompt.content or "")
            capture.save(update_fields=["quote"])


def _sentence_behind(fact: str, prompt: str) -> str:
    """The person's own sentence that most of a fact's words come from, if there is one."""
    terms = set(subject_terms(fact))
    shared = {
        one.text: len(terms.intersection(subject_terms(one.text)))
        for one in own_sentences(prompt[:PROMPT_READ])
    }
    best = max(shared, key=shared.__getitem__, default="")
    return shorten(best, QUOTE_LENGTH) if best and shared[best] >= max(2, len(terms) / 3) else ""


def _first_telling(grant: Grant, capture: Capture) -> str:
    """The id of the fact that these words are known under, as far as this grant can see."""
    same = Capture.objects.visible_to(grant).filter(content_hash=capture.content_hash, pk__lte=capture.pk)
    # The project is compared here: in the query it could lead SQLite to the far less selective index.
    rows = same.order_by("pk").values_list("project", "uid", "consolidated_at", "fact__uid", "fact__status")
    for project, uid, consolidated_at, fact_uid, status in rows[:500]:
        if project == capture.project_id and (consolidated_at is None or status == "active"):
            return fact_uid or uid
    return capture.uid
