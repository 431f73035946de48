"""What the classifier says about a command."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Risk(StrEnum):
    READ_ONLY = "read_only"
    PROJECT_CODE = "project_code"
    RISKY = "risky"


class Reason(Enum):
    READS = auto()
    PLAIN_READER = auto()
    RUNS_CHECKS = auto()
    NO_EXACT_RULE = auto()
    HIDDEN_TEXT = auto()
    TOO_LARGE = auto()
    SYNTAX = auto()
    REDIRECTION = auto()
    EXPANSION = auto()
    ENVIRONMENT = auto()
    UNKNOWN_COMMAND = auto()
    UNKNOWN_ARGUMENT = auto()
    PRIVATE_PATH = auto()


@dataclass(frozen=True)
class Permission:
    """One allow rule that promotion could write."""

    command: str
    risk: Risk
    any_arguments: bool = False

    @property
    def rule(self) -> str:
        return f"Bash({self.command} *)" if self.any_arguments else f"Bash({self.command})"


@dataclass(frozen=True)
class Verdict:
    risk: Risk
    reason: Reason
    detail: str = ""  # the part of the command that the reason is about
    permissions: tuple[Permission, ...] = ()


class RiskyError(Exception):
    """Ends the classification: one risky part makes the whole command risky."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        self.verdict = Verdict(Risk.RISKY, reason, detail)
