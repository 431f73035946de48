"""Findings about the spool, failed jobs, backups and the disk."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _
from django_q.models import Failure

from config.database import backups
from config.health.findings import Finding, Level
from config.hooks import spool
from config.options import current
from config.privacy.redaction import scrub
from config.server.jobs import title_of
from config.zones import server_zone

LOW_DISK = 200 * 2**20
DRAIN_SECONDS = 60  # a running server empties the spool every second
FORWARD_SECONDS = 24 * 3600


def check_store() -> Iterator[Finding]:
    yield _spool()
    yield from _remote_spools()
    yield _jobs()
    yield _backups()
    if connection.vendor == "sqlite" and has_wal_race(sqlite3.sqlite_version_info):
        yield _old_sqlite()
    if (free := shutil.disk_usage(settings.DATA_DIR).free) < LOW_DISK:
        detail = _("The data folder's disk has %(megabytes)d MB left.") % {"megabytes": free // 2**20}
        yield Finding(
            _("Disk"), Level.FAULT, detail, _("Free some space: a full disk takes no new memories.")
        )


def has_wal_race(version: tuple[int, int, int]) -> bool:
    """See "The WAL-Reset Bug" in sqlite.org/wal.html. Two older branches were given the fix too."""
    return version < {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(version[:2], (3, 51, 3))


def _old_sqlite() -> Finding:
    detail = _(
        "SQLite %(version)s has a very rare race between processes that can damage a database. "
        "A Python with SQLite 3.51.3 or later is free of it; until then, keep the daily backups on."
    ) % {"version": sqlite3.sqlite_version}
    return Finding("SQLite", Level.OK if current().backups.keep else Level.WARNING, detail)


def _spool() -> Finding:
    name, folder = _("Spool"), settings.DATA_DIR / "spool"
    waiting, failed = spool.waiting(settings.DATA_DIR), spool.failed(settings.DATA_DIR)
    start = _("Start the server with “familiar serve --detach”, and it stores them.")
    if len(waiting) >= spool.MOST_ENTRIES:
        detail = _("The spool is full with %(count)d events, and takes no more.") % {"count": len(waiting)}
        return Finding(name, Level.FAULT, detail, start)
    if failed:
        detail = _("Events that could not be stored were set aside in %(folder)s: %(count)d.")
        cure = _("The log says why. They are tried again whenever the server starts.")
        return Finding(
            name, Level.WARNING, detail % {"folder": folder / "failed", "count": len(failed)}, cure
        )
    if waiting and waiting[0] < f"{time.time_ns() - DRAIN_SECONDS * 10**9:020}":
        detail = _("Events waiting in the spool: %(count)d.") % {"count": len(waiting)}
        return Finding(name, Level.WARNING, detail, start)
    return Finding(name, Level.OK, _("No event is held up."))


def _remote_spools() -> Iterator[Finding]:
    for folder in sorted(settings.DATA_DIR.glob("remotes/*/spool")):
        if failed := spool.failed(folder.parent):
            detail = _("Events that could not be stored were set aside in %(folder)s: %(count)d.")
            cure = _("That server's log may say why. They are sent again whenever a conversation ends.")
            yield Finding(
                _("Spool"), Level.WARNING, detail % {"folder": folder / "failed", "count": len(failed)}, cure
            )
        waiting = spool.waiting(folder.parent)
        if waiting and waiting[0] < f"{time.time_ns() - FORWARD_SECONDS * 10**9:020}":
            detail = _("Events have waited in %(folder)s for over a day: %(count)d.")
            cure = _(
                "They go with the next hook that has their token. If you have replaced that token, move them "
                "into the new one's spool."
            )
            yield Finding(_("Spool"), Level.WARNING, detail % {"folder": folder, "count": len(waiting)}, cure)


def _jobs() -> Finding:
    name = _("Background jobs")
    failures = Failure.objects.filter(stopped__gte=timezone.now() - timedelta(days=1)).order_by("-stopped")
    latest = failures.first()
    if latest is None:
        return Finding(name, Level.OK, _("None failed in the last day."))
    detail = _("Failures in the last day: %(count)d. The latest was %(job)s: %(reason)s") % {
        "count": failures.count(),
        "job": f"“{title_of(latest.func)}”",
        "reason": cause_of(latest),
    }
    return Finding(name, Level.WARNING, detail, _("Other jobs go on. logs/familiar.log has the details."))


def cause_of(job: Failure) -> str:
    return scrub(str(job.result)).partition(" : Traceback")[0][:200]


def _backups() -> Finding:
    name, dailies = _("Backups"), backups.kept("daily")
    if not current().backups.keep:
        return Finding(name, Level.OK, _("Daily backups are turned off."))
    if not dailies:
        return Finding(name, Level.OK, _("The server makes the first daily backup soon after it starts."))
    made = datetime.fromtimestamp(dailies[-1].stat().st_mtime, server_zone())
    return Finding(
        name, Level.OK, _("The latest daily backup is from %(day)s.") % {"day": f"{made:%Y-%m-%d}"}
    )
