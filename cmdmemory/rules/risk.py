"""Judge a whole command line. Only what the tool tables describe is harmless."""

import re
from collections import defaultdict
from collections.abc import Sequence

from cmdmemory.rules.checks import CHECKS
from cmdmemory.rules.read_only import READ_ONLY
from cmdmemory.rules.usage import (
    Permission,
    Reason,
    Risk,
    RiskyError,
    Usage,
    Verdict,
    leaves_project,
    names_secret,
)
from cmdmemory.shell import Step, Word, parse
from config.privacy.redaction import PRIVATE_MARK
from config.privacy.secrets import MARK

MAX_RULE_LENGTH = 300

_HARMLESS_VARIABLE = re.compile(
    r"(?:CI|NO_COLOR|FORCE_COLOR|TERM|COLUMNS|LANG|LC_ALL|TZ|RUST_BACKTRACE|PYTHONUNBUFFERED"
    r"|PYTHONDONTWRITEBYTECODE)=[\w.+-]*|NODE_ENV=test|(?:GIT_|GH_)?PAGER=(?:cat)?"
)
_WRAPPER = re.compile(r"(?:timeout [\d.]+[smh]?|time) ")
# These start a tool from the project's own environment, which makes even a reader project code.
_PROJECT_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm) run|(?:bundle|pnpm) exec|npx --no-install"
    r"|(?:\.?venv/bin/)?python[\d.]* -m) "
)
_PROJECT_BIN = re.compile(r"^(?:\./)?(?:\.?venv/bin|node_modules/\.bin|vendor/bin|bin)/")
_NPX_TOOLS = {"jest", "vitest", "mocha", "tsc", "eslint", "prettier"}


def classify(command: str, project: str = "") -> Verdict:
    """`project` is the folder inside which absolute paths are harmless."""
    try:
        return _classify(command, project)
    except RiskyError as error:
        return error.verdict


def _classify(command: str, project: str) -> Verdict:
    if MARK in command or PRIVATE_MARK in command:
        raise RiskyError(Reason.HIDDEN_TEXT)
    script = parse(command)
    if not script.steps:
        raise RiskyError(Reason[script.obstacle.name] if script.obstacle else Reason.SYNTAX)
    needed = [found for step in script.steps if (found := _permission_for(step, project))]
    if not needed:
        return Verdict(Risk.READ_ONLY, Reason.PLAIN_READER)
    runs_code = any(permission.risk is Risk.PROJECT_CODE for permission in needed)
    risk = Risk.PROJECT_CODE if runs_code else Risk.READ_ONLY
    for permission in needed:
        # In a rule `*` is a wildcard even in quotes, and the others need escapes that the client may misread.
        if re.search(r"[*()\\\n]", permission.command) or len(permission.command) > MAX_RULE_LENGTH:
            return Verdict(risk, Reason.NO_EXACT_RULE, permission.command)
    reason = Reason.RUNS_CHECKS if runs_code else Reason.READS
    return Verdict(risk, reason, permissions=tuple(dict.fromkeys(needed)))


def _permission_for(step: Step, project: str) -> Permission | None:
    """What the step needs in order to run unasked: None for a plain reader, RiskyError if it is risky."""
    for assignment in step.environment:
        if not step.words or not _HARMLESS_VARIABLE.fullmatch(assignment.text):
            raise RiskyError(Reason.ENVIRONMENT, assignment.text.partition("=")[0])
    words = _after(_WRAPPER, step.words)
    for word in words:
        if word.has_variable and words[0].text != "echo":
            raise RiskyError(Reason.EXPANSION, word.source)
    usage, leading = _find_usage(words, project)
    if usage.plain_reader:
        return None
    typed = " ".join(word.source for word in words)
    if usage.any_arguments and f"{typed} ".startswith(f"{leading} "):
        return Permission(leading, usage.risk, any_arguments=True)
    return Permission(typed, usage.risk)


def _find_usage(words: Sequence[Word], project: str) -> tuple[Usage, str]:
    """The usage that the words fit, with its leading words."""
    refusal = RiskyError(Reason.UNKNOWN_COMMAND, " ".join(word.text for word in words[:2]))
    direct = _without_git_options(words, project)
    launched = _without_project_launcher(words)
    for candidate, only_checks in ((direct, False), (launched, True)):
        for leading, usage in usages_for([word.text for word in candidate]):
            if only_checks and usage.risk is not Risk.PROJECT_CODE:
                continue
            try:
                usage.check(candidate[len(leading) :], project)
            except RiskyError as error:
                refusal = error if error.verdict.detail else refusal
            else:
                return usage, " ".join(leading)
    raise refusal


def _without_git_options(words: Sequence[Word], project: str) -> Sequence[Word]:
    """Drop the two options before git's subcommand that change nothing but the pager and the folder."""
    rest = list(words[1:])
    while words[0].text == "git" and len(rest) > 1:
        if rest[0].text in {"--no-pager", "-P"}:
            del rest[0]
        elif rest[0].text == "-C":
            if rest[1].is_glob or names_secret(rest[1]) or leaves_project(rest[1], project):
                raise RiskyError(Reason.PRIVATE_PATH, rest[1].text)
            del rest[:2]
        else:
            break
    return [words[0], *rest]


def _without_project_launcher(words: Sequence[Word]) -> Sequence[Word]:
    # npx downloads what the project lacks, so it passes only for tools that projects install.
    if len(words) > 1 and words[0].text == "npx" and words[1].text in _NPX_TOOLS:
        return words[1:]
    first, *rest = _after(_PROJECT_LAUNCHER, _after(_PROJECT_LAUNCHER, words))
    return [Word(_PROJECT_BIN.sub("", first.text), first.source), *rest]


def _after(prefix: re.Pattern[str], words: Sequence[Word]) -> Sequence[Word]:
    """The words after a prefix that ends in a space, or all of them. Never none."""
    found = prefix.match(" ".join(word.source for word in words))
    return words[found[0].count(" ") :] if found else words


_Entry = tuple[list[str], Usage]


def _index() -> dict[str, list[_Entry]]:
    by_program = defaultdict(list)
    for usage in (*READ_ONLY, *CHECKS):
        for command in usage.commands.split(","):
            by_program[command.split()[0]].append((command.split(), usage))
    return dict(by_program)


_BY_PROGRAM = _index()


def usages_for(argv: Sequence[str]) -> list[_Entry]:
    """The usages whose leading words begin `argv`."""
    return [entry for entry in _BY_PROGRAM.get(argv[0], []) if list(argv[: len(entry[0])]) == entry[0]]
