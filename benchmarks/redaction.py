"""How many ways of writing a secret get past redaction, how much ordinary text stays whole, and how fast.

With --transcripts, it prints instead every change that redaction makes in a folder of Claude Code's
transcripts, for someone to judge. What it prints may hold real secrets.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from config.hooks.spool import clean_payload
from config.privacy.private import private_parts
from config.privacy.redaction import MARK, scrub, secrets_in
from tests.support.secrets import forms, invent, is_left

# Repeated, each makes some rule do its most.
WORST = ["password: ", "密码", "password,x\n", "curl -u ", "--key-", "token a1b2c3d4e5f6g7 ", "login ", "A\n"]
WORST += ["-u ", "用登", "admin ", "to <private> "]
BEFORE, AFTER, LONGEST = 70, 30, 80  # characters shown before, after and of each change


def seconds_for(unit: str, length: int) -> float:
    started = time.process_time()
    scrub(unit * (length // len(unit)) + " key PRIVATE KEY sudo")
    return time.process_time() - started


def score_forms(file: str) -> None:
    rows = forms(file)
    secrets = [(row["text"], invent(row["value"], seed)) for seed, row in enumerate(rows) if row["value"]]
    ordinary = [row["text"] for row in rows if not row["value"]]
    stored = [text for text, secret in secrets if is_left(secret, scrub(text.replace("§", secret)))]
    changed = [text for text in ordinary if scrub(text) != text]
    print(f"Secrets that get through: {len(stored)} of {len(secrets)}", *map(repr, stored), sep="\n  ")
    print(f"Ordinary texts changed: {len(changed)} of {len(ordinary)}", *map(repr, changed), sep="\n  ")
    for length in (10_000, 40_000):
        slowest = max(seconds_for(unit, length) for unit in WORST)
        print(f"The slowest text of {length:,} characters: {slowest * 1000:.0f} ms")


def messages_in(path: Path) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """Each prompt, reply and tool call: its line, its kind, and the fields that a hook would send."""
    calls = {}
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        record = json.loads(line) if line.strip() else {}
        kind = "prompt" if record.get("type") == "user" else "reply"
        content = record.get("message", {}).get("content") or record.get("attachment", {}).get("prompt")
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content or []:
            if block["type"] == "text":
                yield number, kind, {"text": block["text"]}
            elif block["type"] == "tool_use":
                calls[block["id"]] = block["input"]
            elif block["type"] == "tool_result":
                call = calls.get(block["tool_use_id"], {})
                result = record.get("toolUseResult") or block.get("content")
                yield number, "tool call", {"tool_input": call, "tool_response": result}


def changes_in(given: Any, kept: Any, key: str = "") -> Iterator[str]:
    """Each part that redaction took out of a JSON value, between ⟦ and ⟧, with what stands around it."""
    if given == kept:
        return
    if isinstance(given, dict) and isinstance(kept, dict) and len(given) == len(kept):
        for (name, item), new in zip(given.items(), kept.values(), strict=True):
            yield from changes_in(item, new, name)
    elif isinstance(given, list) and isinstance(kept, list):
        for item, new in zip(given, kept, strict=True):
            yield from changes_in(item, new, key)
    elif isinstance(given, str) and (spans := spans_hidden_in(given)):
        for start, end in spans:
            hidden = given[start:end][:LONGEST]
            yield repr(f"{given[max(start - BEFORE, 0) : start]}⟦{hidden}⟧{given[end : end + AFTER]}")
    elif MARK in str(kept):
        yield repr(f"{key}: ⟦{str(given)[:LONGEST]}⟧")


def spans_hidden_in(text: str) -> list[tuple[int, int]]:
    spans, position = [(part.start, part.end) for part in private_parts(text)], 0
    for secret in secrets_in(text):
        start = max(text.find(secret, position), 0)
        position = start + len(secret)
        spans.append((start, position))
    return spans


def list_changes(folder: Path) -> None:
    read, changed, changes = Counter[str](), Counter[str](), Counter[str]()
    for path in sorted(folder.rglob("*.jsonl")):
        for number, kind, payload in messages_in(path):
            found = list(changes_in(payload, clean_payload(payload)))
            read[kind] += 1
            changed[kind] += bool(found)
            changes[kind] += len(found)
            for change in found:
                print(f"{path.relative_to(folder)}:{number} {kind}: {change}")
    for kind in read:
        print(f"{kind}: {changes[kind]} changes, in {changed[kind]} of {read[kind]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default="benchmarks/data/secrets.jsonl")
    parser.add_argument("--transcripts", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.transcripts:
        list_changes(arguments.transcripts)
    else:
        score_forms(arguments.file)


if __name__ == "__main__":
    main()
