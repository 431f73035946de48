"""Running a tool, whichever way the call came."""

import re
from collections.abc import Mapping
from inspect import signature
from typing import Any
from urllib.parse import unquote

from django.utils.module_loading import import_string

from config.accounts.grants import Grant, Scope
from config.errors import FamiliarError
from config.privacy.redaction import scrub
from knowledge.limits import NAME_LENGTH
from knowledge.memory import facts
from knowledge.memory.conversations import announced_session
from knowledge.models import Fact
from knowledge.shapes import Shape, fact_shape, fit
from knowledge.tools import wire
from knowledge.tools.caller import Caller
from knowledge.tools.catalogue import Tool


def call_tool(tool: Tool, raw: Any, *, grant: Grant, headers: Mapping[str, str]) -> Shape:
    """The transport has checked `tool.scope`, and `headers` are those of `wire`."""
    arguments = tool.arguments.check(raw).given()
    announced = announced_session(tool=tool.name, arguments=raw, tool_use_id=_id(headers, wire.TOOL_USE))
    caller = Caller(
        grant=grant,
        request_id=_id(headers, wire.REQUEST),
        session_id=announced or _id(headers, wire.SESSION),
        assistant=scrub(unquote(headers.get(wire.CLIENT, "")))[:NAME_LENGTH],
        announced=bool(announced),
        folder=wire.folder_in(headers),
    )
    service = import_string(tool.service)
    # A service takes the caller, or only its grant.
    answer: Shape = service(caller if "caller" in signature(service).parameters else grant, **arguments)
    return fit(answer) if caller.assistant else answer


def _id(headers: Mapping[str, str], name: str) -> str:
    value = headers.get(name, "")
    if not re.fullmatch(r"[\w.:-]{0,128}", value, re.ASCII):
        raise FamiliarError("This header is malformed.", name)
    return value


def update_fact(caller: Caller, *, fact_id: str, **changes: Any) -> Shape:
    fact = facts.correct_fact(caller.grant, fact_id=fact_id, caller=caller, **changes)
    return {"fact_id": fact.uid, "superseded": fact_id, "fact": _shown(fact, caller)}


def retract_fact(caller: Caller, **arguments: Any) -> Shape:
    fact = facts.retract_fact(caller.grant, **arguments)
    return {"fact_id": fact.uid, "fact": _shown(fact, caller)}


def settle_conflict(caller: Caller, **arguments: Any) -> Shape:
    conflict = facts.settle_conflict(caller.grant, **arguments)
    older, newer = (_shown(fact, caller) for fact in (conflict.older, conflict.newer))
    return {"conflict_id": conflict.uid, "older": older, "newer": newer}


def _shown(fact: Fact, caller: Caller) -> Shape:
    """A token that may only write learns nothing of a fact by changing it."""
    return (
        fact_shape(fact, caller.grant)
        if caller.grant.allows(Scope.READ)
        else {"id": fact.uid, "status": fact.status}
    )
