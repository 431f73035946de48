"""Chat backends. A new one is a file here, a line below and a `Backend.Kind`."""

from datetime import tzinfo
from typing import TYPE_CHECKING

from django.utils.module_loading import import_string

from nudges.models import Backend

if TYPE_CHECKING:
    from nudges.backends.base import Chat

# Named by string, so that only a process that talks to a backend pays for importing httpx.
CHATS: dict[str, str] = {
    Backend.Kind.GATEWAY: "nudges.backends.gateway.Gateway",
    Backend.Kind.OPENCODE: "nudges.backends.opencode.Opencode",
    Backend.Kind.CLAUDE_CODE: "nudges.backends.claude_code.ClaudeCode",
}


def chat_for(backend: Backend, zone: tzinfo) -> "Chat":
    chat: type[Chat] = import_string(CHATS[backend.kind])
    return chat(backend, zone)
