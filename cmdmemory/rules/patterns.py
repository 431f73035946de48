"""Which commands a Claude Code permission rule matches."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches(rule: str, command: str) -> bool:
    if rule == "Bash":
        return True
    found = re.fullmatch(r"Bash\((.*)\)", rule.strip(), re.DOTALL)
    if found is None:
        return False
    # Only `*` is special in a rule.
    pattern = re.sub(r"[\[?]", r"[\g<0>]", re.sub(r":\*$", " *", found[1]))
    return fnmatchcase(command, pattern) or fnmatchcase(command, pattern.removesuffix(" *"))


def any_matches(rules: Iterable[str], command: str) -> bool:
    return any(matches(rule, command) for rule in rules)


def forbids(never_allowed: str, rule: str, command: str) -> bool:
    """Never allowing a command rules out what would allow it, and that command with more arguments.

    Case is ignored because ai-memory-plugin's lists are in lower case.
    """
    never = never_allowed.casefold()
    return matches(rule.casefold().replace("bash", "Bash", 1), never) or f"{command.casefold()} ".startswith(
        f"{never} "
    )
