"""What a check may forbid, and whether a program's call is that. No Django here."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from knowledge.limits import PATH_LENGTH
from knowledge.paths import is_glob, is_path_in_repository, stem_of, stems_over, tidy_path

MOST_PATTERNS = 20
_VERSIONED = re.compile(r"(python|pip)[\d.]+")
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]{1,4}")
_CLAUSE_END = re.compile(r"[,;:，；：。—]|\. |\bbut\b")
_NEGATION = re.compile(
    r"\b(?:never|not|no|avoid|without|unless|except|instead of|rather than)\b|n['’]t\b|不|别|勿|禁",
    re.IGNORECASE | re.ASCII,
)
_DOES_NOTHING = {"--help", "--dry-run", "--dry-run=client", "--dry-run=server"}


def gettext_noop(message: str) -> str:
    """Marks a message that the admin translates."""
    return message


class Forbidden(NamedTuple):
    commands: Sequence[str] = ()
    edits: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.commands or self.edits)

    def with_those_of(self, other: "Forbidden") -> "Forbidden":
        commands, edits = [*self.commands, *other.commands], [*self.edits, *other.edits]
        return Forbidden(list(dict.fromkeys(commands)), list(dict.fromkeys(edits)))

    def without(self, other: "Forbidden") -> "Forbidden":
        return Forbidden(
            [command for command in self.commands if command not in other.commands],
            [glob for glob in self.edits if glob not in other.edits],
        )

    def filing_keys(self) -> set[str]:
        """What it is filed under. Whatever breaks it has one of these among its own keys."""
        return {
            *(_read(command).key for command in self.commands),
            *map(_folder_key, map(stem_of, self.edits)),
        }


def command_pattern(spelled: str) -> str:
    """The tidy form of a command's beginning. A ValueError says why it is none."""
    pattern = " ".join(spelled.strip().strip("`").replace("\\", "/").split())
    if not re.search(r"\w", pattern):
        raise ValueError(gettext_noop("Name a program, as in pip install: this would match every command"))
    if re.search(r"[*?]", pattern):
        raise ValueError(
            gettext_noop("Leave out the wildcard: a command's beginning matches all that follows")
        )
    if re.search(r"[|&;<>()$`]", pattern):
        raise ValueError(gettext_noop("Give the beginning of one command, without pipes, && or variables"))
    if len(pattern) > PATH_LENGTH:
        raise ValueError(gettext_noop("It is too long for the beginning of a command"))
    try:
        first = shlex.split(pattern)[0]
    except ValueError:
        raise ValueError(gettext_noop("A quotation mark is never closed")) from None
    if not re.fullmatch(r"[^-=][^=]*", first) or not program_name(first):
        raise ValueError(gettext_noop("Begin with the program, as in git push --force"))
    return pattern


def edit_pattern(spelled: str) -> str:
    """The tidy form of a glob. A ValueError says why it is none."""
    glob = tidy_path(spelled)
    if not re.search(r"[^*?/.\s]", glob):
        raise ValueError(
            gettext_noop("Name a file or folder, as in db/migrations/**: this would match every file")
        )
    if not is_path_in_repository(glob) or re.search(r"//|/\./|[\x00-\x1f]", glob):
        raise ValueError(gettext_noop("Give a path from the repository's top, such as db/migrations/**"))
    if any("**" in part and part != "**" for part in glob.split("/")):
        raise ValueError(gettext_noop("** must stand alone between slashes, as in src/**/*.sql"))
    # Without a wildcard beside them, brackets are part of a name, as in app/[id]/page.tsx.
    has_class = any("[" in part and is_glob(part) for part in glob.split("/"))
    if has_class or glob.count("[") != glob.count("]") or re.search(r"^!|[{}]", glob):
        raise ValueError(gettext_noop("A glob knows only *, ** and ?, and no brackets, braces or !"))
    return glob


def words_in(text: str) -> set[str]:
    """The words that could be part of a command or a path. `docker-compose` counts whole and in parts."""
    return {*re.findall(r"[a-z\d]{2,}", text.lower()), *re.findall(r"[a-z\d][a-z\d_-]+", text.lower())}


def program_name(word: str) -> str:
    return re.sub(r"\.(?:exe|cmd|bat)$", "", posixpath.basename(word.replace("\\", "/")).lower())


def without_version(name: str) -> str:
    """`python3.12` gives `python`."""
    versioned = _VERSIONED.fullmatch(name)
    return versioned[1] if versioned else name


@dataclass(frozen=True)
class Call:
    """A program that a command line starts."""

    program: str  # as typed
    arguments: tuple[str, ...]
    folder: str = ""  # where an earlier `cd` went
    launchers: tuple[str, ...] = ()  # what it is started through, such as "uv run"

    @property
    def names(self) -> set[str]:
        name = program_name(self.program)
        return {name, without_version(name)}

    def search_keys(self) -> set[str]:
        operands = [word for word in self.arguments if not _is_option(word)][:MOST_PATTERNS]
        return {f"{name} {word}".strip()[:PATH_LENGTH] for name in self.names for word in ("", *operands)}

    def begins_with(self, pattern: str) -> bool:
        """The pattern's words come first and in order. Its options may stand anywhere."""
        wanted = _read(pattern)
        before_dashes = self.arguments[: (*self.arguments, "--").index("--")]
        options = [word for word in before_dashes if _is_option(word)]
        if self.arguments == ("--version",) or _DOES_NOTHING.intersection(options).difference(wanted.options):
            return False
        return (
            self._is_program(wanted.program)
            and all(_has_option(options, option) for option in wanted.options)
            and _lead(wanted.operands, self.arguments)
        )

    def is_offered_by(self, instruction: str, pattern: str) -> bool:
        """Whether this is the way that the instruction asks for, as in "use uv run pytest, not pytest"."""
        for spelling in {self.program, *self.launchers} - {_read(pattern).program}:
            for named in re.finditer(rf"(?<![\w./-]){re.escape(spelling)}(?![\w-])", instruction, re.ASCII):
                clause = _CLAUSE_END.split(instruction[: named.start()])[-1]
                if len(_NEGATION.findall(clause)) % 2 == 0:  # "never without uv run" asks for it too
                    return True
        return False

    def _is_program(self, wanted: str) -> bool:
        if "/" not in wanted:
            return program_name(wanted) in self.names
        path = posixpath.normpath(posixpath.join(self.folder, self.program.replace("\\", "/")))
        return f"/{path}".endswith("/" + posixpath.normpath(wanted))


def keys_of_path(path: str) -> Iterator[str]:
    return map(_folder_key, stems_over(path))


def _folder_key(folder: str) -> str:
    return f"/{folder}"[:PATH_LENGTH]


class _Pattern(NamedTuple):
    program: str
    operands: list[str]
    options: list[str]

    @property
    def key(self) -> str:
        return " ".join([program_name(self.program), *self.operands[:1]])[:PATH_LENGTH]


@lru_cache(maxsize=1024)
def _read(pattern: str) -> _Pattern:
    try:
        program, *words = shlex.split(pattern)
    except ValueError:  # erasing has taken one of its quotation marks
        program, words = pattern, []
    options = [word for word in words if _is_option(word) and word != "--"]
    return _Pattern(program, [word for word in words if not _is_option(word)], options)


def _is_option(word: str) -> bool:
    """`cargo +stable` has one too."""
    return len(word) > 1 and word[0] in "-+"


def _has_option(options: list[str], wanted: str) -> bool:
    """`-rf` is also `-fr` and `-r -f`."""
    if any(wanted in (option, option.partition("=")[0]) for option in options):
        return True
    letters = {letter for option in options if _SHORT_OPTIONS.fullmatch(option) for letter in option}
    return bool(_SHORT_OPTIONS.fullmatch(wanted)) and letters.issuperset(wanted)


def _lead(operands: Sequence[str], arguments: Sequence[str]) -> bool:
    """Whether these are the first operands. A word after an option may be its value: `git -C web push`."""
    missing, may_be_value = list(operands), False
    for word in arguments:
        if not missing:
            break
        if word == missing[0]:
            del missing[0]
        elif not (_is_option(word) or may_be_value):
            return False
        may_be_value = _is_option(word) and not re.match(r"\+|--$|--no-|.*=", word)
    return not missing
