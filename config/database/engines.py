"""All that differs between SQLite and PostgreSQL here, and where a database stands among the migrations."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, InterfaceError, OperationalError, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.utils import ConnectionHandler

from config.errors import FamiliarError

Database = BaseDatabaseWrapper

MIGRATION_LOCK = 0x46414D494C494152  # "FAMILIAR"


@contextmanager
def connected(alias: str, description: dict[str, Any]) -> Iterator[Database]:
    """A database besides the configured one, known to this thread's ORM under `alias`."""
    database = ConnectionHandler({DEFAULT_DB_ALIAS: {}, alias: description})[alias]
    connections[alias] = database
    try:
        yield database
    finally:
        database.close()
        del connections[alias]


def file_of(database: Database) -> Path | None:
    """The database's file, if it is one."""
    return Path(database.settings_dict["NAME"]) if database.vendor == "sqlite" else None


def copy_file(source: Path, target: Path) -> None:
    """Copy one SQLite database over another, as of one moment. Its writers go on meanwhile."""
    with (
        closing(sqlite3.connect(source, timeout=60)) as reading,
        closing(sqlite3.connect(target, timeout=60)) as writing,
    ):
        reading.backup(writing)


def copy_compactly(source: Path, empty_target: Path) -> None:
    """Copy a SQLite database without the room that deleted rows left."""
    with closing(sqlite3.connect(source, timeout=60)) as reading:
        reading.execute("VACUUM INTO ?", [str(empty_target)])


def shrink() -> None:
    """Give the disk back once a quarter of SQLite's file is unused. PostgreSQL's autovacuum reuses it."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT freelist_count * 4 > page_count FROM pragma_freelist_count, pragma_page_count")
        if cursor.fetchall()[0][0]:
            wipe_deleted()


@contextmanager
def one_moment(database: Database) -> Iterator[None]:
    """Every read inside sees the same state. `atomic` would take SQLite's write lock, and stall hooks."""
    if database.in_atomic_block:
        yield
        return
    with database.cursor() as cursor:
        cursor.execute("BEGIN" if database.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("COMMIT")


def wipe_deleted() -> bool:
    """Rewrite the database's files, where deleted rows linger. False if a reader forbids it."""
    if connection.in_atomic_block:
        return True
    return _wipe_sqlite() if connection.vendor == "sqlite" else _wipe_postgres()


def _wipe_postgres() -> bool:
    ours = [name for name in connection.introspection.table_names() if name.partition("_")[0] in OWN_APPS]
    ours += [apps.get_model(label)._meta.db_table for label in OTHER_TABLES]
    with connection.cursor() as cursor:
        cursor.execute("SET lock_timeout = '60s'")
        try:
            # ANALYZE, because the planner's statistics quote common values.
            cursor.execute(f"VACUUM (FULL, ANALYZE) {', '.join(map(connection.ops.quote_name, ours))}")
        finally:
            cursor.execute("RESET lock_timeout")
    return True


def _wipe_sqlite() -> bool:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        # SQLite waits for readers, but not for another connection's checkpoint, which so long a log sets off.
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            if not cursor.fetchall()[0][0]:
                return True
            time.sleep(0.1)
    return False


@contextmanager
def sole_migrator(database: Database) -> Iterator[None]:
    """Keep out the other machines that share a PostgreSQL database."""
    if database.vendor != "postgresql":
        yield
        return
    with database.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    try:
        yield
    finally:
        database.close()  # which releases the lock, whatever state a failure left the session in


def is_outage(error: Exception) -> bool:
    """Would any write fail now (a full disk, a lock, a lost server), or is this one statement at fault?"""
    cause = error.__cause__
    if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
        return False
    past_a_limit = (getattr(cause, "sqlstate", None) or "").startswith("54")
    return isinstance(error, OperationalError | InterfaceError) and not past_a_limit


OWN_APPS = ("config", "cmdmemory", "knowledge", "nudges")
OTHER_TABLES = ("admin.LogEntry", "django_q.Task")  # not ours, but they may hold the person's words


class Schema:
    def __init__(self, database: Database) -> None:
        self._executor = MigrationExecutor(database)
        self.loader: MigrationLoader = self._executor.loader
        self.applied = set(self.loader.applied_migrations)

    def is_behind(self) -> bool:
        return bool(self._executor.migration_plan(self.loader.graph.leaf_nodes()))

    def refuse_newer(self, name: str) -> None:
        known = set(self.loader.disk_migrations)
        if unknown := sorted(key for key in self.applied - known if key[0] in OWN_APPS):
            raise FamiliarError(
                f"{name} is from a newer release of Familiar (it has the migration {'.'.join(unknown[-1])}), "
                "and was left untouched. Upgrade Familiar."
            )

    def newest_applied(self) -> list[tuple[str, str]]:
        """The applied migrations that no other applied one follows."""
        nodes = self.loader.graph.node_map
        applied = self.applied & nodes.keys()
        return sorted(
            key for key in applied if not any(child.key in applied for child in nodes[key].children)
        )

    def migrate(self, targets: list[tuple[str, str]] | None = None) -> None:
        """Apply these migrations and all before them; by default, every one."""
        graph = self.loader.graph
        wanted = dict.fromkeys(
            key for last in targets or graph.leaf_nodes() for key in graph.forwards_plan(last)
        )
        plan = [(graph.nodes[key], False) for key in wanted if key not in self.applied]
        self._executor.migrate([], plan=plan)
