"""What each conversation did: what was asked, what was done, the files touched and what is left.

A model's summary is stored. Without one it is read from the last exchanges when it is wanted, so a
conversation that was killed has one too, and it holds nothing that was erased or that a token may not read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Left
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.grants import OWNER, Grant
from knowledge import visibility
from knowledge.context.lines import CONVERSATION, MESSAGE, Line
from knowledge.context.retractions import Retractions
from knowledge.language.cues import is_unfinished, sentences
from knowledge.language.reader import is_worth_asking, summarise
from knowledge.models import Citation, Event, Fact, Session
from knowledge.projects import Project, in_project
from knowledge.shapes import Shape, timestamp
from knowledge.text import cut, shorten, spoken_length
from knowledge.tools.caller import Caller

LAST_MESSAGES, MESSAGE_LENGTH = 8, 4000
SLIGHT = 30  # "Done." and "Thanks, go on" tell nothing of the work
PART_BYTES = 600
# For a model: how long a conversation must have been silent, how far back to look, and how many in a run.
SILENCE, LOOK_BACK, PER_RUN, MODEL_MESSAGES = timedelta(minutes=20), timedelta(days=2), 3, 60

Message = tuple[str, str, str]  # id, role and text
SPOKEN = Q(role__in=[Event.Role.USER, Event.Role.ASSISTANT], event_type=Event.Type.MESSAGE, content__gt="")


@dataclass(frozen=True)
class Summary:
    asked: str
    done: str
    left: str
    files: tuple[str, ...] = ()
    messages: tuple[Message, ...] = ()  # that it was read from


def summary_of(grant: Grant, session: Session) -> Summary:
    files = tuple(session.files.splitlines())
    # A model's summary may repeat what a limited token may not read, or what was withdrawn since.
    is_current = session.summary and session.summarised_through == session.last_sequence
    is_usable = is_current and not visibility.is_limited(grant)
    withdrawn = Fact.objects.filter(session=session, status=Fact.Status.RETRACTED)
    if is_usable and not (withdrawn.exists() or Retractions(session).are_in(session.summary)):
        asked, done, left = [*session.summary.split("\n"), "", ""][:3]
        return Summary(asked, done, left, files)
    return replace(read_summary(_ends(grant, session, LAST_MESSAGES)), files=files)


def read_summary(messages: Sequence[Message]) -> Summary:
    """From a conversation's first prompt and its last messages."""
    prompts = [text for _id, role, text in messages if role == Event.Role.USER]
    replies = [sentences(text) for _id, role, text in messages if role == Event.Role.ASSISTANT]
    telling = [text for text in prompts if spoken_length(text) >= SLIGHT] or prompts[:1]
    asked = dict.fromkeys(telling[:1] + telling[-1:])
    done = [" ".join(sentence for sentence in reply if not is_unfinished(sentence)) for reply in replies]
    done = [text for text in done if spoken_length(text) >= SLIGHT] or done[-1:]
    left = [sentence for reply in replies[-2:] for sentence in reply if is_unfinished(sentence)]
    if prompts and messages[-1][1] == Event.Role.USER:
        left.append(_("No reply to: %s") % prompts[-1])
    return Summary(
        " … ".join(cut(text, PART_BYTES // len(asked)) for text in asked),
        cut(" ".join(cut(text, PART_BYTES * 2 // 3) for text in reversed(done)), PART_BYTES),  # latest first
        cut(" ".join(left), PART_BYTES),
        messages=tuple(messages),
    )


def _ends(grant: Grant, session: Session, count: int) -> list[Message]:
    """Without the prompts whose facts were retracted, and the sentences that repeat such a fact."""
    retracted = Citation.objects.filter(event=OuterRef("pk"), capture__fact__status=Fact.Status.RETRACTED)
    said = visibility.events(grant).filter(SPOKEN, ~Exists(retracted), session=session)
    rows = said.values_list("uid", "role", Left("content", MESSAGE_LENGTH))
    last = list(rows.order_by("-sequence")[:count])[::-1]
    first = list(rows.filter(role=Event.Role.USER).order_by("sequence")[:1]) if len(last) == count else []
    retractions = Retractions(session)
    kept = [(uid, role, retractions.remove_from(text)) for uid, role, text in dict.fromkeys(first + last)]
    # An emptied reply stays, since its prompt was answered.
    return [(uid, role, text) for uid, role, text in kept if text or role == Event.Role.ASSISTANT]


def conversation_line(grant: Grant, session: Session, *, part_bytes: int = PART_BYTES) -> Line:
    summary = summary_of(grant, session)
    texts = {
        _("asked"): cut(summary.asked, part_bytes * 2 // 3),
        _("done"): cut(summary.done, part_bytes),
        _("files"): cut(", ".join(summary.files), part_bytes // 2),
        _("left"): cut(summary.left, part_bytes),
    }
    shown = " ".join(texts.values())
    return Line(
        CONVERSATION,
        session.uid,
        tuple((label, text) for label, text in texts.items() if text),
        session.last_activity_at,
        session.project,
        session_id=session.uid,
        covers=tuple(
            (MESSAGE, uid)
            for uid, _role, text in summary.messages
            if all(shorten(sentence, MESSAGE_LENGTH) in shown for sentence in sentences(text))
        ),
    )


def conversations(
    grant: Grant, project: Project | None, since: datetime | None = None, until: datetime | None = None
) -> QuerySet[Session]:
    """Those that did some work, newest first: one with no reply and no tool call did none."""
    work = Event.objects.filter(session=OuterRef("pk"), role__in=[Event.Role.ASSISTANT, Event.Role.TOOL])
    found = visibility.sessions(grant).filter(in_project(project, personal=False), Exists(work))
    found = found.filter(last_activity_at__gte=since) if since else found
    found = found.filter(started_at__lte=until) if until else found
    return found.order_by("-last_activity_at", "-pk")


def list_sessions(
    caller: Caller,
    *,
    project: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int = 10,
) -> Shape:
    found = list(conversations(caller.grant, caller.project_named(project), since, until)[: limit + 1])
    return {
        "sessions": [_shape(caller.grant, session) for session in found[:limit]],
        "more": len(found) > limit,
    }


def _shape(grant: Grant, session: Session) -> Shape:
    summary = summary_of(grant, session)
    return {
        "session_id": session.uid,
        "project": session.project or None,
        "client": session.client or None,
        "started_at": timestamp(session.started_at),
        "last_activity_at": timestamp(session.last_activity_at),
        "summary": {
            "asked": summary.asked,
            "done": summary.done,
            "files": summary.files,
            "left": summary.left,
        },
    }


def summarise_silent_conversations() -> None:
    """A scheduled job, which also finds the conversations that were killed. Imported ones cost no calls."""
    if not is_worth_asking():
        return
    now = timezone.now()
    heard = Event.objects.filter(session=OuterRef("pk"), created_at__lt=F("occurred_at") + SILENCE)
    silent = conversations(OWNER, None, since=now - LOOK_BACK).filter(
        Exists(heard), last_activity_at__lt=now - SILENCE, summarised_through__lt=F("last_sequence")
    )
    for session_id in list(silent.values_list("uid", flat=True)[:PER_RUN]):
        summarise_conversation(session_id)


def summarise_conversation(session_id: str) -> None:
    """A job. It asks once for each state of a conversation; if that fails, the last exchanges stand in."""
    if (session := conversations(OWNER, None).filter(uid=session_id).first()) is None:
        return
    row, through = Session.objects.filter(pk=session.pk), session.last_sequence
    if not row.filter(summarised_through__lt=through).update(summarised_through=through, summary=""):
        return
    messages = _ends(OWNER, session, MODEL_MESSAGES)
    if written := summarise([(role, text) for _id, role, text in messages]):
        with transaction.atomic():
            if _ends(OWNER, session, MODEL_MESSAGES) == messages:  # nothing was added or erased meanwhile
                parts = (written.asked, written.done, written.left)
                row.update(summary="\n".join(cut(part, PART_BYTES) for part in parts))
