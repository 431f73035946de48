"""The model behind a chat, which also reads that chat for memory."""

from config import llm
from nudges.models import ChatConversation
from nudges.models.chat import SESSION_PREFIX


def endpoint_of(session_id: str) -> llm.Endpoint | None:
    """None if memory's conversation of this id is no chat, or the chat was deleted."""
    chats = ChatConversation.objects.select_related("backend")
    if chat := chats.filter(pk=session_id.removeprefix(SESSION_PREFIX)).first():
        return llm.Endpoint(chat.backend.url, chat.backend.model, chat.backend.token)
    return None
