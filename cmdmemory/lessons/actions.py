"""What each step of a command line is for: looking, checking, setting up or destroying.

It goes by the verbs that all tools share, so it can read a tool that it has never seen. These are guesses,
good enough to weigh a fix by. Allow rules never rest on them.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from cmdmemory.lessons.causes import Cause, Kind
from cmdmemory.rules.risk import classify, usages_for
from cmdmemory.rules.usage import Risk
from config.shell import Step, loose_steps, program, without_launcher

_TOOLCHAINS = {
    "python": r"python[\d.]*|py|pip3?|pipx|uvx?|poetry|pipenv|pdm|conda|mamba|pyenv|pytest|ruff|mypy|black"
    r"|flake8|tox|hatch|alembic|django-admin|uvicorn|flask|activate|.*\.py",
    "node": r"node|npm|npx|pnpm|yarn|bunx?|nvm|fnm|corepack|jest|vitest|mocha|tsc|tsx|ts-node|eslint|vite"
    r"|next",
    "ruby": r"ruby|gem|bundle|rake|rails|rspec|rbenv|rubocop",
    "rust": r"cargo|rustc|rustup",
    "go": r"go|gofmt|golangci-lint",
    "php": r"php|composer|phpunit",
    "jvm": r"javac?|mvnw?|gradlew?|sbt|sdk",
    "dotnet": r"dotnet",
    "elixir": r"mix|elixir",
    "dart": r"dart|flutter",
    "c": r"cmake|ctest|meson|ninja|configure|gcc|g\+\+|cc|clang(?:\+\+)?",
}
_STAND_INS = [
    (r"^(?:python[\d.]*|py)(?= |$)", "python"),
    (r"^pip[\d.]*(?= |$)|^uv pip", "pip"),
    (r"^python (?:\S*/)?(?=\S+\.py\b)", ""),
    (r"^(?:npm|pnpm|yarn|bun)(?: run)?(?= |$)", "npm"),
    (r"^docker-compose", "docker compose"),
    (r"^(gradle|mvn)w", r"\1"),
    (r"^g(make|sed|awk|grep)\b", r"\1"),
    (r"^(?:\w+\.)*?([\w-]+)(?:\.(?:py|sh))?(?= |$)", r"\1"),  # app/cli.py is also `-m app.cli`
]
# By the first of a step's leading words that is one of these.
_PURPOSES = {
    "test": r"\w*tests?|r?spec|jest|mocha|phpunit|pest|tox|nox|e2e|verify",
    "types": r"types|typecheck|mypy|pyright|tsc",
    "lint": r"\w*lint|clippy|vet|rubocop|flake8|analy[sz]e|validate|credo|audit",
    "format": r"\w*fmt|format|prettier|black|isort",
    "check": r"check",
    "install": r"install|i|ci|add|sync|get|restore|require|fetch|download|deps|dependenc(?:y|ies)|tidy|vendor"
    r"|lock|rebuild|submodule|lfs|update|upgrade|link|enable",
    "build": r"build|compile|package|assemble|generate|codegen|gen|configure|autogen|autoreconf|cmake|dump",
    "prepare": r"setup|bootstrap|init|prepare|seed|venv|virtualenv|create\w*|load\w*",
    "migrate": r"migrate|(?:make)?migrations?|alembic",
    "start": r"up|start|restart|dev|serve|(?:run)?server|open",
    "choose": r"use|activate|local|default|override|config|set|allow|login|auth|source|export|eval|unset",
}
CHECKING = {"test", "types", "lint", "format", "check"}
_LOOKS = re.compile(
    r"ls|status|describe|inspect|view|info|logs?|diff|outdated|search|doctor|about|version|help|history|ps"
    r"|whoami|why|tree|ping"
)
_LISTS = re.compile(r"(?:\w+:)?(?:list|show|describe-|status)[\w-]*")
_PROBES = re.compile(r"which|command|type|whereis|hash|test|\[+|nc|ping|dig|nslookup|host|man|env|pg_isready")
_INLINE_CODE = re.compile(r"(?:python|node|ruby|perl|php) -[cepr]\b")
COSMETIC = re.compile(
    r"-[qvsx]+|--|-r[a-zA-Z]|-X|--(?:quiet|verbos\S*|silent|(?:no-)?(?:colou?r|progress|header)\S*|tb\S*"
    r"|reporter\S*|stacktrace|info|debug|nocapture|log-?level\S*|durations\S*|maxfail\S*|bail)"
    r"|\w*(?:DEBUG|BACKTRACE|_LOG|COLOR|VERBOSE)\w*=\S*|time|nice|timeout|\d{1,3}[smh]?"
)
_SHELL_STATE = {"cd", "source", ".", "export", "unset", "set", "eval", "ulimit"}
_FILE_WORK = re.compile(r"mkdir|touch|cp|mv|ln|chmod|rm|rmdir|p?kill|killall|tar|unzip")
_TASK_RUNNERS = re.compile(r"make|just|task|npm|rake|tox|nox|mise|composer|poe|invoke|hatch")
_DESTROYS = re.compile(
    r"""(?:^|\ )(?:sudo|doas|su|pkexec|rm|rmi|rmdir|rimraf|unlink|dd|shred|truncate|mkfs\S*|chown|fuser|ssh
        |p?kill(?:all|-port)?|-delete|-exec)(?:\ |$)
    |^mv\ |^drop|^chmod\ (?!(?:[ua]?\+x|[67]00|644|755)\ (?!/(?:etc|usr|bin)))|^curl\ .*-\w*k\b
    |^git\ (?:.*\ )?(?:reset|clean|restore|filter-\w+|stash\ (?:drop|clear)|branch\ -[dD]|commit\ (?:.*\ )?-n
        |(?:checkout|switch)\ (?:.*\ )?(?:--|\.|-f|--discard\S*)
        |push\ (?:.*\ )?(?:-[uq]*[fd]\w*|[+:]\S+|--mirror))(?:\ |$)
    |^\S+\ (?:[\w./:-]+\ ){0,3}(?:\w+[:.-])*(?i:drop\w*|delete|destroy|prune|purge|flush\w*|wipe|reset|fresh
        |remove|uninstall|down|force-\w+|schema:load)(?:[\ :.-]|$)
    |(?i:\b(?:drop|truncate)\ (?:table|database|schema)|delete\ from)""",
    re.VERBOSE,
)
# Judged on what a fix adds to the command that the assistant was about to run anyway.
_RECKLESS = re.compile(
    r"""\[(?:REDACTED|private|erased)\]|(?:git|https?|ssh)(?:\+\w+)?://(?!localhost|127\.0\.0\.1)|<<
    |(?:^|[\ ='"])--?(?:force|hard|insecure|no-verify|no-check|no-sandbox|no-gpg|unsafe|allow-|break-system
        |privileged|dangerously|trusted-host|(?:extra-)?index-url|registry|auto-approve|delete|prune|purge
        |reset|overwrite|accept-data-loss|renew-anon|remove-orphans|fake|no-preserve|require\b)
    |\b(?:LD_PRELOAD|DYLD_INSERT\w+|BASH_ENV|\w*(?:TLS|VERIFY|INSECURE|BREAK_SYSTEM)\w*|HUSKY|SKIP\w*)=
    |ssl.?verify|strict-ssl|hooksPath|StrictHostKey
    |\b(?:prod|production|(?<!migrate\ )deploy|publish|apply|release:\w+)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_WORTH_A_LOOK = {Kind.TOOL, Kind.LOGIN, Kind.SERVICE, Kind.USAGE, Kind.VERSION, Kind.VARIABLE}
_A_CRASH = re.compile(r"\w(?:Error|Exception)\b|Fatal error|missing \w+ (?:module|gem)")
_NOTHING_TO_DO = re.compile(
    r"(?i)\bnothing (?:to|added)|no changes|already (?:exists|on|runn)|file exists|(?<!not )up.to.date"
    r"|no \w+ in progress|no (?:stash|tests|process)|无文件要提交|尚未加入提交|已经?存在"
)
_A_STATE = re.compile(r"(?i)no such (?!option|command)|not running|\bconflict\b|\bno [\w ]{1,30} found")


@dataclass(frozen=True, eq=False)
class Action:
    step: Step

    @property
    def source(self) -> str:
        return self.step.source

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
            is_value = previous.startswith("-") and len(words) > 1
            words += [word] if re.fullmatch(r"\w[\w:.-]*", word) and not is_value else []
        return words[:4]

    @cached_property
    def operands(self) -> list[str]:
        """The words that are neither a flag nor, for all we know, a flag's value."""
        return [
            word
            for previous, word in pairwise(self.core)
            if word[0] not in "-+" and (previous[0] != "-" or "=" in previous or COSMETIC.fullmatch(previous))
        ]

    @cached_property
    def installs_by_name(self) -> bool:
        named = re.search(
            r" (?:install|i|add|get|require)(?!.* -[re] )(?: -\S+)* @?[A-Za-z]", " ".join(self.core)
        )
        return self.purpose == "install" and bool(named)

    @cached_property
    def purpose(self) -> str:
        if self.is_file_work or self.program == "cd" or (self.program == "git" and self._is_bookkeeping):
            return ""
        for word in self.leading:
            parts = re.findall(r"[a-z\d]+", re.sub(r"(?=[A-Z])", " ", word).lower())
            for purpose, verbs in _PURPOSES.items():
                if any(re.fullmatch(verbs, part) for part in parts):
                    return "lint" if purpose == "check" and self.program == "ruff" else purpose
        if self.program == "." or (not self.program and self.step.environment):
            return "choose"
        return {"npm": "install", "bundle": "install", "make": "build"}.get(" ".join(self.leading), "")

    @property
    def _is_bookkeeping(self) -> bool:
        return not {"submodule", "lfs", "config", "init"} & set(self.leading[1:2])

    @cached_property
    def toolchains(self) -> set[str]:
        argv = self.step.argv
        typed = argv[: 2 if argv[:1] in (["source"], ["."]) else 1]
        return toolchains_of(*(program([word]) for word in typed), program(without_launcher(argv)))

    @cached_property
    def probes(self) -> bool:
        """It asks whether something is there, and "no" is an answer."""
        text = " ".join(self.core)
        if self.program in {"curl", "wget"}:
            is_download = self.program == "wget" and "--spider" not in self.core
            return not (is_download or re.search(r" (?:-\w*[oOXdFT]|--(?:output|data|request))", text))
        asks = re.search(r" --?(?:version|help)\b(?!-)|^\S+ (?:-[Vh]|version)$", text)
        asks_briefly = self.core[1:] == ["-v"] and self.purpose != "test"
        is_probe = _PROBES.fullmatch("".join(self.step.argv[:1])) and (self.program != "env" or text == "env")
        return bool(asks or asks_briefly or is_probe or _INLINE_CODE.match(text))

    @cached_property
    def looks(self) -> bool:
        if self.edits or self.sets_shell or self.destroys:
            return False
        if self.probes or self.leading[:2] == ["kubectl", "get"]:
            return True
        usages = usages_for(self.step.argv)
        if any(usage.plain_reader or not (words[1:] or usage.runs_code) for words, usage in usages):
            return True
        verbs = [] if self.is_file_work or self.purpose in {"install", "test"} else self.leading[1:3]
        has_verb = any(
            _LISTS.fullmatch(verb) or (_LOOKS.fullmatch(verb) and not self.purpose) for verb in verbs
        )
        return has_verb or classify(self.source).risk is Risk.READ_ONLY

    @cached_property
    def edits(self) -> bool:
        """A script in a heredoc is taken for an edit too."""
        in_place = self.program in {"sed", "perl"} and any(re.match(r"-\w*i", word) for word in self.core)
        writes = self.program in {"cat", "echo", "printf"} and any(word[0] == ">" for word in self.core)
        is_script = "<<" in self.source and self.program in {"python", "node", "ruby", "bash", "sh"}
        return in_place or writes or is_script or self.program in {"tee", "patch", "apply_patch"}

    @cached_property
    def sets_shell(self) -> bool:
        """It changes only the shell that it runs in."""
        chooses = self.core[1:2] in (["use"], ["activate"]) and self.program != "kubectl"
        return self.program in _SHELL_STATE or chooses or not self.step.words

    @property
    def is_file_work(self) -> bool:
        return bool(_FILE_WORK.fullmatch(self.program))

    @property
    def is_own_task(self) -> bool:
        """The project itself says what it does."""
        is_script = re.match(r"\./|(?:scripts?|bin|tools|hack)/", " ".join(without_launcher(self.step.argv)))
        return bool(is_script or _TASK_RUNNERS.fullmatch(self.program))

    @cached_property
    def destroys(self) -> bool:
        text = re.sub(r"""["'`();]""", " ", " ".join(self.step.argv))
        runs_its_input = self.step.is_piped and re.fullmatch(r"\w*sh|python|node", self.program)
        if self.leading[:2] == ["git", "commit"]:
            text = " ".join(self.core)  # the message is one word there, and so cannot look like a command
        return bool(_DESTROYS.search(text) or _DESTROYS.search(" ".join(self.core)) or runs_its_input)


@lru_cache(maxsize=256)  # each success is compared with the same few failures
def actions_of(command: str) -> tuple[Action, ...]:
    return tuple(map(Action, loose_steps(command)))


def main_action(command: str) -> Action | None:
    """The last step that does some work, or else the last that is not fed by a pipe."""
    heads = [action for action in actions_of(command) if action.step.words and not action.step.is_piped]
    working = [action for action in heads if not (action.looks or action.sets_shell)]
    return (working or heads)[-1] if heads else None


def toolchains_of(*programs: str) -> set[str]:
    return {name for name, tools in _TOOLCHAINS.items() if any(re.fullmatch(tools, one) for one in programs)}


def is_dangerous(command: str, *, beside: str = "") -> bool:
    """Does it delete, force, need root, turn off a check or hold a secret? `beside` is the failed command."""
    known = {word for word in beside.split() if "[" not in word}
    added = " ".join(word for word in command.split() if word not in known or word == "migrate")
    return any(action.destroys for action in actions_of(command)) or bool(_RECKLESS.search(added))


def is_ordinary(command: str, cause: Cause) -> bool:
    """Looking around, or meeting an ordinary state of things. It is no lesson unless it gets a fix."""
    action = main_action(command)
    if action is None:
        return False
    if action.looks or action.edits or action.sets_shell or not can_have_fix(action, cause):
        return True
    if action.program == "git" and not {"push", "pull", "fetch", "clone"} & set(action.leading):
        return cause.kind in {Kind.OTHER, Kind.PATH, Kind.PLACE}
    is_finding = action.purpose in {"lint", "format", "types"}
    return cause.kind is Kind.OTHER and (
        is_finding or bool(not action.purpose and _A_STATE.search(cause.signature))
    )


def can_have_fix(action: Action, cause: Cause) -> bool:
    """Whatever follows a "no", or "nothing to do", is just the next thing that was done."""
    if action.probes or action.program == "cd":
        return False
    if action.looks:
        return cause.kind in _WORTH_A_LOOK or bool(_A_CRASH.search(cause.signature))
    if action.is_file_work:
        return cause.kind not in {Kind.OTHER, Kind.PATH}
    return not (
        cause.kind is Kind.OTHER and action.purpose in {"", "test"} and _NOTHING_TO_DO.search(cause.signature)
    )
