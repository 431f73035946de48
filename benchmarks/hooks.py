"""The installed hook command, as a whole process, beside a bare interpreter."""

import argparse
import json
import sys
from collections import defaultdict
from statistics import median

from benchmarks.harness import captured_payload, installation, p95, process_ms, verdict
from tests.support.familiar import Familiar

BARE = "python -IS -c pass"
EVENTS = [
    "PreToolUse-bash",
    "PostToolUse-success",
    "PostToolUseFailure-nonzero-exit",
    "UserPromptSubmit-prompt",
]


def time_hooks(familiar: Familiar, rounds: int) -> dict[str, list[float]]:
    """Each round runs everything once, so that a busy moment costs the baseline as much."""
    samples = defaultdict(list)
    for _ in range(rounds):
        samples[BARE].append(process_ms([sys.executable, "-IS", "-c", "pass"], familiar.env))
        call = captured_payload(EVENTS[0])["tool_use_id"]
        for name in EVENTS:
            event = name.partition("-")[0]
            payload = captured_payload(name, tool_use_id=call + ("-failed" if "Failure" in name else ""))
            body = json.dumps(payload).encode()
            samples[event].append(process_ms(familiar.hook_command(event), familiar.env, body))
    return samples


def print_times(samples: dict[str, list[float]]) -> float:
    """Returns the worst ratio to the baseline."""
    bare = median(samples[BARE])
    for name, times in samples.items():
        print(
            f"  {name:<20} p50 {median(times):5.1f} ms  p95 {p95(times):5.1f} ms  {median(times) / bare:.2f}x"
        )
    return max(median(times) for times in samples.values()) / bare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    rounds = parser.parse_args().rounds
    with installation() as familiar:
        familiar.run("install", "claude-code")
        familiar.start()
        print("Server up:")
        worst = print_times(time_hooks(familiar, rounds))
        stored = familiar.sql("SELECT count(*) FROM config_hookreceipt")[0][0]
        print(f"  {stored} of {rounds * len(EVENTS)} events stored; {verdict(worst <= 2, 'at most 2x')}")
        familiar.stop()
        print("Server down, so each event is redacted and spooled:")
        print_times(time_hooks(familiar, max(rounds // 5, 2)))


if __name__ == "__main__":
    main()
