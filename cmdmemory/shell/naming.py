"""When are two command lines the same command, and when do they run the same thing?"""

import re
from collections.abc import Sequence

from cmdmemory.shell.parse import Step, parse

MAX_NAME_LENGTH = 2000

_OUTPUT_FILTERS = {"head", "tail", "cat", "less", "more", "grep", "egrep", "rg", "tee"}
_LAUNCHER = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|rye|pipx|pixi) run(?: --[\w-]+)*"
    r"|(?:bundle|pnpm|npm|yarn|mise) exec(?: --)?|(?:npx|bunx|uvx)(?: -y| --yes| --no-install)?"
    r"|(?:python[\d.]*|py) -m|timeout [\d.]+[smh]?|time|nice|(?:ba|z)?sh(?= [^-])) "
)
_TAKES_SUBCOMMAND = re.compile(
    r"git|gh|npm|pnpm|yarn|bun|deno|cargo|go|make|just|task|docker|podman|docker-compose|kubectl|helm"
    r"|terraform|pip3?|uv|poetry|bundle|rake|rails|composer|dotnet|gradlew?|mvnw?|mix|swift|flutter|dart|brew"
    r"|apt(?:-get)?|python[\d.]*|node|ruby|perl|php|java|(?:ba|z)?sh"
)
_TAKES_ANOTHER = {"run", "run-script", "compose", "exec", "pip", "manage.py", "artisan", "pr", "issue"}


def command_name(command: str, project: str = "") -> str:
    """The command without what only shapes its output: `npm  test 2>&1 | tail` is `npm test`."""
    steps = list(parse(command).steps)
    while len(steps) > 1 and steps[-1].is_piped and program(steps[-1].argv) in _OUTPUT_FILTERS:
        steps.pop()
    if len(steps) > 1 and steps[0].argv == ["cd", project] and steps[1].joiner in {"&&", ";"}:
        del steps[0]
    if not steps:
        return command.strip()[:MAX_NAME_LENGTH]
    joined = "".join(f"{'' if step.joiner == ';' else ' '}{step.joiner} {step.source}" for step in steps[1:])
    return (steps[0].source + joined)[:MAX_NAME_LENGTH]


def command_stem(name: str) -> str:
    """What a command runs, without its other arguments: `npm run lint -- src` gives `npm run lint`.

    How it is launched is part of the stem, since `pytest` can fail where `uv run pytest` works.
    """
    steps = parse(name).steps
    if len(steps) != 1 or not steps[0].words:
        return name
    step = steps[0]
    core = without_launcher(step.argv)
    kept = 1
    if _TAKES_SUBCOMMAND.fullmatch(program(core)) and len(core) > 1:
        kept = 3 if core[1] in _TAKES_ANOTHER else 2
        if any(word.startswith("-") for word in core[1:kept]):
            return name
    end = len(step.words) - len(core) + kept
    return " ".join(word.source for word in step.environment + step.words[:end])


def without_launcher(argv: Sequence[str]) -> list[str]:
    """`uv run python -m pytest -q` gives `pytest -q`."""
    words = list(argv)
    while words:
        head = " ".join([program(words), *(word.replace(" ", "_") for word in words[1:8])])
        launcher = _LAUNCHER.match(head)
        if launcher is None:
            break
        words = words[launcher[0].count(" ") :]
    return words


def program(argv: Sequence[str]) -> str:
    return argv[0].rstrip("/").rpartition("/")[2] if argv else ""


def main_step(name: str) -> Step | None:
    """The step that a command line is about: the last one that is not fed by a pipe."""
    return next((step for step in reversed(parse(name).steps) if step.words and not step.is_piped), None)
