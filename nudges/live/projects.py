"""The file that lists the projects with a live nudge on, one a line. With none, it does not exist.

Waiters and the hook handler read it instead of the database. Its time stamp is also the bell that
makes waiters ask the server for news.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from config.folder import locked, write_atomically
from nudges.models import Backend, LiveConversation
from nudges.waiter import PROJECTS_FILE, opted_in


def _path() -> Path:
    return Path(settings.DATA_DIR) / PROJECTS_FILE


def publish_projects() -> None:
    # Locked, or a slow writer could bring back a project that another has just switched off.
    with locked(_path().with_suffix(".lock")):
        backends = Backend.objects.filter(kind=Backend.Kind.CLAUDE_CODE, nudges__enabled=True)
        projects = set(backends.values_list("project", flat=True))
        if projects == opted_in(str(settings.DATA_DIR)):
            return
        if projects:
            write_atomically(_path(), "\n".join(sorted(projects)))
        else:
            _path().unlink(missing_ok=True)
    # Their hooks are no longer followed, so what we know of them would go stale.
    LiveConversation.objects.exclude(project__in=projects).delete()


def ring_waiters() -> None:
    now = time.time_ns()
    with suppress(OSError):
        os.utime(_path(), ns=(now, now))
