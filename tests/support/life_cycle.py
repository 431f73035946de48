"""An installed Familiar's whole life: `python -m tests.support.life_cycle`, in the environment that has it.

It is a program, so that a system whose Python has no pytest can run it. It uses the home folder that it
is given.
"""

import json
import os
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

from mcp import Client, StdioServerParameters

from config.folder import write_atomically
from config.hooks import spool
from config.install.shells import shell_argv
from config.server.children import is_running
from config.server.discovery import find_server
from tests.support import bridge
from tests.support.chat import Gateway, PushService
from tests.support.familiar import Familiar
from tests.support.prompts import prompt, stored_prompts
from tests.support.tools import context, wait_for

SAID = ["在服务器停止时", "while it runs 🙂"]
FACT = "Always answer in short sentences, 谢谢"
PATIENCE = 300  # which only ends a run that is failing anyway


def run_hook_line(familiar, payload):
    argv = shell_argv(familiar.hook_command(payload["hook_event_name"]))
    body = json.dumps(payload, ensure_ascii=False).encode()
    done = subprocess.run(argv, input=body, env=familiar.env, capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, b""), done
    return json.loads(done.stdout or "{}")


def install_and_serve(familiar, project):
    familiar.run("install", "claude-code")
    run_hook_line(familiar, prompt(SAID[0], cwd=str(project)))
    assert len(spool.waiting(familiar.data)) == 1
    familiar.start()
    run_hook_line(familiar, prompt(SAID[1], cwd=str(project)))
    wait_for(lambda: stored_prompts(familiar) == SAID, PATIENCE)


async def capture_through_the_bridge(familiar, project):
    entry = json.loads((familiar.home / ".claude.json").read_bytes())["mcpServers"]["familiar"]
    command = StdioServerParameters(
        command=entry["command"], args=entry["args"], env=familiar.env, cwd=project
    )
    async with Client(command) as client:
        await bridge.result_of(client, "capture_fact", content=FACT, personal=True)


def consolidate_and_brief(familiar, project):
    familiar.run("consolidate")
    assert familiar.sql("SELECT content FROM knowledge_fact") == [(FACT,)]

    def briefing():  # a busy machine can miss a hook's time
        start = {"hook_event_name": "SessionStart", "session_id": os.urandom(4).hex(), "cwd": str(project)}
        return context(run_hook_line(familiar, start))

    assert FACT in wait_for(briefing, PATIENCE)


def send_a_nudge(familiar, gateway, phone):
    def create(path, **fields):
        return familiar.api.post(f"/api/nudges{path}", json=fields).raise_for_status().json()["id"]

    gateway.say(ago=3600)
    create("/channels", name="phone", kind="endpoint", address=phone.url)
    create("", name="evening", backend=create("/backends", name="chat", url=gateway.url), message="你好")
    wait_for(lambda: phone.requests, PATIENCE)
    assert (len(gateway.nudges), phone.pushed[0]["body"]) == (1, gateway.reply)


def end_during_a_job(familiar, end):
    """Neither a stop nor a kill leaves a child."""
    familiar.queue("time.sleep", 600)
    wait_for(lambda: len(familiar.processes()) >= 8, PATIENCE)
    processes = familiar.processes()
    end()
    wait_for(lambda: not any(map(is_running, processes)))
    assert find_server(familiar.data) is None


def back_up_stop_and_restore(familiar):
    familiar.run("backup", backup := familiar.home / "备份 1")
    end_during_a_job(familiar, familiar.stop)
    familiar.sql("DELETE FROM django_q_ormq")
    familiar.sql("UPDATE knowledge_fact SET content = 'changed'")
    familiar.run("restore", backup)
    assert familiar.sql("SELECT content FROM knowledge_fact") == [(FACT,)]


def check_what_only_windows_does(familiar):
    with open(held := familiar.data / "config.json", "a") as reader:
        try:
            write_atomically(held, "{}")
        except PermissionError as error:
            assert "holds it open" in str(error) and "config.json" in str(error)
        else:
            raise AssertionError("a file that is held open was replaced")
        threading.Timer(0.3, reader.close).start()
        write_atomically(held, "{}")
    assert held.read_bytes() == b"{}"


def main(home):
    familiar = Familiar(Path(home))
    familiar.argv = [str(Path(sysconfig.get_path("scripts"), "familiar"))]
    (project := familiar.home / "项目 one").joinpath(".git").mkdir(parents=True)
    try:
        with Gateway() as gateway, PushService() as phone:
            install_and_serve(familiar, project)
            bridge.run(capture_through_the_bridge(familiar, project))
            consolidate_and_brief(familiar, project)
            send_a_nudge(familiar, gateway, phone)
        back_up_stop_and_restore(familiar)
        end_during_a_job(familiar.start(), familiar.kill)
        if os.name == "nt":
            check_what_only_windows_does(familiar)
        assert "Traceback" not in familiar.log()
    finally:
        familiar.close()
        print(familiar.log())


if __name__ == "__main__":
    main(sys.argv[1])
