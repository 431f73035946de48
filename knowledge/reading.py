"""What other apps may read of knowledge, and the companion's memory tools. No `domains` means all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from pydantic import Field

from config.accounts.grants import Grant, Scope
from config.errors import NotFoundError
from config.projects.directory import PERSONAL
from knowledge.context import agenda
from knowledge.context.briefing import brief
from knowledge.context.summaries import summary_of
from knowledge.language.reader import guess_kind
from knowledge.language.terms import EITHER, index_terms, query_terms
from knowledge.models import Conflict, Fact, FactKind, Session
from knowledge.options import current
from knowledge.text import domain_key, shorten
from knowledge.tools import wire
from knowledge.tools.arguments import Arguments, Content, Id
from knowledge.tools.caller import Caller
from knowledge.tools.calls import call_tool
from knowledge.tools.catalogue import TOOLS, Tool

# Where a fact came from is not for the companion's model to say.
HIDDEN_ARGUMENTS = ("session_id", "source_event_id")
FRAMING = "the user wants prefers likes asks decided 用户希望想要喜欢决定"
TYPED_SHARE = 0.7
WORK_RESTS_FOR, WORK_LINGERS_FOR = timedelta(hours=1), timedelta(days=14)


def briefing(domains: Iterable[str]) -> str:
    """Return the personal briefing, which holds nothing of any project."""
    return brief(_reader(domains), PERSONAL).text


def briefs_assistants() -> bool:
    return current().recall.briefing


def open_threads(domains: Iterable[str], limit: int = 5) -> list[str]:
    return agenda.open_threads(_reader(domains), limit)


def upcoming(now: datetime, domains: Iterable[str], limit: int = 5) -> list[str]:
    """Return the remembered things dated within days of `now`, which is in the person's zone."""
    return agenda.upcoming(_reader(domains), now.date(), limit)


@dataclass(frozen=True)
class Dispute:
    id: str
    older_id: str
    older: str
    newer_id: str
    newer: str


def disputes(domains: Iterable[str], limit: int) -> list[Dispute]:
    conflicts = (
        Conflict.objects.visible_to(_reader(domains)).open().select_related("older", "newer").order_by("-pk")
    )
    return [
        Dispute(
            id=conflict.uid,
            older_id=conflict.older.uid,
            older=shorten(conflict.older.content, 200),
            newer_id=conflict.newer.uid,
            newer=shorten(conflict.newer.content, 200),
        )
        for conflict in conflicts[:limit]
    ]


@dataclass(frozen=True)
class UnfinishedWork:
    conversation_id: str
    project: str
    asked: str
    left: str


def unfinished_work() -> list[UnfinishedWork]:
    """Return what the last conversation of each project left to do, once it has gone quiet."""
    now = timezone.now()
    grant = Grant("reader", frozenset({Scope.READ, Scope.EVENTS}))
    asked = {"since": (now - WORK_LINGERS_FOR).isoformat(), "limit": 20}
    latest: dict[str, Any] = {}
    for conversation in call_tool(TOOLS["list_sessions"], asked, grant=grant, headers={})["sessions"]:
        latest.setdefault(conversation["project"], conversation)
    found = []
    for project, conversation in latest.items():
        summary = conversation["summary"]
        is_quiet = datetime.fromisoformat(conversation["last_activity_at"]) < now - WORK_RESTS_FOR
        if project and is_quiet and summary["left"]:
            asked_for, left = shorten(summary["asked"], 200), shorten(summary["left"], 300)
            found.append(UnfinishedWork(conversation["session_id"], project, asked_for, left))
    return found


class SettleWork(Arguments):
    """File the user's answer about work that a coding conversation left unfinished."""

    conversation_id: Id
    content: Content = Field(description="What they said of it, as a sentence that stands alone.")
    still_open: bool = Field(description="False if it is done or dropped.")


SETTLE_WORK = Tool(
    "settle_work", Scope.WRITE, SettleWork, f"{__name__}.settle_work", "fact_id", str(SettleWork.__doc__)
)
COMPANION_TOOLS = {
    name: TOOLS[name] for name in ("recall", "capture_fact", "update_fact", "retract_fact", "settle_conflict")
} | {SETTLE_WORK.name: SETTLE_WORK}


def settle_work(caller: Caller, *, conversation_id: str, content: str, still_open: bool) -> dict[str, Any]:
    """Keep the answer as a fact of that project, and take finished work out of the conversation's summary."""
    conversations = Session.objects.visible_to(caller.grant).filter(uid=conversation_id)
    conversation = conversations.first()
    if conversation is None:
        raise NotFoundError("No conversation has this id.", "conversation_id")
    told = {"content": content, "project": conversation.project_name}
    answer = run_tool("capture_fact", told, grant=caller.grant, conversation=caller.session_id)
    if not still_open:
        summary = summary_of(caller.grant, conversation)
        without_left = f"{summary.asked}\n{summary.done}\n"
        # On one that is still to be read, a summary would count as its reading.
        was_read = conversations.filter(due_at=None)
        was_read.update(summary=without_left, summarised_through=conversation.last_sequence)
    return {"fact_id": answer["fact_id"], "project": conversation.project_name}


def tools(grant: Grant) -> list[Tool]:
    return [tool for tool in COMPANION_TOOLS.values() if grant.allows(tool.scope)]


def schema_of(tool: Tool) -> dict[str, Any]:
    schema = tool.input_schema()
    for name in HIDDEN_ARGUMENTS:
        schema["properties"].pop(name, None)
    return schema


def run_tool(name: str, arguments: Mapping[str, Any], *, grant: Grant, conversation: str) -> dict[str, Any]:
    """Run one of `tools(grant)` for a conversation of the companion."""
    tool = COMPANION_TOOLS[name]
    if not grant.allows(tool.scope):
        raise NotFoundError("There is no such tool.")
    grant = replace(grant, domains=tuple(map(domain_key, grant.domains)))
    given = {key: value for key, value in arguments.items() if key not in HIDDEN_ARGUMENTS}
    if isinstance(given.get("project"), str):
        # It names the known projects if this is none. Captured there, a fact would reach no repository.
        Caller(grant).project_named(given["project"])
    return call_tool(tool, given, grant=grant, headers={wire.SESSION: conversation, wire.CLIENT: "chat"})


def rests_on(content: str, typed: Iterable[str]) -> bool:
    """Say whether these words say little that the person's messages do not."""
    terms = {term.partition(EITHER)[0] for term in query_terms(content)} - set(index_terms(FRAMING))
    known = {term for message in typed for term in index_terms(message)}
    return bool(terms) and len(terms & known) >= TYPED_SHARE * len(terms)


def stores_instruction(arguments: Mapping[str, Any]) -> bool:
    """Say whether a call with these arguments would leave an instruction for assistants to follow."""
    content = arguments.get("content")
    if not isinstance(content, str):
        return False
    is_declared = arguments.get("kind") == FactKind.INSTRUCTION or any(
        arguments.get(name) for name in ("forbids_commands", "forbids_edits")
    )
    replaced = arguments.get("replaces")
    rewritten = [arguments.get("fact_id"), *(replaced if isinstance(replaced, list) else [])]
    ids = [uid.strip() for uid in rewritten if isinstance(uid, str)]
    rewrites_one = Fact.objects.filter(uid__in=ids, kind=FactKind.INSTRUCTION).exists()
    return is_declared or rewrites_one or guess_kind(content) == FactKind.INSTRUCTION


def _reader(domains: Iterable[str]) -> Grant:
    return Grant("reader", frozenset({Scope.READ}), tuple(map(domain_key, domains)))
