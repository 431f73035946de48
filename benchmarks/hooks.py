"""Each assistant's hook command, as a whole process, beside a bare interpreter."""

import argparse
import json
import re
import sys
import uuid
from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any

from benchmarks.harness import captured_payload, hook_ms, installation, p95, process_ms, verdict
from config.assistants import ASSISTANTS
from config.install.link import Link
from tests.support.familiar import Familiar
from tests.support.tools import ASSISTANT_DATA, ROOT, captured_payloads

BARE = "python -IS -c pass"
PLUGIN = ROOT / ".claude-plugin" / "familiar"
CLAUDE_CODE = ["PreToolUse-bash", "PostToolUse-success", "PostToolUseFailure-nonzero-exit"]
PROMPT = "claude-code UserPromptSubmit"  # it searches, so the target for tool hooks is not its own
BEFORE = re.compile("pretool|before", re.IGNORECASE)  # these leave no record
CAPTURED = {
    "codex": ["PreToolUse-shell", "PostToolUse-success"],
    "gemini": ["BeforeTool-shell", "AfterTool-success"],
    "qwen": ["PreToolUse-shell", "PostToolUse-success"],
    "copilot": ["preToolUse-shell", "postToolUse-success"],
}
PAYLOADS = {name: captured_payloads(name) for name in CAPTURED}
SHELL = {"cwd": "/home/user/demo", "tool_input": {"command": "make check"}}


def prepare_hooks(familiar: Familiar) -> None:
    (familiar.home / "commands").write_text(familiar.run("hook-commands").stdout)
    item = {"id": PAYLOADS["codex"]["PostToolUse-success"]["tool_use_id"], "exit_code": 0}
    ending = json.dumps({"payload": {"type": "item_completed", "item": item}})  # only there is the exit code
    (familiar.home / "codex.jsonl").write_text(f"{(ASSISTANT_DATA / 'codex.jsonl').read_text()}{ending}\n")
    familiar.env |= {"CLAUDE_PLUGIN_ROOT": str(PLUGIN), "CLAUDE_PLUGIN_DATA": str(familiar.home)}


def one_round(familiar: Familiar) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each client, its hook command and a payload."""
    command = {name: one.hook_command(Link(familiar.data)) for name, one in ASSISTANTS.items()}
    for case in [*CLAUDE_CODE, "UserPromptSubmit-prompt"]:
        yield "claude-code", command["claude-code"], captured_payload(case)
    for case in CLAUDE_CODE[:2]:
        plugin = json.loads((PLUGIN / "hooks" / "hooks.json").read_text())["hooks"][case.partition("-")[0]]
        yield "plugin", plugin[0]["hooks"][0]["command"], captured_payload(case)
    session = {"session_id": uuid.uuid4().hex, "transcript_path": str(familiar.home / "codex.jsonl")}
    for name, cases in CAPTURED.items():
        for case in cases:
            yield name, command[name], PAYLOADS[name][case] | session | {"tool_call_id": uuid.uuid4().hex}
    for event in ("tool.execute.before", "tool.execute.after"):
        yield (
            "opencode",
            command["opencode"],
            SHELL | {"hook_event_name": event, "tool_name": "bash", "exit": 0},
        )
    for event in ("preToolUse", "postToolUse"):
        yield "cursor", command["cursor"], SHELL | {"hook_event_name": event, "tool_name": "Shell"}


def time_hooks(familiar: Familiar, rounds: int) -> dict[str, list[float]]:
    """Each round runs everything once, so that a busy moment costs the baseline as much."""
    samples = defaultdict(list)
    for _ in range(rounds):
        samples[BARE].append(process_ms([sys.executable, "-IS", "-c", "pass"], familiar.env))
        for name, command, payload in one_round(familiar):
            samples[f"{name} {payload['hook_event_name']}"].append(hook_ms(familiar, payload, command))
    return samples


def print_times(samples: dict[str, list[float]]) -> float:
    """Returns the worst ratio of a tool hook to the baseline."""
    bare = median(samples[BARE])
    for name, times in samples.items():
        print(
            f"  {name:<32} p50 {median(times):5.1f} ms  p95 {p95(times):5.1f} ms  {median(times) / bare:.2f}x"
        )
    return max(median(times) for name, times in samples.items() if name != PROMPT) / bare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    rounds = parser.parse_args().rounds
    with installation() as familiar:
        prepare_hooks(familiar)
        familiar.start()
        print("Server up:")
        worst = print_times(samples := time_hooks(familiar, rounds))
        stored = familiar.sql("SELECT count(*) FROM config_hookreceipt")[0][0]
        records = rounds * sum(not BEFORE.search(name) for name in samples if name != BARE)
        print(f"  {stored} of {records} events stored; {verdict(worst <= 3, 'at most 3x')}")
        familiar.stop()
        print("Server down, so each event is redacted and spooled:")
        print_times(time_hooks(familiar, max(rounds // 20, 2)))


if __name__ == "__main__":
    main()
