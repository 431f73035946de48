"""Several commands in one process, since starting it is most of a command's time."""

import json

IN_TURN = """
import io, json
from django.core.management import call_command
from config.errors import FamiliarError
outputs = []
for command in {commands!r}:
    try:
        call_command(*command, stdout=(output := io.StringIO()))
        outputs.append([output.getvalue(), ""])
    except FamiliarError as error:
        outputs.append(["", str(error)])
print(json.dumps(outputs))
"""


def _outcomes(familiar, commands):
    commands = [[str(word) for word in command] for command in commands]
    return json.loads(familiar.run("shell", "-v0", "-c", IN_TURN.format(commands=commands)).stdout)


def in_turn(familiar, *commands):
    printed, errors = zip(*_outcomes(familiar, commands), strict=True)
    assert not any(errors), errors
    return printed


def refusals(familiar, *commands):
    return [error for _, error in _outcomes(familiar, commands)]
