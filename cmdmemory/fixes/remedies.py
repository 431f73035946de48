"""The steps that may be recommended. They set a project up; none deletes, forces, sends or needs root."""

import re
from dataclasses import dataclass

from cmdmemory.causes.kinds import Cause, Kind
from cmdmemory.shell.naming import program, without_launcher
from cmdmemory.shell.parse import Step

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
