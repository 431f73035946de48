"""Offers to import OpenMemory's database, where there is one."""

import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from config.health.findings import Finding, Level
from config.server.discovery import command_name
from knowledge.models import Capture, Event, Fact

_TELLTALES: dict[str, type[Fact | Capture | Event]] = {
    "facts": Fact,
    "session_facts": Capture,
    "session_events": Event,
}


def offer_import() -> Iterator[Finding]:
    for path in unimported_databases():
        command = f"{command_name()} import-knowledge {shlex.quote(str(path))}"
        yield Finding(
            "OpenMemory",
            Level.OFFER,
            _("OpenMemory's knowledge was found in %(path)s.") % {"path": path},
            _("To bring it over, run `%(command)s`.") % {"command": command},
        )


def unimported_databases() -> list[Path]:
    # OPENMEMORY_DATA makes OpenMemory's folder our own.
    folders = dict.fromkeys([Path.home() / ".openmemory", settings.DATA_DIR])
    return [path for folder in folders if (path := folder / "memory.db").is_file() and _awaits_import(path)]


def _awaits_import(path: Path) -> bool:
    """Is this database still to be imported? An import keeps ids, so any of its first few would be here."""
    try:
        # "immutable" reads without locks or side files, and so without what is still in the WAL.
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as theirs:
            samples = {
                model: [str(uid) for (uid,) in theirs.execute(f"SELECT id FROM {table} LIMIT 100")]
                for table, model in _TELLTALES.items()
            }
    except sqlite3.Error:
        samples = {}
    if any(samples.values()):
        return not any(model.objects.filter(uid__in=uids).exists() for model, uids in samples.items())
    log = Path(f"{path}-wal")
    return (
        log.is_file() and log.stat().st_size > 0 and not Fact.objects.filter(decided_by="openmemory").exists()
    )
