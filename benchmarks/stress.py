"""Hook commands and MCP bridges write at once while the server's processes are killed.

Afterwards every acknowledged write must be stored once, and no other more than once.
"""

import argparse
import asyncio
import json
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import partial

import psutil
from mcp import Client, StdioServerParameters

from benchmarks.harness import captured_payload, installation
from config.hooks import spool
from config.server.children import is_running
from tests.support import postgres
from tests.support.familiar import Familiar
from tests.support.tools import wait_for

# Where each kind of write must end up. A successful command is both an event and a run.
STORED = {
    "prompt": "SELECT content FROM knowledge_event WHERE content LIKE 'prompt-%'",
    "command": "SELECT command FROM cmdmemory_run",
    "capture": "SELECT content FROM knowledge_capture WHERE content LIKE 'capture-%'",
    "event": "SELECT content FROM knowledge_event WHERE content LIKE 'event-%'",
}


@dataclass
class Faults:
    lost: int
    doubled: int
    miscounted: int  # the difference between rows and the counters kept from them
    locked: int
    set_aside: int
    orphans: int
    corrupt: bool


@dataclass
class Run:
    familiar: Familiar
    operations: int
    begun: int = 0
    acknowledged: set[str] = field(default_factory=set)
    refusals: list[str] = field(default_factory=list)
    killed: Counter[str] = field(default_factory=Counter)

    def next_text(self, kinds: tuple[str, str]) -> str | None:
        self.begun += 1
        return f"{random.choice(kinds)}-{self.begun}" if self.begun <= self.operations else None

    async def write_by_hook(self, session: str) -> None:
        while text := self.next_text(("prompt", "command")):
            payload = captured_payload("UserPromptSubmit-prompt", prompt=text)
            if text.startswith("command"):
                payload = captured_payload("PostToolUse-success", tool_input={"command": text})
            await asyncio.to_thread(self.familiar.hook, payload | {"session_id": session})
            self.acknowledged.add(text)

    async def write_by_bridge(self, ready: asyncio.Barrier) -> None:
        program, *arguments = [*self.familiar.argv, "mcp"]
        async with Client(
            StdioServerParameters(command=program, args=arguments, env=self.familiar.env)
        ) as client:
            await ready.wait()
            while text := self.next_text(("capture", "event")):
                if text.startswith("capture"):
                    result = await client.call_tool("capture_fact", {"content": text})
                else:
                    event = {"content": text, "role": "user", "event_type": "message"}
                    result = await client.call_tool("log_event", event)
                if result.is_error:
                    self.refusals.append(str(result.content))
                else:
                    self.acknowledged.add(text)

    async def kill(self, kills: int) -> None:
        """In turn the web process and one of a cluster's, spread over the operations."""
        chance = random.Random(0)
        for number in range(kills):
            while self.begun < (number + 1) * self.operations / (kills + 1):
                await asyncio.sleep(0.02)
            part = ("web", "cluster")[number % 2]
            if part == "cluster":  # which is there only while it has a job
                await asyncio.to_thread(self.familiar.queue, "time.sleep", 2)
            victims = await asyncio.to_thread(wait_for, partial(self.processes_of, part))
            with suppress(psutil.NoSuchProcess):
                chance.choice(victims).kill()
                self.killed[part] += 1
            await asyncio.to_thread(self.familiar.run, "open", "--print")  # starts a server if none runs

    def processes_of(self, part: str) -> list[psutil.Process]:
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            web, *cluster = self.familiar.processes()
            if part == "web":
                return [web] if is_running(web) else []
            return cluster if len(cluster) > 3 else []  # once it has workers
        return []


async def _write(run: Run, writers: int, kills: int) -> None:
    ready = asyncio.Barrier(writers // 2 + 1)
    async with asyncio.TaskGroup() as tasks:
        for _ in range(writers // 2):
            tasks.create_task(run.write_by_bridge(ready))
        await ready.wait()
        for number in range(writers // 2):
            tasks.create_task(run.write_by_hook(f"conversation-{number % 3}"))
        tasks.create_task(run.kill(kills))


def stress(familiar: Familiar, *, writers: int, operations: int, kills: int) -> tuple[Run, Faults]:
    familiar.env["FAMILIAR_AUTOSTART"] = "1"
    familiar.run("install", "claude-code")
    run = Run(familiar.start(), operations)
    with asyncio.Runner() as runner:
        runner.get_loop().set_default_executor(ThreadPoolExecutor(writers))
        runner.run(_write(run, writers, kills))
    wait_for(lambda: not spool.waiting(familiar.data), 900)
    familiar.run("consolidate", timeout=900)
    familiar.stop()
    return run, _audit(run)


def _audit(run: Run) -> Faults:
    familiar = run.familiar

    def number(query: str) -> int:
        return familiar.sql(query)[0][0] or 0

    stored = Counter(text for query in STORED.values() for (text,) in familiar.sql(query))
    runs, events = (number(f"SELECT count(*) FROM {table}") for table in ("cmdmemory_run", "knowledge_event"))
    pairs = [
        (runs, "SELECT sum(success_count) FROM cmdmemory_tally"),
        (runs, "SELECT count(*) FROM knowledge_event WHERE role = 'tool'"),
        (events, "SELECT sum(last_sequence) FROM knowledge_session"),
        (number("SELECT count(*) FROM knowledge_capture"), "SELECT sum(source_count) FROM knowledge_fact"),
    ]
    with suppress(AssertionError):
        wait_for(lambda: not _processes_in(familiar), 10)
    on_sqlite = "FAMILIAR_DATABASE_URL" not in familiar.env
    return Faults(
        lost=len(run.acknowledged - stored.keys()),
        doubled=sum(count - 1 for count in stored.values()),
        miscounted=sum(abs(rows - number(query)) for rows, query in pairs),
        locked=(familiar.log() + "".join(run.refusals)).count("database is locked"),
        set_aside=len(spool.failed(familiar.data)),
        orphans=len(_processes_in(familiar)),
        corrupt=on_sqlite
        and familiar.sql("PRAGMA integrity_check") + familiar.sql("PRAGMA foreign_key_check") != [("ok",)],
    )


def _processes_in(familiar: Familiar) -> list[psutil.Process]:
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get("HOME") == str(familiar.home) and is_running(process)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writers", type=int, default=16)
    parser.add_argument("--operations", type=int, default=20_000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    started = time.monotonic()
    with installation(postgres.create_database() if options.postgres else None) as familiar:
        run, faults = stress(
            familiar, writers=options.writers, operations=options.operations, kills=options.kills
        )
    kinds = Counter(text.partition("-")[0] for text in run.acknowledged)
    print(f"{len(run.acknowledged)} acknowledged {dict(kinds)}, {len(run.refusals)} refused")
    print(f"SIGKILLs: {dict(run.killed)}; {time.monotonic() - started:.0f} s")
    print(json.dumps(asdict(faults)))
    sys.exit(any(asdict(faults).values()))


if __name__ == "__main__":
    main()
