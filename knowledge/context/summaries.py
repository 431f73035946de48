"""What each conversation did: what was asked, what was done, the files touched and what is left.

A model's summary is stored. Without one it is read from the last exchanges when it is wanted, so a
conversation that was killed has one too, and it holds nothing that was erased or that a token may not read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Left
from django.utils.translation import gettext as _

from config.accounts.grants import Grant
from config.errors import FamiliarError
from config.models import Project
from config.privacy.redaction import scrub
from knowledge.context.lines import CONVERSATION, MENTION, MESSAGE, Line, quote
from knowledge.context.retractions import Retractions, unretracted_events
from knowledge.language.cues import heads_what_is_left, is_routine, objects, sentences, work_left
from knowledge.models import Event, Fact, Session
from knowledge.projects import in_project
from knowledge.shapes import Shape, timestamp
from knowledge.text import cut, shorten, spoken_length
from knowledge.tools.caller import Caller

LAST_MESSAGES, MESSAGE_LENGTH = 8, 4000
SLIGHT = 30  # "Done." tells nothing of the work
PART_BYTES, MENTION_BYTES, MOST_COMMITS, LATEST = 600, 110, 3, 5

Message = tuple[str, str, str]  # id, role and text


@dataclass(frozen=True)
class Summary:
    asked: str
    done: str
    left: str
    files: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()
    messages: tuple[Message, ...] = ()  # that it was read from


def summary_of(grant: Grant, session: Session) -> Summary:
    if _has_usable_summary(grant, session):
        summary = Summary(*[*session.summary.split("\n"), "", ""][:3])  # type: ignore[arg-type]
    else:
        summary = read_summary(_ends(grant, session, LAST_MESSAGES))
    return replace(
        summary, files=tuple(session.files.splitlines()), commits=tuple(session.commits.splitlines())
    )


def rewrite_summary(session: Session, *, asked: str, done: str, left: str) -> None:
    """Put the person's wording in place of the handoff, until the conversation goes on."""
    lines = [" ".join(scrub(part).split()) for part in (asked, done, left)]
    was_read = Session.objects.filter(pk=session.pk, due_at=None)
    if not was_read.update(summary="\n".join(lines), summarised_through=F("last_sequence")):
        raise FamiliarError(_("This conversation has not been read yet. Try again once it has ended."))


def _has_usable_summary(grant: Grant, session: Session) -> bool:
    """A model's summary may repeat what a token may not read, or what was withdrawn or corrected since."""
    if not session.summary or session.summarised_through != session.last_sequence or grant.domains:
        return False
    withdrawn = Fact.objects.filter(session=session, status=Fact.Status.RETRACTED)
    return not withdrawn.exists() and Retractions(session).remove_from(session.summary) == session.summary


def read_summary(messages: Sequence[Message]) -> Summary:
    """From a conversation's first prompt and its last messages."""
    prompts = [text for _id, role, text in messages if role != Event.Role.ASSISTANT]
    replies = [text for _id, role, text in messages if role == Event.Role.ASSISTANT]
    telling = [text for text in prompts if not is_routine(text)] or prompts[:1]
    asked = dict.fromkeys(telling[:1] + telling[-1:])
    # "Committed." does not take back what the reply before it left open.
    last_words = replies[-2:] if replies and spoken_length(replies[-1]) < 3 * SLIGHT else replies[-1:]
    left = [text for reply in last_words for text in work_left(reply)]
    done = [
        " ".join(part for part in sentences(reply) if part not in left and not heads_what_is_left(part))
        for reply in _not_turned_down(messages)
    ]
    done = [text for text in done if spoken_length(text) >= SLIGHT] or done[-1:]
    if prompts and messages[-1][1] == Event.Role.USER and not is_routine(prompts[-1]):
        left.append(_("No reply to: %s") % prompts[-1])
    return Summary(
        " … ".join(cut(text, PART_BYTES // len(asked)) for text in asked),
        cut(" ".join(cut(text, PART_BYTES * 2 // 3) for text in reversed(done)), PART_BYTES),  # latest first
        cut(
            " ".join(text if text[-1] in ".!?。！？" else f"{text};" for text in left).rstrip(";"), PART_BYTES
        ),
        messages=tuple(messages),
    )


def _not_turned_down(messages: Sequence[Message]) -> list[str]:
    """The replies, less those that the person's next words objected to."""
    answers = [text if role == Event.Role.USER else "" for _id, role, text in messages[1:]]
    return [
        text
        for (_id, role, text), answer in zip(messages, [*answers, ""], strict=False)
        if role == Event.Role.ASSISTANT and not objects(answer)
    ]


def _ends(grant: Grant, session: Session, count: int) -> list[Message]:
    """Without the prompts whose facts were retracted, and the sentences that repeat such a fact."""
    opening_plan = Q(role=Event.Role.SYSTEM, sequence=1, content__gt="") & ~Q(content__startswith="[nudge]")
    said = unretracted_events(grant, session).filter(Event.SPOKEN | opening_plan)
    rows = said.values_list("uid", "role", Left("content", MESSAGE_LENGTH))
    last = list(rows.order_by("-occurred_at", "-sequence")[:count])[::-1]
    first = (
        list(rows.exclude(role=Event.Role.ASSISTANT).order_by("sequence")[:1]) if len(last) == count else []
    )
    retractions = Retractions(session)
    kept = [(uid, role, retractions.remove_from(text)) for uid, role, text in dict.fromkeys(first + last)]
    # An emptied reply stays, since its prompt was answered.
    return [(uid, role, text) for uid, role, text in kept if text or role == Event.Role.ASSISTANT]


def conversation_line(
    grant: Grant, session: Session, now: datetime, *, part_bytes: int, is_own: bool = False
) -> Line:
    summary = summary_of(grant, session)
    is_running = not is_own and session.is_running(now)
    texts = {
        _("asked"): cut(summary.asked, part_bytes * 2 // 3),
        _("done"): cut(summary.done, part_bytes),
        _("commits"): cut("; ".join(summary.commits[:MOST_COMMITS]), part_bytes * 2 // 3),
        _("files"): cut(", ".join(summary.files), part_bytes // 2),
        _("left"): cut(summary.left, part_bytes),
    }
    shown = " ".join(texts.values())
    return Line(
        CONVERSATION,
        session.uid,
        tuple((label, text) for label, text in texts.items() if text),
        session.last_activity_at,
        session.project_name,
        session_id=session.uid,
        notes=_circumstances(session, is_own=is_own, is_running=is_running),
        covers=tuple(
            (MESSAGE, uid)
            for uid, _role, text in summary.messages
            if all(shorten(sentence, MESSAGE_LENGTH) in shown for sentence in sentences(text))
        ),
    )


def mention_line(grant: Grant, session: Session, now: datetime) -> Line:
    """A conversation in a few words."""
    summary, is_running = summary_of(grant, session), session.is_running(now)
    texts = {_("asked"): cut(summary.asked, MENTION_BYTES), _("done"): cut(summary.done, MENTION_BYTES)}
    parts = tuple((label, text) for label, text in texts.items() if text)
    notes = _circumstances(session, is_own=False, is_running=is_running)
    return Line(MENTION, session.uid, parts, session.last_activity_at, session.project_name, notes=notes)


def _circumstances(session: Session, *, is_own: bool, is_running: bool) -> tuple[str, ...]:
    notes = [_("branch %s") % quote(cut(session.branch, 60))] if session.branch else []
    notes += [_("this conversation")] if is_own else []
    notes += [_("perhaps still running elsewhere")] if is_running else []
    return tuple(notes)


def last_on_branch(sessions: QuerySet[Session], branch: str, now: datetime) -> Session | None:
    """The conversation whose work a new one would take up.

    One that seems to be running may have been killed. It gives way only to one that ended after it began.
    """
    latest = list(sessions.filter(branch__in=[branch, ""])[:LATEST] if branch else sessions[:LATEST])
    return max(
        latest, key=lambda one: one.started_at if one.is_running(now) else one.last_activity_at, default=None
    )


def conversations(
    grant: Grant, project: Project | None, since: datetime | None = None, until: datetime | None = None
) -> QuerySet[Session]:
    """Those that did some work, newest first: one with no reply and no tool call did none.

    A script's runs are left out.
    """
    work = Event.objects.filter(session=OuterRef("pk"), role__in=[Event.Role.ASSISTANT, Event.Role.TOOL])
    found = Session.objects.visible_to(grant).filter(
        in_project(project, personal=False), Exists(work), is_scripted=False
    )
    found = found.filter(last_activity_at__gte=since) if since else found
    found = found.filter(started_at__lte=until) if until else found
    return found.select_related("project").order_by("-last_activity_at", "-pk")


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
        "project": session.project_name or None,
        "client": session.client or None,
        "started_at": timestamp(session.started_at),
        "last_activity_at": timestamp(session.last_activity_at),
        "summary": {
            "asked": summary.asked,
            "done": summary.done,
            "files": summary.files,
            "commits": summary.commits,
            "left": summary.left,
        },
    }
