"""A finished tool is answered before it is stored, and an action is guarded without the write lock."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
from django.conf import settings

from cmdmemory.models import Run
from config.extending import additions
from config.hooks import spool
from config.hooks.route import drain_spool
from tests.support.tools import captured, wait_for

ROUTE = "/api/hooks/claude-code"


def payload_of(case):
    name, payload = captured(case)
    return payload | {"hook_event_name": name}


@contextmanager
def write_lock(familiar):
    with closing(sqlite3.connect(familiar.data / "familiar.sqlite3", timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def test_a_stored_run_leaves_nothing_in_the_spool(api):
    api.post(ROUTE, payload_of("PostToolUse-success"))
    assert (Run.objects.count(), spool.waiting(settings.DATA_DIR)) == (1, [])


def test_a_run_that_cannot_be_stored_after_its_answer_waits_in_the_spool(api, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(additions(), "handlers", [lambda event: 1 / 0])
        assert api.post(ROUTE, payload_of("PostToolUse-success")).json() == {}
    assert Run.objects.count() == 0
    drain_spool()
    assert [(run.command, run.counts_for_rules) for run in Run.objects.all()] == [("make check", True)]


def test_a_full_spool_loses_no_run(api, monkeypatch):
    monkeypatch.setattr(spool, "MOST_ENTRIES", 0)
    api.post(ROUTE, payload_of("PostToolUse-success"))
    assert Run.objects.count() == 1


@pytest.mark.parametrize("end", ["the lock is released", "the server is killed"])
def test_tools_are_answered_while_another_program_writes(familiar, end):
    familiar.start().tool(
        "capture_fact", content="Never run make", kind="instruction", forbids_commands=["make"]
    )
    familiar.tool("consolidate")
    familiar.api.headers["Connection"] = "close"  # as each hook has its own
    familiar.api.post(ROUTE, json=payload_of("PreToolUse-bash") | {"hook_event_name": "SessionStart"})
    with write_lock(familiar):
        stopped = familiar.api.post(ROUTE, json=payload_of("PreToolUse-bash"), timeout=30).json()
        assert stopped["hookSpecificOutput"]["permissionDecision"] == "deny"
        assert familiar.api.post(ROUTE, json=payload_of("PostToolUse-success"), timeout=30).json() == {}
        if end == "the server is killed":
            familiar.kill()
    if end == "the server is killed":
        familiar.start()
    wait_for(lambda: not spool.waiting(familiar.data))
    assert familiar.sql("SELECT command FROM cmdmemory_run") == [("make check",)]
