"""The nudges' part in erasing."""

from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy

from config.privacy.erasing import Keeper, Plan
from config.privacy.phrases import ERASED
from config.privacy.places import in_batches
from nudges.conversation import title_from
from nudges.models import Attempt, ChatConversation, LiveConversation, Turn
from nudges.models.chat import SESSION_PREFIX


class NudgeKeeper(Keeper):
    names = {
        LiveConversation: gettext_lazy("open conversations"),
        ChatConversation: gettext_lazy("chat conversations"),
        Turn: gettext_lazy("chat messages"),
    }

    def select(self, plan: Plan) -> None:
        if plan.folder:
            plan.delete_all(LiveConversation.objects.filter(project=plan.folder))
        for ids in in_batches(plan.conversations):
            plan.delete_all(LiveConversation.objects.filter(session_id__in=ids))
            chats = [name.removeprefix(SESSION_PREFIX) for name in ids]
            plan.delete_all(ChatConversation.objects.filter(pk__in=chats))
            plan.delete_all(Attempt.objects.filter(conversation__in=chats))

    def follow(self, plan: Plan) -> None:
        for session_id, text in plan.emptied:
            if text:
                _empty_copies(plan, session_id, text)
        for key, chat_id in Turn.objects.exclude(recalled="").values_list("pk", "conversation"):
            if SESSION_PREFIX + chat_id in plan.reminded:
                plan.overwrite(Turn, [key], recalled="")


def _empty_copies(plan: Plan, session_id: str, text: str) -> None:
    """Of a message that memory erases."""
    chat_id = session_id.removeprefix(SESSION_PREFIX)
    turns = Turn.objects.filter(conversation=chat_id)
    live = LiveConversation.objects.filter(session_id=session_id)
    copies: list[tuple[QuerySet[Any], str, str]] = [
        (turns, "message", text),
        (turns, "reply", text),
        (Attempt.objects.filter(conversation=chat_id), "reply", text),
        (live, "reply", text),
        (live, "title", title_from(text)),
        (ChatConversation.objects.filter(pk=chat_id), "title", title_from(text)),
    ]
    for rows, column, copy in copies:
        keys = rows.filter(**{column: copy}).values_list("pk", flat=True)
        plan.overwrite(rows.model, keys, **{column: ERASED})
