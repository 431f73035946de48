"""Familiar as a person has it: real commands and a real server, in a home folder of their own."""

import atexit
import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import httpx
import psutil

from config.server.children import descendants, is_running
from tests.support import postgres
from tests.support.tools import ROOT, home_variables, system_variables, wait_for


@cache
def _migrated_database():
    """Migrating takes longer than most tests, so it is done once and copied."""
    home = Path(tempfile.mkdtemp(prefix="familiar-template-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    familiar = Familiar(home)
    familiar.env.pop("FAMILIAR_DATABASE_URL", None)
    familiar.run("init")
    return familiar.data / "familiar.sqlite3"


class Familiar:
    def __init__(self, home, database_url=None):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.data = self.home / ".familiar"
        self.argv = [sys.executable, str(ROOT / "manage.py")]
        self.env = {
            **home_variables(self.home),
            **system_variables(),
            "FAMILIAR_AUTOSTART": "0",
            "FAMILIAR_PORT": "0",
            "FAMILIAR_PROVIDER": "heuristic",
            "HF_HUB_OFFLINE": "1",
        }
        if not database_url and os.environ.get("FAMILIAR_TEST_ON_POSTGRES"):
            database_url = postgres.create_database()
        if database_url:
            self.env["FAMILIAR_DATABASE_URL"] = database_url

    def run(self, *arguments, check=True, input="", env=None, cwd=None, timeout=180):
        """Run `familiar ARGUMENTS`."""
        if (
            arguments
            and arguments[0] not in ("init", "serve", "restore", "move-to-postgres")
            and "--data" not in arguments
            and not env
        ):
            self._skip_migrating()
        done = subprocess.run(
            [*self.argv, *map(str, arguments)],
            env=self.env | (env or {}),
            cwd=cwd or self.home,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def _skip_migrating(self):
        database = self.data / "familiar.sqlite3"
        is_plain = self.argv[-1] == str(ROOT / "manage.py") and "FAMILIAR_DATABASE_URL" not in self.env
        if is_plain and not database.exists() and not (self.data / ".env").exists():
            self.data.mkdir(mode=0o700, exist_ok=True)
            shutil.copy(_migrated_database(), database)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments):
        """Start the server. `api` is then an httpx client with the owner's token."""
        self._skip_migrating()
        self.run("serve", "--detach", *arguments)
        return self.connect()

    def connect(self):
        headers = {"Authorization": f"Bearer {self.token}"}
        self.api = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        return self

    def stop(self):
        self.run("stop")

    def kill(self):
        """Kill the server, and wait until all that it started is gone."""
        processes = self.processes()
        processes[0].kill()
        wait_for(lambda: not any(map(is_running, processes)))

    def close(self):
        with suppress(FileNotFoundError, ValueError, KeyError, psutil.NoSuchProcess):
            if is_running(server := psutil.Process(self.pid)) and "serve" in server.cmdline():
                self.kill()

    @property
    def url(self):
        return json.loads((self.data / "server.json").read_text())["url"]

    @property
    def pid(self):
        return json.loads((self.data / "server.json").read_text())["pid"]

    @property
    def token(self):
        return (self.data / "token").read_text().strip()

    def processes(self):
        return [psutil.Process(self.pid), *descendants(self.pid)]

    def configure(self, **options):
        """Write config.json."""
        self.data.mkdir(exist_ok=True)
        (self.data / "config.json").write_text(json.dumps(options))

    def tool(self, tool_name, /, **arguments):
        response = self.api.post(f"/api/knowledge/{tool_name}", json=arguments)
        assert response.status_code == 200, response.text
        return response.json()

    def queue(self, function, *arguments):
        """Queue a job, as the server's own code would."""
        call = f"async_task({function!r}, *{arguments!r})"
        program = f"import django; django.setup(); from django_q.tasks import async_task; {call}"
        env = self.env | {"DJANGO_SETTINGS_MODULE": "config.settings"}
        subprocess.run([sys.executable, "-c", program], env=env, cwd=ROOT, check=True, timeout=180)

    def hook_command(self, event="PreToolUse"):
        """The installed shell command for this event, or before `install` a plain one."""
        with suppress(FileNotFoundError):
            hooks = json.loads((self.home / ".claude" / "settings.json").read_bytes())["hooks"]
            return hooks[event][0]["hooks"][0]["command"]
        return shlex.join([sys.executable, "-IS", str(ROOT / "config/hooks/client.py"), str(self.data)])

    def hook(self, payload, env=None):
        """Run the hook command on a payload (or raw bytes), and return its output as JSON."""
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        done = subprocess.run(
            self.hook_command(),
            shell=True,
            input=body,
            env=self.env | (env or {}),
            capture_output=True,
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    def sql(self, query):
        """The rows of a query on this installation's database."""
        if url := self.env.get("FAMILIAR_DATABASE_URL"):
            import psycopg

            connection = psycopg.connect(url, autocommit=True)
        else:
            connection = sqlite3.connect(self.data / "familiar.sqlite3", timeout=60, isolation_level=None)
        with closing(connection):
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else []

    def log(self):
        return "".join(path.read_text("utf-8") for path in sorted(self.data.glob("logs/*")))
