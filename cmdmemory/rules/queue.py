"""Asking for a project's rules to be reviewed, which happens outside the hook's request."""

import threading

from django.db import transaction
from django.utils import timezone

from cmdmemory.models import Conversation, Project

review_requested = threading.Event()


def request_review(project: Project, conversation: Conversation | None = None) -> None:
    """The request is stored, so a crash only delays it. The caller holds the project's lock."""
    if conversation:
        Conversation.objects.filter(pk=conversation.pk).update(
            project=project, seen_at=timezone.now(), transcript_path=conversation.transcript_path
        )
    Project.objects.filter(pk=project.pk).update(review_due=True)
    transaction.on_commit(review_requested.set)
