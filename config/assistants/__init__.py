"""What can be installed. A new client is one module here, and one line in the table."""

from typing import Protocol

from config.assistants import claude_code, claude_desktop, cursor, windsurf
from config.install import service
from config.install.edits import Edit, Setup


class Client(Protocol):
    TITLE: str
    PER_PROJECT: bool

    def edits(self, setup: Setup) -> list[Edit]: ...

    def advice(self, setup: Setup) -> list[str]:
        """What is left for the person to do."""


CLIENTS: dict[str, Client] = {
    "claude-code": claude_code,
    "claude-desktop": claude_desktop,
    "cursor": cursor,
    "windsurf": windsurf,
    "service": service,
}
