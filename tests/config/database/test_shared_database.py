import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import postgres
from tests.support.prompts import prompt
from tests.support.tools import database_program, wait_for

pytestmark = pytest.mark.postgres


def test_servers_that_start_together_share_one_empty_database(make_familiar):
    url = postgres.create_database(migrated=False)
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda name: make_familiar(name, url).start(), ["first", "second"])
    for server in (first, second):
        server.api.post("/api/hooks/claude-code", json=prompt("hello"), headers={"Familiar-Event": "same"})
    assert first.sql("SELECT content FROM knowledge_event") == [("hello",)]
    assert second.api.get("/api/schema", headers=first.api.headers).status_code == 401


def test_the_server_recovers_when_its_connections_are_cut(make_familiar):
    familiar = make_familiar("home", postgres.create_database()).start()
    familiar.tool("capture_fact", content="I keep bees")
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    assert familiar.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
    familiar.api.post(
        "/api/hooks/claude-code", json=prompt("", hook_event_name="PreCompact")
    ).raise_for_status()
    wait_for(lambda: familiar.sql("SELECT content FROM knowledge_fact") == [("I keep bees",)], 180)


def test_redis_can_be_the_broker(familiar, tmp_path):
    port = postgres.free_port()
    argv = [database_program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(argv, cwd=tmp_path, env={}, stdout=subprocess.PIPE) as redis:
        try:
            assert any(b"Ready to accept" in line for line in redis.stdout)
            familiar.env["FAMILIAR_REDIS_URL"] = f"redis://127.0.0.1:{port}/0"
            familiar.start().tool("capture_fact", content="I keep bees")
            familiar.hook(prompt("", hook_event_name="PreCompact"))
            wait_for(lambda: familiar.sql("SELECT content FROM knowledge_fact") == [("I keep bees",)])
            ask = [database_program("redis-cli"), "-h", "127.0.0.1", "-p", str(port), "info", "commandstats"]
            assert b"cmdstat_rpush" in subprocess.run(ask, capture_output=True).stdout
        finally:
            redis.kill()
