"""The tools that search. Search ranks; here the caller's project is resolved and disputes are shown."""

from collections import defaultdict
from typing import Any

from config.accounts.grants import Grant
from config.errors import FamiliarError
from config.models import Project
from config.projects.directory import PERSONAL
from knowledge.context.lines import disputes
from knowledge.search import services
from knowledge.shapes import Shape
from knowledge.tools.caller import Caller


def search_knowledge(caller: Caller, *, project: str = "", **arguments: Any) -> Shape:
    wanted, notice = _project_or_notice(caller, project)
    return _annotated(
        caller.grant, services.search_knowledge(caller.grant, project=wanted, **arguments), notice
    )


def get_context(caller: Caller, *, topic: str, project: str = "") -> Shape:
    wanted, notice = _project_or_notice(caller, project)
    answer = services.get_context(caller.grant, topic=topic, project=wanted)
    return answer | {"search": _annotated(caller.grant, answer["search"], notice)}


def search_events(caller: Caller, *, project: str = "", **arguments: Any) -> Shape:
    return services.search_events(caller.grant, project=caller.project_named(project), **arguments)


def _project_or_notice(caller: Caller, spelled: str) -> tuple[Project | None, str]:
    """In a project of which nothing is known yet, the personal facts still hold."""
    try:
        return caller.project_named(spelled), ""
    except FamiliarError as error:
        return PERSONAL, error.message


def _annotated(grant: Grant, answer: Shape, notice: str) -> Shape:
    rivals = defaultdict(list)
    for conflict_id, *pair in disputes(grant, (result["fact"]["id"] for result in answer["results"])):
        for fact, rival in (pair, pair[::-1]):
            rivals[fact.uid].append({"id": rival.uid, "content": rival.content, "conflict_id": conflict_id})
    for result in answer["results"]:
        if disputed_by := rivals[result["fact"]["id"]]:
            result["disputed_by"] = disputed_by
    return answer | {"notice": " ".join(filter(None, [notice, answer["notice"]])) or None}
