"""What the classifier says about a command."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from fnmatch import fnmatchcase
from functools import cached_property

from cmdmemory.shell import Word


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
    |.*(?:secret|credential|passw(?:or)?d|private[_-]?key|api[_-]?key|service[_-]?account).*|.*[_-]key
    |(?:.*[._-])?tokens?(?:\.(?:txt|json|ya?ml))?|local[._]settings\..*|database\.yml
    |.*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|ovpn|tfvars|tfstate)(?:\..*)?""",
    re.VERBOSE | re.IGNORECASE,
)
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


def names_secret(word: Word) -> bool:
    parts = re.split(r"[/:=,]", word.text)
    if any(_SECRET_NAME.fullmatch(part) for part in parts):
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
    pattern: str = ""  # the first operand is text that must match this, not a path
    risk: Risk = Risk.READ_ONLY
    shows_content: bool = True  # False when it shows only names and sizes, and so may look anywhere
    plain_reader: bool = False  # Claude Code needs no rule for it
    any_arguments: bool = False  # no argument at all can make it harmful

    def check(self, arguments: Sequence[Word], project: str) -> None:
        """Raise RiskyError unless the arguments after the leading words fit."""
        flags, operands = self._split(iter(arguments), project)
        if self.needs and not flags & set(self.needs.split()):
            raise RiskyError(Reason.UNKNOWN_COMMAND)
        if self.pattern and operands and not flags & {"-e", "--regexp", "--files"}:
            text = operands.pop(0)
            if text.is_glob or not re.fullmatch(self.pattern, text.text):
                raise RiskyError(Reason.UNKNOWN_ARGUMENT, text.source)
        if not re.fullmatch(self.operands, " ".join(word.text or "''" for word in operands)):
            raise RiskyError(Reason.UNKNOWN_ARGUMENT, " ".join(word.source for word in operands))
        for word in operands:
            self._check_path(word, project)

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
            pattern = self._values[name]
            if attached is not None:
                value = replace(word, text=attached)
            elif pattern is None:
                continue
            else:
                value = next(rest, Word("", ""))
                # If the tool treats the value as optional, this word is a flag in its own right.
                if re.match(r"-\D", value.text):
                    raise RiskyError(Reason.UNKNOWN_ARGUMENT, value.source)
            if not re.fullmatch(pattern or r"[\w.,%:+-]*", value.text):
                raise RiskyError(Reason.UNKNOWN_ARGUMENT, f"{name} {value.text}")
            if pattern in {ANY, None}:
                self._check_path(value, project)

    def _unbundle(self, word: Word) -> Iterator[tuple[str, str | None]]:
        """`--max=5` and `-rn5` as (flag, attached value) pairs."""
        name, equals, value = word.text.partition("=")
        if name in self._values and len(name) > 2:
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

    def _check_path(self, word: Word, project: str) -> None:
        if self.shows_content:
            is_private = names_secret(word) or leaves_project(word, project)
        else:
            is_private = "*" not in word.text and names_secret(word)
        if is_private:
            raise RiskyError(Reason.PRIVATE_PATH, word.text)
