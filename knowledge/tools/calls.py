"""Running a tool, whichever way the call came."""

import os
import re
from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any
from urllib.parse import unquote

from django.conf import settings
from django.utils.module_loading import import_string

from config.accounts.grants import Grant, Scope
from config.errors import FamiliarError, NotFoundError
from config.privacy.recheck import withhold
from config.privacy.redaction import about_hidden_parts, scrub
from config.projects.directory import PERSONAL, find_project
from config.zones import day_of
from knowledge.checks.grounds import refuse_what_a_tool_said
from knowledge.checks.patterns import Forbidden
from knowledge.checks.trial import try_out
from knowledge.consolidation.candidates import Candidates, Claims
from knowledge.context.briefing import brief, get_profile
from knowledge.context.given import Given
from knowledge.limits import NAME_LENGTH
from knowledge.memory import captures, facts
from knowledge.memory.conversations import announced_session
from knowledge.memory.history import find_telling
from knowledge.memory.sharing import open_checkout
from knowledge.models import Capture, CheckMode, Fact
from knowledge.projects import project_to_brief
from knowledge.shapes import Shape, fact_shape, fit
from knowledge.text import shorten
from knowledge.tools import wire
from knowledge.tools.caller import Caller
from knowledge.tools.catalogue import RESOURCES, Tool

MOST_RELATED, RELATED = 3, 0.2  # a low bar, since the assistant judges


def call_tool(tool: Tool, raw: Any, *, grant: Grant, headers: Mapping[str, str]) -> Shape:
    """The transport has checked `tool.scope`, and `headers` are those of `wire`."""
    arguments = tool.arguments.check(raw).given()
    announced = announced_session(tool=tool.name, arguments=raw, tool_use_id=_id(headers, wire.TOOL_USE))
    repository = wire.repository_in(headers, local=grant.local)
    caller = Caller(
        grant=grant,
        request_id=_id(headers, wire.REQUEST),
        session_id=announced or _id(headers, wire.SESSION),
        assistant=scrub(unquote(headers.get(wire.CLIENT, "")))[:NAME_LENGTH],
        announced=bool(announced),
        repository=repository._replace(is_hearsay=not grant.shapes_projects),
    )
    if tool.name in wire.STORING:
        refuse_if_not_recording(caller, arguments.get("project", ""))
    if tool.scope == Scope.READ:
        open_checkout(caller.repository)
    service = import_string(tool.service)
    # A service takes the caller, or only its grant.
    answer: Shape = service(caller if "caller" in signature(service).parameters else grant, **arguments)
    answer = withhold(answer)
    if tool.name in wire.STORING and (notice := about_hidden_parts(arguments.get("content") or "")):
        answer["notice"] = notice
    return fit(answer) if caller.assistant else answer


def refuse_if_not_recording(caller: Caller, project: str) -> None:
    """Refuse what comes from an ignored folder or is meant for one, and an assistant's word in a pause."""
    if caller.assistant:
        wire.refuse_while_paused(settings.DATA_DIR)
    places = [caller.repository.path, project if os.path.isabs(project) else ""]
    if named := find_project(project, local=caller.grant.local):
        places.append(named.path)
    wire.refuse_in_ignored(settings.DATA_DIR, places, local=caller.grant.local)


def _id(headers: Mapping[str, str], name: str) -> str:
    value = headers.get(name, "")
    if not re.fullmatch(r"[\w.:-]{0,128}", value, re.ASCII):
        raise FamiliarError("This header is malformed.", name)
    return value


def read_resource(name: str, *, grant: Grant, headers: Mapping[str, str]) -> str:
    """The briefing is that of the bridge's repository, if it runs in one."""
    if name not in RESOURCES:
        raise NotFoundError(f"The resources are {' and '.join(RESOURCES)}.")
    if name == "profile":
        text = get_profile(grant)["profile"]
    else:
        repository = wire.repository_in(headers, local=grant.local)
        open_checkout(repository)
        briefing = brief(grant, project_to_brief(grant, repository) if repository.path else None)
        text = briefing.without(Given().on_branch_of(repository.top)).text
    return withhold(text) or "Nothing is remembered yet."


def capture_fact(caller: Caller, *, replaces: Sequence[str] = (), **told: Any) -> Shape:
    forbidden = _forbidden_by(told, caller)
    if replaces:
        answer = facts.replace_facts(caller, fact_ids=replaces, **told)
    elif forbidden:
        answer = facts.capture_with_check(caller, **told)
    else:
        answer = captures.capture_fact(caller, **told)
    related = _related(caller.grant, answer["content_hash"]) if caller.grant.allows(Scope.READ) else []
    return (
        answer
        | {"related": related}
        | (_check_of(answer["fact_id"], forbidden, caller.grant) if forbidden else {})
    )


def _forbidden_by(arguments: Mapping[str, Any], caller: Caller) -> Forbidden:
    forbidden = Forbidden(arguments.get("forbids_commands", ()), arguments.get("forbids_edits", ()))
    if forbidden:
        refuse_what_a_tool_said(arguments.get("session_id") or caller.session_id, forbidden)
    return forbidden


def _check_of(fact_id: str, asked: Forbidden, grant: Grant) -> Shape:
    """How a new check acts and, for whoever may read past commands and edits, what it would have stopped."""
    if not grant.allows(Scope.READ) or not isinstance(fact := find_telling(grant, fact_id), Fact):
        return {}
    check: Shape = {"mode": fact.check_mode}
    if fact.check_mode == CheckMode.UNCONFIRMED:
        check["note"] = "It only reminds until the user confirms it on Familiar's home page. Tell them so."
    elif asked.without(fact.forbidden):
        check["note"] = "The new patterns would stop everyday work, and were left out. The user can add them."
    if grant.allows(Scope.COMMANDS) and grant.allows(Scope.EVENTS) and not grant.domains:
        trial = try_out(fact, fact.forbidden)
        examples = [text for text, _count in trial.examples]
        check |= {"replayed": trial.replayed, "would_have_stopped": trial.stopped, "examples": examples}
    return {"check": check}


def _related(grant: Grant, content_hash: str) -> list[Shape]:
    """The facts most like the words just captured, filed or waiting: personal ones, and its project's."""
    from knowledge.search.services import find_facts  # numpy, which the commands that load the routes skip

    if (
        told := Capture.objects.visible_to(grant).filter(content_hash=content_hash).order_by("-pk").first()
    ) is None:
        return []
    project = told.project or PERSONAL
    found = find_facts(grant, told.content, project=project, limit=MOST_RELATED + 2, wait=False)
    alike = [match.record for match in found if match.confidence >= RELATED]
    # Filing's keys know what words alone do not: that "I moved to Lisbon" is about where one lives.
    claim = Claims([told]).of(told)
    keyed = [fact for fact in Candidates([claim]).likeliest(claim)[:1] if fact.is_visible_to(grant)]
    candidates: list[Fact | Capture] = [*alike[:2], *keyed, *alike[2:]]
    others = [fact for fact in dict.fromkeys(candidates) if fact.content_hash != content_hash]
    return [
        {"id": fact.uid, "content": shorten(fact.content, 300), "date": str(day_of(fact.occurred_at))}
        for fact in others[:MOST_RELATED]
    ]


def update_fact(caller: Caller, *, fact_id: str, **changes: Any) -> Shape:
    forbidden = _forbidden_by(changes, caller)
    fact = facts.correct_fact(caller.grant, fact_id=fact_id, caller=caller, **changes)
    answer = {"fact_id": fact.uid, "superseded": fact_id, "fact": _shown(fact, caller)}
    return answer | (_check_of(fact.uid, forbidden, caller.grant) if forbidden else {})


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
