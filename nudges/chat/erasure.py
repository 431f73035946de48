"""The chat's own copies of what memory erases: its messages, and what they recalled."""

from config.privacy.erasing import Keeper, Plan
from config.privacy.phrases import ERASED
from nudges.conversation import title_from
from nudges.models import ChatConversation, Turn
from nudges.models.chat import SESSION_PREFIX


class ChatKeeper(Keeper):
    def follow(self, plan: Plan) -> None:
        for session_id, text in plan.emptied:
            if text and session_id.startswith(SESSION_PREFIX):
                _empty_message(plan, session_id.removeprefix(SESSION_PREFIX), text)
        for key, chat_id in Turn.objects.exclude(recalled="").values_list("pk", "conversation"):
            if SESSION_PREFIX + chat_id in plan.reminded:
                plan.overwrite(Turn, [key], recalled="")


def _empty_message(plan: Plan, chat_id: str, text: str) -> None:
    for column in ("message", "reply"):
        turns = Turn.objects.filter(conversation=chat_id, **{column: text})
        plan.overwrite(Turn, turns.values_list("pk", flat=True), **{column: ERASED})
    if ChatConversation.objects.filter(pk=chat_id, title=title_from(text)).exists():
        plan.overwrite(ChatConversation, [chat_id], title=ERASED)
