"""What a hook handler is given, and what it may answer."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from config.accounts.grants import OWNER, Grant


@dataclass(frozen=True)
class HookEvent:
    id: str
    payload: dict[str, Any]  # already redacted
    occurred_at: datetime
    project_dir: str = ""  # the folder the client was launched in, where known
    live: bool = True  # False from a spool: nobody reads the reply
    grant: Grant = OWNER  # a reply may hold only what this may read

    @property
    def name(self) -> str:
        return self.text("hook_event_name")

    @property
    def session_id(self) -> str:
        return self.text("session_id")

    @property
    def cwd(self) -> str:
        return self.text("cwd")

    @property
    def local(self) -> bool:
        """Only then do the paths in the payload belong to this machine, and may be touched."""
        return self.grant.local

    def text(self, key: str) -> str:
        """A top-level field, or "" if it is missing or not a string."""
        value = self.payload.get(key)
        return value if isinstance(value, str) else ""


@dataclass(frozen=True)
class Reply:
    context: str = ""  # for the model
    message: str = ""  # for the person
    deny: str = ""  # on PreToolUse: stops the call, and the model reads this reason
