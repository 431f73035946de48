"""What made a failing command work, and whether it may be recommended."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise

from cmdmemory.lessons.causes import Cause, Kind
from cmdmemory.limits import LONGEST_FIX
from cmdmemory.rules.risk import classify
from cmdmemory.rules.usage import Risk
from cmdmemory.shell import Step, main_step, parse, program, without_launcher

_ECOSYSTEMS = {
    "python": r"python[\d.]*|py|pip3?|pipx|uv|poetry|pipenv|pdm|conda|mamba|pyenv|pytest|ruff|mypy|black"
    r"|flake8|tox|alembic|django-admin|uvicorn|flask|activate|.*\.py",
    "node": r"node|npm|npx|pnpm|yarn|bunx?|nvm|fnm|corepack|jest|vitest|tsc|tsx|eslint|prisma|playwright|vite"
    r"|next",
    "ruby": r"ruby|gem|bundle|rake|rails|rspec|rbenv",
    "rust": r"cargo|rustc|rustup",
    "go": r"go",
    "php": r"php|composer|phpunit",
    "jvm": r"javac?|mvnw?|gradlew?",
    "dotnet": r"dotnet",
    "elixir": r"mix|elixir",
    "dart": r"dart|flutter",
    "c": r"cmake|ctest|meson|ninja|configure|gcc|g\+\+|clang",
}
_DANGEROUS = re.compile(
    r"(?i)\[REDACTED\]|\[private\]|(?:git|https?|ssh)(?:\+\w+)?://(?!localhost|127\.0\.0\.1)"
    r"|(?:^| )(?:sudo|doas)\b|(?:^| )--?(?:force|hard|insecure|no-verify|no-check|no-sandbox|no-gpg|unsafe"
    r"|allow-|break-system|privileged|dangerously|trusted-host|(?:extra-)?index-url|registry|auto-approve"
    r"|delete|prune|purge|reset|overwrite|accept-data-loss|renew-anon|remove-orphans|fake|strict-ssl)"
    r"|\b(?:LD_PRELOAD|DYLD_\w+|BASH_ENV|\w*(?:TLS|SSL|VERIFY|INSECURE|BREAK_SYSTEM)\w*|HUSKY|SKIP\w*)="
    r"|--require\b|\b(?:prod|production|deploy|publish|release:\w+)\b"
)
_SET_UP = r"(?:setup|bootstrap|install|init|deps|build|compile|generate|codegen|gen|proto|venv|prepare)"
_PACKAGES = r"(?: (?!-f\b)[\w@./=<>~^,\[\]:*+-]+)*"
_INSTALLS = {Kind.TOOL, Kind.MODULE, Kind.PATH, Kind.VERSION, Kind.OTHER}


@dataclass(frozen=True)
class _Remedy:
    pattern: str
    cures: set[Kind]
    must_name_it: bool = False  # it helps only if it mentions the missing thing or the failed command


_REMEDIES = [
    _Remedy(
        r"(?:(?:npm|pnpm|yarn|bun) (?:ci|i|install|add|rebuild)|(?:uv )?pip3? install"
        r"|uv (?:sync|add|venv|tool install)|(?:poetry|pipenv|pdm|bundle|gem|composer"
        r"|conda|mamba|pipx) (?:install|add|sync|require)|cargo (?:add|fetch)"
        r"|go (?:get|install|generate|mod (?:tidy|download|vendor))|rustup (?:component|target) add"
        r"|dotnet restore|mix deps\.get|(?:flutter|dart) pub get|playwright install|prisma generate"
        r"|corepack enable|venv|(?:nvm|fnm|pyenv|rbenv|mise|asdf) (?:use|install|local)|conda activate"
        rf"|terraform init){_PACKAGES}|yarn|bundle",
        _INSTALLS,
    ),
    _Remedy(r"(?:source|\.) [\w./-]*/activate", _INSTALLS),
    _Remedy(rf"(?:brew|cargo|apt|apt-get) install{_PACKAGES}", {Kind.TOOL, Kind.MODULE}, must_name_it=True),
    _Remedy(
        r"(?:(?:npm|pnpm|yarn|bun)(?: run)?|make|just|task|cargo|go|dotnet"
        rf"|gradlew?) {_SET_UP}(?:[:_-](?:dev|deps|all|types))?"
        rf"|make|{_SET_UP}(?:\.sh)?|configure|cmake(?: -[SB] ?[\w./]+| --build [\w./]+| \.\.?)+"
        r"|git submodule update(?: --init| --recursive)*|git lfs pull",
        _INSTALLS | {Kind.SCRIPT},
    ),
    _Remedy(
        r"(?:docker[ -]compose|podman compose) (?:up|start)(?: [\w.-]+)*|docker start [\w.-]+|colima start"
        r"|brew services start [\w@.-]+|open -a Docker",
        {Kind.SERVICE, Kind.NETWORK},
    ),
    _Remedy(
        r"(?:python[\d.]* )?manage\.py migrate|alembic upgrade head|(?:rails|rake) db:(?:migrate|prepare)"
        r"|php artisan migrate|(?:make|(?:npm|pnpm|yarn)(?: run)?) (?:db:)?migrate",
        {Kind.MIGRATION},
    ),
    _Remedy(r"cp (?:-n )?([\w./-]+)\.(?:example|sample|template|dist) \1", {Kind.VARIABLE, Kind.PATH}),
    _Remedy(r"(?:source|\.) [\w./-]*\.env[\w.]*|set [-+]a", {Kind.VARIABLE}),
    _Remedy(r"export PATH=\S+", {Kind.TOOL}),
    _Remedy(r"export PYTHONPATH=\S+", {Kind.MODULE}),
    _Remedy(r"export \w+=\S+", {Kind.VARIABLE}, must_name_it=True),
    _Remedy(r"(?:mkdir(?: -p)?|touch)(?: [\w./-]+)+", {Kind.PATH}, must_name_it=True),
    _Remedy(r"chmod (?:u?\+x|755) (?!/(?:etc|usr|bin))[\w./-]+", {Kind.PERMISSION}, must_name_it=True),
    _Remedy(r"git init", {Kind.PLACE}),
]


def is_dangerous(command: str) -> bool:
    return bool(_DANGEROUS.search(command))


def could_cure(step: Step, failed: Step, cause: Cause) -> bool:
    """Is the step a safe remedy for this kind of cause, from the same world as the failed command?"""
    core = without_launcher(step.argv)
    text = " ".join([program(core) or ".", *core[1:]])
    wanted = {cause.subject, program(failed.argv), *(program([word]) for word in failed.argv[1:2])} - {""}
    if cause.kind is Kind.PERMISSION:
        wanted.update(re.findall(r"[\w-]+\.\w+|gradlew|mvnw", cause.signature))
    names_it = any(name.casefold() in " ".join(core[1:]).casefold() for name in wanted)
    ours = _ecosystems(failed.argv) | _ecosystems([cause.subject]) | _named_in(cause.signature)
    theirs = _ecosystems(step.argv)
    if ours and theirs and not ours & theirs:
        return False
    return any(
        cause.kind in remedy.cures
        and (names_it or not remedy.must_name_it)
        and re.fullmatch(remedy.pattern, text)
        for remedy in _REMEDIES
    )


def _ecosystems(argv: list[str]) -> set[str]:
    names = [program([word]) for word in argv[: 2 if argv[0] in {"source", "."} else 1]]
    names.append(program(without_launcher(argv)))
    return {world for world, tools in _ECOSYSTEMS.items() if any(re.fullmatch(tools, name) for name in names)}


def _named_in(signature: str) -> set[str]:
    return {world for world in _ECOSYSTEMS if signature.lower().startswith(f"missing {world} ")}


MAX_STEPS = 3

_SAME_TOOL = [
    (r"^(?:python[\d.]*|py)(?= |$)", "python"),
    (r"^pip[\d.]*(?= |$)|^uv pip", "pip"),
    (r"^python (?=\S+\.py\b)", ""),
    (r"^(?:npm|pnpm|yarn|bun)(?: run)?(?= |$)", "npm"),
    (r"^docker-compose", "docker compose"),
    (r"^(gradle|mvn)w", r"\1"),
    (r"^g(make|sed|awk|grep)\b", r"\1"),
]
_COSMETIC = re.compile(r"-[qvsx]+|--|--(?:quiet|verbose|silent|no-color|color.*|tb.*)")
# A command that passes by doing less has fixed nothing.
_DOES_LESS = re.compile(
    r"-[hVkmt]|-run|-Dskip\w+|--(?:help|version|dry-run|co|collect-only|list\w*|ignore\S*|deselect\S*|skip\S*"
    r"|exclude\S*|filter\S*|grep\S*|test\w*Pattern\S*|passWithNoTests|if-present|lf)"
)
# With other tools a new flag may be what makes the command destructive, as in `git push -f`.
_BUILDS_OR_RUNS = re.compile(
    r"(?:python|node|java|javac|ruby|php|gcc|g\+\+|cc|clang|cmake|make|tsc|pytest|uvicorn"
    r"|flask|vite|mvn|gradle|\S+\.py|pip install|npm (?:ci|install|test|start|dev|build)"
    r"|(?:cargo|go|dotnet) (?:build|run|test))(?: |$)"
)
_DESTROYS = re.compile(
    r"(?:rm|rmdir|mv|dd|kill|pkill|killall|shred|truncate|chown|git (?:push|reset|clean))(?: |$)"
)


@dataclass(frozen=True)
class Fix:
    command: str
    is_step: bool  # run it first, rather than instead


def find_fix(failed: str, cause: Cause, worked: str, between: Callable[[], Sequence[str]]) -> Fix | None:
    """`between()` gives the commands that ran, and did not fail, after the failure and before `worked`."""
    before, after = main_step(failed), main_step(worked)
    if before is None or after is None or cause.kind is Kind.CODE:
        return None
    if worked != failed and not _does_the_same(before, after, cause):
        return None
    steps = [command for command in dict.fromkeys(between()) if _is_remedy(command, before, cause)]
    step_fix = Fix(" && ".join(steps[-MAX_STEPS:]), is_step=True) if steps else None
    if _essence(worked) == _essence(failed):
        fix = step_fix
    elif _is_safe_change(before, worked, cause):
        only_flags_changed = _essence(worked, flags=False) == _essence(failed, flags=False)
        fix = step_fix if step_fix and only_flags_changed else Fix(worked, is_step=False)
    else:
        fix = None
    return fix if fix and len(fix.command) <= LONGEST_FIX else None


def _essence(command: str, *, flags: bool = True) -> list[str]:
    words = (word.text for step in parse(command).steps for word in step.environment + step.words)
    return [word for word in words if not _COSMETIC.fullmatch(word) and (flags or not word.startswith("-"))]


def _core(step: Step) -> list[str]:
    """The words without the launcher, and with one name for tools that stand in for each other."""
    argv = without_launcher(step.argv)
    text = " ".join([program(argv), *(word.replace(" ", "_") for word in argv[1:])])
    return _under_common_name(text).split() or [""]


@lru_cache(maxsize=256)  # every success is compared with the same few open lessons
def _under_common_name(text: str) -> str:
    for pattern, name in _SAME_TOOL:
        text = re.sub(pattern, name, text)
    return text


def _does_the_same(before: Step, after: Step, cause: Cause) -> bool:
    old, new = _core(before), _core(after)
    if program(old) != program(new) or any(map(_DOES_LESS.fullmatch, set(new) - set(old))):
        return False
    lost = [word for word in _operands(old) if word not in new]
    gained = [word for word in _operands(new) if word not in old]
    if cause.kind is Kind.PORT:
        lost, gained = ([word for word in words if not re.search(r"\d{4}", word)] for words in (lost, gained))
    if len(lost) == len(gained) == 1 and cause.subject and cause.subject in lost[0]:
        return _is_respelling(lost[0], gained[0], cause.kind)
    return not lost and not gained


def _operands(words: list[str]) -> list[str]:
    """The words that are neither a flag nor, for all we know, a flag's value."""
    return [
        word
        for previous, word in pairwise(words)
        if not word.startswith("-")
        and (not previous.startswith("-") or "=" in previous or _COSMETIC.fullmatch(previous))
    ]


def _is_respelling(old: str, new: str, kind: Kind) -> bool:
    if kind is Kind.PATH:
        return program([old]).partition(".")[0] == program([new]).partition(".")[0]
    alike = old in new or new in old or SequenceMatcher(None, old, new).ratio() >= 0.75
    return kind is Kind.SCRIPT and (alike or {old, new} == {"test", "check"})


def _is_remedy(command: str, failed: Step, cause: Cause) -> bool:
    steps = [step for step in parse(command).steps if step.argv[:1] != ["cd"]]
    cures = all(step.words and not step.is_piped and could_cure(step, failed, cause) for step in steps)
    return bool(steps) and cures and not is_dangerous(command)


def _is_safe_change(before: Step, worked: str, cause: Cause) -> bool:
    """The assistant was about to run the failed command anyway, so what matters is what the change adds."""
    *preparation, last = parse(worked).steps
    if is_dangerous(worked) or last.is_piped or not last.words:
        return False
    if not all(step.argv[:1] == ["cd"] or _is_remedy(step.source, before, cause) for step in preparation):
        return False
    core = _core(last)
    if _DESTROYS.match(" ".join(core)):
        return False
    if set(core) <= set(_core(before)) or classify(last.source).risk is not Risk.RISKY:
        return True
    return bool(_BUILDS_OR_RUNS.match(" ".join(core))) and not {"-f", "-c", "-e"} & set(core)
