"""Invented secrets, made at run time so that no file holds one."""

import base64
import json
import random
import string

from tests.support.tools import ROOT

LETTERS_AND_DIGITS = string.ascii_letters + string.digits


def invent(shape, seed):
    chance = random.Random(seed)

    def some(characters, count):
        return "".join(chance.choices(characters, k=count))

    return {
        "mixed": some(LETTERS_AND_DIGITS, chance.randint(10, 22)) + some(string.digits, 1),
        "symbols": some(string.ascii_letters, 4) + some("!#%*@^", 1) + some(LETTERS_AND_DIGITS, 8) + "7",
        "human": chance.choice(["Summer", "Tiger", "Maple"]) + some(string.digits, 4) + some("!@x", 1),
        "hex": some("0123456789abcdef", chance.choice([32, 40])),
        "base64": base64.b64encode(chance.randbytes(chance.choice([30, 32]))).decode(),
        "letters": some(string.ascii_lowercase, chance.randint(10, 16)),
        "digits": some(string.digits, 6),
        "github": "ghp" + "_" + some(LETTERS_AND_DIGITS, 36),
    }[shape]


def forms(name):
    """Rows whose `text` has § for a secret of the shape in `value`. One without a shape is ordinary."""
    return [json.loads(line) for line in (ROOT / name).read_text().splitlines()]


def is_left(secret, text):
    """Any eight characters of it count."""
    return any(secret[at : at + 8] in text for at in range(max(1, len(secret) - 7)))
