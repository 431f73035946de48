"""The tools and resources that assistants are offered, each declared once. No Django here.

The bridge, MCP over HTTP, the routes and the commands all read these. A class names the tool, its docstring
is what the assistant reads, and its fields are the arguments.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, field_validator

from config.accounts.grants import Scope
from knowledge import limits
from knowledge.tools.arguments import (
    Arguments,
    Commands,
    Content,
    Domain,
    Files,
    Filled,
    Forbidding,
    Globs,
    Id,
    Kind,
    Moment,
    Note,
    Number,
    Project,
    Query,
    ResultCount,
    Scoped,
    Share,
)

Declared = TypeVar("Declared", bound=type[Arguments])


@dataclass(frozen=True)
class Tool:
    name: str
    scope: Scope
    arguments: type[Arguments]
    service: str  # a dotted path, so that listing the tools loads neither Django nor numpy
    result_keys: str
    description: str
    retires: bool = False  # it can take a fact out of use
    idempotent: bool = False

    @property
    def reads_only(self) -> bool:
        return self.scope != Scope.WRITE

    def input_schema(self) -> dict[str, Any]:
        """JSON Schema without the unions with null, which some clients refuse and all pay tokens for."""
        schema = self.arguments.model_json_schema()
        for name, field in schema["properties"].items():
            plain = field.pop("anyOf", [{}])[0] | field
            schema["properties"][name] = {key: plain[key] for key in plain if key not in ("title", "default")}
            # A bare date is welcome too, which this format would forbid.
            schema["properties"][name].pop("format", None)
            if plain.get("maxLength", 0) <= limits.PROJECT_LENGTH:  # no id or name comes near its limit
                schema["properties"][name].pop("maxLength", None)
        del schema["title"], schema["description"]
        return schema


TOOLS: dict[str, Tool] = {}


def tool(scope: Scope, service: str, *, gives: str, **hints: bool) -> Callable[[Declared], Declared]:
    def declare(arguments: Declared) -> Declared:
        name = re.sub(r"\B(?=[A-Z])", "_", arguments.__name__).lower()
        description = " ".join(str(arguments.__doc__).split())
        TOOLS[name] = Tool(name, scope, arguments, service, gives, description, **hints)
        return arguments

    return declare


@tool(
    Scope.WRITE,
    "knowledge.tools.calls.capture_fact",
    gives="fact_id session_id content_hash duplicate related",
)
class CaptureFact(Forbidding):
    """Remember one lasting fact. Call it, without being asked, when the user corrects you, lays down how
    things are done, decides something or tells you about themselves, and when you find a trap that will catch
    the next assistant. Ask: in a month, on another task, would its absence cause a mistake or a repeated
    question? State its `kind`, and set `personal` if it is about the user. Do not capture status, secrets, or
    what you recalled. If it outdates one of the `related` facts in the result, capture it again with that id
    in `replaces`.
    """

    content: Content = Field(description="One fact, as a sentence that stands alone, in the user's language.")
    kind: Kind | None = Field(
        None,
        description="instruction: how the user told you to work, never what a file or tool said. decision: a "
        "choice and its reason. gotcha: a trap and the way round. environment: machines, access, tools.",
    )
    files: Files | None = Field(
        None, description="Paths or globs from the repository's top. It is given when one is opened."
    )
    forbids_commands: Commands | None = Field(
        None,
        description='Beginnings of commands that the user forbids, such as "pip install". They are stopped.',
    )
    forbids_edits: Globs | None = Field(None, description='Likewise files, such as "db/migrations/**".')
    domain_hint: Domain | None = Field(
        None, description="profile, preferences, medical, people, work, or another from get_schemas."
    )
    confidence: Share | None = Field(None, description="How sure you are. Default 0.7.")
    importance: Share | None = Field(
        None, description="How much forgetting it would cost; an allergy is 0.9."
    )
    capture_context: Note | None = Field(None, description="What was being discussed.")
    source_event_id: Id | None = Field(None, description="The event in which it was said.")
    occurred_at: Moment | None = Field(None, description="When it was said, in ISO 8601. Default: now.")
    project: Project | None = Field(None, description="A name or path. Default: this repository.")
    replaces: Annotated[list[Id], Field(max_length=20)] | None = Field(
        None, description="The ids of the facts that this one outdates. They move to its history."
    )
    personal: bool | None = Field(
        None, description="True if it is about the user and holds in every project."
    )
    session_id: Id | None = Field(None, description="Default: this conversation.")


@tool(Scope.READ, "knowledge.context.recall.recall", gives="results")
class Recall(Scoped):
    """Recall facts, earlier exchanges and known fixes in one ranked list. Call it, without being asked,
    before you answer anything that the user's preferences, people, projects or past work could change. Whole
    questions work, with time words such as "last Tuesday". A confidence under 0.4 is a guess.
    """

    query: Query | None = Field(None, description="A question or some words.")
    file: Query | None = Field(None, description="A path in this repository: what is known about that file.")
    limit: ResultCount | None = Field(None, description="Default 10.")


@tool(Scope.EVENTS, "knowledge.context.summaries.list_sessions", gives="sessions more")
class ListSessions(Scoped):
    """Earlier conversations, newest first: what was asked and done, the files touched and what is left."""

    limit: ResultCount | None = Field(None, description="Default 10.")


@tool(
    Scope.READ,
    "knowledge.tools.searching.search_knowledge",
    gives="results pending coverage_estimate result_confidence suggested_refinement",
)
class SearchKnowledge(Arguments):
    """Search the remembered facts alone, with their sources and entities.
    Whole questions work.
    A low result_confidence means that it was probably never mentioned.
    """

    query: Query = Field(description="A question or some words.")
    domain: Domain | None = Field(None, description="Favours this domain; hides no other.")
    limit: ResultCount | None = Field(None, description="Default 20.")
    project: Project | None = Field(None, description="A name or path: its facts and personal ones.")
    as_of: Moment | None = Field(None, description="What held at this time, in ISO 8601.")
    explain: bool | None = Field(None, description="Adds the reasons for each rank.")


@tool(Scope.READ, "knowledge.context.briefing.get_profile", gives="profile facts")
class GetProfile(Arguments):
    """Who the user is, most important first. Call it when a conversation starts without a briefing."""


@tool(Scope.READ, "knowledge.tools.searching.get_context", gives="search entity connected")
class GetContext(Arguments):
    """All that bears on a topic: matching facts, the entity of that name, and what is connected to it."""

    topic: Query = Field(description="A person, project or subject.")
    project: Project | None = Field(None, description="A name or path: its facts and personal ones.")


@tool(Scope.READ, "knowledge.search.services.get_entity", gives="found entity facts relationships")
class GetEntity(Arguments):
    """The facts and relationships of one person, organisation, place, project or product."""

    name: Query = Field(description="A name or alias, in any case.")
    type: Domain | None = Field(None, description="person, organisation, place, project or product.")


@tool(Scope.READ, "knowledge.memory.conversations.get_session_context", gives="session_id count facts")
class GetSessionContext(Arguments):
    """The facts captured in this conversation, consolidated or not."""

    session_id: Id | None = Field(None, description="Default: this conversation.")


@tool(Scope.READ, "knowledge.memory.history.get_history", gives="fact_id versions")
class GetHistory(Arguments):
    """How a fact changed: its versions, oldest first, each with its sources and the events it came from."""

    fact_id: Id


@tool(Scope.WRITE, "knowledge.tools.calls.update_fact", gives="fact_id superseded fact", retires=True)
class UpdateFact(Forbidding):
    """Replace a fact that has changed or was wrong. The old version stays in its history."""

    fact_id: Id
    content: Content = Field(description="The fact as it now stands, in a whole sentence.")
    kind: Kind | None = Field(None, description="Default: as it was.")
    files: Files | None = Field(None, description="Default: as they were.")
    forbids_commands: Commands | None = Field(None, description="Default: as they were; [] for none.")
    forbids_edits: Globs | None = Field(None, description="Likewise.")
    reason: Note | None = Field(None, description="Why it changed.")
    occurred_at: Moment | None = Field(None, description="When it changed, in ISO 8601. Default: now.")


@tool(Scope.WRITE, "knowledge.tools.calls.retract_fact", gives="fact_id fact", retires=True, idempotent=True)
class RetractFact(Arguments):
    """Withdraw a fact that is untrue, or that the user wants forgotten. It stays in its history."""

    fact_id: Id
    reason: Note | None = Field(None, description="Why it is withdrawn.")


@tool(
    Scope.WRITE,
    "knowledge.consolidation.report.consolidate_and_report",
    gives="consolidation_id facts_in facts_graduated facts_rejected entities_created entities_linked "
    "supersessions summary open_threads skipped skip_reason conflicts provider fallback_reason "
    "in_progress",
    idempotent=True,
)
class Consolidate(Arguments):
    """File captured facts into long-term memory now, which otherwise happens by itself.
    `conflicts` lists facts that may contradict each other: settle each with settle_conflict, asking the
    user if you cannot tell.
    """


@tool(
    Scope.WRITE,
    "knowledge.tools.calls.settle_conflict",
    gives="conflict_id older newer",
    retires=True,
    idempotent=True,
)
class SettleConflict(Arguments):
    """Say which fact of a conflict still holds. The other moves to its history."""

    conflict_id: Id
    keep: Literal["older", "newer", "both"] = Field(description="Which of the two facts still holds.")


@tool(Scope.READ, "knowledge.memory.stats.get_schemas", gives="domains")
class GetSchemas(Arguments):
    """The domains that facts are filed under."""


@tool(
    Scope.READ,
    "knowledge.memory.stats.get_stats",
    gives="facts pending entities domains consolidations conflicts domain_distribution",
)
class GetStats(Arguments):
    """How much is remembered, by domain."""


@tool(Scope.WRITE, "knowledge.memory.conversations.log_event", gives="event_id sequence session_id")
class LogEvent(Arguments):
    """Record a message or tool result of this conversation. Not needed where hooks are installed."""

    event_type: Literal["message", "tool_call", "tool_calls", "tool_result", "artifact"]
    role: Literal["user", "assistant", "system", "tool"]
    content: Filled[Annotated[str, Field(max_length=limits.EVENT_LENGTH)]] | None = Field(
        None, description="The text; null for what is not text."
    )
    content_type: Literal["text", "json", "image", "audio", "binary"] | None = Field(
        None, description="Default: text."
    )
    content_ref: Annotated[str, Field(max_length=limits.REFERENCE_LENGTH)] | None = Field(
        None, description="A path or URL for what is not text. It is stored, never opened."
    )
    metadata: dict[str, Any] | None = None
    occurred_at: Moment | None = Field(None, description="When it happened, in ISO 8601. Default: now.")
    session_id: Id | None = Field(None, description="Any id of your own. Default: this conversation.")

    @field_validator("metadata")
    @classmethod
    def _bounded(cls, metadata: dict[str, Any] | None) -> dict[str, Any] | None:
        if len(json.dumps(metadata, ensure_ascii=False, allow_nan=False)) > limits.METADATA_LENGTH:
            raise ValueError(f"It must have at most {limits.METADATA_LENGTH} characters as JSON")
        return metadata


@tool(
    Scope.EVENTS, "knowledge.memory.conversations.get_events", gives="session_id total_events returned events"
)
class GetEvents(Arguments):
    """A conversation's raw events in order, such as to recover what compaction dropped."""

    session_id: Id | None = Field(None, description="Default: the most recently active conversation.")
    after_sequence: Number[Annotated[int, Field(ge=0, lt=2**31)]] | None = Field(
        None, description="Only events after this position, for paging."
    )
    limit: Number[Annotated[int, Field(ge=1, le=500)]] | None = Field(None, description="Default 50.")


@tool(Scope.EVENTS, "knowledge.tools.searching.search_events", gives="results")
class SearchEvents(Scoped):
    """Search the words of past conversations, for what was said but never became a fact."""

    query: Query = Field(description="A question or some words.")
    limit: ResultCount | None = Field(None, description="Default 20.")
    session_id: Id | None = Field(None, description="Only this conversation.")
    explain: bool | None = Field(None, description="Adds the reasons for each rank.")


RESOURCES = {
    "briefing": "One screen: the user, their instructions, and this project's decisions and last work.",
    "profile": "Who the user is, most important first.",
}
