"""The tools and resources that assistants are offered. No Django here."""

from dataclasses import dataclass
from typing import Any

from config.accounts.grants import Scope
from knowledge.tools import arguments
from knowledge.tools.arguments import Arguments


@dataclass(frozen=True)
class Tool:
    name: str
    scope: Scope
    arguments: type[Arguments]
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
        del schema["title"]
        return schema


_TOOLS = (
    Tool(
        "capture_fact",
        Scope.WRITE,
        arguments.CaptureFact,
        "fact_id session_id content_hash duplicate",
        "Remember one lasting fact. Call it, without being asked, whenever the user reveals or changes "
        "something worth knowing in a later conversation: who they are, preferences, health, people, work, "
        "decisions, plans. Do not capture what you recalled from memory, secrets, or passing details of the "
        "task.",
    ),
    Tool(
        "search_knowledge",
        Scope.READ,
        arguments.SearchKnowledge,
        "results pending coverage_estimate result_confidence suggested_refinement",
        "Search what is remembered about the user. Call it, without being asked, before you answer anything "
        "that their preferences, health, people, projects or past decisions could change. Whole questions "
        "work. A low result_confidence means that it was probably never mentioned.",
    ),
    Tool(
        "get_profile",
        Scope.READ,
        Arguments,
        "profile facts",
        "Who the user is, most important first. Call it when a conversation starts without a briefing.",
    ),
    Tool(
        "get_context",
        Scope.READ,
        arguments.GetContext,
        "search entity connected",
        "All that bears on a topic: matching facts, the entity of that name, and what is connected to it.",
    ),
    Tool(
        "get_entity",
        Scope.READ,
        arguments.GetEntity,
        "found entity facts relationships",
        "The facts and relationships of one person, organisation, place, project or product.",
    ),
    Tool(
        "get_session_context",
        Scope.READ,
        arguments.GetSessionContext,
        "session_id count facts",
        "The facts captured in this conversation, consolidated or not.",
    ),
    Tool(
        "get_history",
        Scope.READ,
        arguments.GetHistory,
        "fact_id versions",
        "How a fact changed: its versions, oldest first, each with its sources and the events it came from.",
    ),
    Tool(
        "update_fact",
        Scope.WRITE,
        arguments.UpdateFact,
        "fact_id superseded fact",
        "Replace a fact that has changed or was wrong. The old version stays in its history.",
        retires=True,
    ),
    Tool(
        "retract_fact",
        Scope.WRITE,
        arguments.RetractFact,
        "fact_id fact",
        "Withdraw a fact that is untrue, or that the user wants forgotten. It stays in its history.",
        retires=True,
        idempotent=True,
    ),
    Tool(
        "consolidate",
        Scope.WRITE,
        Arguments,
        "consolidation_id facts_in facts_graduated facts_rejected entities_created entities_linked "
        "supersessions summary open_threads skipped skip_reason conflicts provider fallback_reason "
        "in_progress",
        "File captured facts into long-term memory. Call it when a topic or the conversation ends. "
        "`conflicts` lists facts that may contradict each other: settle each with settle_conflict, asking "
        "the user if you cannot tell.",
        idempotent=True,
    ),
    Tool(
        "settle_conflict",
        Scope.WRITE,
        arguments.SettleConflict,
        "conflict_id older newer",
        "Say which fact of a conflict still holds. The other moves to its history.",
        retires=True,
        idempotent=True,
    ),
    Tool("get_schemas", Scope.READ, Arguments, "domains", "The domains that facts are filed under."),
    Tool(
        "get_stats",
        Scope.READ,
        Arguments,
        "facts pending entities domains consolidations conflicts domain_distribution",
        "How much is remembered, by domain.",
    ),
    Tool(
        "log_event",
        Scope.WRITE,
        arguments.LogEvent,
        "event_id sequence session_id",
        "Record a message or tool result of this conversation. Not needed in Claude Code, whose hooks do it.",
    ),
    Tool(
        "get_events",
        Scope.EVENTS,
        arguments.GetEvents,
        "session_id total_events returned events",
        "A conversation's raw events in order, such as to recover what compaction dropped.",
    ),
    Tool(
        "search_events",
        Scope.EVENTS,
        arguments.SearchEvents,
        "results",
        "Search the words of past conversations, for what was said but never became a fact.",
    ),
)
TOOLS = {tool.name: tool for tool in _TOOLS}

RESOURCES = {
    "briefing": (
        "One screen of what is known: profile, last consolidation, open threads and recent knowledge."
    ),
    "profile": "Who the user is, most important first.",
}
