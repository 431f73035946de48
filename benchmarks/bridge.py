"""From starting `familiar mcp` to its answer to `initialize`, beside importing the MCP SDK alone."""

import argparse
import json
import subprocess
import sys
import time
from statistics import median

from benchmarks.harness import installation, p95, verdict

INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "benchmark", "version": "1"},
    },
}
# It prints, so that both are timed to a line of output and neither to its exit.
IMPORT = "import mcp.server; print('{\"result\": {}}', flush=True)"


def first_line_ms(argv: list[str], env: dict[str, str]) -> float:
    started = time.perf_counter()
    with subprocess.Popen(argv, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps(INITIALIZE).encode() + b"\n")
        answer = process.stdout.readline()
        elapsed = time.perf_counter() - started
        process.communicate()
    assert "result" in json.loads(answer), answer
    return elapsed * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds = parser.parse_args().rounds
    with installation() as familiar:
        commands = {"import the SDK": [sys.executable, "-c", IMPORT], "initialize": [*familiar.argv, "mcp"]}
        # Each round runs both, so that a busy moment costs the baseline as much.
        samples = [[first_line_ms(argv, familiar.env) for argv in commands.values()] for _ in range(rounds)]
    bare, bridge = zip(*samples, strict=True)
    for name, times in zip(commands, (bare, bridge), strict=True):
        print(f"{name:<15} p50 {median(times):6.0f} ms  p95 {p95(times):6.0f} ms")
    ratio = median(bridge) / median(bare)
    print(f"{ratio:.2f}x; {verdict(ratio <= 1.6, 'at most 1.6x')}")


if __name__ == "__main__":
    main()
