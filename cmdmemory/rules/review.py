"""The web process's loop that reads transcripts and writes rules, so that no hook waits for either."""

import logging
from datetime import timedelta

from django.db import DatabaseError, transaction
from django.utils import timezone

from cmdmemory.models import Project
from cmdmemory.rules.approvals import read_decisions
from cmdmemory.rules.queue import review_requested
from cmdmemory.rules.syncing import stuck_rules, sync_rules
from cmdmemory.runs.projects import lock_project

logger = logging.getLogger(__name__)

RETRY_SECONDS = 20
RECENT = timedelta(days=1)
MAX_TRANSCRIPTS = 50
TRANSCRIPT_LAG = 1.0  # seconds; the client may write a turn's last lines after its Stop hook

_just_reviewed: set[int] = set()


def review_when_asked() -> None:
    """Not a queued job: those can wait behind a slow model call, and a rule is due within two seconds."""
    if review_requested.wait(TRANSCRIPT_LAG if _just_reviewed else RETRY_SECONDS):
        review_requested.clear()
        _just_reviewed.update(review_projects())
    else:
        Project.objects.filter(pk__in=_just_reviewed).update(review_due=True)
        _just_reviewed.clear()
        review_projects(retry=True)


def review_projects(*, retry: bool = False) -> list[int]:
    """Returns their ids. With `retry`, also those whose rules wait for a settings file to be mended."""
    projects = set(Project.objects.filter(review_due=True))
    if retry:
        projects.update(Project.objects.filter(pk__in=stuck_rules().values("project")))
    for project in projects:
        try:
            _review(project)
        except DatabaseError:
            raise
        except Exception:
            logger.exception("Could not review the rules of %s", project)
    return [project.pk for project in projects]


def _review(project: Project) -> None:
    Project.objects.filter(pk=project.pk).update(review_due=False)
    # Transcripts first: a refusal in this very turn must stop the rule.
    conversations = project.conversation_set.filter(seen_at__gte=timezone.now() - RECENT)
    for conversation in conversations.exclude(transcript_path="").order_by("-seen_at")[:MAX_TRANSCRIPTS]:
        read_decisions(conversation)
    with transaction.atomic():
        sync_rules(lock_project(project.path))
