"""Peak memory of importing a large ChatGPT export, beside that of a tiny one.

python -m benchmarks.imports [--megabytes 500] [--zip]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from typing import Any

from benchmarks.harness import WORDS, installation, verdict
from tests.support.familiar import Familiar

TARGET_MB = 400


def conversation(number: int, chance: random.Random) -> dict[str, Any]:
    """Mostly short, and now and then very long, as real ones are."""
    mapping: dict[str, Any] = {"0": {"id": "0", "parent": None, "message": None}}
    for turn in range(1, 2001 if number % 500 == 499 else chance.randint(3, 41)):
        role, length = ("user", chance.randint(5, 80)) if turn % 2 else ("assistant", chance.randint(50, 600))
        message = {
            "author": {"role": role},
            "create_time": 1_700_000_000 + number * 3600 + turn,
            "content": {"content_type": "text", "parts": [" ".join(chance.choices(WORDS, k=length))]},
            "metadata": {},
        }
        mapping[str(turn)] = {"id": str(turn), "parent": str(turn - 1), "message": message}
    return {
        "id": f"chat-{number}",
        "title": f"Chat {number}",
        "mapping": mapping,
        "current_node": str(len(mapping) - 1),
    }


def write_export(path: Path, megabytes: float) -> int:
    """Returns the number of messages. Like a real export, the file is one line."""
    chance, messages, number = random.Random(1), 0, 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1_000_000:
            chat = conversation(number, chance)
            file.write((b"," if number else b"[") + json.dumps(chat, ensure_ascii=False).encode())
            messages, number = messages + len(chat["mapping"]) - 1, number + 1
        file.write(b"]")
    return messages


def measure(familiar: Familiar, label: str, path: Path, *, expected: int) -> float:
    started = time.perf_counter()
    command = [*familiar.argv, "import-knowledge", str(path), "--json"]
    with subprocess.Popen(
        command, env=familiar.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        assert child.stdout
        report = json.load(child.stdout)
        usage = os.wait4(child.pid, 0)[2]
    assert (report["added"].get("events", 0), report["skipped"]) == (expected, 0), report
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    seconds, processor = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(
        f"{label:<24}{expected:>10,} new messages{peak:>6.0f} MB{seconds:>7.1f} s ({processor:.1f} s of CPU)"
    )
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--zip", action="store_true", help="import the ZIP rather than the JSON")
    options = parser.parse_args()
    with installation() as familiar:
        familiar.run("init")
        path = familiar.home / "conversations.json"
        few = write_export(path, 0.001)
        measure(familiar, "one conversation", path, expected=few)
        messages = write_export(path, options.megabytes)
        if options.zip:
            with zipfile.ZipFile(path.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
                archive.write(path, path.name)
            path = path.with_suffix(".zip")
        peak = measure(familiar, f"{options.megabytes:g} MB", path, expected=messages - few)
        peak = max(peak, measure(familiar, "the same again", path, expected=0))
    print(verdict(peak < TARGET_MB, f"under {TARGET_MB} MB"))


if __name__ == "__main__":
    main()
