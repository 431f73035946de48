"""A turn, from storing its message to storing its reply.

Memory hears of it through the same events as from any assistant's hooks. The reply is written by a
thread of its own, so a closed tab does not end it; requests only follow its draft.
"""

import logging
import threading
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config import llm
from config.accounts.grants import Grant, Scope
from config.accounts.tokens import digest, owner_token
from config.errors import FamiliarError, NotFoundError
from config.hooks import events
from config.hooks.dispatch import dispatch
from config.privacy.pause import is_paused
from config.privacy.recheck import withhold
from config.privacy.redaction import scrub
from config.zones import server_zone
from knowledge import reading as knowledge
from nudges import claims
from nudges.chat.prompt import build_prompt
from nudges.conversation import is_nudge, title_from
from nudges.environment import reply_seconds
from nudges.models import Attempt, Backend, ChatConversation, Timer, Turn
from nudges.models.chat import SESSION_PREFIX, new_id
from nudges.reasons import Reason
from nudges.replies import without_reasoning
from nudges.topics import current_topics, fresh_topics

logger = logging.getLogger(__name__)

COMPANION = Grant("chat", frozenset({Scope.READ, Scope.WRITE, Scope.EVENTS}))
WITHOUT_EVENTS = replace(COMPANION, scopes=COMPANION.scopes - {Scope.EVENTS})
LONGEST_MESSAGE = 100_000
ENDS_AFTER = timedelta(minutes=5)
INTERRUPTED = gettext_noop("Familiar was stopped in the middle of this reply.")


class BusyError(FamiliarError):
    """A reply is being written. The message was not stored."""


@dataclass
class Draft:
    """A reply as it grows in this process."""

    turn: Turn
    text: str = ""
    ended: bool = False
    grant: Grant = COMPANION  # what its message may recall
    failure: llm.ModelError | None = None
    changed: threading.Condition = field(default_factory=threading.Condition)

    def update(self, text: str, *, ended: bool = False) -> None:
        with self.changed:
            if not self.ended:
                self.text, self.ended = text, ended
                self.changed.notify_all()

    def wait(self, seen: str, seconds: float) -> tuple[str, bool]:
        """The text once it is more than `seen`, and whether that is all."""
        with self.changed:
            self.changed.wait_for(lambda: self.ended or self.text != seen, seconds)
            return self.text, self.ended

    def wait_for_end(self, seconds: float) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self.ended, seconds)


_drafts: dict[str, Draft] = {}  # by their turns' holders
_STARTED_AT = timezone.now()


def start_conversation(*, backend: Backend, reuse_empty: bool = False) -> ChatConversation:
    if backend.kind != Backend.Kind.CHAT:
        raise FamiliarError(_("Only a backend of the kind “chat” keeps its conversations here."), "backend")
    conversation = (reuse_empty and backend.chats.filter(turns=None).first()) or ChatConversation(
        backend=backend
    )
    conversation.ended, conversation.updated_at = False, timezone.now()
    conversation.save()
    _start_afresh(conversation.pk)
    return conversation


def _start_afresh(conversation_id: str) -> None:
    """The answer is not kept, since each message gets the briefing anew. That one holds no conversations.

    Memory must not count them as given, or it would never recall them.
    """
    _tell_memory(events.ConversationStarted, conversation_id, grant=WITHOUT_EVENTS)


def find_conversation(conversation_id: str) -> ChatConversation:
    """It also ends a reply whose writer has died."""
    conversation = ChatConversation.objects.select_related("backend").filter(pk=conversation_id).first()
    if conversation is None:
        raise NotFoundError(_("There is no such conversation. It may have been deleted."))
    _fail(conversation.turns.filter(leased_until__lt=timezone.now()))
    return conversation


@transaction.atomic
def delete_conversation(*, conversation_id: str) -> None:
    """The nudges sent there lose their words too, but still count for the day's cap and as raised."""
    stop_reply(conversation_id=conversation_id)
    Attempt.objects.filter(conversation=conversation_id).update(message="", reply="")
    ChatConversation.objects.filter(pk=conversation_id).delete()


def send_message(
    *, conversation_id: str, grant: Grant = COMPANION, message: str = "", key: str = "", again: bool = False
) -> Draft:
    """Store the message and start its reply. Sent twice, it joins that reply, or retries one that failed.

    `again` has the reply to the person's last message written afresh.
    """
    draft, is_new = begin_turn(conversation_id, message, key, again=again)
    if is_new:
        draft.grant = grant
        claims.start_thread(partial(translation.override(translation.get_language())(write_reply), draft))
    return draft


def stop_reply(*, conversation_id: str) -> None:
    """Keep what has been written of it."""
    for turn in Turn.objects.filter(conversation=conversation_id, state=Turn.State.WRITING):
        _end(_drafts.get(turn.holder) or Draft(turn), Turn.State.STOPPED)


def written_so_far(turn: Turn) -> str:
    return draft.text if (draft := _drafts.get(turn.holder)) else turn.reply


def begin_turn(conversation_id: str, message: str, key: str, *, again: bool = False) -> tuple[Draft, bool]:
    """The turn's draft, and whether the caller is to write it."""
    message, key = scrub(message.strip()), digest(key)[:32] if key else ""
    conversation = find_conversation(conversation_id)
    with transaction.atomic():
        # Writing the conversation's row first puts its senders in line.
        row = ChatConversation.objects.filter(pk=conversation.pk)
        row.update(updated_at=timezone.now())
        last = next((turn for turn in conversation.turns.reverse()[:50] if turn.is_shown), None)
        if again and (last is None or last.is_nudge):
            raise FamiliarError(_("There is no reply to try again."))
        turn = (
            last if again else conversation.turns.filter(key=key).first() if key else _repeated(last, message)
        )
        if turn and turn.state == Turn.State.DONE and not again:
            return Draft(turn, turn.reply, ended=True), False
        if writing := conversation.turns.filter(state=Turn.State.WRITING).first():
            if writing == turn and (draft := _drafts.get(writing.holder)):
                return draft, False
            if is_nudge(message) or not writing.is_nudge:
                raise BusyError(_("A reply is still being written. Wait for it, or stop it."))
            stop_reply(conversation_id=conversation.pk)  # the person comes before a nudge
        turn = turn or Turn(key=key or new_id(), message=message)
        turn.conversation, turn.state, turn.holder = conversation, Turn.State.WRITING, _here() + new_id()[:24]
        turn.reply, turn.error, turn.replied_at = "", "", None
        turn.leased_until = timezone.now() + claims.LEASE
        turn.save()
        if not turn.is_nudge:
            title = conversation.title or title_from(message)
            row.update(title=title, ended=False)
            Timer.objects.check_soon(conversation.backend.nudges.all())
    _drafts[turn.holder] = draft = Draft(turn)
    return draft, True


def _repeated(last: Turn | None, message: str) -> Turn | None:
    """Without a key, the same words are the same message for as long as they have no whole reply."""
    unanswered = last and last.state != Turn.State.DONE and not last.is_nudge
    return last if last and unanswered and last.message == message else None


def write_reply(draft: Draft) -> None:
    try:
        with claims.leased(_held(draft.turn)):
            _ask_model(draft)
    except llm.ModelError as error:
        draft.failure = error
        _end(draft, Turn.State.FAILED, error.message)
    except Exception:
        logger.exception("The reply to turn %s failed", draft.turn.pk)
        _end(draft, Turn.State.FAILED, str(Reason.INTERNAL.label))
    else:
        _end(draft, Turn.State.DONE)


def _ask_model(draft: Draft) -> None:
    turn, backend = draft.turn, draft.turn.conversation.backend
    recalled = ""
    if not turn.is_nudge:
        if turn.conversation.ended:  # as it was before this message
            _start_afresh(turn.conversation_id)  # what was recalled long ago may no longer fit the prompt
        # The event's id is the turn's, so a retry records nothing twice.
        event_id = f"chat-{turn.conversation_id}-{turn.pk}"
        said = {"id": event_id, "occurred_at": turn.asked_at, "grant": draft.grant, "text": turn.message}
        if recalled := _tell_memory(events.PromptSubmitted, turn.conversation_id, **said):
            _held(turn).update(recalled=recalled)
    messages = _prompt_for(turn, draft.grant, recalled)
    if not messages:
        return
    claims.free_connection()
    endpoint, text = llm.Endpoint(backend.url, backend.model, backend.token, reply_seconds()), ""
    for reply in llm.stream(endpoint, messages):
        if draft.ended:
            return
        text = reply.text
        # A nudge's reply may be pushed, so it is given only whole, when its reasoning can be told apart.
        if not turn.is_nudge:
            draft.update(text)
    if turn.is_nudge:
        draft.update(without_reasoning(text))
    elif not text.strip():
        raise llm.ModelError(_("The model's reply was empty."))


def _prompt_for(turn: Turn, grant: Grant, just_recalled: str) -> list[dict[str, str]]:
    """Empty if the conversation was deleted meanwhile."""
    backend = turn.conversation.backend
    nudge = backend.nudges.exclude(time_zone="").first()
    now = timezone.now().astimezone(nudge.zone if nudge else server_zone())
    turns = list(turn.conversation.turns.filter(pk__lte=turn.pk).reverse()[: backend.context_tokens // 16])
    if turns[:1] != [turn]:
        return []
    if not grant.allows(Scope.EVENTS):  # what is stored may have been recalled for someone who sees more
        for stored in turns:
            stored.recalled = just_recalled if stored == turn else ""
    briefing = knowledge.briefing(()) if knowledge.briefs_assistants() else ""
    messages = build_prompt(
        persona=backend.persona, briefing=briefing, newest_first=turns, now=now, budget=backend.context_tokens
    )
    if turn.is_nudge:  # what the model is not reminded of, it will not raise again
        topics = current_topics(now, ())
        raised = [topic.text[:60] for topic in set(topics) - set(fresh_topics(topics, now))]
        lines = messages[0]["content"].split("\n")
        messages[0]["content"] = "\n".join(line for line in lines if not any(text in line for text in raised))
    return withhold(messages)


def _end(draft: Draft, state: Turn.State, error: str = "") -> None:
    """Of the writer and someone who stops it, only the first ends the turn."""
    turn, text = draft.turn, draft.text
    ending = {"state": state, "reply": scrub(text), "error": error, "replied_at": timezone.now()}
    try:
        if not _held(turn).update(**ending):
            ending = {"state": Turn.State.STOPPED}
        if not draft.ended:
            vars(turn).update(ending)
        if ending["state"] == Turn.State.DONE and turn.is_shown:
            _tell_memory(events.ReplyFinished, turn.conversation_id, text=turn.reply, live=False)
    finally:
        draft.update(text, ended=True)
        _drafts.pop(turn.holder, None)


def _held(turn: Turn) -> QuerySet[Turn]:
    return Turn.objects.filter(pk=turn.pk, holder=turn.holder, state=Turn.State.WRITING)


def _here() -> str:
    """Tells this installation's turns from those of another server on the same database."""
    return digest(f"turns:{owner_token()}")[:8]


def fail_interrupted_turns() -> None:
    """For a server that starts: its predecessor's leases need not be waited out."""
    _fail(Turn.objects.filter(holder__startswith=_here(), leased_until__lt=_STARTED_AT + claims.LEASE))


def _fail(turns: QuerySet[Turn]) -> None:
    writing = turns.filter(state=Turn.State.WRITING).exclude(holder__in=list(_drafts))
    if writing.exists():  # reading takes no write lock
        writing.update(state=Turn.State.FAILED, error=INTERRUPTED, replied_at=timezone.now())


def end_quiet_conversations() -> None:
    """A chat is never closed, so a pause is what has it consolidated and summarised."""
    quiet = ChatConversation.objects.filter(ended=False, updated_at__lt=timezone.now() - ENDS_AFTER)
    for conversation_id in list(quiet.values_list("pk", flat=True)):
        if quiet.filter(pk=conversation_id).update(ended=True):
            _tell_memory(events.ConversationEnded, conversation_id, live=False)


def _tell_memory(kind: type[events.Event], conversation_id: str, **fields: Any) -> str:
    """Record an event, and return what memory has to say to the model."""
    if is_paused(settings.DATA_DIR):
        return ""
    fields = {"id": new_id(), "occurred_at": timezone.now(), "grant": COMPANION, **fields}
    reply = dispatch([kind(assistant="chat", session_id=SESSION_PREFIX + conversation_id, **fields)])
    reply.mark_heard()
    return reply.context
