"""What the apps' importers share: reading files as people save them, and reporting what was done."""

import io
import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, NoReturn

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from tqdm import tqdm

from config.privacy.private import UNCLOSED_MARK, private_parts
from config.privacy.redaction import HIDDEN_PARTS, count_marks, scrub

RECORD_LENGTH = 32 * 1024 * 1024  # characters in one line
SAMPLE_BYTES = 1024 * 1024
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 big5hkscs cp932 cp1251 cp1252"
PROBLEMS_LISTED = 100

# What any importer may leave out on purpose.
WHILE_PAUSED = gettext_noop("records from while recording was paused")
IN_IGNORED_FOLDERS = gettext_noop("records from ignored folders")
ERASED_BEFORE = gettext_noop("records that you erased")


@dataclass
class Report:
    """`added` and `already_known` count by a plural noun, such as "facts"."""

    format: str = ""
    dry_run: bool = False
    added: Counter[str] = field(default_factory=Counter)
    already_known: Counter[str] = field(default_factory=Counter)
    skipped: int = 0
    problems: list[dict[str, str]] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # on purpose, by what it was
    # Each is a `fact`, and what it `replaces` or `disputes`.
    changes: list[dict[str, str]] = field(default_factory=list)

    def skip(self, position: str, reason: str) -> None:
        self.skipped += 1
        if len(self.problems) < PROBLEMS_LISTED:
            self.problems.append({"position": scrub(position), "reason": scrub(reason)})

    def count_hidden(self, given: str, kept: str) -> None:
        """Count the secrets and private parts that redaction took out of a text."""
        for mark, count in (count_marks(kept) - count_marks(given)).items():
            self.left_out[HIDDEN_PARTS[mark]] += count

    def scrub(self, text: str, name: str) -> str:
        """Redact a whole file, since a private part or a key may span lines that look harmless alone."""
        kept = scrub(text)
        for part in private_parts(text):
            if part.mark == UNCLOSED_MARK:
                reason = _("a <private> tag is never closed, so nothing after it was read")
                self.skip(line_of(name, text.count("\n", 0, part.start) + 1), reason)
        self.count_hidden(text, kept)
        return kept

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "added": dict(+self.added),
            "already_known": dict(+self.already_known),
            "left_out": dict(+self.left_out),
        }

    def as_text(self) -> str:
        verb = "Would add" if self.dry_run else "Added"
        lines = [f"Format: {self.format}", f"{verb}: {_listed(self.added) or 'nothing'}"]
        if known := _listed(self.already_known):
            lines.append(f"Already known: {known}")
        for change in self.changes:
            for key in change.keys() & {"replaces", "disputes"}:
                lines.append(f"  “{change['fact']}” {key} “{change[key]}”")
        lines += [f"Left out: {what} ({count:,})" for what, count in (+self.left_out).items()]
        if self.skipped:
            lines.append(f"Skipped: {self.skipped:,}")
            lines += [f"  {problem['position']}: {problem['reason']}" for problem in self.problems]
        if self.skipped > len(self.problems):
            lines.append(f"  and {self.skipped - len(self.problems):,} more")
        return "\n".join(lines)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{noun.replace('_', ' ')} {count:,}" for noun, count in counts.items() if count)


def encoding_of(sample: bytes) -> str:
    """Guess a file's encoding. Plain ASCII, and what is like no encoding at all, is read as UTF-8."""
    import chardet  # late: a server at rest need not carry its models

    found = chardet.detect(sample, include_encodings=_ENCODINGS.split(), max_bytes=SAMPLE_BYTES)
    name = found["encoding"] or "ascii"
    return "utf-8" if name == "ascii" or found["confidence"] < 0.005 else name


def decode(binary: IO[bytes]) -> io.TextIOWrapper:
    """A seekable binary file as text, with every line ending read as "\\n"."""
    encoding = encoding_of(binary.read(SAMPLE_BYTES))
    binary.seek(0)
    return io.TextIOWrapper(binary, encoding, "replace")


def line_of(name: str, number: int) -> str:
    return _("%(file)s, line %(number)d") % {"file": name, "number": number}


def read_lines(text: IO[str], report: Report, name: str) -> Iterator[tuple[str, str]]:
    """Each line's position, such as "notes.txt, line 3", and its text. An overlong line is reported."""
    number = 0
    while line := text.readline(RECORD_LENGTH + 1):
        number += 1
        position = line_of(name, number)
        if len(line) > RECORD_LENGTH and not line.endswith("\n"):
            while line and not line.endswith("\n"):
                line = text.readline(SAMPLE_BYTES)
            report.skip(position, about_length(RECORD_LENGTH))
        else:
            # Files that were joined together have a mark at the start of each.
            yield position, line.removesuffix("\n").lstrip("\ufeff")


def about_length(most: int) -> str:
    return _("longer than %(most)s characters") % {"most": f"{most:,}"}


def read_json_lines(text: IO[str], report: Report, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object and its position. Blank lines are passed over, and broken ones reported."""
    for position, line in read_lines(text, report, name):
        # A crash can leave zero bytes where a line was about to be written.
        if not (line := line.strip().strip("\x00\x1a")):
            continue
        try:
            record = json.loads(line, strict=False)
        except RecursionError:
            report.skip(position, _("nested too deeply"))
        except ValueError as error:
            report.skip(position, _("not valid JSON (%(reason)s)") % {"reason": getattr(error, "msg", error)})
        else:
            if isinstance(record, dict):
                yield position, record
            else:
                report.skip(position, _("not a JSON object"))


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
