"""Brings the data folder and its database to where any command can work with them."""

from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connections
from filelock import FileLock

from config.database.backups import keep_backup
from config.database.engines import Database, Schema, sole_migrator
from config.options import check_options
from config.server.control import restart_server
from config.server.discovery import find_server

KEPT_BACKUPS = 3


def prepare_store() -> None:
    check_options()
    database = connections[DEFAULT_DB_ALIAS]
    if not _checked_schema(database).is_behind():
        return
    # A server that is up on an older schema runs older code, which the new schema would break.
    if older := find_server(settings.DATA_DIR):
        database.close()
        restart_server(settings.DATA_DIR, older)
    with FileLock(settings.DATA_DIR / "migrate.lock"), sole_migrator(database):
        _migrate(database)


def _checked_schema(database: Database) -> Schema:
    schema = Schema(database)
    schema.refuse_newer("The database")
    return schema


def _migrate(database: Database) -> None:
    schema = _checked_schema(database)  # again: another server may have migrated while we waited
    if schema.is_behind():
        if schema.applied:
            keep_backup("before-upgrade", database, most=KEPT_BACKUPS)
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
