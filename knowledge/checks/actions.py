"""What a command line would do: the programs that it starts, and the files that it changes.

It follows `cd`, variables, wrappers, pipes and substitutions. Quoted text, comments and heredocs are not run,
and so are not read. Where the line cannot be parsed, or a word cannot be known, nothing is found.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from config.shell import powershell_steps, syntax_tree
from knowledge.checks.patterns import Call, program_name, without_version
from knowledge.paths import matches

LONGEST_COMMAND = 50_000  # a heredoc may hold a whole file
DEEPEST_NESTING, MOST_CALLS, LONGEST_VARIABLE = 100, 200, 300
UNKNOWN = "\ufffd"  # stands for what only the shell can work out


@dataclass
class Action:
    calls: list[Call] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)  # of the files that it changes

    def breaks(self, commands: Sequence[str], edits: Sequence[str], instruction: str) -> bool:
        return any(matches(glob, path) for glob in edits for path in self.paths) or any(
            call.begins_with(pattern) and not call.is_offered_by(instruction, pattern)
            for pattern in commands
            for call in self.calls
        )


class Wrapper(NamedTuple):
    """A program that starts another."""

    valued: str = ""  # its options that take a value
    operands: int = 0  # before the other program
    is_launcher: bool = False  # it chooses the environment, so an instruction may well ask for it


_UV = "--with --from --python -p --project --directory --package --group --extra --env-file"
_NPM = "-p --package -w --workspace --filter -C --dir"
_WRAPPERS = {
    "sudo": Wrapper("-u -g -h -p -C -D --user --group"),
    "doas": Wrapper("-u"),
    "env": Wrapper("-u -C --unset --chdir"),
    "timeout": Wrapper("-s -k --signal --kill-after", operands=1),
    "flock": Wrapper("-w -E", operands=1),
    "nice": Wrapper("-n"),
    "watch": Wrapper("-n --interval"),
    "xargs": Wrapper("-n -I -P -L -d -a -s -E"),
    **dict.fromkeys(["time", "nohup", "exec", "command", "setsid", "stdbuf", "caffeinate"], Wrapper()),
    **dict.fromkeys(["cross-env", "corepack", "op run", "doppler run"], Wrapper()),
    "direnv exec": Wrapper(operands=1),
    **dict.fromkeys(["uv run", "uvx"], Wrapper(_UV, is_launcher=True)),
    **dict.fromkeys(
        ["npx", "bunx", "npm exec", "pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"],
        Wrapper(_NPM, is_launcher=True),
    ),
    **dict.fromkeys(["conda run", "mamba run", "micromamba run"], Wrapper("-n --name -p", is_launcher=True)),
    **dict.fromkeys(
        ["poetry run", "pipenv run", "pdm run", "hatch run", "rye run", "pipx run", "pixi run"],
        Wrapper(is_launcher=True),
    ),
    **dict.fromkeys(["bundle exec", "mise exec", "python -m", "py -m"], Wrapper(is_launcher=True)),
}
_SHELLS = {"sh", "bash", "zsh", "dash"}
_RUN_SCRIPTS = {*_SHELLS, "python", "node", "ruby", "php"}
_WRITING_REDIRECTS = {">", ">>", "&>", "&>>", ">|"}
_OWN_SHELL = {"subshell", "command_substitution", "process_substitution"}


class _Word(NamedTuple):
    text: str
    is_quoted: bool = False


class _TooLargeError(Exception):
    pass


def action_of(command: str, *, in_powershell: bool = False) -> Action:
    """Its paths are as typed, from the folder in which it starts."""
    shell = _Shell(Action())
    try:
        if in_powershell:
            shell.read_powershell(command)
        elif len(command) <= LONGEST_COMMAND:
            shell.read(command, depth=0)
    except _TooLargeError:
        return Action()
    return shell.action


@dataclass
class _Shell:
    """Reads commands in the order in which a shell would run them."""

    action: Action
    source: str = ""
    folder: str = ""
    variables: dict[str, str] = field(default_factory=dict)

    def read(self, source: str, depth: int) -> None:
        if root := syntax_tree(source):
            replace(self, source=source, variables=dict(self.variables))._visit(root, depth)

    def read_powershell(self, source: str) -> None:
        """A cmdlet counts under its own name, and as the Unix program that does the same."""
        for step in powershell_steps(source):
            program, *arguments = [_Word(word.text, word.source[0] in "'\"") for word in step.words]
            if not program.is_quoted:
                self._run([program, *arguments], depth=0)
                if program_name(typed := step.words[0].source) != program_name(program.text):
                    self.action.calls.append(Call(typed, _arguments(arguments), self.folder))

    def _visit(self, node: Node, depth: int) -> None:
        if depth > DEEPEST_NESTING:
            raise _TooLargeError
        shell = replace(self, variables=dict(self.variables)) if node.type in _OWN_SHELL else self
        for child in node.named_children:
            shell._visit(child, depth + 1)
        if node.type == "command" and (name := node.child_by_field_name("name")):
            typed = [name.children[0], *node.children_by_field_name("argument")]
            self._run([word for one in typed for word in self._words(one)], depth)
        elif node.type == "variable_assignment" and node.parent and node.parent.type != "command":
            value = node.child_by_field_name("value")
            text = self._text(value) if value else ""
            self.variables[self._typed(node.children[0])] = text if len(text) <= LONGEST_VARIABLE else UNKNOWN
        elif node.type == "file_redirect" and any(one.type in _WRITING_REDIRECTS for one in node.children):
            self._change([self._text(one) for one in node.children_by_field_name("destination")[:1]])

    def _run(self, words: Sequence[_Word], depth: int, launchers: tuple[str, ...] = ()) -> None:
        if not words:
            return
        if len(self.action.calls) >= MOST_CALLS:
            raise _TooLargeError
        argv = [word.text for word in words]
        self.action.calls.append(Call(argv[0], _arguments(words[1:]), self.folder, launchers))
        name = without_version(program_name(argv[0]))
        self._change(list(_changed_by(name, argv[1:])))
        if name in ("cd", "pushd", "popd"):
            target = argv[-1] if argv[1:] and argv[-1] != "-" else UNKNOWN
            self.folder = posixpath.join(self.folder, target)
        elif name == "eval":
            self.read(" ".join(argv[1:]), depth + 1)
        elif name in _SHELLS and (script := _after_option(argv, r"-[a-z]*c")):
            self.read(script, depth + 1)
        elif name == "find":
            starts = [place + 1 for place, word in enumerate(argv) if word in ("-exec", "-execdir")]
            self._run(words[starts[0] :] if starts else [], depth)
        elif name in _RUN_SCRIPTS and re.fullmatch(r"[^-].*[./].*", "".join(argv[1:2])):
            self._run(words[1:], depth, launchers)
        elif not (name == "command" and argv[1:2] in (["-v"], ["-V"])):
            self._unwrap(name, words, depth, launchers)

    def _unwrap(self, name: str, words: Sequence[_Word], depth: int, launchers: tuple[str, ...]) -> None:
        argv = [word.text for word in words]
        phrase = name if name in _WRAPPERS else " ".join([name, *argv[1:2]])
        if (wrapper := _WRAPPERS.get(phrase)) is None:
            return
        place = len(phrase.split())
        while place < len(argv) and re.match(r"-|\w+=", argv[place]):
            place += 2 if argv[place] in wrapper.valued.split() else 1
        named = (phrase, " ".join(argv[: len(phrase.split())])) if wrapper.is_launcher else ()
        self._run(words[place + wrapper.operands :], depth, launchers + named)

    def _change(self, names: Sequence[str]) -> None:
        paths = (posixpath.join(self.folder, name) for name in names if name)
        self.action.paths += [path for path in paths if UNKNOWN not in path and "~" not in path[:1]]

    def _words(self, node: Node) -> list[_Word]:
        """An unquoted variable may hold several."""
        if node.type in ("simple_expansion", "expansion"):
            return [_Word(text) for text in self._text(node).split()]
        return [_Word(self._text(node), node.type in ("string", "raw_string"))]

    def _text(self, node: Node) -> str:
        """As the program receives it."""
        typed = self._typed(node)
        match node.type:
            case "word" | "number":
                return re.sub(r"\\(.)", r"\1", typed)
            case "raw_string":
                return typed[1:-1]
            case "string":
                return self._within_quotes(node)
            case "concatenation":
                return "".join(map(self._text, node.children))
            case "simple_expansion" | "expansion":
                name = typed.strip().lstrip("$").strip("{}")
                return "." if name == "PWD" else self.variables.get(name, UNKNOWN)
        return UNKNOWN if node.is_named else typed

    def _within_quotes(self, node: Node) -> str:
        text, position = "", node.start_byte + 1
        for part in node.named_children:
            if part.type != "string_content":
                start = part.end_byte - len(self._typed(part).lstrip())
                text += self.source[position:start] + self._text(part)
                position = part.end_byte
        return re.sub(r'\\([$`"\\])', r"\1", text + self.source[position : node.end_byte - 1])

    def _typed(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte]


def _arguments(words: Sequence[_Word]) -> tuple[str, ...]:
    """Quoted text after an option is its value, whatever it looks like: `git commit -m "--no-verify"`."""
    return tuple(
        UNKNOWN if word.is_quoted and before.text.startswith("-") else word.text
        for before, word in pairwise([_Word(""), *words])
    )


def _after_option(argv: Sequence[str], option: str) -> str:
    return next((word for before, word in pairwise(argv) if re.fullmatch(option, before)), "")


def _changed_by(name: str, arguments: Sequence[str]) -> Iterator[str]:
    """The files that the usual programs write, move or remove."""
    if name == "git" and arguments[:1] in (["rm"], ["mv"]) and "--cached" not in arguments:
        name, arguments = arguments[0], arguments[1:]
    operands = [word for word in arguments if word and not word.startswith("-")]
    if name in ("sed", "gsed", "perl") and any(
        re.match(r"-[Enprz0]*i|--in-place", word) for word in arguments
    ):
        scripts = {word for before, word in pairwise(arguments) if re.fullmatch(r"-\w*e|-f", before)}
        yield from [word for word in operands if word not in scripts] if scripts else operands[1:]
    elif name in ("tee", "rm", "unlink", "truncate"):
        yield from operands
        if name == "rm" and any(re.fullmatch(r"-\w*[rR]\w*|--recursive", word) for word in arguments):
            yield from (posixpath.join(folder, "*") for folder in operands)
    elif name in ("cp", "mv") and len(operands) > 1:
        *sources, target = operands
        is_folder = target.endswith("/") or target == "." or len(sources) > 1
        yield from (
            [posixpath.join(target, posixpath.basename(one)) for one in sources] if is_folder else [target]
        )
        yield from sources if name == "mv" else ()
