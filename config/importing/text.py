"""Text files as people really save them: any usual encoding, any line ending."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from config.importing.report import Report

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
