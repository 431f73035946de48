"""What the apps' importers share: reading files as people save them, and reporting what was done."""

import codecs
import io
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, NoReturn

from tqdm import tqdm

from config.privacy.redaction import scrub

RECORD_LENGTH = 32 * 1024 * 1024  # characters in one line
_SAMPLE_BYTES = 64 * 1024
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("familiar-cp1252", _as_windows_text)


def decode(binary: IO[bytes]) -> io.TextIOWrapper:
    """A seekable binary file as text, with every line ending read as "\\n". It never fails to decode."""
    encoding = guess_encoding(binary.read(_SAMPLE_BYTES))
    binary.seek(0)
    # A Western Windows file may be plain ASCII for the whole sample.
    errors = "familiar-cp1252" if encoding == "utf-8" else "replace"
    return io.TextIOWrapper(binary, encoding, errors)


def guess_encoding(sample: bytes) -> str:
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    are_strays = (even + odd) * 8 < len(sample) and _is_mostly(sample, "utf-8")
    # Without a mark, UTF-16 shows as zero bytes on one side of each pair.
    if max(even, odd) > 4 * min(even, odd) + len(sample) // 200 and not are_strays:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "gb18030" if _is_mostly(sample, "gb2312") and not _is_mostly(sample, "utf-8") else "utf-8"


def _is_mostly(sample: bytes, encoding: str) -> bool:
    unusual = re.findall(r"[^\x00-\x7f]", codecs.getincrementaldecoder(encoding)("replace").decode(sample))
    return unusual.count("\ufffd") * 5 <= len(unusual)


PROBLEMS_LISTED = 100


@dataclass
class Report:
    """`added` and `already_known` count by a plural noun, such as "facts"."""

    format: str = ""
    dry_run: bool = False
    added: Counter[str] = field(default_factory=Counter)
    already_known: Counter[str] = field(default_factory=Counter)
    skipped: int = 0
    problems: list[dict[str, str]] = field(default_factory=list)

    def skip(self, position: str, reason: str) -> None:
        self.skipped += 1
        if len(self.problems) < PROBLEMS_LISTED:
            self.problems.append({"position": scrub(position), "reason": scrub(reason)})

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"added": dict(+self.added), "already_known": dict(+self.already_known)}

    def as_text(self) -> str:
        verb = "Would add" if self.dry_run else "Added"
        lines = [f"Format: {self.format}", f"{verb}: {_listed(self.added) or 'nothing'}"]
        if known := _listed(self.already_known):
            lines.append(f"Already known: {known}")
        if self.skipped:
            lines.append(f"Skipped: {self.skipped:,}")
            lines += [f"  {problem['position']}: {problem['reason']}" for problem in self.problems]
        if self.skipped > len(self.problems):
            lines.append(f"  and {self.skipped - len(self.problems):,} more")
        return "\n".join(lines)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{noun.replace('_', ' ')} {count:,}" for noun, count in counts.items() if count)


def read_lines(text: IO[str], report: Report, name: str) -> Iterator[tuple[str, str]]:
    """Each line's position, such as "notes.txt, line 3", and its text. An overlong line is reported."""
    number = 0
    while line := text.readline(RECORD_LENGTH + 1):
        number += 1
        position = f"{name}, line {number}"
        if len(line) > RECORD_LENGTH and not line.endswith("\n"):
            while line and not line.endswith("\n"):
                line = text.readline(_SAMPLE_BYTES)
            report.skip(position, f"longer than {RECORD_LENGTH:,} characters")
        else:
            # Files that were joined together have a mark at the start of each.
            yield position, line.removesuffix("\n").lstrip("\ufeff")


def read_json_lines(text: IO[str], report: Report, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object and its position. Blank lines are passed over, and broken ones reported."""
    for position, line in read_lines(text, report, name):
        # A crash can leave zero bytes where a line was about to be written.
        if not (line := line.strip().strip("\x00\x1a")):
            continue
        try:
            record = json.loads(line, strict=False)
        except RecursionError:
            report.skip(position, "nested too deeply")
        except ValueError as error:
            report.skip(position, f"not valid JSON ({getattr(error, 'msg', 'a number is too long')})")
        else:
            if isinstance(record, dict):
                yield position, record
            else:
                report.skip(position, "not a JSON object")


def progress_bar(total: int | None, unit: str = "B") -> "tqdm[NoReturn]":
    """Call `update(n)` on it. A short import shows nothing, and a log file gets an update now and then."""
    seconds = 0.2 if sys.stderr.isatty() else 5
    return tqdm(
        total=total,
        desc="Importing",
        unit=unit,
        unit_scale=True,
        delay=seconds,
        mininterval=seconds,
        leave=False,
    )
