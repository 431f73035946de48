"""Take out of a message what changes from run to run: colours, folders, line numbers, ports and times."""

import re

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
