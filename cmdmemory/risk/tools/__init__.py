"""What we know about each tool. To teach Familiar a tool, add a `Usage` to one of these tables."""

from collections import defaultdict
from collections.abc import Sequence

from cmdmemory.risk.tools import checks, containers, git, github, packages, readers, system, versions
from cmdmemory.risk.usage import Usage

_Entry = tuple[list[str], Usage]


def _index() -> dict[str, list[_Entry]]:
    by_program = defaultdict(list)
    for table in (versions, readers, system, git, github, containers, packages, checks):
        for usage in table.USAGES:
            for command in usage.commands.split(","):
                by_program[command.split()[0]].append((command.split(), usage))
    return dict(by_program)


_BY_PROGRAM = _index()


def usages_for(argv: Sequence[str]) -> list[_Entry]:
    """The usages whose leading words begin `argv`."""
    return [entry for entry in _BY_PROGRAM.get(argv[0], []) if list(argv[: len(entry[0])]) == entry[0]]
