"""A throw-away PostgreSQL server, started on first use and stopped at exit."""

import atexit
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from functools import cache

from tests.support.tools import database_program, wait_for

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


def create_database():
    """The URL of a new, empty database."""
    import psycopg

    name = f"familiar_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server_url()}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url()}/{name}"
