"""What a caller may do."""

from dataclasses import dataclass
from enum import StrEnum


class Scope(StrEnum):
    READ = "read"  # facts and all that is derived from them
    WRITE = "write"  # capture, correct and consolidate
    EVENTS = "events"  # raw conversation events
    HOOKS = "hooks"  # send hook events
    COMMANDS = "commands"  # lessons and rules
    NUDGES = "nudges"


@dataclass(frozen=True)
class Grant:
    """Empty `domains` or `projects` means all of them. `local` is this data folder's owner."""

    name: str
    scopes: frozenset[str]
    domains: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    local: bool = False

    def allows(self, scope: Scope) -> bool:
        return scope in self.scopes


OWNER = Grant("owner", frozenset(Scope), local=True)
