"""How many ways of writing a secret get past redaction, how much ordinary text stays whole, and how fast."""

import argparse
import time

from config.privacy.redaction import scrub
from tests.support.secrets import forms, invent, is_left

# Repeated, each makes some rule do its most.
WORST = ["password: ", "密码", "password,x\n", "curl -u ", "--key-", "token a1b2c3d4e5f6g7 ", "login ", "A\n"]
WORST += ["-u ", "用登", "admin "]


def seconds_for(unit: str, length: int) -> float:
    started = time.process_time()
    scrub(unit * (length // len(unit)) + " key PRIVATE KEY sudo")
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default="benchmarks/data/secrets.jsonl")
    rows = forms(parser.parse_args().file)
    secrets = [(row["text"], invent(row["value"], seed)) for seed, row in enumerate(rows) if row["value"]]
    ordinary = [row["text"] for row in rows if not row["value"]]
    stored = [text for text, secret in secrets if is_left(secret, scrub(text.replace("§", secret)))]
    changed = [text for text in ordinary if scrub(text) != text]
    print(f"Secrets that get through: {len(stored)} of {len(secrets)}", *map(repr, stored), sep="\n  ")
    print(f"Ordinary texts changed: {len(changed)} of {len(ordinary)}", *map(repr, changed), sep="\n  ")
    for length in (10_000, 40_000):
        slowest = max(seconds_for(unit, length) for unit in WORST)
        print(f"The slowest text of {length:,} characters: {slowest * 1000:.0f} ms")


if __name__ == "__main__":
    main()
