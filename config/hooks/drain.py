"""Stores what hooks spooled while no server answered."""

import logging
import time
from datetime import UTC, datetime

from django.conf import settings

from config.database.engines import is_outage
from config.hooks import spool
from config.hooks.dispatch import dispatch
from config.hooks.events import HookEvent
from config.options import current
from config.privacy.pause import is_ignored

logger = logging.getLogger(__name__)


def drain_spool(seconds: float = float("inf")) -> None:
    """Oldest first. A file goes only after its commit; if we die in between, the receipt stops a repeat."""
    deadline = time.monotonic() + seconds
    for path, entry in spool.entries(settings.DATA_DIR):
        try:
            _store(entry)
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("Set aside the spooled event %s", path.name)
            spool.set_aside(path)
        else:
            path.unlink(missing_ok=True)
        if time.monotonic() > deadline:
            return


def _store(entry: spool.Entry) -> None:
    occurred_at = datetime.fromtimestamp(entry.sent_at / 1e9, UTC)
    event = HookEvent(entry.id, entry.payload, occurred_at, entry.project_dir, live=False)
    # The client checked too, but could not if config.json was broken at the time.
    if not is_ignored([event.cwd, event.project_dir], current().recording.ignored_folders):
        dispatch(event)
