"""Judge a whole command line. Only what the tool tables describe is harmless."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from cmdmemory.rules.checks import CHECKS, JAVASCRIPT, WORKSPACES
from cmdmemory.rules.read_only import READ_ONLY
from cmdmemory.rules.usage import (
    Permission,
    Reason,
    Risk,
    RiskyError,
    Usage,
    Verdict,
    is_check_name,
)
from config.privacy.redaction import MARK, PRIVATE_MARK
from config.shell import Step, Word, parse

MAX_RULE_LENGTH = 300
MAX_LAUNCHERS = 3  # `uv run python -m coverage run -m pytest`

_HARMLESS_VARIABLE = re.compile(
    r"(?:CI|NO_COLOR|FORCE_COLOR|TERM|COLUMNS|LANG|LC_ALL|TZ|RUST_BACKTRACE|PYTHONUNBUFFERED"
    r"|PYTHONDONTWRITEBYTECODE)=[\w.+/-]*|NODE_ENV=test|(?:GIT_|GH_)?PAGER=(?:cat)?"
)
_CHECK_VARIABLE = re.compile(
    r"(?!BASH)[A-Z]+_ENV=(?:test(?:ing)?|dev(?:elopment)?|ci)|NODE_ENV=production|PYTHONPATH=(?:\.|\w[\w/]*)"
    r"|(?:RUST_LOG|DEBUG|GOOS|GOARCH|CGO_ENABLED|SQLX_OFFLINE|PYTHONHASHSEED|PORT)=[\w:,=*-]*"
    r"|DJANGO_SETTINGS_MODULE=[\w.]*(?:test|dev|local|settings)|RUST(?:DOC)?FLAGS=-D ?warnings"
    r"|NODE_OPTIONS=--(?:max[-_]old[-_]space[-_]size=\d+|experimental-vm-modules)"
)
_WRAPPER = re.compile(r"(?:timeout [\d.]+[smh]?|time) ")
_ACTIVATES = re.compile(r"(?:source|\.) (?:\./)?\.?v?env/bin/activate")
# These start a tool from the project's own environment, which makes even a reader project code. npx downloads
# what the project lacks, so like the others it passes only for the tools in the table of checks.
_PROJECT_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|pixi) run|(?:bundle|pnpm|npm|yarn) exec|npx|bunx|pnpm|yarn"
    r"|coverage run -m|(?:(?:\./)?\.?venv/bin/)?python[\d.]* -m|php(?= (?:\./)?vendor/)"
    r"|xvfb-run(?: -a)?|conda run -n [\w.-]+|nice(?: -n \d+)?|uvx(?= (?:ruff|mypy|black|pytest|tox) )"
    r"|env(?: CI=\w+)+|docker[ -]compose (?:exec(?: -T)?|run --rm) \w[\w-]*) "
)
_PROJECT_BIN = re.compile(r"^(?:\./)?(?:\.?venv/bin|node_modules/\.bin|vendor/bin|bin)/")
_DOWNLOADS = {"npx", "bunx", "npm"}
# Words that choose a toolchain or a package, between a program and its subcommand.
_CHOICE = re.compile(
    r"(?:cargo \+[\w.-]+|yarn workspace [\w@/.-]+|yarn workspaces(?: foreach(?: -[Aptv]+)*)?) "
)
# Options that may come before a subcommand or a launched tool.
_LEADING_OPTIONS = [
    Usage("git", "-P -C= --no-pager"),
    Usage("kubectl, helm", "-n= -A --namespace= --all-namespaces"),
    Usage("docker compose, docker-compose, podman compose", "-f= -p= --file= --project-name= --profile="),
    Usage("terraform, tofu", "-chdir="),
    Usage("go, poetry", "-C="),
    Usage("gh", r"-R=[\w.-]+/[\w.-]+"),
    Usage("npm", f"{WORKSPACES} -w="),
    Usage("pnpm, yarn, bun", f"{WORKSPACES} -w"),
    Usage("npx, npm exec", "--no-install --no"),
    Usage(
        "uv run",
        """-q --quiet --frozen --locked --offline --no-sync --dev --no-dev --all-extras --all-groups --active
        --all-packages --extra= --group= --package= --project= --directory= --python=[\\d.]+ -p=[\\d.]+""",
    ),
]


@lru_cache(maxsize=256)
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
    needed = list(_permissions(script.steps, project))
    if not needed and _ACTIVATES.search(command):
        raise RiskyError(Reason.UNKNOWN_COMMAND, "source")
    if not needed:
        return Verdict(Risk.READ_ONLY, Reason.PLAIN_READER)
    runs_code = any(permission.risk is Risk.PROJECT_CODE for permission in needed)
    risk = Risk.PROJECT_CODE if runs_code else Risk.READ_ONLY
    if step := _unsure_setting(script.steps):
        return Verdict(risk, Reason.NO_EXACT_RULE, step.source)
    for permission in needed:
        # In a rule `*` is a wildcard even in quotes, and the others need escapes that the client may misread.
        if re.search(r"[*()\\\n]", permission.command) or len(permission.command) > MAX_RULE_LENGTH:
            return Verdict(risk, Reason.NO_EXACT_RULE, permission.command)
    reason = Reason.RUNS_CHECKS if runs_code else Reason.READS
    return Verdict(risk, reason, permissions=tuple(dict.fromkeys(needed)))


def _permissions(steps: Sequence[Step], project: str) -> Iterator[Permission]:
    """A step's rule holds the `cd` and the variables that it ran with: without them it is another command."""
    setting: list[Step] = []
    for step in steps:
        if _ACTIVATES.fullmatch(step.source) and step is not steps[-1]:
            setting.append(step)
        elif found := _permission_for(step, project):
            if setting or step.environment:
                typed = " ".join(word.source for word in (*step.environment, *_after(_WRAPPER, step.words)))
                risk = found.risk if all(map(_folder_of, setting)) else Risk.PROJECT_CODE
                found = Permission(" && ".join([*(one.source for one in setting), typed]), risk)
            yield found
        elif _folder_of(step) == project and project:
            # Back at the root. An environment that was activated elsewhere stays, and so does the way to it.
            setting = [] if all(map(_folder_of, setting)) else [*setting, step]
        elif _folder_of(step) not in {"", "."}:
            setting.append(step)


def _folder_of(step: Step) -> str:
    """Where a `cd` goes; nothing for any other step."""
    argv = [word.text for word in _after(_WRAPPER, step.words)]
    return argv[-1].rstrip("/") if argv[0] == "cd" else ""


def _unsure_setting(steps: Sequence[Step]) -> Step | None:
    """Beside `||`, in a pipe or behind a wrapper, a `cd` or `source` may not hold for the steps after it."""
    for step, following in pairwise(steps):
        is_setting = step.argv[0] == "cd" or _ACTIVATES.fullmatch(step.source)
        is_wrapped = _folder_of(step) and not is_setting
        if is_wrapped or (is_setting and not {step.joiner, following.joiner} <= {"", "&&", ";"}):
            return step
    return None


def _permission_for(step: Step, project: str) -> Permission | None:
    """What the step needs in order to run unasked: None for a plain reader, RiskyError if it is risky."""
    doubtful = [
        word.text for word in step.environment if not (step.words and _HARMLESS_VARIABLE.fullmatch(word.text))
    ]
    for assignment in doubtful:
        name, _, value = assignment.partition("=")
        is_setting = is_check_name(name) and "PATH" not in name and re.fullmatch(r"\w+", value)
        if not (step.words and (is_setting or _CHECK_VARIABLE.fullmatch(assignment))):
            raise RiskyError(Reason.ENVIRONMENT, name)
    words = _after(_WRAPPER, step.words)
    for word in (*step.environment, *words):
        if word.has_variable and words[0].text != "echo":
            raise RiskyError(Reason.EXPANSION, word.source)
    usage, leading = _find_usage(words, project)
    if doubtful and not usage.runs_code:
        raise RiskyError(Reason.ENVIRONMENT, doubtful[0].partition("=")[0])
    if usage.plain_reader:
        return None
    typed = " ".join(word.source for word in words)
    if usage.any_arguments and f"{typed} ".startswith(f"{leading} "):
        return Permission(leading, usage.risk, any_arguments=True)
    return Permission(typed, usage.risk)


def _find_usage(words: Sequence[Word], project: str) -> tuple[Usage, str]:
    """The usage that the words fit, with its leading words."""
    refusal = RiskyError(Reason.UNKNOWN_COMMAND, " ".join(word.text for word in words[:2]))
    for candidate, allowed in _readings(words, project):
        for leading, usage in usages_for([word.text for word in candidate]):
            if allowed is not None and usage not in allowed:
                continue
            try:
                usage.check(candidate[len(leading) :], project)
            except RiskyError as error:
                refusal = error if error.verdict.detail else refusal
            else:
                return usage, " ".join(leading)
    raise refusal


def _readings(words: Sequence[Word], project: str) -> Iterator[tuple[Sequence[Word], list[Usage] | None]]:
    """The words as typed, and then behind each launcher, with the only usages that they may then fit."""
    allowed = None
    yield words, allowed
    for _ in range(MAX_LAUNCHERS):
        words = _without_leading_options(words, project)
        yield words, allowed
        allowed = JAVASCRIPT if words[0].text in _DOWNLOADS or allowed is JAVASCRIPT else CHECKS
        first, *rest = _after(_PROJECT_LAUNCHER, words)
        words = [Word(_PROJECT_BIN.sub("", first.text), first.source), *rest]
    yield words, allowed


def _without_leading_options(words: Sequence[Word], project: str) -> Sequence[Word]:
    if len(rest := _after(_CHOICE, words)) < len(words):
        words = [words[0], *rest]
    for options in _LEADING_OPTIONS:
        for leading in map(str.split, options.commands.split(",")):
            if [word.text for word in words[: len(leading)]] == leading:
                words = [*words[: len(leading)], *options.after_flags(words[len(leading) :], project)]
    return words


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
