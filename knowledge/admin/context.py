"""Projects: what is known of each, and the briefing exactly as assistants get it."""

from collections import defaultdict
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import OWNER
from config.admin.projects import merge_page, rename_page
from config.models import Project
from config.projects.directory import PERSONAL
from knowledge.admin.base import ListAdmin, page
from knowledge.context.briefing import brief, get_profile
from knowledge.context.summaries import conversations, summary_of
from knowledge.memory.sharing import read_shared_files, skipped_files, worth_sharing
from knowledge.models import Fact, FactKind, Session
from knowledge.options import current
from knowledge.projects import in_project

CONVERSATIONS_PER_PAGE = 20
MOST_FACTS, MOST_ABOUT_FILES = 20, 200
HEADINGS = {
    FactKind.INSTRUCTION: _("Standing instructions"),
    FactKind.DECISION: _("Decisions"),
    FactKind.GOTCHA: _("Gotchas"),
    FactKind.ENVIRONMENT: _("Environment"),
    FactKind.OTHER: _("Other facts"),
}


class ProjectAdmin(ListAdmin):
    menu_group = "knowledge"

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {
            "changelist": ("", list_projects),
            "change": ("<int:pk>/", show_project),
            "rename": ("<int:pk>/rename/", rename_page),
            "merge": ("<int:pk>/merge/", merge_page),
        }


def list_projects(request: HttpRequest) -> HttpResponse:
    facts = dict(Fact.objects.visible_to(OWNER).active().values_list("project").annotate(Count("pk")))
    active = dict(Session.objects.values_list("project").annotate(Max("last_activity_at")))
    rows: list[dict[str, Any]] = [
        {"project": project, "facts": facts.get(project.pk, 0), "active": active.get(project.pk)}
        for project in Project.objects.prefetch_related("checkouts")
    ]
    rows.sort(key=lambda row: (row["active"] is not None, row["active"], row["facts"]), reverse=True)
    return page(request, "projects", _("Projects"), rows=rows)


def show_project(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=pk)
    read_shared_files(pk)
    sessions = Paginator(conversations(OWNER, project), CONVERSATIONS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    facts = (
        Fact.objects.visible_to(OWNER)
        .active()
        .filter(in_project(project, personal=False))
        .select_related("project")
    )
    in_use = facts.exclude(drift=Fact.Drift.GONE)
    return page(
        request,
        "project",
        project.name,
        Project,
        project=project,
        gone=facts.filter(drift=Fact.Drift.GONE)[:MOST_FACTS],
        suggested=worth_sharing(project) if project.checkouts.filter(is_local=True).exists() else (),
        skipped=list(skipped_files(pk)),
        by_kind=_by_kind(in_use),
        by_file=_by_file(in_use),
        briefing=brief(OWNER, project).text,
        sessions=sessions,
        timeline=[(session, summary_of(OWNER, session)) for session in sessions],
    )


def _by_kind(facts: QuerySet[Fact]) -> list[tuple[Any, str, list[Fact], int]]:
    """Each kind's heading, its name, its most important facts, and how many it has."""
    counts = dict(facts.values_list("kind").annotate(Count("pk")))
    best_first = facts.order_by("-importance", "-occurred_at")
    return [
        (heading, kind, list(best_first.filter(kind=kind)[:MOST_FACTS]), counts[kind])
        for kind, heading in HEADINGS.items()
        if kind in counts
    ]


def _by_file(facts: QuerySet[Fact]) -> list[tuple[str, list[Fact]]]:
    about: dict[str, list[Fact]] = defaultdict(list)
    for fact in facts.exclude(files=[]).order_by("-occurred_at")[:MOST_ABOUT_FILES]:
        for path in fact.files:
            about[path].append(fact)
    return sorted(about.items())


def show_briefing(request: HttpRequest) -> HttpResponse:
    texts: dict[str, Any] = {
        "briefing": brief(OWNER, PERSONAL).text,
        "profile": get_profile(OWNER)["profile"],
    }
    return page(request, "briefing", _("Briefing"), is_given=current().recall.briefing, **texts)
