"""Reading a command's output: the lines that say why it failed, less what changes from run to run."""

import re
from dataclasses import dataclass
from itertools import pairwise

MAX_LINE = 600

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[()][A-Z0-9]|.)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
# A refused connection to one of these is a different cause from a refused connection to another.
_SERVICES = {"5432": "postgres", "3306": "mysql", "6379": "redis", "27017": "mongodb", "5672": "rabbitmq"}
_SERVICE_PORT = re.compile(rf"(?:(?<=:)|(?<=port ))(?:{'|'.join(_SERVICES)})\b")
_LINE_WORDS = "lines?|column|col|char|position|offset|byte|Zeile|Spalte|ligne|línea|linha|riga|строка|行"
_FILE = r"[^\s:()'\"]*\w\.[A-Za-z]\w{0,9}"
_FOLDER_BEFORE = (
    r"(?i:(?<=\bin )|(?<=\bat )|(?<=\bfrom )|(?<=\bunder )|(?<=directory )|(?<=folder )|(?<=\bin: ))"
)

_REPLACEMENTS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (
            r"\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:_-]\d\d[:_-]\d\d(?:[.,_]\d+)?(?:Z|[+-]\d\d:?\d\d)?)?",
            "<time>",
        ),
        (r"(?:\b[A-Z][a-z]{2},? +){0,2}(?:\d\d? )?\b\d\d?:\d\d:\d\d(?:[.,]\d+)?\b", "<time>"),
        (r"^\W?<time>\W? +", ""),
        (r'^\{".*\}(?=\w+: )', ""),  # a reply's JSON body, which ended without a line break
        (r"(?<=current branch )\S+(?= has)|(?<=当前分支 )\S+", "<branch>"),
        (r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]{5,}\b", "<id>"),
        (r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\b", "<id>"),
        (r"(?:\b\d{1,3}(?:\.\d{1,3}){3}|\blocalhost|\[[:\da-f]+\]|(?<![\w:])::1?)(?=:[\d<]| port)", "<host>"),
        (r"(?<= )(?=:\d{2,5}\b)", "<host>"),
        (r"unix://|(?<=PGSQL)\.\d+", ""),
        (r"(?<=[\w>])(?<!\d):\d{2,5}(?=/)|(?<=<host>):\d+", ":<port>"),
        (r"(?i)(\bport\W{1,2}|端口\W?|<host>', |\d', )\d+", r"\1<port>"),
        # Where in the source it happened, the file's name included.
        (
            rf"(?<![^\s('\"])(?:file://)?(?:[A-Z]:)?{_FILE}(?:(?::\d+){{1,2}}|\(\d+(?:,\d+)?\)"
            r"|:\[\d+,\d+\]):?",
            "",
        ),
        (rf"^(?:{_FILE}|\S*sh|\S*/\S+) ?[:：] ?(?:[^\s\d:]{{1,12}} ?)?\d+\.? ?[^\s\d:]{{0,8}} ?[:：] ?", ""),
        (r"^\d+:\d+ |\S+:\(\.\w+\+0x\w+\):|(?<=^not ok )\d+|^ *- |^ *\d+ +(?=[A-Z])", ""),
        (rf"(?:\b(?:in|at) {_FILE} (?:on )?)line \d+", ""),
        (rf"(?i)\b({_LINE_WORDS}|pid|process|thread|worker|attempt|goroutine)[ :=#]*\d+", r"\1 N"),
        (r"第 ?\d+ ?[行列]|\d+ ?行目|(?<=\w)\[\d+\](?=:)|(?<=[\w>\]]):\d+(?::\d+)?\b|(?<=' )\(\d+\)", ""),
        (
            r"(?<![\w.])(?:\d+[hm] ?)*\d+(?:[.,]\d+)? ?(?:[mµun]?s|secs?|(?:milli)?seconds?|min\w*|毫?秒"
            r"|[kKMG]i?B|%)(?![A-Za-z])",
            "<amount>",
        ),
        (r"\(<amount>\)|(?<=while parsing ).*", ""),
        (
            rf"{_FOLDER_BEFORE}(['\"`]?)(?:/|~/|[A-Z]:\\)(?:[^\s'\"`]*[/\\])?[\w-]*\1(?![^\s.,:;)]|\.\w)",
            "<folder>",
        ),
    ]
]
_PATH = re.compile(
    r"(?<=['\"`‘“])(?:/|~/|[A-Z]:\\)[^'\"`’”]+(?=['\"`’”])|(?<![\w:/.>@-])(?:file://|[A-Z]:(?=\\)|~"
    r"|\.{1,2})?[/\\][^\s'\"`’”:,;()\[\]]+|(?<![\w:/.@-])(?:[\w-][\w.-]*/)+[\w.-]*\w\.[A-Za-z]\w{0,9}\b"
)
_LONG_NUMBER = re.compile(r"(?i)(?<![\w.=-])(?<!error )(?<!code )(?<!errno )\d{4,}(?![\w]|\.\d)")


def plain_lines(output: str) -> list[str]:
    """The lines that are not blank, without colours, and without what a progress bar wrote over."""
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in _ESCAPE.sub("", output).split("\n"))
    return [kept for line in lines if (kept := _CONTROL.sub("", line[:MAX_LINE]).rstrip())]


def steady(line: str, *, keep_numbers: bool = False) -> str:
    text = line.strip()
    if re.search(r"(?i)refused|connect", text):
        text = _SERVICE_PORT.sub(lambda port: f"<{_SERVICES[port[0]]}>", text)
    for pattern, replacement in _REPLACEMENTS:
        text = pattern.sub(replacement, text)
    text = _PATH.sub(lambda path: last_part(path[0]), text)
    return " ".join((text if keep_numbers else _LONG_NUMBER.sub("N", text)).split())


def last_part(path: str) -> str:
    """A path's last name, less what makes a temporary name unique."""
    name = re.split(r"[/\\]", path.rstrip("/\\"))[-1] or path
    return re.sub(
        r"^tmp[._-]?\w{6,10}(?=\.|$)|(?<=[\w])[_.-]?(?:\d{4}-\d\d-\d\d[\dT_:Z-]*|\d{5,})", "*", name
    )


MAX_COMPLAINTS = 20

# Stack frames, quoted source, warnings, hints, and wrappers that only say that something else failed.
_NOISE = re.compile(
    r"""^\s+at\s|^\s+from\s\S+:\d|^\s*(?:>?\s*\d+\s*)?\||^\s*[\^~]+\s*$|^\s*-->|^\s+File\s"|^\s*throw\s|^\W+$
    |^At\s.*\schar:\d+$|^\s+\+\s(?:CategoryInfo|FullyQualifiedErrorId)|^Check\sthe\sspelling|^Line\s\|
    |^\s+\S+\.go:\d+\s\+0x
    |^\W*(?:npm\s)?(?:warn|notice|hint|note|help|info|debug|deprecat|警告|提示)|\b(?:warning|note):|Warning:
    |^g?make(?:\[\d+\])?:\s(?:\*\*\*\s\[.*\]\s\S+\s\d+|Entering|Leaving|\*\*\*\sWaiting)
    |^npm\s(?:error|ERR!)(?:$|\s(?:A\scomplete|Lifecycle|path|command|workspace|location|errno|syscall|code\s(?:\d|ELIFE)))
    |ELIFECYCLE|^error\sCommand\sfailed\swith|^error:\s(?:could\snot\scompile|aborting\sdue|test\sfailed,|Recipe)
    |^collect2:|compilation\sterminated|^Node\.js\sv|^exit\s(?:status|code)\s\d+$|^FAIL(?:\s|$)|^FAILED\s\(
    |^(?:Found\s)?\d+\s(?:errors?|problems?)\b|^\W*\d+\s(?:failed|passed|failing)|^Emitted\s'error'|^For\smore\sinfo
    |^\W*BUILD\sFAIL|^FAILURE:\sBuild|^(?:Try|Run|See)\s.*help|^\s*[✓✔√]|\bPASSED\b|\.\.\.\sok$|^>\s|^\+\s
    |^\s*(?:Compiling|Downloading|Downloaded|Collecting|Checking|Requirement\salready)\s|^\s+(?:code|errno|syscall):""",
    re.VERBOSE | re.IGNORECASE,
)
_LOCATED = r"^\s*(?:[A-Z]:)?[^\s:()]+\.[A-Za-z]\w{0,9}(?::\d+|\(\d+,\d+\))"
_STRONG = re.compile(
    r"(?i:\b(?:error|fatal|panic|fehler|erreur|ошибка)(?:\[\w+\]| [A-Z]*\d+)? ?[:\]])|(?:错误|エラー) ?[:：]"
    r"|\w(?:Error|Exception)\b(?: \[\w+\])?(?::|\)|$)|^npm (?:error|ERR!)|^E: |\bERROR\b|^\s*\d+:\d+ +error "
    rf"|panicked at|^\s*--- FAIL|^\s*not ok |^\s*[●✕✖×] |\*\*\* |{_LOCATED}(?::\d+)?:? +\S"
    r"|undefined reference"
)
_WEAK = re.compile(
    r"(?i)\b(?:error|fail(?:ed|ure)?|cannot|can't|could ?n.t|unable|denied|refused|invalid|missing|unknown"
    r"|unrecognized|not (?:found|set|a)|no such|nicht|introuvable|impossible)\b|失败|无法|未找到|没有|不存在"
    r"|错误"
)
_HEADING = re.compile(r"[:：]$|panicked at|--- FAIL|not ok |^\s*[●✕✖×] |cannot find symbol")
_POINTER = re.compile(r"\s*--> \S+:\d+")
_SIGNED = re.compile(r"[\w./+-]+ ?[:：] ?\S+[ :：]")
_DETAIL = re.compile(r"^\s*(?:symbol|Expected|Received|left|right|error):")
_TEST_NAME = re.compile(r"^_{3,} (?:ERROR \w+ (?:\w+ of )?)?(\S+) _{3,}$|^(?:FAIL|ERROR): (\w+) \(")
_ABOUT_CODE = re.compile(
    r"(?i:assert)|\b(?:Syntax|Indentation|Tab|Name|Type|Attribute|Reference|Index|Key|UnboundLocal"
    r"|ZeroDivision|NoMethod)Error\b|NullPointer|error(?:\[E\d+\]| (?:TS|CS)\d+)|--- FAIL|panicked at"
    r"|^\s*not ok |^\s*[●✕✖×] "
    rf"|^\s*\d+:\d+ +error |undefined reference|(?i:syntax error|parse error)|{_LOCATED}(?::\d+)?(?::| -) +\S"
    r"|^\s*--> \S+:\d+|^\W*(?:Tests?:? +)?[1-9]\d* fail(?:ed|ing)?\b|\d+ examples?, [1-9]\d* failure"
    r"|Tests run: \d+, Failures: [1-9]|COMPILATION ERROR|^FAILED \S+::|^(?:Would reformat|Diff in)"
)


@dataclass(frozen=True)
class Statement:
    lines: list[str]
    about_code: bool = False
    test_name: str = ""


def state_failure(lines: list[str]) -> Statement:
    names = (found for line in lines if (found := _TEST_NAME.match(line)))
    test_name = next((found[1] or found[2] for found in names), "")
    if raised := _pytest_error(lines) or _python_error(lines):
        return Statement(raised, bool(test_name) or bool(_ABOUT_CODE.search(raised[0])), test_name)
    about_code = any(_ABOUT_CODE.search(line) for line in lines)
    return Statement(_complaints(lines), about_code)


def telling_lines(lines: list[str]) -> list[str]:
    return [line for line in lines if not _NOISE.search(line)]


def shows_trouble(lines: list[str]) -> bool:
    return any(
        _STRONG.search(line) or _WEAK.search(re.sub(r"\b0 (?:fail|error)\w*", "", line)) for line in lines
    )


def _pytest_error(lines: list[str]) -> list[str]:
    marked = [line[1:].strip() for line in lines if line.startswith("E   ")]
    return ([line for line in marked if re.match(r"assert |[\w.]+(?:Error|Exception)\b", line)] or marked)[:1]


def _python_error(lines: list[str]) -> list[str]:
    """The last traceback's exception. One without a message is told apart by the line that raised it."""
    frames = [number for number, line in enumerate(lines) if re.match(r' +File ".*", line \d+', line)]
    rest = lines[frames[-1] + 1 :] if frames else []
    for number, line in enumerate(rest):
        if not line[0].isspace():
            if ": " not in line:
                return [line, *rest[:number][:1]]
            return rest[number : number + (2 if line.endswith(":") else 1)]
    return []


def _complaints(lines: list[str]) -> list[str]:
    if pointed_at := telling_lines(
        [line for line, following in pairwise(lines) if _POINTER.match(following)]
    ):
        return pointed_at[:MAX_COMPLAINTS]
    telling = telling_lines(lines)
    # Whatever the language, programs end on "name: message".
    signed = set(filter(_SIGNED.match, telling[-4:]))
    for is_complaint in (_STRONG.search, lambda line: line in signed or _WEAK.search(line)):
        chosen: list[str] = []
        for number, line in enumerate(telling):
            if is_complaint(line):
                following = telling[number + 1 : number + 7] if _HEADING.search(line) else []
                chosen += [line, *(list(filter(_DETAIL.match, following)) or following[:1])]
        if chosen:
            return chosen[:MAX_COMPLAINTS]
    return (telling or lines)[-1:]
