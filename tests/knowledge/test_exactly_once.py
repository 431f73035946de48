"""Each capture becomes one fact, whoever consolidates and whoever dies."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import postgres
from tests.support.endpoint import Endpoint
from tests.support.tools import wait_for

COUNT = 120


def capture_and_consolidate(servers):
    def write(number):
        server = servers[number % len(servers)]
        server.tool("capture_fact", content=f"Ada read book {number // 2}", session_id="shared")
        server.tool(
            "log_event", event_type="message", role="assistant", content=str(number), session_id="shared"
        )
        if number % 25 == 0:
            server.tool("consolidate")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(COUNT)))
    store = servers[0]
    store.tool("consolidate")
    assert store.sql("SELECT count(*), min(source_count), max(source_count) FROM knowledge_fact") == [
        (COUNT // 2, 2, 2)
    ]
    assert store.sql("SELECT sum(facts_in) FROM knowledge_consolidation") == [(COUNT,)]
    assert store.sql("SELECT count(*) FROM knowledge_entity") == [(1,)]
    assert store.sql("SELECT count(*), max(sequence) FROM knowledge_event") == [(COUNT, COUNT)]
    for number in range(10):
        servers[-1].tool("capture_fact", content=f"Ada lent book {number}")
    # A job that was already under way may take only the first few, and the rest are below the threshold.
    wait_for(lambda: store.tool("get_stats")["pending"] < 10, seconds=180)
    assert not any("Traceback" in server.log() for server in servers)


def test_concurrent_writers_and_runs(familiar):
    capture_and_consolidate([familiar.start()])


@pytest.mark.postgres
def test_two_servers_and_clusters_on_one_database(make_familiar):
    url = postgres.create_database()
    capture_and_consolidate([make_familiar(name, url).start() for name in ("one", "two")])


def test_a_run_killed_in_a_model_call_leaves_its_captures_to_the_next(familiar):
    with Endpoint(lambda request: model.released.wait() and None) as model:
        familiar.configure(
            intelligence={"api": {"base_url": model.url, "model": "any", "timeout_ms": 600_000}}
        )
        familiar.run("capture", "I keep bees")
        with subprocess.Popen(
            [*familiar.argv, "consolidate"], env=familiar.env | {"FAMILIAR_PROVIDER": "api"}
        ) as run:
            wait_for(lambda: model.requests)
            run.kill()
    assert familiar.json("consolidate")["facts_graduated"] == 1
