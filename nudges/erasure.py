"""The nudges' part in erasing."""

from django.utils.translation import gettext_lazy

from config.privacy.erasing import Keeper, Plan
from config.privacy.places import in_batches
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
