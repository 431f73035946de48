"""What each step of a command line is for: looking, checking or setting up.

It goes by the verbs that all tools share, so it can read a tool that it has never seen. These are guesses,
good enough to judge a fix by. Allow rules never rest on them.
"""

import re
import shlex
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from cmdmemory.rules.risk import classify, usages_for
from cmdmemory.rules.usage import Risk
from config.shell import (
    Step,
    command_name,
    command_stem,
    loose_steps,
    powershell_steps,
    program,
    without_launcher,
)

_TOOLCHAINS = {
    "python": r"python[\d.]*|py|pip3?|pipx|uvx?|poetry|pipenv|pdm|conda|mamba|pyenv|pytest|ruff|mypy|black"
    r"|flake8|tox|hatch|alembic|django-admin|uvicorn|flask|.*\.py",
    "node": r"node|npm|npx|pnpm|yarn|bunx?|nvm|fnm|corepack|jest|vitest|mocha|tsc|tsx|eslint|vite|next",
    "ruby": r"ruby|gem|bundle|rake|rails|rspec|rbenv|rubocop",
    "rust": r"cargo|rustc|rustup",
    "go": r"go|gofmt|golangci-lint",
    "php": r"php|composer|phpunit",
    "jvm": r"javac?|mvnw?|gradlew?|sbt|sdk",
    "dart": r"dart|flutter",
}
_STAND_INS = [
    (r"^(?:python[\d.]*|py)(?= |$)", "python"),
    (r"^pip[\d.]*(?= |$)|^uv pip", "pip"),
    (r"^python (?:\S*/)?(?=\S+\.py\b)", ""),
    (r"^(?:npm|pnpm|yarn|bun)(?: run)?(?= |$)", "npm"),
    (r"^docker-compose", "docker compose"),
    (r"^(gradle|mvn)w", r"\1"),
    (r"^g(make|sed|awk|grep)\b", r"\1"),
    (r"^(?:\w+\.)*?([\w-]+)(?:\.(?:py|sh|ps1))?(?= |$)", r"\1"),  # app/cli.py is also `-m app.cli`
]
# By the first of a step's leading words that is one of these.
_PURPOSES = {
    "test": r"\w*tests?|r?spec|jest|mocha|phpunit|tox|nox|e2e|verify",
    "lint": r"\w*lint|check|typecheck|mypy|pyright|tsc|clippy|vet|rubocop|flake8|analy[sz]e|validate|audit",
    "format": r"\w*fmt|format|prettier|black|isort",
    "install": r"install|i|ci|add|sync|get|restore|require|fetch|download|deps|tidy|lock|rebuild|submodule"
    r"|lfs|update|upgrade|enable",
    "build": r"build|compile|package|generate|codegen|gen|configure|cmake",
    "prepare": r"setup|bootstrap|init|prepare|seed|venv|virtualenv|create|migrate",
    "start": r"up|start|restart|dev|serve|(?:run)?server|open",
    "choose": r"use|activate|login|auth|source|export|unset",
}
_LOOKING_VERB = re.compile(
    r"(?:\w+:)?(?:list|show|describe|status)[\w-]*|ls|inspect|view|info|logs?|diff|outdated|search|doctor|about"
    r"|version|help|history|ps|whoami|why|checks"
)
_PROBES = re.compile(r"which|command|type|whereis|hash|test|\[+|nc|ping|dig|printenv|man|pg_isready|curl")
_INLINE_CODE = re.compile(r"(?:python|node|ruby|perl|php) -[cepr]\b")
_HEREDOC = re.compile(r'"\$\(cat <<[^)]*\)"')
_SHELL_STATE = {"cd", "source", ".", "export", "unset", "set", "eval", "ulimit", "activate"}
_FILE_WORK = re.compile(r"mkdir|touch|cp|mv|ln|chmod|rm|rmdir|p?kill|killall|tar|unzip")
_TASK_RUNNERS = re.compile(r"make|just|task|npm|rake|tox|nox|mise|composer|poe|invoke|hatch")


@dataclass(frozen=True, eq=False)
class Action:
    step: Step

    @cached_property
    def core(self) -> list[str]:
        """The words without the launcher, and with one name for tools that stand in for each other."""
        argv = without_launcher(self.step.argv)
        text = " ".join([program(argv), *(re.sub(r"\s", "_", word) for word in argv[1:])])
        for pattern, name in _STAND_INS:
            text = re.sub(pattern, name, text)
        return text.split() or [""]

    @property
    def program(self) -> str:
        return self.core[0]

    @cached_property
    def leading(self) -> list[str]:
        """The program and its subcommands or tasks."""
        words = [self.program]
        for previous, word in pairwise(self.core):
            is_value = previous.startswith("-") and (len(words) > 1 or previous in {"-C", "-c"})
            if re.fullmatch(r"\w[\w:.-]*", word) and not is_value:
                words.append(word)
        return words[:4]

    @cached_property
    def verbs(self) -> list[str]:
        """The leading words taken apart: `db:migrate` and `spotlessApply` have two each."""
        return re.findall(r"[a-z\d]+", re.sub(r"(?=[A-Z])", " ", " ".join(self.leading)).lower())

    @property
    def git_verb(self) -> str:
        return "".join(self.leading[1:2]) if self.program == "git" else ""

    @cached_property
    def purpose(self) -> str:
        if self.is_file_work or self.program == "cd" or self.git_verb not in {"", "submodule", "lfs", "init"}:
            return ""
        if self.sets_shell:
            return "choose"
        return next(filter(None, map(purpose_of, self.verbs)), "")

    @property
    def checks(self) -> bool:
        return self.purpose in {"test", "lint", "format"}

    def has_purpose_of(self, other: "Action") -> bool:
        """A task called `check` may be any kind of check."""
        return bool(self.purpose) and (
            self.purpose == other.purpose or (self.checks and "check" in other.leading)
        )

    def is_foreign_to(self, other: "Action", more_toolchains: Set[str] = frozenset()) -> bool:
        """The two belong to different languages."""
        ours = self.toolchains | more_toolchains
        return bool(ours and other.toolchains) and not ours & other.toolchains

    @cached_property
    def toolchains(self) -> set[str]:
        return toolchains_of(program(self.step.argv), program(without_launcher(self.step.argv)))

    @cached_property
    def probes(self) -> bool:
        """It asks whether something is there, and "no" is an answer."""
        text = " ".join(self.core)
        if self.program == "curl" and re.search(
            r" (?:-\w*[oOXdFT]|--(?:output|data|request)|-(?:Method|OutFile))", text
        ):
            return False
        asks = re.search(r" --?(?:version|help)\b(?!-)|^(?!pytest)\S+ (?:-[vVh]|version)$", text)
        return bool(asks or _PROBES.fullmatch("".join(self.step.argv[:1])) or _INLINE_CODE.match(text))

    @cached_property
    def reads_files(self) -> bool:
        return bool(self.step.words) and any(usage.plain_reader for _, usage in usages_for(self.step.argv))

    @cached_property
    def looks(self) -> bool:
        if self.edits or self.sets_shell or self.is_file_work:
            return False
        if (
            self.probes
            or self.reads_files
            or self.program.startswith("get-")
            or self.leading[:2] == ["kubectl", "get"]
        ):
            return True
        if self.purpose not in {"install", "test"} and any(map(_LOOKING_VERB.fullmatch, self.leading[1:3])):
            return True
        return classify(shlex.join(self.step.argv)).risk is Risk.READ_ONLY

    @cached_property
    def edits(self) -> bool:
        """A script in a heredoc is taken for an edit too."""
        in_place = self.program in {"sed", "perl"} and any(
            re.match(r"-\w*i|--in-place", word) for word in self.core
        )
        unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", self.step.source)
        writes = re.search(r">(?!>? ?/tmp/)", unquoted) is not None
        is_script = "<<" in unquoted and self.program in {"python", "node", "ruby", "bash", "sh"}
        return in_place or writes or is_script or self.program in {"tee", "patch", "apply_patch"}

    @property
    def rewrites(self) -> bool:
        """A formatter, or a check that mends what it finds."""
        mends = re.search(r" --(?:fix|write|update-?[sS]nap|snapshot-update)", " ".join(self.core))
        updates_snapshots = self.purpose == "test" and "-u" in self.core
        return bool(mends) or updates_snapshots or "fix" in self.verbs or self.purpose == "format"

    @cached_property
    def sets_shell(self) -> bool:
        """It changes only the shell that it runs in."""
        chooses = self.core[1:2] in (["use"], ["activate"]) and self.program != "kubectl"
        is_assignment = not self.step.words or self.step.source.lower().startswith("$env:")
        return self.program in _SHELL_STATE or chooses or is_assignment

    @property
    def is_file_work(self) -> bool:
        return bool(_FILE_WORK.fullmatch(self.program))

    @property
    def is_own_task(self) -> bool:
        """The project itself says what it does."""
        is_script = re.match(r"\./|(?:scripts?|bin|tools|hack)/", " ".join(without_launcher(self.step.argv)))
        return bool(is_script or _TASK_RUNNERS.fullmatch(self.program))


@dataclass(frozen=True)
class Command:
    """A command line, and the shell that it is written for."""

    text: str
    in_powershell: bool = False

    @cached_property
    def actions(self) -> tuple[Action, ...]:
        return _actions_of(self)

    @property
    def main(self) -> Action | None:
        """The last step that does some work, or else the last that is not fed by a pipe."""
        heads = [action for action in self.actions if action.step.words and not action.step.is_piped]
        working = [action for action in heads if not (action.looks or action.sets_shell)]
        return (working or heads)[-1] if heads else None

    @property
    def stem(self) -> str:
        name = command_name(self.text, in_powershell=self.in_powershell)
        return command_stem(name, in_powershell=self.in_powershell)[:200]

    @property
    def only_looks_or_checks(self) -> bool:
        return all(action.looks or action.checks for action in self.actions)

    def quote(self, action: Action) -> str:
        """One step as it was typed, with the `cd`, `source` or `export` that it ran under."""
        earlier = [one for one in self.actions[: self.actions.index(action)] if one.sets_shell]
        return _HEREDOC.sub('"…"', self.join([one.step.source for one in (*earlier, action)]))

    def join(self, steps: list[str]) -> str:
        return ("; " if self.in_powershell else " && ").join(steps)


@lru_cache(maxsize=256)  # each success is compared with the same few failures
def _actions_of(command: Command) -> tuple[Action, ...]:
    steps = powershell_steps(command.text) if command.in_powershell else loose_steps(command.text)
    return tuple(map(Action, steps))


def purpose_of(verb: str) -> str:
    return next((purpose for purpose, verbs in _PURPOSES.items() if re.fullmatch(verbs, verb)), "")


def toolchains_of(*programs: str) -> set[str]:
    return {name for name, tools in _TOOLCHAINS.items() if any(re.fullmatch(tools, one) for one in programs)}
