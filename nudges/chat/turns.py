"""A turn, from storing its message to storing its reply.

The reply is written by a thread of its own, or by a nudge's job, so a closed tab does not end it. Requests
only follow its draft.
"""

import logging
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config import llm
from config.accounts.grants import Grant
from config.accounts.tokens import digest, owner_token
from config.errors import FamiliarError, NotFoundError
from config.privacy.redaction import scrub
from nudges import claims
from nudges.chat import memory, writing
from nudges.chat.drafts import Draft
from nudges.conversation import MARK, title_from
from nudges.models import Attempt, Backend, ChatConversation, Nudge, Timer, ToolCall, Turn
from nudges.models.chat import new_id
from nudges.reasons import Reason
from nudges.tools.calls import abandon_calls
from nudges.tools.rules import REFUSED

logger = logging.getLogger(__name__)

State, Origin = Turn.State, Turn.Origin

LONGEST_MESSAGE = 100_000
ENDS_AFTER = timedelta(minutes=5)
INTERRUPTED = gettext_noop("Familiar was stopped in the middle of this reply.")
HIT_LIMIT = gettext_noop("This reply is incomplete: the model ran out of room.")
FILTERED = gettext_noop("This reply is incomplete: the model's content filter stopped it.")

_drafts: dict[str, Draft] = {}  # those of this process, by their turns' holders
_STARTED_AT = timezone.now()


class BusyError(FamiliarError):
    """A reply is being written. The message was not stored."""


def start_conversation(*, backend: Backend, reuse_empty: bool = False) -> ChatConversation:
    if backend.kind != Backend.Kind.CHAT:
        raise FamiliarError(_("Only a backend of the kind “chat” keeps its conversations here."), "backend")
    conversation = backend.chats.filter(turns=None).first() if reuse_empty else None
    conversation = conversation or ChatConversation(id=new_id(), backend=backend)
    conversation.ended, conversation.updated_at = False, timezone.now()
    conversation.save()
    memory.tell_start(conversation.pk)
    return conversation


def find_conversation(conversation_id: str) -> ChatConversation:
    """Return the conversation, after ending any reply in it whose writer has died."""
    conversation = ChatConversation.objects.select_related("backend").filter(pk=conversation_id).first()
    if conversation is None:
        raise NotFoundError(_("There is no such conversation. It may have been deleted."))
    _fail(conversation.turns.filter(leased_until__lt=timezone.now()))
    return conversation


def mark_read(*, conversation: ChatConversation) -> None:
    if conversation.unread:
        ChatConversation.objects.filter(pk=conversation.pk).update(unread=False)


@transaction.atomic
def delete_conversation(*, conversation_id: str) -> None:
    """Delete it. The nudges sent there lose their words, but still count for the day's cap and as raised."""
    stop_reply(conversation_id=conversation_id)
    Attempt.objects.filter(conversation=conversation_id).update(message="", reply="")
    ChatConversation.objects.filter(pk=conversation_id).delete()


def end_quiet_conversations() -> None:
    """Tell memory of each pause. A chat is never closed, so this is what has it summarised."""
    quiet = ChatConversation.objects.filter(ended=False, updated_at__lt=timezone.now() - ENDS_AFTER)
    for conversation_id in list(quiet.values_list("pk", flat=True)):
        if quiet.filter(pk=conversation_id).update(ended=True):
            memory.tell_end(conversation_id)


# Beginning a reply


def send_message(
    *, conversation_id: str, grant: Grant, message: str, key: str = "", origin: Turn.Origin = Origin.PERSON
) -> Draft:
    """Store the message and start its reply. Sent twice, it joins that reply, or retries one that failed."""
    draft, is_new = begin_turn(conversation_id, message, key, origin=origin)
    return _write_in_thread(draft, grant) if is_new else draft


def begin_turn(
    conversation_id: str,
    message: str,
    key: str,
    *,
    origin: Turn.Origin = Origin.PERSON,
    nudge: Nudge | None = None,
) -> tuple[Draft, bool]:
    """Return the turn's draft, and whether the caller is to write it."""
    message = scrub(message.strip())
    conversation = find_conversation(conversation_id)
    with transaction.atomic():
        _queue_up(conversation)
        turn = _sent_before(conversation, message, key, origin, nudge)
        if turn and turn.state in (State.DONE, State.WAITING):
            return Draft.of_stored(turn), False
        if turn and turn.state == State.WRITING and turn.holder in _drafts:
            return _drafts[turn.holder], False
        turn = turn or Turn(key=_stored_key(key), message=message, origin=origin, nudge=nudge)
        if turn.is_nudge:
            turn.message, turn.asked_at = message, timezone.now()
        _start_over(turn, conversation)
    return _new_draft(turn), True


def retry_reply(*, conversation_id: str, grant: Grant) -> Draft:
    """Write the reply to the person's last message afresh. A whole reply stays until a new one is whole."""
    conversation = find_conversation(conversation_id)
    with transaction.atomic():
        _queue_up(conversation)
        turn = last_said(conversation)
        if turn is None or turn.is_nudge:
            raise FamiliarError(_("There is no reply to try again."))
        if turn.state == State.WRITING and turn.holder in _drafts:
            return _drafts[turn.holder]
        if turn.state == State.DONE:
            turn.kept_reply = turn.reply
        _start_over(turn, conversation)
    return _write_in_thread(_new_draft(turn), grant)


def decide_call(*, conversation_id: str, grant: Grant, call_id: int, allow: bool) -> Draft:
    """Allow or refuse a call that waits. The reply goes on once none of its calls does."""
    conversation = find_conversation(conversation_id)
    with transaction.atomic():
        _queue_up(conversation)
        waiting = ToolCall.objects.filter(turn__conversation=conversation, state=ToolCall.State.WAITING)
        call = waiting.filter(pk=call_id, turn__state=State.WAITING).first()
        if call is None:
            raise NotFoundError(_("This call no longer waits for an answer."))
        call.state, call.result = (ToolCall.State.READY, "") if allow else (ToolCall.State.REFUSED, REFUSED)
        call.save(update_fields=["state", "result"])
        turn = call.turn
        if waiting.filter(turn=turn).exists():
            return Draft.of_stored(turn)
        _make_way(turn, conversation)
        _hold(turn, conversation)
    draft = _new_draft(turn)
    draft.show_text(turn.reply)
    return _write_in_thread(draft, grant)


def last_said(conversation: ChatConversation) -> Turn | None:
    """Return the latest turn that the person can see, other than a reminder."""
    latest = conversation.turns.exclude(origin=Origin.REMINDER).reverse()[:50]
    return next((turn for turn in latest if turn.is_shown), None)


def _queue_up(conversation: ChatConversation) -> None:
    """Write the conversation's row, which puts its senders in line until the transaction ends."""
    ChatConversation.objects.filter(pk=conversation.pk).update(title=F("title"))


def _stored_key(key: str) -> str:
    return digest(key)[:32] if key else new_id()


def _sent_before(
    conversation: ChatConversation, message: str, key: str, origin: Turn.Origin, nudge: Nudge | None
) -> Turn | None:
    """Return the turn that this message repeats. Without a key: the same words, with no whole reply."""
    if key:
        return conversation.turns.filter(key=_stored_key(key)).first()
    latest = conversation.turns.exclude(origin=Origin.REMINDER).last()
    if nudge:
        return latest if latest and (latest.nudge_id, latest.state) == (nudge.pk, State.POSTPONED) else None
    if latest and origin == latest.origin == Origin.NUDGE and latest.message == message:
        # A gateway's nudge that broke off after a call with an effect must know of that call.
        has_broken_off = latest.state in (State.FAILED, State.STOPPED, State.CUT)
        if has_broken_off and latest.calls.filter(had_effect=True).exists():
            return latest
    last = last_said(conversation)
    is_unanswered = last is not None and last.state != State.DONE and not last.is_nudge
    return last if last and is_unanswered and last.message == message else None


def _start_over(turn: Turn, conversation: ChatConversation) -> None:
    _make_way(turn, conversation)
    if not turn.is_nudge:
        # Writing on is the person's answer to a call that still waits.
        _stop(conversation.turns.filter(state=State.WAITING))
    if turn.pk:
        turn.calls.filter(had_effect=False).delete()
        turn.calls.update(superseded=True)
    turn.reply, turn.left_out = "", False
    _hold(turn, conversation)


def _make_way(turn: Turn, conversation: ChatConversation) -> None:
    """Only one reply is written at a time, and the person comes before a nudge."""
    being_written = conversation.turns.filter(state=State.WRITING)
    if other := being_written.first():
        if turn.is_nudge or not other.is_nudge:
            raise BusyError(_("A reply is still being written. Wait for it, or stop it."))
        _stop(being_written)


def _hold(turn: Turn, conversation: ChatConversation) -> None:
    now = timezone.now()
    turn.conversation, turn.state, turn.error, turn.replied_at = conversation, State.WRITING, "", None
    turn.holder, turn.leased_until = _here() + new_id()[:24], now + claims.LEASE
    turn.save()
    if not turn.is_nudge:
        title = conversation.title or title_from(turn.message)
        row = ChatConversation.objects.filter(pk=conversation.pk)
        row.update(title=title, ended=False, unread=False, updated_at=now)
        Backend.objects.filter(pk=conversation.backend_id).update(spoken_at=now)
        Timer.objects.check_soon(conversation.backend.nudges.all())


def _new_draft(turn: Turn) -> Draft:
    _drafts[turn.holder] = draft = Draft(turn)
    return draft


def _write_in_thread(draft: Draft, grant: Grant) -> Draft:
    draft.grant = grant
    in_this_language = translation.override(translation.get_language())
    claims.start_thread(partial(in_this_language(write_reply), draft))
    return draft


# Ending a reply


def write_reply(draft: Draft) -> None:
    try:
        with claims.leased(draft.turn.while_held()):
            reply = writing.write(draft)
    except writing.DroppedError:
        _end(draft, State.STOPPED)
    except llm.ModelError as error:
        draft.failure = error
        _end(draft, State.FAILED, error.message, left_out=error.is_about_request or error.is_about_content)
    except Exception:
        logger.exception("The reply to turn %s failed", draft.turn.pk)
        _end(draft, State.FAILED, str(Reason.INTERNAL.label))
    else:
        if reply is None:
            _end(draft, State.WAITING)
        elif reply.hit_limit or reply.was_filtered:
            _end(draft, State.CUT, FILTERED if reply.was_filtered else HIT_LIMIT, left_out=reply.was_filtered)
        else:
            _end(draft, State.DONE)


def stop_reply(*, conversation_id: str) -> None:
    """Stop the reply, and keep what has been written of it."""
    _stop(Turn.objects.filter(conversation=conversation_id, state__in=[State.WRITING, State.WAITING]))


def written_so_far(turn: Turn) -> str:
    return draft.progress.text if (draft := _drafts.get(turn.holder)) else turn.reply


def _stop(turns: QuerySet[Turn]) -> None:
    for turn in list(turns):
        if turn.state == State.WRITING:
            _end(_drafts.get(turn.holder) or Draft(turn), State.STOPPED)
        else:
            _close(Turn.objects.filter(pk=turn.pk, state=State.WAITING), state=State.STOPPED)


def _end(draft: Draft, state: Turn.State, error: str = "", *, left_out: bool = False) -> None:
    """End the turn, unless someone else has: both its writer and someone who stops it get here."""
    turn, text = draft.turn, scrub(draft.progress.text)
    try:
        ending = {"state": state, "reply": text, "error": error, "left_out": left_out}
        has_ended_it = _close(turn.while_held(), **ending)
        if not draft.progress.ended:
            # The draft tells how this try went, even where the row has its earlier reply back.
            for name, value in (ending if has_ended_it else {"state": State.STOPPED}).items():
                setattr(turn, name, value)
        if has_ended_it and state == State.DONE and turn.is_shown and turn.origin != Origin.REMINDER:
            if turn.is_nudge:
                _mark_unread(turn.conversation_id)
            if text:
                memory.tell_reply(turn)
    finally:
        draft.end()
        _drafts.pop(turn.holder, None)


@transaction.atomic
def _close(turns: QuerySet[Turn], **ending: object) -> bool:
    """Store how these turns ended. A retry that is not whole gives way to the reply before it."""
    rows = Turn.objects.filter(pk__in=list(turns.select_for_update().values_list("pk", flat=True)))
    if not rows.update(replied_at=timezone.now(), **ending):
        return False
    if ending["state"] == State.WAITING:
        return True
    abandon_calls(rows)
    if ending["state"] != State.DONE:
        rows.exclude(kept_reply="").update(state=State.DONE, reply=F("kept_reply"), left_out=False)
    rows.update(kept_reply="")
    return True


def _mark_unread(conversation_id: str) -> None:
    ChatConversation.objects.filter(pk=conversation_id).update(unread=True, updated_at=timezone.now())


def post_reminder(*, conversation: ChatConversation, reminder: Nudge, key: str, words: str) -> None:
    """Put a reminder into the conversation, in place of the turn that looked something up for it."""
    fields = {"origin": Origin.REMINDER, "nudge": reminder, "state": State.DONE, "error": ""}
    fields |= {"message": f"{MARK} {reminder.message}", "reply": words, "replied_at": timezone.now()}
    turn, _is_new = conversation.turns.update_or_create(key=_stored_key(key), defaults=fields)
    abandon_calls(Turn.objects.filter(pk=turn.pk))
    _mark_unread(conversation.pk)


def _here() -> str:
    """Return what tells this installation's turns from those of another server on the same database."""
    return digest(f"turns:{owner_token()}")[:8]


def fail_interrupted_turns() -> None:
    """End the replies of this server's predecessor, whose leases need not be waited out."""
    _fail(Turn.objects.filter(holder__startswith=_here(), leased_until__lt=_STARTED_AT + claims.LEASE))


def _fail(turns: QuerySet[Turn]) -> None:
    being_written = turns.filter(state=State.WRITING).exclude(holder__in=list(_drafts))
    if being_written.exists():  # reading takes no write lock
        _close(being_written, state=State.FAILED, error=INTERRUPTED)
