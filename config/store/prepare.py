"""Brings the data folder to where any command can work with it."""

from django.conf import settings
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connections

from config.backups.create import keep_backup
from config.options.file import check_options
from config.store.engines import Database, sole_migrator
from config.store.files import locked
from config.store.schema import Schema


def prepare_store() -> None:
    check_options()
    database = connections[DEFAULT_DB_ALIAS]
    with locked(settings.DATA_DIR / "migrate.lock"):
        if _checked_schema(database).is_behind():
            with sole_migrator(database):
                _migrate(database)


def _checked_schema(database: Database) -> Schema:
    schema = Schema(database)
    schema.refuse_newer("The database")
    return schema


def _migrate(database: Database) -> None:
    schema = _checked_schema(database)  # again: another server may have migrated while we waited
    if schema.is_behind():
        if schema.applied:
            keep_backup("before-upgrade", database)
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
