"""What happens in a conversation, in terms that belong to no assistant, and what Familiar may answer."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Any

from config.accounts.grants import Grant
from config.projects.identity import Repository, identify


@dataclass(frozen=True, kw_only=True)
class Event:
    """Where and when. A hook's texts are already redacted; those read from a transcript are not."""

    id: str
    occurred_at: datetime
    assistant: str = ""
    session_id: str = ""
    agent_id: str = ""  # the subagent that it happened in, if any
    cwd: str = ""
    launch_folder: str = ""  # where the assistant was started, if known
    transcript_path: str = ""
    branch: str = ""  # if a transcript names it
    live: bool = True  # False from a spool: nobody reads the reply
    grant: Grant  # a reply may hold only what this may read
    reported: Repository | None = None  # by a hook on a disk that the server cannot see

    @property
    def local(self) -> bool:
        """Only then do the event's paths belong to this machine, and may be touched."""
        return self.grant.local

    @cached_property
    def repository(self) -> Repository:
        """The one that the conversation is in. Its path is empty if the event names no folder."""
        if self.reported:
            return self.reported._replace(is_hearsay=not self.grant.shapes_projects)
        return identify(self.cwd, self.launch_folder, local=self.local)

    @property
    def checkout(self) -> str:
        """The top of the checkout that the conversation is in; empty if the event names no folder."""
        return self.repository.top

    def origin(self) -> dict[str, Any]:
        """The fields that all events share, for making another from this one."""
        return {name: getattr(self, name) for name in Event.__dataclass_fields__}


@dataclass(frozen=True, kw_only=True)
class ConversationStarted(Event):
    fresh_context: bool = True  # False on resuming: the model still holds what it was given before


class Occasion(StrEnum):
    """When the person spoke. Hooks report prompts; the rest is found in transcripts."""

    PROMPT = auto()
    MID_TURN = auto()  # typed while the assistant was working
    ANSWER = auto()  # typed in answer to the assistant's question
    CHOICE = auto()  # picked among answers that the assistant wrote
    REFUSAL = auto()  # typed while refusing a tool call


@dataclass(frozen=True, kw_only=True)
class PromptSubmitted(Event):
    text: str
    typed: bool = True  # False for what a program sent as the user's turn, such as a nudge
    occasion: Occasion = Occasion.PROMPT
    about: str = ""  # the question that it answers, or the call that it refuses
    scripted: bool = False  # the conversation is a script's run, such as `claude -p`, as far as is known


@dataclass(frozen=True, kw_only=True)
class ReplyFinished(Event):
    text: str
    scripted: bool = False


@dataclass(frozen=True, kw_only=True)
class SubagentStarted(Event):
    pass


@dataclass(frozen=True, kw_only=True)
class SubagentFinished(Event):
    pass


@dataclass(frozen=True, kw_only=True)
class Compacting(Event):
    pass


@dataclass(frozen=True, kw_only=True)
class ConversationEnded(Event):
    pass


@dataclass(frozen=True, kw_only=True)
class MemoryToolStarting(Event):
    """The assistant is about to call one of Familiar's own MCP tools."""

    tool: str
    call_id: str
    arguments: Any


@dataclass(frozen=True, kw_only=True)
class FilesOpening(Event):
    """A tool other than the shell is about to read or edit these files, whose paths are absolute."""

    paths: tuple[str, ...]
    to_edit: bool


@dataclass(frozen=True, kw_only=True)
class ToolFinished(Event):
    """Any tool but the shell and Familiar's own."""

    tool: str
    call_id: str
    arguments: str
    output: str
    failed: bool = False
    read_files: tuple[str, ...] = ()
    changed_files: tuple[str, ...] = ()


class Ending(Enum):
    CLEAN = auto()  # exit status 0, though a pipe may have hidden a failure
    FORGIVEN = auto()  # exit status 1, which the assistant excused, as it does for `grep`
    FAILED = auto()
    BACKGROUND = auto()  # still running; a BackgroundCommandFinished may follow
    UNKNOWN = auto()  # interrupted, timed out, or not reported


@dataclass(frozen=True)
class CommandResult:
    ending: Ending
    output: str = ""
    exit_code: int | None = None  # of a failure, where it is known
    output_path: str = ""  # where a background command writes


@dataclass(frozen=True, kw_only=True)
class CommandStarting(Event):
    command: str
    in_powershell: bool = False


@dataclass(frozen=True, kw_only=True)
class CommandFinished(Event):
    tool: str
    call_id: str
    command: str
    result: CommandResult
    in_powershell: bool = False
    earns_rules: bool = False  # the assistant asks before commands, and can hold a rule no wider than one


@dataclass(frozen=True, kw_only=True)
class BackgroundCommandFinished(Event):
    call_id: str
    exit_code: int


@dataclass(frozen=True, kw_only=True)
class Probed(Event):
    """`doctor`'s test event, which nothing stores."""


@dataclass(frozen=True, kw_only=True)
class Skipped(Event):
    """Something that an adapter could not read. No app gets it; `doctor` or the import's report shows it."""

    what: str


@dataclass(frozen=True)
class Reply:
    context: str = ""  # for the model
    message: str = ""  # for the person
    deny: str = ""  # to CommandStarting or FilesOpening: stops it, and the model reads this reason
    once_heard: tuple[Callable[[], object], ...] = ()  # to be called if the context reaches the model
    once_denied: tuple[Callable[[], object], ...] = ()  # likewise for the denial, which is never held back

    def mark_heard(self) -> None:
        for call in self.once_heard + self.once_denied:
            call()
