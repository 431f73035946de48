import json
import time
from concurrent.futures import ThreadPoolExecutor

from django.db import connection, transaction
from django.utils import timezone

from cmdmemory.lessons.reminders import Listener
from config.accounts.grants import OWNER
from config.hooks import spool
from config.hooks.events import Event
from tests.support.tools import wait_for


def test_concurrent_writers_lose_and_double_nothing(familiar, tmp_path):
    familiar.start()
    for name in "ab":
        (tmp_path / name).mkdir()

    def post(number):
        call = number // 2  # each is sent twice
        name, command = [
            ("PostToolUse", "git status"),
            ("PostToolUseFailure", "npm test"),
            ("PreToolUse", "npm test"),
        ][call % 3]
        payload = {"hook_event_name": name, "tool_name": "Bash", "tool_input": {"command": command}}
        payload |= {
            "tool_use_id": f"t{call}",
            "session_id": f"s{call % 5}",
            "cwd": str(tmp_path / "ab"[call % 2]),
        }
        payload |= {"tool_response": {}, "error": "Exit code 1\njest: command not found"}
        return familiar.api.post("/api/hooks/claude-code", json=payload).status_code

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(post, range(240))) == {200}
    wait_for(lambda: not spool.waiting(familiar.data))
    assert familiar.sql("SELECT sum(success_count), sum(failure_count) FROM cmdmemory_tally") == [(40, 40)]
    assert familiar.sql("SELECT failure_count FROM cmdmemory_lesson WHERE project_id IS NOT NULL") == [
        (20,),
        (20,),
    ]
    wait_for(lambda: familiar.sql("SELECT state FROM cmdmemory_rule") == [("active",)] * 2)
    assert json.loads((tmp_path / "a/.claude/settings.json").read_text())["permissions"]["allow"] == [
        "Bash(git status *)"
    ]


def test_a_hook_that_awaits_the_write_lock_does_not_block_its_holder(transactional_db):
    def conversation_of(session_id):
        event = Event(id="1", occurred_at=timezone.now(), session_id=session_id, cwd="/shop", grant=OWNER)
        return Listener(event).conversation

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            waiting = pool.submit(conversation_of, "waiting")
            time.sleep(0.2)  # for it to reach the lock
            holding = conversation_of("holding")
        pool.submit(lambda: connection.close())
        assert waiting.result() != holding
