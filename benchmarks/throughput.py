"""Sustained hook events a second, beside a bare DRF view that writes one row."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from statistics import median

from benchmarks.harness import captured_payload, installation, verdict
from config.hooks.client import ROUTE
from tests.support.tools import ROOT

CLIENTS = 4
COMMANDS = [f"make target-{number}" for number in range(50)]


def conversation(name: str) -> Iterator[bytes]:
    """Turns of a prompt, ten commands of which one fails, and a reply."""
    templates = {
        event: captured_payload(event, session_id=name)
        for event in ("PreToolUse-bash", "PostToolUse-success", "PostToolUseFailure-nonzero-exit")
    }
    before, success, failure = templates.values()
    for turn in range(sys.maxsize):
        yield json.dumps(captured_payload("UserPromptSubmit-prompt", session_id=name)).encode()
        for step in range(10):
            call = {
                "tool_use_id": f"{name}-{turn}-{step}",
                "tool_input": {"command": COMMANDS[(turn * 10 + step) % len(COMMANDS)]},
            }
            yield json.dumps(before | call).encode()
            yield json.dumps((success if step else failure) | call).encode()
        yield json.dumps(captured_payload("Stop-basic", session_id=name)).encode()


def events_a_second(port: int, token: str, seconds: float) -> float:
    deadline = time.monotonic() + seconds

    def send(client: int) -> int:
        sent, bodies = 0, conversation(f"{deadline}-{client}")
        while time.monotonic() < deadline:
            with closing(HTTPConnection("127.0.0.1", port)) as connection:  # a hook connects anew each time
                connection.request(
                    "POST", ROUTE + "claude-code", next(bodies), {"Authorization": f"Bearer {token}"}
                )
                if (response := connection.getresponse()).status != 200:
                    raise SystemExit(f"{response.status}: {response.read()!r}")
            sent += 1
        return sent

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(send, range(CLIENTS))) / seconds


@contextmanager
def bare_view() -> Iterator[int]:
    with installation() as familiar:
        familiar.run("init")
        argv = [sys.executable, "-m", "benchmarks.bare_view"]
        with subprocess.Popen(argv, cwd=ROOT, env=familiar.env, stdout=subprocess.PIPE) as server:
            assert server.stdout is not None
            try:
                yield int(server.stdout.readline())
            finally:
                server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="the length of each of three rounds")
    seconds = parser.parse_args().seconds
    with bare_view() as bare_port, installation() as familiar:
        port = int(familiar.start().url.rpartition(":")[2])
        rounds = [
            (events_a_second(bare_port, "", seconds), events_a_second(port, familiar.token, seconds))
            for _ in range(3)
        ]
    bare, hooks = (median(rates) for rates in zip(*rounds, strict=True))
    print(f"bare DRF view {bare:.0f}/s, hook events {hooks:.0f}/s: {hooks / bare:.2f} of its rate")
    print(verdict(hooks >= bare / 2, "at least half"))


if __name__ == "__main__":
    main()
