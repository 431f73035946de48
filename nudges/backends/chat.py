"""A conversation that Familiar keeps itself, with a model at an OpenAI-compatible endpoint."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from config.errors import NotFoundError
from config.llm import ModelError, ModelUnreachableError
from nudges.backends.base import Chat, Listed, NotSent, ReplyFailed
from nudges.chat import turns
from nudges.conversation import Conversation, Message, user_message
from nudges.models import Turn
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
        rows = turns.find_conversation(conversation_id).turns
        for turn in rows.reverse().iterator(chunk_size=20):
            if turn.state != Turn.State.WRITING:
                messages.append(Message("assistant", turn.replied_at, turn.reply, _fault(turn)))
            messages.append(user_message(turn.message, turn.asked_at))
            if not turn.is_nudge:
                break
        return Conversation(conversation_id, messages[::-1], rows.filter(state=Turn.State.WRITING).exists())

    def send(self, conversation_id: str, message: str, arrived: Callable[[], None]) -> str:
        try:
            draft, _is_new = turns.begin_turn(conversation_id, message, "")
        except turns.BusyError:
            raise NotSent(Reason.BUSY) from None
        except NotFoundError:
            raise NotSent(Reason.NO_CONVERSATION) from None
        turns.write_reply(draft)
        if draft.failure and (refusal := _refusal(draft.failure)):
            # The model never took it up, so it must not count as a nudge that went unanswered.
            draft.turn.delete()
            raise refusal
        if fault := _fault(draft.turn):
            raise ReplyFailed(Reason.REPLY_FAILED, fault)
        return draft.turn.reply


def _fault(turn: Turn) -> str:
    return _("you wrote before the reply came") if turn.state == Turn.State.STOPPED else turn.error


def _refusal(error: ModelError) -> NotSent | None:
    if isinstance(error, ModelUnreachableError):
        return NotSent(Reason.UNREACHABLE, error.message)
    return NotSent(for_status(error.status), error.message, pause=error.retry_after) if error.status else None
