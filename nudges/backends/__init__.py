"""Chat backends. A new one is a file here, a line below and a `Backend.Kind`."""

from datetime import tzinfo

from nudges.backends.base import Chat
from nudges.backends.claude_code import ClaudeCode
from nudges.backends.gateway import Gateway
from nudges.backends.opencode import Opencode
from nudges.models import Backend

CHATS: dict[str, type[Chat]] = {
    Backend.Kind.GATEWAY: Gateway,
    Backend.Kind.OPENCODE: Opencode,
    Backend.Kind.CLAUDE_CODE: ClaudeCode,
}


def chat_for(backend: Backend, zone: tzinfo) -> Chat:
    return CHATS[backend.kind](backend, zone)
