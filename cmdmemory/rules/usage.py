"""What the classifier says about a command."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from fnmatch import fnmatchcase
from functools import cached_property

from config.shell import Word


class Risk(StrEnum):
    READ_ONLY = "read_only"
    PROJECT_CODE = "project_code"
    RISKY = "risky"


class Reason(Enum):
    READS = auto()
    PLAIN_READER = auto()
    RUNS_CHECKS = auto()
    NO_EXACT_RULE = auto()
    HIDDEN_TEXT = auto()
    TOO_LARGE = auto()
    SYNTAX = auto()
    REDIRECTION = auto()
    EXPANSION = auto()
    ENVIRONMENT = auto()
    UNKNOWN_COMMAND = auto()
    UNKNOWN_ARGUMENT = auto()
    PRIVATE_PATH = auto()


@dataclass(frozen=True)
class Permission:
    """One allow rule that promotion could write."""

    command: str
    risk: Risk
    any_arguments: bool = False

    @property
    def rule(self) -> str:
        return f"Bash({self.command} *)" if self.any_arguments else f"Bash({self.command})"


@dataclass(frozen=True)
class Verdict:
    risk: Risk
    reason: Reason
    detail: str = ""  # the part of the command that the reason is about
    permissions: tuple[Permission, ...] = ()


class RiskyError(Exception):
    """Ends the classification: one risky part makes the whole command risky."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        self.verdict = Verdict(Risk.RISKY, reason, detail)


_SECRET_NAME = re.compile(
    r"""(?:.*\.)?env(?:rc)?(?<!^env)(?:[._-](?!example$|sample$|template$).*)?
    |\.(?:ssh|aws|azure|gnupg|kube|docker|config|git|claude|familiar|openmemory|terraform|password-store)
    |[._](?:netrc|npmrc|yarnrc.*|pypirc|pgpass|my\.cnf|htpasswd|s3cfg|boto|dockercfg|gitconfig|mcp\.json|dev\.vars)
    |.*_history|id_(?:rsa|dsa|ecdsa|ed25519).*|shadow|environ|kubeconfig.*|auth\.json|wp-config\.php
    |local[._]settings\..*|database\.yml
    |.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|ovpn|tfvars|tfstate)(?:\..*)?""",
    re.VERBOSE | re.IGNORECASE,
)
_TELLING_NAME = re.compile(
    r""".*(?:secret|credential|passw(?:or)?d|private[_-]?key|api[_-]?key|service[_-]?account).*|.*[_-]key
    |(?:.*[._-])?tokens?(?:\.(?:txt|json|ya?ml))?""",
    re.VERBOSE | re.IGNORECASE,
)
_DATA_FILE = re.compile(r"^\.|\.(?:txt|json|ya?ml|toml|ini|cfg|conf|csv|xml|properties)$")
# A glob is judged by whether it would catch one of these.
_TYPICAL_SECRETS = (
    *(".env", ".env.local", ".env.production", ".envrc", ".netrc", ".npmrc", ".ssh", ".aws", ".git", ".."),
    *("id_rsa", "id_ed25519", "server.key", "server.pem", "prod.env", "terraform.tfstate", "secrets"),
    "credentials",
)
_PUBLIC_FILE = re.compile(
    r"/dev/null|/etc/(?:os-release|lsb-release|debian_version|issue|hostname|timezone|shells)"
    r"|/proc/(?:cpuinfo|meminfo|version|loadavg|uptime)"
)


def names_secret(word: Word, *, is_code: bool = False) -> bool:
    """Code may be about secrets without holding any, as `test_secrets.py` is."""
    parts = re.split(r"[/:=,]", word.text)
    if any(_SECRET_NAME.fullmatch(part) for part in parts):
        return True
    if any(_TELLING_NAME.fullmatch(part) for part in parts if not is_code or _DATA_FILE.search(part)):
        return True
    return any(_catches_secret(part) for part in parts if re.search(r"[*?\[]", part))


def _catches_secret(glob: str) -> bool:
    # Bash knows more kinds of bracket than fnmatch does, so a bracket stands for anything.
    pattern = re.sub(r"\[.*\]", "*", glob)
    visible = (name for name in _TYPICAL_SECRETS if glob.startswith(".") or not name.startswith("."))
    return any(fnmatchcase(name, pattern) for name in visible)


def leaves_project(word: Word, project: str) -> bool:
    """Judged by the text alone. Any `..` counts, because the working folder may be the project's root."""
    path = word.text
    if ".." in path.split("/"):
        return True
    if _PUBLIC_FILE.fullmatch(path) or (project.count("/") > 1 and f"{path}/".startswith(f"{project}/")):
        return False
    return bool(re.match(r"[/~\\]|[A-Za-z]:[/\\]", path)) or "://" in path


ANY_FLAG = "*"
ANY = r"(?s:.*)"
ONE = r"\S*"
# A package, container or branch, but no URL, path or `git+ssh:` source.
NAMES = r"(?:@?\w[\w.@/-]*(?: |$))*"
# A check accepts any long flag that is made of these words alone. They choose what is checked and how the
# result is shown; none writes, sends, loads code or names a program.
CHECK_WORDS = frozenset(
    """
    all annotations any as asyncio backtrace bail benches bins branch browser build cache calls capture case
    changed check checks ci cli code codes collect color colors colour compact complexity component
    concurrency configuration context continue count cov cover coverage daemon debug default defs deps desc
    detect diagnostics directives disable disallow dist doc docs doctest documentation durations enable
    enabled error errors exact examples exclude exit expand experimental explicit fail failed failfast
    failure failures fast fatal features filter first flags follow format frozen full grep group handles
    header headless ignore ignored implicit imports include incremental info infos integration invert
    isolate items jobs keep last leaks length level lib limit line list lock locked log logs long markers
    max memory missing mode module modules name namespace no offline on only optional order package packages
    parallel path pattern patterns pedantic plain pretty private processes profile progress project projects
    quiet race random randomize recursive related release repeat rerun reruns retries retry return run seed
    select serial severity shard short show shuffle silent since skip slow slowest source spec specs
    stacktrace stale standard statistics stats stop strict suite summary tag tags target targets tasks test
    tests testsuite threads threshold timeout timings trace traceback transfer type types unit unreachable
    untyped unused verbose verbosity warn warning warnings workers workspace
    """.split()  # noqa: SIM905
)
_WORD_OF_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|\d+")
_CHECK_VALUE = r"[\w.,%:+@/*-]*"
_PLAIN_VALUE = r"[\w.,%:+-]*"


def is_check_name(name: str) -> bool:
    """`--max-warnings`, `--maxWorkers` or `LOG_LEVEL`."""
    words = _WORD_OF_NAME.findall(name)
    return bool(re.fullmatch(r"[\w-]+", name, re.ASCII) and words) and CHECK_WORDS.issuperset(
        map(str.lower, words)
    )


@dataclass(frozen=True)
class Usage:
    """Whatever a usage does not list is risky.

    `commands` are the leading words, with alternatives between commas. In `flags`, `-n=` takes a value,
    `-o=wide|name` takes a value that matches, and `-#` is a count such as `-20`. Abbreviated flags are
    unknown ones. `operands` must match the other arguments, joined by spaces.
    """

    commands: str
    flags: str = ""
    operands: str = ""
    needs: str = ""  # harmless only with one of these flags
    refuses: str = ""  # flags of harmless words that do harm in this tool
    pattern: str = ""  # the first operand is text that must match this, not a path
    risk: Risk = Risk.READ_ONLY
    shows_content: bool = True  # False when it shows only names and sizes, and so may look anywhere
    plain_reader: bool = False  # Claude Code needs no rule for it
    any_arguments: bool = False  # no argument at all can make it harmful

    @property
    def runs_code(self) -> bool:
        return self.risk is Risk.PROJECT_CODE

    def check(self, arguments: Sequence[Word], project: str) -> None:
        """Raise RiskyError unless the arguments after the leading words fit."""
        flags, operands = self._split(iter(arguments), project)
        if self.needs and not flags & set(self.needs.split()):
            raise RiskyError(Reason.UNKNOWN_COMMAND)
        if self.pattern and operands and not flags & {"-e", "--regexp", "--files"}:
            text = operands.pop(0)
            if text.is_glob or not re.fullmatch(self.pattern, text.text):
                raise RiskyError(Reason.UNKNOWN_ARGUMENT, text.source)
        if self.needs and any(word.text.lower() == "false" for word in operands):
            raise RiskyError(Reason.UNKNOWN_ARGUMENT, "false")
        if not re.fullmatch(self.operands, " ".join(word.text or "''" for word in operands)):
            raise RiskyError(Reason.UNKNOWN_ARGUMENT, " ".join(word.source for word in operands))
        for word in operands:
            self._check_path(word, project)

    def after_flags(self, words: Sequence[Word], project: str) -> list[Word]:
        """The words from the first operand on, for options that come before a subcommand."""
        rest = iter(words)
        for word in rest:
            if not word.text.startswith("-"):
                return [word, *rest]
            if word.is_glob:
                raise RiskyError(Reason.EXPANSION, word.source)
            if word.text != "--":
                list(self._read_flags(word, rest, project))
        return []

    @cached_property
    def _values(self) -> dict[str, str | None]:
        """Each flag, with the pattern of its value if it takes one."""
        entries = (entry.partition("=") for entry in self.flags.split())
        return {name: (pattern or ANY) if equals else None for name, equals, pattern in entries}

    def _split(self, words: Iterator[Word], project: str) -> tuple[set[str], list[Word]]:
        flags: set[str] = set()
        operands: list[Word] = []
        for word in words:
            # A file named like a flag would turn `*.py` into that flag.
            if word.is_glob and word.text[0] in "*?[" and self.flags != ANY_FLAG and not self.plain_reader:
                raise RiskyError(Reason.EXPANSION, word.source)
            if word.text == "--" or (self.flags == ANY_FLAG and word.text.startswith("-")):
                continue  # What follows `--` is still checked as a flag: npm and cargo hand it on.
            if word.text.startswith("-") and word.text != "-":
                flags.update(self._read_flags(word, words, project))
            else:
                operands.append(word)
        return flags, operands

    def _read_flags(self, word: Word, rest: Iterator[Word], project: str) -> Iterator[str]:
        if "-#" in self._values and word.text[1:].isdigit():
            return
        for name, attached in self._unbundle(word):
            yield name
            pattern = self._values.get(name)
            if attached is not None:
                # `--check=false` takes back the very flag that made the command harmless.
                if name in self.needs.split() and pattern is None and attached != "true":
                    raise RiskyError(Reason.UNKNOWN_ARGUMENT, word.source)
                value = replace(word, text=attached)
            elif pattern is None:
                continue
            else:
                value = next(rest, Word("", ""))
                # If the tool treats the value as optional, this word is a flag in its own right.
                if re.match(r"-\D", value.text):
                    raise RiskyError(Reason.UNKNOWN_ARGUMENT, value.source)
            if not re.fullmatch(pattern or (_CHECK_VALUE if self.runs_code else _PLAIN_VALUE), value.text):
                raise RiskyError(Reason.UNKNOWN_ARGUMENT, f"{name} {value.text}")
            if pattern in {ANY, None}:
                self._check_path(value, project)

    def _unbundle(self, word: Word) -> Iterator[tuple[str, str | None]]:
        """`--max=5` and `-rn5` as (flag, attached value) pairs."""
        name, equals, value = word.text.partition("=")
        by_words = self.runs_code and name.startswith("--") and is_check_name(name)
        # `--no-check` would take back a flag that is needed.
        is_refused = name in self.refuses.split() or name.replace("-no-", "-") in self.needs.split()
        if (name in self._values and len(name) > 2) or (by_words and not is_refused):
            yield name, value if equals else None
            return
        for position, letter in enumerate(word.text[1:], start=2):
            flag = f"-{letter}"
            if flag not in self._values:
                raise RiskyError(Reason.UNKNOWN_ARGUMENT, word.source)
            if self._values[flag] is not None:
                yield flag, word.text[position:].removeprefix("=") if word.text[position:] else None
                return
            yield flag, None
            if word.text[position:].isdigit() and self.runs_code:
                return  # a count that may be left out, as in `-j8`

    def _check_path(self, word: Word, project: str) -> None:
        if self.shows_content:
            is_private = names_secret(word, is_code=self.runs_code) or leaves_project(word, project)
        else:
            is_private = "*" not in word.text and names_secret(word)
        if is_private:
            raise RiskyError(Reason.PRIVATE_PATH, word.text)
