import io
import json
import shutil

import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from tests.cmdmemory.conftest import make_shell, shell
from tests.knowledge.conftest import call, held, tell

__all__ = ["call", "held", "make_shell", "shell", "tell"]


@pytest.fixture(autouse=True)
def _no_backups_left():
    yield
    shutil.rmtree(settings.DATA_DIR / "backups", ignore_errors=True)


@pytest.fixture
def erase(db):
    """Runs `familiar erase --json`, and gives what it printed."""

    def run(*arguments):
        call_command("erase", "--json", *arguments, stdout=(output := io.StringIO()))
        return json.loads(output.getvalue())

    return run


@pytest.fixture
def tables_holding(db):
    """Every table is read, whether or not a model knows it."""

    def find(words):
        with connection.cursor() as cursor:
            rows = {
                table: (cursor.execute(f'SELECT * FROM "{table}"'), cursor.fetchall())[1]
                for table in connection.introspection.table_names()
            }
        forms = {words.lower(), json.dumps(words)[1:-1].lower()}
        texts = {table: " ".join(str(cell) for row in rows[table] for cell in row).lower() for table in rows}
        return sorted(table for table, text in texts.items() if any(form in text for form in forms))

    return find
