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


# The built-in domains, by the names that the admin shows for them.
_DOMAINS_SHOWN_AS = {
    "health": "medical",
    "健康": "medical",
    "工作": "work",
    "人际": "people",
    "偏好": "preferences",
    "个人资料": "profile",
    "一般": "general",
}


def domain_named(name: str) -> str:
    """The one spelling under which a domain is stored and compared: "Health" gives "medical"."""
    spelled = " ".join(name.lower().split())
    return _DOMAINS_SHOWN_AS.get(spelled, spelled)


# The key of no project, so a grant that is limited to it sees none.
NO_PROJECT = 0


@dataclass(frozen=True)
class Grant:
    """Empty `domains` or `projects` means all of them. `local` is this data folder's owner."""

    name: str
    scopes: frozenset[str]
    domains: tuple[str, ...] = ()
    projects: tuple[int, ...] = ()  # their keys
    local: bool = False

    def allows(self, scope: Scope) -> bool:
        return scope in self.scopes

    def reaches(self, project_id: int | None) -> bool:
        """A grant that is limited to projects does not reach what has none, such as personal facts."""
        return not self.projects or project_id in self.projects

    @property
    def is_limited(self) -> bool:
        return bool(self.domains or self.projects)

    @property
    def shapes_projects(self) -> bool:
        """May it give a project another remote, and so decide which repositories belong to that?"""
        return self.allows(Scope.WRITE) and not self.is_limited


OWNER = Grant("owner", frozenset(Scope), local=True)
