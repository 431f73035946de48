"""A conversation that Familiar keeps itself, with a model at an OpenAI-compatible endpoint."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from config.errors import NotFoundError
from config.llm import ModelError, ModelTimeoutError, ModelUnreachableError
from nudges.backends.base import Chat, Listed, NotSent, ReplyFailed
from nudges.chat import turns
from nudges.chat.memory import grant_for_nudge
from nudges.conversation import Conversation, Message
from nudges.models import Attempt, Nudge, Turn
from nudges.reasons import Obstacle, Reason, for_status


class OwnChat(Chat):
    def conversations(self) -> list[Listed]:
        # One that nobody has written in has no title, and must not take the nudges from one in use.
        return [
            Listed(chat.pk, chat.title, chat.updated_at if chat.title else None)
            for chat in self.backend.chats.all()[:200]
        ]

    def read(self, conversation_id: str) -> Conversation:
        if not self.backend.chats.filter(pk=conversation_id).exists():
            raise Obstacle(Reason.NO_CONVERSATION, _("the chosen one is not there"))
        messages: list[Message] = []
        stored = turns.find_conversation(conversation_id).turns
        # Neither a reminder nor a nudge that is to be tried again has asked for an answer.
        counted = stored.exclude(origin=Turn.Origin.REMINDER).exclude(state=Turn.State.POSTPONED)
        for turn in counted.reverse().iterator(chunk_size=20):
            if turn.state != Turn.State.WRITING:
                messages.append(Message("assistant", turn.replied_at, turn.reply, _fault(turn)))
            messages.append(Message("nudge" if turn.is_nudge else "person", turn.asked_at, turn.message))
            if not turn.is_nudge:
                break
        return Conversation(conversation_id, messages[::-1], stored.filter(state=Turn.State.WRITING).exists())

    def send(self, attempt: Attempt, arrived: Callable[[], None]) -> str:
        try:
            draft, _is_new = turns.begin_turn(
                attempt.conversation, attempt.message, "", origin=Turn.Origin.NUDGE, nudge=attempt.nudge
            )
        except turns.BusyError:
            raise NotSent(Reason.BUSY) from None
        except NotFoundError:
            raise NotSent(Reason.NO_CONVERSATION) from None
        nudge = Nudge.objects.filter(pk=attempt.nudge_id)
        draft.is_wanted = (nudge if attempt.manual else nudge.filter(enabled=True)).exists
        draft.grant = grant_for_nudge(attempt.nudge)
        turns.write_reply(draft)
        if draft.turn.state == Turn.State.DONE:
            return draft.turn.reply
        if not draft.is_wanted():
            _take_back(draft.turn)
            raise NotSent(Reason.DISABLED)
        if draft.failure:
            _take_back(draft.turn)
            raise NotSent(_reason_for(draft.failure), draft.failure.message, pause=draft.failure.retry_after)
        raise ReplyFailed(Reason.REPLY_FAILED, _fault(draft.turn))


def _fault(turn: Turn) -> str:
    return _("you wrote before the reply came") if turn.state == Turn.State.STOPPED else turn.error


def _take_back(turn: Turn) -> None:
    """Keep a nudge that the person never saw from counting. Its next try must know which calls it made."""
    row = Turn.objects.filter(pk=turn.pk)
    if turn.calls.filter(had_effect=True).exists():
        row.update(state=Turn.State.POSTPONED)
    else:
        row.delete()


def _reason_for(error: ModelError) -> Reason:
    if isinstance(error, ModelUnreachableError):
        return Reason.UNREACHABLE
    return Reason.SLOW if isinstance(error, ModelTimeoutError) else for_status(error.status)
