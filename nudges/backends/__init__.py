"""Chat backends. A new one is a file here, a line below and a `Backend.Kind`."""

from datetime import tzinfo

from django.utils.module_loading import import_string

from nudges.backends.base import Chat
from nudges.models import Backend

# Named by string, so that only a process that talks to a backend pays for importing httpx.
CHATS: dict[str, str] = {
    Backend.Kind.CHAT: "nudges.backends.chat.OwnChat",
    Backend.Kind.GATEWAY: "nudges.backends.gateway.Gateway",
    Backend.Kind.OPENCODE: "nudges.backends.opencode.connect",
    Backend.Kind.CLAUDE_CODE: "nudges.backends.claude_code.ClaudeCode",
}


def chat_for(backend: Backend, zone: tzinfo) -> Chat:
    chat: Chat = import_string(CHATS[backend.kind])(backend, zone)
    return chat
