"""Messages that name a missing thing. Its name is the cause, however the shell or the locale words it."""

import re

from cmdmemory.causes.kinds import Cause, Kind
from cmdmemory.causes.volatile import last_part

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
    (Kind.TOOL, "command not found"): [
        r"command not found: (?P<name>[\w@.+/-]{1,200})",
        rf"{_WORD} ?[:：] ?(?i:{_NO_COMMAND})",
        rf"^\S+: (?:line )?\d+: (?:exec: )?{_WORD}: not found$",
        rf"^(?:\S*/)?(?:a|da)?sh: {_WORD}: not found$",
        rf"^(?:\S*/)?(?:env|g?make(?:\[\d+\])?): {_Q}?(?P<name>[\w.+-]+){_Q}?: No such file",
        rf"{_QUOTED}(?: is not recognized as|: executable file not found| 不是内部)",
        rf"\bspawn(?:Sync)? {_WORD} ENOENT",
        rf"(?:Failed to spawn:|^Command) {_QUOTED}(?:$| not found)",
    ],
    (Kind.MODULE, "missing Python module"): [rf"No module named {_Q}?(?P<name>[\w.]{{1,200}})"],
    (Kind.MODULE, "missing Node module"): [
        rf"(?:Cannot find (?:module|package)|Can't resolve|resolve import) {_QUOTED}"
    ],
    (Kind.MODULE, "missing Ruby library"): [r"cannot load such file -- (?P<name>\S{1,200})"],
    (Kind.MODULE, "missing Ruby gem"): [rf"Could not find gem {_Q}(?P<name>[\w.-]{{1,200}})"],
    (Kind.MODULE, "missing Perl module"): [r"Can't locate (?P<name>\S{1,200})\.pm in @INC"],
    (Kind.MODULE, "missing Go package"): [rf"module provid(?:es|ing) package {_WORD}"],
    (Kind.MODULE, "missing Rust crate"): [rf"can't find crate for {_QUOTED}"],
    (Kind.MODULE, "missing Java package"): [rf"error: package {_WORD} does not exist"],
    (Kind.MODULE, "missing Java class"): [rf"(?:ClassNotFoundException:|or load main class) {_WORD}"],
    (Kind.MODULE, "missing R package"): [rf"there is no package called {_QUOTED}"],
    (Kind.MODULE, "missing Lua module"): [rf"^lua.*module {_QUOTED} not found"],
    (Kind.MODULE, "missing header"): [
        rf"{_WORD}(?:(?<=\.h)|(?<=\.hpp)){_Q}?(?: ?[:：] ?{_NO_FILE}| file not found)"
    ],
    (Kind.MODULE, "missing library"): [
        r"(?:cannot find|library not found for) -l(?P<name>[\w.+-]{1,200})",
        rf"{_WORD}: cannot open shared object file",
    ],
    (Kind.SCRIPT, "missing script"): [
        rf"(?i:missing script):? {_Q}?{_NAME}{_Q}?$",
        rf"{_TASK_RUNNERS} {_QUOTED}",
    ],
    (Kind.SCRIPT, "missing target"): [
        rf"(?:No rule to make target|没有规则可制作目标|Keine Regel, um) ?{_QUOTED}"
    ],
    (Kind.SCRIPT, "missing task"): [
        rf"(?:how to build task|does not contain recipe) {_QUOTED}",
        rf"[Tt]ask {_QUOTED} (?:not found|does not exist|could not be found)",
    ],
    (Kind.VARIABLE, "missing variable"): [
        r"\b(?P<name>\w{1,80}) ?[:：] ?(?:unbound variable|parameter (?:null or )?not set|未绑定的变量)",
        rf"^KeyError: '{_VARIABLE}'",
        rf"(?i:(?:missing|required|undefined) env\w* var\w*:? ){_Q}?{_VARIABLE}",
        rf"(?i:variable not found: |set the (?=\w+ environment)){_VARIABLE}",
        rf"(?!ERROR|FATAL){_VARIABLE}{_Q}?:? (?:env\w* )?(?:variable )?{_UNSET}",
    ],
    (Kind.PATH, "no such file"): [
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
