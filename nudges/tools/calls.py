"""Storing the calls that the model asks for, and running those that may run."""

import json
import logging
from contextlib import ExitStack
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from config import llm
from config.accounts.grants import Grant, Scope
from config.errors import FamiliarError
from config.privacy.redaction import scrub, scrub_json, storable
from knowledge import reading as knowledge
from nudges.models import ToolCall, ToolServer, Turn
from nudges.models.chat import SESSION_PREFIX
from nudges.tools import reminders
from nudges.tools.offer import Tool
from nudges.tools.rules import Verdict, judge
from nudges.tools.servers import Connection, ServerError

logger = logging.getLogger(__name__)

State = ToolCall.State

MOST_AT_ONCE = 10
LONGEST_ARGUMENTS = 20_000
LONGEST_RESULT = 6000


def store_calls(turn: Turn, reply: llm.Reply, tools: list[Tool], round_number: int) -> list[ToolCall]:
    """Store the reply's calls, each with the verdict on it."""
    by_name = {tool.name: tool for tool in tools}
    stored = []
    for position, asked in enumerate(reply.calls[: 2 * MOST_AT_ONCE]):
        name = storable(asked.name)[:100]
        call = ToolCall(turn=turn, round=round_number, call_id=storable(asked.id)[:200], name=name, tool=name)
        if asked.signature:
            call.echo["signature"] = asked.signature
        if position == 0:
            call.echo |= {"said": scrub(reply.text), "reasoning": _storable_reasoning(reply)}
        if position >= MOST_AT_ONCE:
            verdict = Verdict(State.SKIPPED, f"At most {MOST_AT_ONCE} calls are made at once.")
        else:
            verdict = _read_and_judge(call, asked, by_name.get(asked.name))
        call.state, call.result = verdict.state, verdict.result
        stored.append(call)
    with transaction.atomic():
        if not turn.while_held().update(state=Turn.State.WRITING):  # which also keeps a Stop waiting
            return []
        return ToolCall.objects.bulk_create(stored)


def _storable_reasoning(reply: llm.Reply) -> dict[str, Any]:
    """Redact plain reasoning. Signed reasoning is accepted only as it was written."""
    return {
        name: scrub(value) if isinstance(value, str) else value for name, value in reply.reasoning.items()
    }


def _read_and_judge(call: ToolCall, asked: llm.Call, tool: Tool | None) -> Verdict:
    if tool is None:
        return Verdict(State.FAILED, "There is no such tool. Use only those that you were given.")
    call.tool, call.server = tool.own_name[:200], tool.server
    call.server_name = tool.server.name if tool.server else ""
    if len(asked.arguments) > LONGEST_ARGUMENTS:
        return Verdict(State.FAILED, f"The arguments are longer than {LONGEST_ARGUMENTS} characters.")
    try:
        arguments = json.loads(asked.arguments.strip() or "{}")
        json.dumps(arguments, allow_nan=False)
        # What is shown and stored is exactly what will be sent.
        arguments = scrub_json(arguments)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        return Verdict(State.FAILED, "The arguments are not a JSON object.")
    call.arguments = arguments
    return judge(call, tool)


def abandon_calls(turns: QuerySet[Turn]) -> None:
    """Close the open calls of turns whose reply will not go on."""
    calls = ToolCall.objects.filter(turn__in=turns)
    calls.filter(state__in=[State.WAITING, State.READY]).update(state=State.SKIPPED)
    calls.filter(state=State.RUNNING).update(state=State.UNKNOWN)
    calls.exclude(echo={}).update(echo={})


class Runner(ExitStack):
    """Runs one turn's calls, one after another. Leaving it ends the servers that it started."""

    def __init__(self, grant: Grant, tools: list[Tool]) -> None:
        super().__init__()
        self.grant = grant
        self.reading = {tool.name for tool in tools if tool.reads_only}
        self.connections: dict[int, Connection] = {}
        self.down: dict[int, str] = {}

    def start_servers(self, calls: list[ToolCall]) -> None:
        """Let the servers that these calls need start side by side."""
        for call in calls:
            if call.server and call.server.pk not in self.down:
                self._connection(call.server)

    def begin(self, call: ToolCall) -> bool:
        """Wait for its server, and claim the call. Return whether it is to run."""
        if call.server_name and (cause := self._trouble(call.server)):
            _move(call, State.READY, state=State.FAILED, result=f"The server cannot be reached. {cause}")
            return False
        return _move(call, State.READY, state=State.RUNNING, had_effect=call.name not in self.reading)

    def skip(self, call: ToolCall, reason: str) -> None:
        _move(call, State.READY, state=State.SKIPPED, result=reason)

    def run(self, call: ToolCall) -> None:
        state, result = self._run_on(call.server, call) if call.server else self._run_own(call)
        if len(result) > LONGEST_RESULT:
            result = f"{result[:LONGEST_RESULT]}\n[cut]"
        # Also after a Stop, which has marked it as unknown: what became of it is now known.
        call.state, call.result = state, result
        known = ("state", "result", "had_effect", "read_events", "reminder")
        ToolCall.objects.filter(pk=call.pk).update(**{name: getattr(call, name) for name in known})

    def _connection(self, server: ToolServer) -> Connection:
        if server.pk not in self.connections:
            self.connections[server.pk] = self.enter_context(Connection(server))
        return self.connections[server.pk]

    def _trouble(self, server: ToolServer | None) -> str:
        """Return why the server cannot be used. One that failed to start is not waited for again."""
        if server is None:
            return "It was disconnected."
        if server.pk not in self.down:
            try:
                self._connection(server).open()
            except ServerError as error:
                self.down[server.pk] = str(error)
        return self.down.get(server.pk, "")

    def _run_on(self, server: ToolServer, call: ToolCall) -> tuple[ToolCall.State, str]:
        try:
            text, failed = self._connection(server).call(call.tool, call.arguments)
        except ServerError as error:
            self.connections.pop(server.pk).close()
            if call.had_effect:
                return State.UNKNOWN, f"{error} The call may have had its effect, so do not repeat it."
            return State.FAILED, str(error)
        return State.FAILED if failed else State.DONE, text

    def _run_own(self, call: ToolCall) -> tuple[ToolCall.State, str]:
        try:
            if call.tool in reminders.TOOLS:
                answer = reminders.run_tool(call)
            else:
                call.read_events = self.grant.allows(Scope.EVENTS) and not call.had_effect
                conversation = SESSION_PREFIX + call.turn.conversation_id
                answer = knowledge.run_tool(
                    call.tool, call.arguments, grant=self.grant, conversation=conversation
                )
        except FamiliarError as error:
            call.had_effect = False
            return State.FAILED, scrub(str(error))
        except Exception:
            logger.exception("The tool %s failed", call.tool)
            return State.UNKNOWN, "Familiar ran into an error."
        return State.DONE, json.dumps(answer, ensure_ascii=False, default=str)


def _move(call: ToolCall, expected: ToolCall.State, **fields: Any) -> bool:
    """Change the call only if nobody else has, such as by stopping the reply."""
    has_moved = bool(ToolCall.objects.filter(pk=call.pk, state=expected).update(**fields))
    if has_moved:
        for name, value in fields.items():
            setattr(call, name, value)
    return has_moved
