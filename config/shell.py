"""Turn a command line into plain steps, and say so when it holds anything more.

tree-sitter finds the tokens. Where it and bash might disagree, trusting it would hide a command, so each
token and each gap between tokens is checked again against the small part of bash that we understand.
PowerShell is only split into steps, and no allow rule rests on that.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

LONGEST_COMMAND = 4000  # a longer one is recorded, but not parsed
DEEPEST_NESTING = 50

_BASH = Language(tree_sitter_bash.language())
_CONTAINERS = {"program", "list", "pipeline", "redirected_statement", "command", "variable_assignments"}
_OPERATORS = {"&&", "||", ";", "|", "|&"}

# These variables never hold a secret, so printing them is harmless.
_PUBLIC_VARIABLE = r"\$(?:\?|(?:HOME|PWD|PATH|SHELL|USER|LANG|TERM|VIRTUAL_ENV|JAVA_HOME|GOPATH)\b)"
_PIECE = re.compile(
    rf"""'(?P<single>[^']*)'
    |"(?P<double>(?:[^"\\$`]|\\[^\n]|\$(?=["|])|{_PUBLIC_VARIABLE})*)"
    |\\(?P<escaped>[^\n])
    |(?P<bare>[^\s'"\\$`;&|<>()]|{_PUBLIC_VARIABLE})""",
    re.VERBOSE,
)
_HARMLESS_REDIRECT = re.compile(r"[12]?>&[12]|(?:[12&]?>>?|<) ?/dev/null")
_HEREDOC_BODY = re.compile(r"""(<<-? ?['"]?(\w+)[^\n]*)\n.*?(?:^\s*\2$|\Z)""", re.DOTALL | re.MULTILINE)
_KEYWORDS = {"if", "then", "else", "elif", "fi", "while", "until", "do", "done", "!", "{", "}"}
_LOOSE_TOKEN = re.compile(r"""(?:\$\([^()]*\)|"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s;&|])+|&&|\|\||[;|&\n]""")
_GAP = re.compile(r"(?:[ \t]\\\n|[ \t\n])*")
_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\xa0\u200b-\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Obstacle(Enum):
    """Why a command line is more than plain steps."""

    TOO_LARGE = auto()
    SYNTAX = auto()
    REDIRECTION = auto()
    EXPANSION = auto()


@dataclass(frozen=True)
class Word:
    text: str  # as the program receives it
    source: str  # as typed
    is_glob: bool = False
    has_variable: bool = False


@dataclass
class Step:
    """One program with its arguments."""

    joiner: str  # the operator before it; empty for the first step
    environment: list[Word] = field(default_factory=list)
    words: list[Word] = field(default_factory=list)

    @property
    def argv(self) -> list[str]:
        return [word.text for word in self.words]

    @property
    def source(self) -> str:
        return " ".join(word.source for word in self.environment + self.words)

    @property
    def is_piped(self) -> bool:
        return self.joiner in {"|", "|&"}


@dataclass(frozen=True)
class Script:
    """Either steps or an obstacle. Results are cached and shared: do not change them."""

    steps: tuple[Step, ...] = ()
    obstacle: Obstacle | None = None


class _NotPlainError(Exception):
    def __init__(self, obstacle: Obstacle) -> None:
        self.obstacle = obstacle


def parse(command: str) -> Script:
    return Script(obstacle=Obstacle.TOO_LARGE) if len(command) > LONGEST_COMMAND else _parse(command)


@lru_cache(maxsize=256)
def _parse(command: str) -> Script:
    if _INVISIBLE.search(command):
        return Script(obstacle=Obstacle.SYNTAX)
    if (root := syntax_tree(command)) is None:
        return Script(obstacle=Obstacle.SYNTAX)
    try:
        return Script(steps=_steps(command, _tokens(root, depth=0)))
    except _NotPlainError as error:
        return Script(obstacle=error.obstacle)


def syntax_tree(command: str) -> Node | None:
    """None if it is not bash. A node's byte offsets are offsets into the string."""
    # An ASCII stand-in makes the offsets equal, and keeps wide characters from the C scanner.
    root = Parser(_BASH).parse(re.sub(r"[^\x00-\x7f]", "x", command).encode()).root_node
    return None if root.has_error else root


def _tokens(node: Node, depth: int) -> Iterator[Node]:
    if depth > DEEPEST_NESTING:
        raise _NotPlainError(Obstacle.TOO_LARGE)
    for child in node.children:
        if child.type in _CONTAINERS or child.type == "declaration_command":
            yield from _tokens(child, depth + 1)
        else:
            yield child


def _steps(command: str, tokens: Iterator[Node]) -> tuple[Step, ...]:
    steps, position, after_word = [Step("")], 0, False
    for token in tokens:
        gap, source = command[position : token.start_byte], command[token.start_byte : token.end_byte]
        is_operator = source in _OPERATORS
        if not _GAP.fullmatch(gap) or (after_word and not gap and not is_operator and source[:1] not in "<>"):
            raise _NotPlainError(Obstacle.SYNTAX)
        if "\n" in gap.replace("\\\n", "") and steps[-1].source:
            steps.append(Step(";"))
        if is_operator:
            steps.append(Step(source))
        elif token.type != "comment":
            _add_token(steps[-1], token, source)
        position, after_word = token.end_byte, not is_operator
    if not _GAP.fullmatch(command[position:]):
        raise _NotPlainError(Obstacle.SYNTAX)
    return tuple(step for step in steps if step.source)


def _add_token(step: Step, token: Node, source: str) -> None:
    if token.type.endswith("redirect"):
        if not _HARMLESS_REDIRECT.fullmatch(source):
            raise _NotPlainError(Obstacle.REDIRECTION)
    elif token.type == "variable_assignment" and not step.words:
        step.environment.append(_word(source))
    elif token.type.endswith(("statement", "definition", "subshell", "negated_command", "&")):
        raise _NotPlainError(Obstacle.SYNTAX)
    else:
        step.words.append(_word(source))


def _word(source: str) -> Word:
    """Remove the quoting as bash does, refusing whatever bash would compute."""
    text, unquoted, position, has_variable = "", "", 0, False
    while position < len(source):
        piece = _PIECE.match(source, position)
        if piece is None:
            raise _NotPlainError(Obstacle.EXPANSION if re.search(r"[$`(]", source) else Obstacle.SYNTAX)
        value = piece[piece.lastgroup or 0]
        if piece.lastgroup in {"double", "bare"} and re.search(_PUBLIC_VARIABLE, value):
            has_variable = True
        text += re.sub(r'\\([$`"\\])', r"\1", value) if piece.lastgroup == "double" else value
        unquoted += value if piece.lastgroup == "bare" else "_"
        position = piece.end()
    if not source or source.startswith("#") or _expands_braces(unquoted):
        raise _NotPlainError(Obstacle.EXPANSION)
    return Word(text, source, is_glob=bool(re.search(r"[*?\[]", unquoted)), has_variable=has_variable)


def _expands_braces(unquoted: str) -> bool:
    """`{a,b}` and `{1..3}` become several words; `HEAD@{1}` and `{{.Name}}` stay as they are."""
    inside = unquoted.partition("{")[2].rpartition("}")[0]
    return "," in inside or ".." in inside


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


def command_name(command: str, project: str = "", *, in_powershell: bool = False) -> str:
    """The command without what only shapes its output: `npm  test 2>&1 | tail` is `npm test`."""
    steps = list(powershell_steps(command) if in_powershell else parse(command).steps)
    while len(steps) > 1 and steps[-1].is_piped and program(steps[-1].argv) in _OUTPUT_FILTERS:
        steps.pop()
    if len(steps) > 1 and steps[0].argv == ["cd", project] and steps[1].joiner in {"&&", ";"}:
        del steps[0]
    if not steps:
        return command.strip()[:MAX_NAME_LENGTH]
    joined = "".join(f"{'' if step.joiner == ';' else ' '}{step.joiner} {step.source}" for step in steps[1:])
    return (steps[0].source + joined)[:MAX_NAME_LENGTH]


def without_cd_to(folder: str, command: str) -> str:
    """A worktree is the project, so going there first changes nothing."""
    return re.sub(rf"""^cd (['"]?){re.escape(folder)}/?\1 *&& *""", "", command) if folder else command


def without_setting(command: str) -> str:
    """`cd web && CI=1 npm test` gives `npm test`."""
    steps = parse(command).steps
    if (
        not steps
        or not steps[-1].words
        or any(step.argv[:1] not in (["cd"], ["source"], ["."]) for step in steps[:-1])
    ):
        return command
    return " ".join(word.source for word in steps[-1].words)


def command_stem(name: str, *, in_powershell: bool = False) -> str:
    """What a command runs, without its other arguments: `npm run lint -- src` gives `npm run lint`.

    How it is launched is part of the stem, since `pytest` can fail where `uv run pytest` works.
    """
    steps = powershell_steps(name) if in_powershell else parse(name).steps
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


def loose_steps(command: str) -> tuple[Step, ...]:
    """The steps, or a guess at them if the command is more than plain steps. No rule may rest on this."""
    script = parse(command)
    if script.steps or script.obstacle is Obstacle.TOO_LARGE:
        return script.steps
    steps = [Step("")]
    text = _HARMLESS_REDIRECT.sub("", _HEREDOC_BODY.sub(r"\1", command).replace("\\\n", " "))
    for token in _LOOSE_TOKEN.findall(text):
        if token in _KEYWORDS and not steps[-1].source:
            continue
        if token in _OPERATORS or token in {"&", "\n"}:
            steps.append(Step(token))
        else:
            is_variable = not steps[-1].words and re.match(r"\w+=", token)
            (steps[-1].environment if is_variable else steps[-1].words).append(
                Word(token.strip("'\""), token)
            )
    return tuple(step for step in steps if step.source and step.argv[:1] != ["for"])


_POWERSHELL_TOKEN = re.compile(
    r"""(?:&\ +)?(?:@'.*?'@|@".*?"@|"(?:[^"`]|`.)*"|'[^']*'|\{[^{}]*\}|\([^()]*\)|`.|[^\s;&|])+"""
    r"|&&|\|\||[;|\n]",
    re.DOTALL,
)
_POWERSHELL_REDIRECT = re.compile(r"[1-6*]?> ?(?:&1|\$null)|`\r?\n")
# By the Unix program that does the same.
_CMDLETS = {
    "cd": "set-location sl push-location pushd pop-location popd",
    "ls": "get-childitem gci dir get-item test-path resolve-path",
    "cat": "get-content gc type out-string out-null out-host format-table format-list",
    "head": "select-object select",
    "grep": "select-string sls findstr where-object",
    "echo": "write-output write-host",
    "which": "get-command where",
    "touch": "new-item ni",
    "cp": "copy-item copy",
    "mv": "move-item move rename-item ren",
    "rm": "remove-item ri del erase rd clear-content",
    "kill": "stop-process taskkill stop-service",
    "tee": "set-content sc add-content ac out-file tee-object",
    "curl": "invoke-webrequest iwr invoke-restmethod irm",
    "sh": "invoke-expression iex",
}
_UNIX_NAMES = {cmdlet: name for name, cmdlets in _CMDLETS.items() for cmdlet in cmdlets.split()}


@lru_cache(maxsize=256)
def powershell_steps(command: str) -> tuple[Step, ...]:
    """A guess at the steps. Each one's first word reads as the Unix program that does the same, if any."""
    if len(command) > LONGEST_COMMAND:
        return ()
    steps = [Step("")]
    for token in _POWERSHELL_TOKEN.findall(_POWERSHELL_REDIRECT.sub(" ", command)):
        if token in _OPERATORS or token == "\n":
            steps.append(Step(";" if token == "\n" else token))
            continue
        text = token.removeprefix("&").strip().strip("'\"")
        if not steps[-1].words:
            text = re.sub(r"\.(?:exe|cmd|bat)$", "", text.lower().replace("\\", "/"))
            text = _UNIX_NAMES.get(text, text)
        steps[-1].words.append(Word(text, token))
    return tuple(step for step in steps if step.words)
