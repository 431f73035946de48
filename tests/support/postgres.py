"""A throw-away PostgreSQL server, started on first use and stopped at exit."""

import atexit
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from functools import cache

from tests.support.tools import ROOT, database_program, wait_for

NOBODY = 65534


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@cache
def server_url():
    if shared := os.environ.get("FAMILIAR_TEST_ON_POSTGRES"):
        return shared
    folder, port = tempfile.mkdtemp(prefix="familiar-postgres-"), str(free_port())
    child = {"env": {}, "cwd": folder, "stdout": subprocess.DEVNULL}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root
        os.chown(folder, NOBODY, NOBODY)
        child |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    initdb = [database_program("initdb"), "-U", "familiar", "-A", "trust", "-E", "UTF8", "--no-sync", folder]
    subprocess.run(initdb, check=True, **child)
    options = ["-D", folder, "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-N", "300"]
    server = subprocess.Popen([database_program("postgres"), *options], stderr=subprocess.DEVNULL, **child)
    atexit.register(_stop, server, folder, os.getpid())
    ready = [database_program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", port, "-U", "familiar"]
    wait_for(lambda: subprocess.run(ready).returncode == 0)
    return f"postgresql://familiar@127.0.0.1:{port}"


def _stop(server, folder, starter):
    if os.getpid() == starter:
        server.send_signal(signal.SIGQUIT)
        server.wait()
        shutil.rmtree(folder, ignore_errors=True)


def create_database(*, migrated=True):
    """The URL of a new database that holds no data."""
    import psycopg

    name, template = f"familiar_{uuid.uuid4().hex}", _migrated_template() if migrated else "template1"
    with psycopg.connect(f"{server_url()}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return f"{server_url()}/{name}"


@cache
def _migrated_template():
    """Migrating takes longer than most tests, so it is done once and copied."""
    url = create_database(migrated=False)
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "FAMILIAR_DATABASE_URL": url}
        subprocess.run([sys.executable, ROOT / "manage.py", "init"], env=env, check=True, capture_output=True)
    return url.rpartition("/")[2]
