"""How many ways of writing a secret get past redaction, and how much ordinary text stays whole."""

import argparse

from config.privacy.redaction import scrub
from tests.support.secrets import forms, invent, is_left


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


if __name__ == "__main__":
    main()
