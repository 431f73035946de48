"""Why a command failed: the kind of cause, and one signature for one cause."""

import hashlib
import re
from dataclasses import replace

from django.utils.translation import gettext

from cmdmemory.kinds import Cause, Kind
from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.output import last_part, plain_lines, state_failure, steady, telling_lines
from cmdmemory.limits import LONGEST_OUTPUT

_SIGNS = {
    Kind.PORT: r"EADDRINUSE|address already in use|port .{0,30}(?:in use|already allocated)"
    r"|地址已(?:在|被)使用|端口.{0,12}占用|Adresse wird bereits",
    Kind.LOGIN: r"authentication (?:failed|required)|unauthori[sz]ed|\(publickey|not logged in|auth login"
    r"|\bE401\b|(?:bad|invalid|locate) credentials|access denied for user|could not read username"
    r"|token.{0,20}expired",
    Kind.PERMISSION: r"permission denied|EACCES|EPERM|operation not permitted|read-only file system|权限不够"
    r"|拒绝访问|Keine Berechtigung|Permission non accordée|Permiso denegado|externally-managed-environment"
    r"|access (?:to .{0,300} )?is denied|running scripts is disabled",
    Kind.SERVICE: r"ECONNREFUSED|connection refused|daemon running|(?:could not|couldn't|can't|cannot"
    r"|failed to) connect|connection to .{0,120}(?:refused|failed)|拒绝连接|连接被拒绝",
    Kind.NETWORK: r"ENOTFOUND|EAI_AGAIN|ETIMEDOUT|resolve host|name resolution|name or service not known"
    r"|network is unreachable|connection timed out|certificate.{0,30}(?:failed|expired|problem)"
    r"|read timed out|ECONNRESET|connection reset|bad gateway|service unavailable|too many requests",
    Kind.DISK: r"ENOSPC|no space left|quota exceeded|没有空间",
    Kind.MEMORY: r"out of memory|MemoryError|cannot allocate memory|memory size .{0,30}exhausted",
    Kind.LOCK: r"\.lock'?: file exists|could not get lock|database is locked|acquir\w+ .{0,20}lock",
    Kind.PACKAGE: r"no matching (?:distribution|version|package)|could not find a version"
    r"|unable to locate package|\bE404\b|is not in (?:this|the npm) registry",
    Kind.VERSION: r"EBADENGINE|ERESOLVE|unsupported engine|requires (?:a different )?(?:python|node|go|ruby"
    r"|rustc)|UnsupportedClassVersion|ResolutionImpossible|version solving failed|incompatible with",
    Kind.MIGRATION: r"no such (?:table|column)|(?:relation|column) \S{1,80} does not exist"
    r"|unapplied migration|migrations are pending",
    Kind.PLACE: r"not a git repository|不是 ?git ?仓库|could not find .Cargo\.toml|go\.mod file not found"
    r"|no makefile found|no configuration file provided|could not locate Gemfile|no POM in this",
    Kind.USAGE: r"(?:unknown|unrecognized|invalid|illegal|unexpected|no such|bad) (?:option|flag|argument"
    r"|switch|(?:sub)?command|choice)|is not a \w+ command"
    r"|parameter cannot be found|not a valid statement separator|无效的选项|未识别的选项",
}
_KIND_PATTERNS = [(kind, re.compile(sign, re.IGNORECASE)) for kind, sign in _SIGNS.items()]


def kind_of(message: str) -> Kind:
    return next((kind for kind, pattern in _KIND_PATTERNS if pattern.search(message)), Kind.OTHER)


def gettext_noop(label: str) -> str:
    """Marks a label for translation. Django's own needs its settings, which a benchmark does not load."""
    return label


_Q = "['\"`‘’“”„«»]"
_NAME = r"(?P<name>[\w@.+/\\:-]{1,200}?)"
_QUOTED = rf"{_Q} ?(?P<name>[^'\"`‘’“”„«»]{{1,300}}?) ?{_Q}"
_WORD = r"(?<![\w@.+/-])(?P<name>[\w@.+/-]{1,200})"
_VARIABLE = r"\b(?P<name>[A-Z][A-Z0-9]*_[A-Z0-9_]{1,80}|[A-Z]{4,40})\b"
_NO_COMMAND = (
    r"command not found|未找到命令|找不到命令|(?:Kommando|Befehl) nicht gefunden|commande introuvable"
    r"|orden no encontrada|no se encontró la orden|comando não encontrado|comando non trovato"
    r"|コマンドが見つかりません|команда не найдена"
)
_NO_FILE = (
    r"(?i:no such file or directory|没有那个文件或目录|Datei oder Verzeichnis nicht gefunden"
    r"|Aucun fichier ou dossier de ce (?:type|nom)|No existe el (?:archivo|fichero) o el directorio"
    r"|そのようなファイルやディレクトリはありません|Нет такого файла или каталога)"
)

_TASK_RUNNERS = r"(?:(?:error|ERR_PNPM\w+) +Command|Script not found|find a script named)"
_UNSET = r"(?:is |must be )?(?:not set|unset|set$|required|missing|未设置)"

# By the kind and the signature's first words. The first pattern that matches decides.
_TABLE = {
    (Kind.TOOL, gettext_noop("command not found")): [
        r"command not found: (?P<name>[\w@.+/-]{1,200})",
        rf"{_WORD} ?[:：] ?(?i:{_NO_COMMAND})",
        rf"^\S+: (?:line )?\d+: (?:exec: )?{_WORD}: not found$",
        rf"^(?:\S*/)?(?:a|da)?sh: {_WORD}: not found$",
        rf"^(?:\S*/)?(?:env|g?make(?:\[\d+\])?): {_Q}?(?P<name>[\w.+-]+){_Q}?: No such file",
        rf"{_QUOTED}(?: is not recognized as|: executable file not found| 不是内部|项识别为)",
        rf"\bspawn(?:Sync)? {_WORD} ENOENT",
        rf"(?:Failed to spawn:|^Command) {_QUOTED}(?:$| not found)",
    ],
    (Kind.MODULE, gettext_noop("missing Python module")): [rf"No module named {_Q}?(?P<name>[\w.]{{1,200}})"],
    (Kind.MODULE, gettext_noop("missing Node module")): [
        rf"(?:Cannot find (?:module|package)|Can't resolve|resolve import) {_QUOTED}"
    ],
    (Kind.MODULE, gettext_noop("missing Ruby library")): [r"cannot load such file -- (?P<name>\S{1,200})"],
    (Kind.MODULE, gettext_noop("missing Ruby gem")): [rf"Could not find gem {_Q}(?P<name>[\w.-]{{1,200}})"],
    (Kind.MODULE, gettext_noop("missing Perl module")): [r"Can't locate (?P<name>\S{1,200})\.pm in @INC"],
    (Kind.MODULE, gettext_noop("missing Go package")): [rf"module provid(?:es|ing) package {_WORD}"],
    (Kind.MODULE, gettext_noop("missing Rust crate")): [rf"can't find crate for {_QUOTED}"],
    (Kind.MODULE, gettext_noop("missing Java package")): [rf"error: package {_WORD} does not exist"],
    (Kind.MODULE, gettext_noop("missing Java class")): [
        rf"(?:ClassNotFoundException:|or load main class) {_WORD}"
    ],
    (Kind.MODULE, gettext_noop("missing R package")): [rf"there is no package called {_QUOTED}"],
    (Kind.MODULE, gettext_noop("missing Lua module")): [rf"^lua.*module {_QUOTED} not found"],
    (Kind.MODULE, gettext_noop("missing header")): [
        rf"{_WORD}(?:(?<=\.h)|(?<=\.hpp)){_Q}?(?: ?[:：] ?{_NO_FILE}| file not found)"
    ],
    (Kind.MODULE, gettext_noop("missing library")): [
        r"(?:cannot find|library not found for) -l(?P<name>[\w.+-]{1,200})",
        rf"{_WORD}: cannot open shared object file",
    ],
    (Kind.SCRIPT, gettext_noop("missing script")): [
        rf"(?i:missing script):? {_Q}?{_NAME}{_Q}?$",
        rf"{_TASK_RUNNERS} {_QUOTED}",
    ],
    (Kind.SCRIPT, gettext_noop("missing target")): [
        rf"(?:No rule to make target|没有规则可制作目标|Keine Regel, um) ?{_QUOTED}"
    ],
    (Kind.SCRIPT, gettext_noop("missing task")): [
        rf"(?:how to build task|does not contain recipe) {_QUOTED}",
        rf"[Tt]ask {_QUOTED} (?:not found|does not exist|could not be found)",
    ],
    (Kind.VARIABLE, gettext_noop("missing variable")): [
        r"\b(?P<name>\w{1,80}) ?[:：] ?(?:unbound variable|parameter (?:null or )?not set|未绑定的变量)",
        rf"^KeyError: '{_VARIABLE}'",
        rf"(?i:(?:missing|required|undefined) env\w* var\w*:? ){_Q}?{_VARIABLE}",
        rf"(?i:variable not found: |set the (?=\w+ environment)){_VARIABLE}",
        rf"(?!ERROR|FATAL){_VARIABLE}{_Q}?:? (?:env\w* )?(?:variable )?{_UNSET}",
    ],
    (Kind.PATH, gettext_noop("no such file")): [
        rf"(?:Cannot find path |找不到路径){_QUOTED}",
        rf"{_NO_FILE}(?:[,:]| @ \w+ -) (?:\w+ )?{_QUOTED}",
        rf"{_QUOTED}[^'\"]{{0,40}}{_NO_FILE}",
        rf"(?:{_NO_FILE}(?::| @ \w+ -)|file or directory not found:) (?P<name>[^\s:]{{1,300}})",
        rf": (?P<name>[^\s:]{{1,300}}): (?i:cannot|can't) \w+: {_NO_FILE}",
        rf"(?<!\S)(?P<name>(?=[^\s:]{{0,300}}[./])[^\s:：]{{1,300}}) ?[:：] ?{_NO_FILE}",
        rf"(?:[:：] ?|\b(?:open|stat|read|access) )(?P<name>[^\s:：]{{1,300}}) ?[:：] ?{_NO_FILE}",
    ],
}
_PATTERNS = [(*cause, re.compile(pattern)) for cause, patterns in _TABLE.items() for pattern in patterns]


def missing_thing(line: str) -> Cause | None:
    for kind, label, pattern in _PATTERNS:
        if found := pattern.search(line):
            name = found["name"].strip()
            is_file = kind in {Kind.PATH, Kind.TOOL}
            if is_file or re.match(r"[./~]|[A-Za-z]:\\", name):
                # The project's own ./config is not the package called config.
                return Cause(f"{label}: {'' if is_file else './'}{last_part(name)}", kind, last_part(name))
            return Cause(f"{label}: {name}", kind, name)
    return None


MAX_SIGNATURE = 200
LINES_IN_SIGNATURE = 3
LAST_WORDS = 3
_SILENT = "no message from "


def find_cause(command: Command, output: str, project: str = "") -> Cause:
    """The project's own folder is left out, so that a cause is the same in every project."""
    if len(output) > LONGEST_OUTPUT:
        output = f"{output[: LONGEST_OUTPUT // 2]}\n{output[-LONGEST_OUTPUT // 2 :]}"
    if project.count("/") > 1:
        output = re.sub(rf"{re.escape(project)}(?![\w-]|\.\w)", "/project", output)
    lines = plain_lines(re.sub(r"\A(?:Error: )?Exit code \d+", "", output))
    cause = _cause_in(lines) or Cause(_SILENT + command.stem, Kind.OTHER)
    return replace(cause, signature=_shortened(cause.signature), subject=cause.subject[:100])


def describe_cause(signature: str) -> str:
    """The signature with Familiar's own words translated. A program's message stays as it is."""
    if signature.startswith(_SILENT):
        return gettext("no message from %(command)s") % {"command": signature.removeprefix(_SILENT)}
    label, _, name = signature.partition(": ")
    return f"{gettext(label)}: {name}" if any(label == known for _, known in _TABLE) else signature


def _cause_in(lines: list[str]) -> Cause | None:
    statement = state_failure(lines)
    # A test may print or expect any message, so there only the line that was raised counts.
    last_words = [] if statement.about_code else telling_lines(lines)[-LAST_WORDS:]
    suspects = [line for line in statement.lines if not re.search(r"(?i)assert|\bexpected", line)]
    for line in (*suspects, *last_words):
        cause = missing_thing(line.strip())
        # A socket that is not there means that its server is not running.
        if cause and not (cause.kind is Kind.PATH and kind_of(line) is Kind.SERVICE):
            return cause
    kind = kind_of("\n".join(suspects))
    if statement.about_code and kind in {Kind.OTHER, Kind.USAGE, Kind.LOGIN, Kind.VERSION}:
        kind = Kind.CODE
    if kind is Kind.OTHER:
        kind = kind_of("\n".join(last_words))
    distinct = dict.fromkeys(steady(line, keep_numbers=kind is Kind.CODE) for line in statement.lines)
    parts = [part for part in distinct if part][:LINES_IN_SIGNATURE]
    if kind is Kind.CODE and statement.test_name and "." not in statement.test_name[-4:]:
        parts.insert(0, statement.test_name)
    return Cause(" | ".join(parts), kind) if parts else None


def _shortened(signature: str) -> str:
    """A digest stands for what is cut, so that long messages with one beginning stay apart."""
    if len(signature) <= MAX_SIGNATURE:
        return signature
    digest = hashlib.blake2b(signature.encode(errors="replace"), digest_size=4).hexdigest()
    return f"{signature[: MAX_SIGNATURE - 12]}… #{digest}"
